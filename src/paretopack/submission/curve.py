"""A measured curve: the plan, with each point's run and what was derived from it."""

from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from paretopack.analysis.figures import Figures, Score
from paretopack.measure.store import StoredRun
from paretopack.plan.model import Plan, Point
from paretopack.text import slug

SUBMISSION_ID = "pending-submission-id"  # MLCommons assigns the real one; this is its tools' placeholder
IMPLEMENTATION = "src/implementation"
SIMULATED = "SIMULATED: no model ran, so these figures describe no real system."


class Finding(Struct):
    severity: Literal["error", "warning"]
    source: Literal["official checker", "paretopack"]
    rule: str
    message: str
    remedy: str | None = None
    points: list[int] = []  # concurrencies; empty for the whole curve


@dataclass(frozen=True)
class MeasuredPoint:
    point: Point
    stored: StoredRun
    figures: Figures
    scores: list[Score]

    @property
    def model(self) -> str:
        return self.stored.system.endpoints[0].model


@dataclass(frozen=True)
class Curve:
    plan: Plan
    points: list[MeasuredPoint]
    tokenizer: str  # described in words

    @property
    def simulated(self) -> bool:
        return self.plan.config.system.simulated or any(measured.stored.system.simulated for measured in self.points)

    @property
    def model_name(self) -> str:
        return slug((self.plan.config.submission.model.name or self.points[0].model).rstrip("/").rpartition("/")[2])

    @property
    def root(self) -> str:
        """The submission's folder within the tree."""
        return f"{slug(self.plan.config.submission.organization)}/{SUBMISSION_ID}"

    def mark(self) -> dict[str, Any]:
        """What every file with simulated figures carries."""
        return {"simulated": True} if self.simulated else {}

    def is_offline(self, point: Point) -> bool:
        """The point at C_max is elected as the Offline result."""
        return self.plan.regions is not None and point.concurrency == self.plan.c_max
