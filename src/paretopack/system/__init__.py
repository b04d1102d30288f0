"""Hardware and software capture."""
