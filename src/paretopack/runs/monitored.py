"""A run's folder `monitor/`: what was sampled, under the names that the sources gave.

`index.jsonl` names the columns and tells of problems. `values.zst` holds only numbers, a JSON line for each reading.
Times are seconds on the sampler's clock, and `sources.json` says when the performance requests' clock began on it.
"""

from typing import Literal

from msgspec import Struct

FOLDER = "monitor"
SOURCES_FILE, INDEX_FILE, VALUES_FILE = (f"{FOLDER}/{name}" for name in ("sources.json", "index.jsonl", "values.zst"))
MOST_VALUES = 100_000_000  # in a run. The sampler stops there, and the reader refuses more


class Source(Struct, frozen=True):
    name: str  # a URL without its secrets, or the config's key
    kind: Literal["endpoint", "exporter", "command", "rapl"]


class Sources(Struct):
    each: list[Source]
    interval_s: float
    origin_s: float | None = None  # None where the performance phase never began


class Column(Struct, tag="column", omit_defaults=True):
    """Columns are numbered from 0, in the order of the index."""

    source: str
    name: str
    labels: dict[str, str] = {}
    streamed: bool = False  # of a command that keeps printing, so several devices may take turns in it


class Problem(Struct, tag="problem", omit_defaults=True):
    source: str
    at_s: float
    text: str
    spoils: bool = False  # the source's readings, which cannot be interpreted


class Row(Struct, array_like=True, gc=False):
    at_s: float
    columns: list[int]
    values: list[float]
