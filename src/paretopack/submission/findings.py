"""Checks, and what they find."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, Literal, NamedTuple, ParamSpec

from msgspec import Struct

from paretopack.config.audit import shown_name
from paretopack.plan.spec import PointSpec

Evidence = ParamSpec("Evidence")
Severity = Literal["error", "warning"]


class Stage(StrEnum):
    PLAN = "plan"  # it needs no figure, so it also runs before anything is measured
    RESULT = "result"


class Audience(StrEnum):
    READER = "reader"  # it bears on the figures
    SUBMITTER = "submitter"  # it bears on MLPerf's rules
    AUDITOR = "auditor"  # the evidence may contradict the result. `verify` fails where such an error is not disclosed


class Finding(Struct):
    severity: str
    message: str
    source: str = "paretopack"  # or "official checker"
    rule: str = ""
    remedy: str | None = None
    points: list[int] = []  # concurrencies, of points in the official tree
    point_ids: list[str] = []  # empty for the whole result
    audience: Audience | None = None

    @property
    def shown_rule(self) -> str:
        test = self.rule.removeprefix("audit-")
        return self.rule if test == self.rule else f"audit-{shown_name(test)}"

    @property
    def is_paperwork(self) -> bool:
        """Whether it matters only to someone who wants an official result. Older findings name no audience."""
        return self.audience is Audience.SUBMITTER or self.source != "paretopack"

    @property
    def spoils_figures(self) -> bool:
        return self.severity == "error" and not self.is_paperwork

    def at(self, spec: PointSpec | None) -> "Finding":
        if spec and spec.in_tree:
            self.points = [spec.concurrency]
        elif spec:
            self.message = f"At {spec.label}: {self.message}"
        self.point_ids = [spec.id] if spec else []
        return self


class Remark(NamedTuple):
    """What a check yields where a message alone will not do."""

    message: str
    remedy: str | None = None
    excused: bool = False  # it is then only a warning


Find = Callable[Evidence, Iterable[str | Remark]]


@dataclass(frozen=True)
class Check(Generic[Evidence]):
    id: str
    stage: Stage
    severity: Severity
    audience: Audience
    remedy: str | None
    find: Find[Evidence]

    def finding(self, said: str | Remark) -> Finding:
        message, remedy, excused = Remark(said) if isinstance(said, str) else said
        severity = "warning" if excused else self.severity
        return Finding(severity, message, rule=self.id, remedy=remedy or self.remedy, audience=self.audience)


class Checks(Generic[Evidence]):
    """Those that read the same evidence."""

    def __init__(self, stage: Stage, audience: Audience) -> None:
        self.all: list[Check[Evidence]] = []
        self.stage, self._audience = stage, audience

    def add(
        self, severity: Severity, name: str, remedy: str | None = None, audience: Audience | None = None
    ) -> Callable[[Find[Evidence]], Find[Evidence]]:
        def register(find: Find[Evidence]) -> Find[Evidence]:
            self.all.append(Check(name, self.stage, severity, audience or self._audience, remedy, find))
            return find

        return register

    def run(self, at: PointSpec | None, /, *args: Evidence.args, **kwargs: Evidence.kwargs) -> list[Finding]:
        return [check.finding(said).at(at) for check in self.all for said in check.find(*args, **kwargs)]


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """What is said alike of several points becomes one finding. Errors come first."""
    alike: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        known = alike.setdefault((finding.rule, finding.message), finding)
        known.points = sorted({*known.points, *finding.points})
        known.point_ids = list(dict.fromkeys([*known.point_ids, *finding.point_ids]))
    return sorted(alike.values(), key=lambda finding: finding.severity != "error")
