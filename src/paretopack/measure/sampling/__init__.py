"""Samples metrics and meters during a try, in a process of its own."""
