"""Figures from what was sampled beside a run: energy, and the server's own metrics."""
