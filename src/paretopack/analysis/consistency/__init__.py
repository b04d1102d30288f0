"""Holds a run's records against its plan, its `run.json` and themselves."""
