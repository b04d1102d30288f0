"""What a measuring job tells of itself while it runs: its progress, and an accuracy target that is out of reach."""
