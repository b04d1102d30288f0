"""The official tree, the checks on it and the summary."""
