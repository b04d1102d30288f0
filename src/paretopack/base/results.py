"""What an API gives, and so what a scorer can be asked to read."""

from enum import StrEnum


class Result(StrEnum):
    TEXT = "text"
    VECTORS = "vectors"  # the array `embeddings`, with a row for each text
    RELEVANCE = "relevance scores"  # the array `scores`, in the order of the documents
    TENSORS = "tensors"  # by the model's own names
    MEDIA = "images or videos"  # files
