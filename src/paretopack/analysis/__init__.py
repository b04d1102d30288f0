"""Token counts, metrics and scores, all derived from a run's evidence."""
