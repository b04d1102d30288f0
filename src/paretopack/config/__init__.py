"""The `sut.yaml` model, and messages that name the line of each mistake."""
