"""The kinds of load. Each has a schedule in `schedules.py`."""

from typing import ClassVar, Literal

from msgspec import Struct


class _Slots(Struct, frozen=True, tag=True):
    concurrency: int
    kind: ClassVar[Literal["concurrency"]] = "concurrency"
    unit: ClassVar[str] = "concurrency"  # what `level` is
    rate: ClassVar[None] = None
    gap_cv: ClassVar[None] = None
    speed: ClassVar[None] = None

    @property
    def level(self) -> float:
        return self.concurrency

    @property
    def held(self) -> int | None:
        """The concurrency, where the load is defined by it."""
        return self.concurrency

    @property
    def name(self) -> str:
        return f"c{self.concurrency}"

    def __str__(self) -> str:
        return f"concurrency {self.concurrency}"


class ClosedLoop(_Slots, frozen=True):
    """Each slot issues one request after another."""


class Conversations(_Slots, frozen=True):
    """Each slot plays one conversation after another. The prompts file is a `script`."""


class Arrivals(Struct, frozen=True, tag=True):
    """Requests leave at random times, whatever the server does."""

    concurrency: int  # only a guess, for what must be sized beforehand
    rate: float
    gap_cv: float | None = None  # of gaps that follow a gamma distribution. None: a Poisson process
    kind: ClassVar[Literal["rate"]] = "rate"
    unit: ClassVar[str] = "rate"
    held: ClassVar[None] = None
    speed: ClassVar[None] = None

    @property
    def level(self) -> float:
        return self.rate

    @property
    def name(self) -> str:
        return f"r{_spelled(self.rate)}" + (f"cv{_spelled(self.gap_cv)}" if self.gap_cv else "")

    def __str__(self) -> str:
        return f"{self.rate:.10g} requests/s" + (f" (gap CV {self.gap_cv:.10g})" if self.gap_cv else "")


class Trace(Struct, frozen=True, tag=True):
    """Requests leave at recorded times, whatever the server does. The prompts file is a `trace`."""

    concurrency: int  # only a guess, for what must be sized beforehand
    speed: float
    kind: ClassVar[Literal["trace"]] = "trace"
    unit: ClassVar[str] = "speed"
    held: ClassVar[None] = None
    rate: ClassVar[None] = None
    gap_cv: ClassVar[None] = None

    @property
    def level(self) -> float:
        return self.speed

    @property
    def name(self) -> str:
        return f"x{_spelled(self.speed)}"

    def __str__(self) -> str:
        return f"speed {self.speed:.10g}"


def _spelled(number: float) -> str:
    return f"{number:.10g}".replace(".", "p")


Load = ClosedLoop | Conversations | Arrivals | Trace
