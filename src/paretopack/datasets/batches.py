"""`batch_size`: from a sample for each row to one for each request."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from msgspec.structs import replace

if TYPE_CHECKING:
    from paretopack.datasets.selection import Sample


def joined(samples: Iterable["Sample"], size: int) -> Iterator["Sample"]:
    """Rows that follow each other share a request. The last may have fewer."""
    rest = iter(samples)
    while batch := list(islice(rest, size)):
        first, *others = batch
        prompt = replace(first.prompt, texts=tuple(one.prompt.text for one in others))
        yield first._replace(prompt=prompt, answers=[answer for one in batch for answer in one.answers])


def split(samples: Iterable["Sample"], size: int) -> Iterator["Sample"]:
    """A query is sent again with each part of its documents."""
    for sample in samples:
        for start in range(0, len(texts := sample.prompt.texts), size):
            yield sample._replace(prompt=replace(sample.prompt, texts=texts[start : start + size]))
