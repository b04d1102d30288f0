"""Asking a judge about the answers of a run."""
