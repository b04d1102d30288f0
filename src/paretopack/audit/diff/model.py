"""What `diff` finds. `--json` prints it as it is."""

from typing import Literal

from msgspec import Struct

from paretopack.audit.diff.sameness import Distance, Sameness
from paretopack.audit.diff.statistics import Interval, Verdict

FORMAT = 1
Source = Literal["repeats", "within runs", "guessed", "paired questions", "unpaired questions", "requests", "none"]


class Side(Struct):
    name: str
    source: str
    status: str
    simulated: bool
    signature: str | None
    measured_from: str | None
    measured_to: str | None


class Row(Struct, kw_only=True):
    """Changes are shares of A: -0.1 means that B is 10% lower."""

    point_id: str
    point: str  # in words
    figure: str
    unit: str
    a: float | None
    b: float | None
    runs: tuple[int, int] = (1, 1)
    noise: Source = "none"
    verdict: Verdict = Verdict.UNCLEAR
    change: float | None = None
    interval: Interval | None = None
    joint_interval: Interval | None = None
    repeats_needed: int | None = None
    note: str = ""


class Difference(Struct):
    kind: Literal["workload", "settings", "software", "hardware"]
    what: str
    a: str
    b: str
    points: list[str] = []  # empty where it holds for all


class Model(Struct):
    verdict: Sameness
    distances: list[Distance]
    notes: list[str]


class Diff(Struct, kw_only=True):
    format: int = FORMAT
    verdict: Verdict
    margin: float
    simulated: bool
    same_runs: bool  # B holds the very runs that A holds
    repeats_needed: int | None  # to settle each unclear figure that repeats can settle
    a: Side
    b: Side
    rows: list[Row]
    model: Model | None = None  # where a side has a fingerprint
    differences: list[Difference]
    notes: list[str]
