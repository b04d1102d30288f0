"""The `paretopack` command."""
