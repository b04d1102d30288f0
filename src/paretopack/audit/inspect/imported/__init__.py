"""Reads what other load generators write. Each tool has one file, which `tools.py` lists."""
