"""Scores and timings by the columns of a dataset, and the gap between a plain dataset and its twin."""
