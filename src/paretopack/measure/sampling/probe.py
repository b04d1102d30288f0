"""What every kind of source gives the sampler."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

Labels = tuple[tuple[str, str], ...]
Key = tuple[str, Labels]  # a metric's name, and its labels


@dataclass(frozen=True)
class Reading:
    at_s: float  # by `time.monotonic`
    values: dict[Key, float]
    streamed: bool = False


class Failed(Exception):
    """One attempt gave no reading."""

    def __init__(self, text: str, *, lasting: bool = False, spoils: bool = False, pause_s: float = 0.0) -> None:
        """`lasting`: the source says that it has nothing. `spoils`: its earlier readings are in doubt too."""
        super().__init__(text)
        self.lasting, self.spoils, self.pause_s = lasting, spoils, pause_s


class Probe(Protocol):
    def read(self) -> Iterator[Reading]:
        """One attempt. It yields one reading, or many where the source keeps talking."""
