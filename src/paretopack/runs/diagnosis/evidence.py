"""What a diagnosis reads, and what it gives."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from enum import StrEnum
from itertools import pairwise

from msgspec import Struct

from paretopack.base.text import one_line
from paretopack.loadgen.spec import Health
from paretopack.runs.series import Series, Signal

SALTED_FILE = "salted.json"
FEWEST_READINGS = 3
SERVER_COUNTERS = (Signal.REQUESTS, Signal.PROMPT_TOKENS, Signal.OUTPUT_TOKENS)
_MOST_NAMED = 3


class Cause(StrEnum):
    """The values are the rules of findings."""

    QUEUE = "server-queue"
    KV_CACHE = "server-kv-cache"
    PREFIX_HITS = "server-prefix-hits"
    REPLICAS = "server-uneven-replicas"
    RESTART = "server-restart"
    OTHER_TRAFFIC = "server-other-traffic"
    STALLS = "server-stalls"
    CLOCK = "device-clock"
    XID = "device-xid"
    CLIENT = "client-limited"


class Diagnosis(Struct):
    cause: Cause
    message: str


class Salted(Struct):
    """Bounds on the tokens of a salted prompt. A bundle may come without the prompts, so the run keeps these."""

    most_ahead: float  # of the salt, without the chat template
    least_behind: float  # on average, the salt included


class Slots(Struct):
    """A ceiling on the answers that streamed at once."""

    count: int
    full_share: float  # of the time


class Traffic(Struct, kw_only=True):
    """What the client knows of its requests. Times are on their clock."""

    start_s: float = 0.0
    loaded_s: float  # until then the load was held. The drain follows
    end_s: float
    ended: int
    failed: int = 0
    in_flight: int | None = None  # at most, where that is known
    queues_by_design: bool = False  # Offline sends everything at once
    salted: Salted | None = None
    slots: Slots | None = None
    workers: Sequence[Health] = ()  # of the built-in engine


class Readout:
    """A run's series, cut to its performance phase."""

    def __init__(self, series: list[Series], traffic: Traffic) -> None:
        self.traffic = traffic
        self._by_signal: dict[Signal, dict[tuple[str, str], Series]] = {signal: {} for signal in Signal}
        for one in series:
            self._by_signal[one.signal][one.source, one.part] = one

    def whole(self, signal: Signal) -> list[Series]:
        """With the readings of the warm-up and the accuracy questions."""
        return list(self._by_signal[signal].values())

    def loaded(self, signal: Signal) -> list[Series]:
        """The gauges that were read often enough while the load was held."""
        cut = (between(one, self.traffic.start_s, self.traffic.loaded_s) for one in self.whole(signal))
        return [one for one in cut if len(one.values) >= FEWEST_READINGS]

    def measured(self, signal: Signal) -> list[Series]:
        """From the first request to the last reply."""
        cut = (between(one, self.traffic.start_s, self.traffic.end_s) for one in self.whole(signal))
        return [one for one in cut if len(one.values) > 1]

    def beside(self, other: Series, signal: Signal) -> Series | None:
        """Another signal of the same replica or device."""
        return self._by_signal[signal].get((other.source, other.part))

    def gain_beside(self, other: Series, signal: Signal) -> float | None:
        counter = self.beside(other, signal)
        return gain(between(counter, other.at_s[0], other.at_s[-1])) if counter else None

    def name(self, one: Series) -> str:
        """As short as tells it from the others."""
        peers = self._by_signal[one.signal]
        source = one.source if len({source for source, _ in peers}) > 1 or not one.part else ""
        return one_line(" at ".join(filter(None, [one.part, source])), 120)


def between(one: Series, from_s: float, to_s: float) -> Series:
    kept = slice(bisect_left(one.at_s, from_s), bisect_right(one.at_s, to_s))
    return Series(one.signal, one.source, one.part, one.at_s[kept], one.values[kept])


def value_at(one: Series, at_s: float) -> float:
    """The last that was read by then, or else the first."""
    return one.values[max(bisect_right(one.at_s, at_s) - 1, 0)]


def gain(counter: Series) -> float:
    """A counter that falls has begun again from zero."""
    return sum(later - earlier if later >= earlier else later for earlier, later in pairwise(counter.values))


def mean(one: Series) -> float:
    """Over time, since readings lie closer together at a run's start."""
    return time_mean(one.at_s, one.values)


def time_mean(at_s: Sequence[float], values: Sequence[float]) -> float:
    if at_s[-1] <= at_s[0]:
        return sum(values) / len(values)
    area = sum((t2 - t1) * (v1 + v2) / 2 for (t1, v1), (t2, v2) in pairwise(zip(at_s, values, strict=True)))
    return area / (at_s[-1] - at_s[0])


def some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return "; ".join(names[:_MOST_NAMED]) + (f"; and {more:,} more" if more > 0 else "")


def without_mixed_sources(series: list[Series]) -> list[Series]:
    """Behind a load balancer, each reading may be another replica's. Such a source tells nothing."""
    mixed = {one.source for one in series if _is_mixed(one)}
    return [one for one in series if one.source not in mixed and one.values]


def _is_mixed(one: Series) -> bool:
    if one.signal is Signal.STARTED_AT:
        return any(later < earlier - 1 for earlier, later in pairwise(one.values))
    if one.signal not in SERVER_COUNTERS:
        return False
    falls = sum(later < earlier for earlier, later in pairwise(one.values))
    return falls >= max(3, len(one.values) / 10)
