"""A result as one side of a diff: its runs by point, and the rows that are still to be judged."""

from dataclasses import dataclass
from functools import cached_property

from paretopack.audit.diff.evidence import Evidence
from paretopack.audit.diff.model import Row
from paretopack.audit.diff.statistics import Change
from paretopack.audit.inspect.imported.results import ImportedPoint
from paretopack.audit.inspect.trees import INVALID_RUN
from paretopack.base.errors import InputError
from paretopack.report import table
from paretopack.report.model import Inspected, Result
from paretopack.submission.checks.records import CONTRADICTION
from paretopack.submission.checks.repeats import REPEAT_DIFFERS
from paretopack.submission.checks.terms import HELD_BACK
from paretopack.submission.summary import PointSummary


@dataclass
class Pending:
    row: Row
    higher_is_better: bool = True
    change: Change | None = None  # None where it cannot be judged


@dataclass(frozen=True)
class Measured:
    letter: str
    result: Result
    evidence: Evidence

    @cached_property
    def runs(self) -> dict[str, list[PointSummary]]:
        """By the id of the first, which leads its list. A repeat that met another server is none."""
        summary, found = self.result.summary, dict[str, list[PointSummary]]()
        for point in summary.points:
            if point.id in found:
                raise InputError(f"{self.result.source} has several runs at {label(point)}. Give one of them.")
            found[point.id] = [point]
        others = {name for one in summary.findings if one.rule == REPEAT_DIFFERS for name in one.point_ids}
        for point in summary.repeats or []:
            if point.repeat_of in found and point.id not in others:
                found[point.repeat_of].append(point)
        return found

    def was_held_back(self, runs: list[PointSummary]) -> bool:
        ids = {run.id for run in runs}
        return any(one.rule == HELD_BACK and ids & {*one.point_ids} for one in self.result.summary.findings)

    def why_invalid(self, point_id: str) -> str | None:
        runs = self.runs[point_id]
        ids, findings = {run.id for run in runs}, self.result.summary.findings
        said = [problem for run in runs if isinstance(run, Inspected) for problem in run.problems]
        said += [one.message for one in findings if one.rule in (CONTRADICTION, INVALID_RUN) and ids & {*one.point_ids}]
        return next(iter(said), None)


def label(point: PointSummary) -> str:
    if isinstance(point, ImportedPoint) and point.rate:  # the id tells even gaps, and a limit on those in flight
        return f"{table.point_load(point)} ({point.id})"
    return "Offline" if point.kind == "offline" else table.point_load(point)


def are_same_runs(ours: list[PointSummary], theirs: list[PointSummary]) -> bool:
    digests = [run.run_sha256 for run in ours]
    return all(digests) and digests == [run.run_sha256 for run in theirs]
