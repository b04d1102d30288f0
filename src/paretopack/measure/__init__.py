"""One point's life: server, warm-up, load, validity and the run store."""
