"""The figures of groups and twins, as `summary.json` has them."""

from typing import Literal

from msgspec import Struct

Interval = tuple[float, float]  # 95%


class ScoreGroup(Struct):
    column: str
    value: str  # empty for the rows that have none
    samples: int
    unanswered: int
    score: float | None  # None where a pooled scorer cannot grade the group alone
    interval: Interval | None


class Difference(Struct, kw_only=True):
    """The plain dataset's score less its twin's."""

    # What the twin's questions are held against: those of the same ids, of the same group, or all the plain ones.
    against: Literal["pairs", "group", "all"]
    plain_samples: int  # with `pairs`, both count ids
    twin_samples: int
    plain: float | None = None
    twin: float | None = None
    gap: float | None = None
    interval: Interval | None = None


class GroupGap(Difference, kw_only=True):
    column: str
    value: str


class Gap(Difference, kw_only=True):
    twin_of: str
    unpaired: int = 0  # the twin's questions whose id the plain dataset lacks. They are left out
    groups: list[GroupGap] = []


class Pace(Struct, kw_only=True):
    ttft_ms: float | None
    tokens_per_s: float | None  # of one request, after its first token
    latency_ms: float | None


class Task(Pace, kw_only=True):
    """One group of the performance dataset."""

    value: str
    samples: int
    requests: int
    failed: int
    output_tokens: float | None  # of one request


class Tasks(Struct):
    column: str
    values: list[Task]
    geometric_mean: Pace
