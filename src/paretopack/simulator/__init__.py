"""A stand-in endpoint for the demo and the tests. No model runs."""
