"""`paretopack diff`: is one result better than another, or is it noise."""
