"""Tuning: which trial comes next and which points make the curve, as pure functions of the trials so far."""
