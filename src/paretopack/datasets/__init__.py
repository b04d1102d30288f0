"""Fetching and reading datasets and tokenizers, and rendering prompts."""
