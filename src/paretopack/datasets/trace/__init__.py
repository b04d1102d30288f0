"""From a record of real traffic to the requests that replay it."""
