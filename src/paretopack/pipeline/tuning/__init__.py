"""What the jobs of `tune` share: the history of the trials, the lanes that run them, and the tuned file."""
