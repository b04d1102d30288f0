"""What `verify` needs beside a run to recompute its groups, its gaps and its judges' scores."""

from collections.abc import Iterator
from pathlib import Path

from paretopack.analysis.figures import Figures, Score
from paretopack.analysis.groups.tasks import has_tasks, tasks_of
from paretopack.analysis.scoring import judging
from paretopack.audit.verify.opened import Opened
from paretopack.base.errors import ParetopackError
from paretopack.plan.spec import Decision
from paretopack.runs.verdicts import checked_sheet, sheet_path
from paretopack.submission.summary import PointSummary


def verdicts_in(opened: Opened, point: Decision, claimed: list[Score]) -> judging.Sources:
    """Only a bundle that leaves out its responses may lack any. No judge is asked."""
    sheets = judging.sheets_of(claimed)
    for dataset in opened.plan.config.benchmark.accuracy if point.accuracy else []:
        if dataset.judge and dataset.name not in sheets:
            raise ParetopackError(f"the score on {dataset.name} names no verdicts of its judge.")
    for sha256 in sheets.values():
        if opened.supplied.fill(sheet_path(opened.folder, sha256), sha256, None) or opened.manifest.responses:
            checked_sheet(opened.folder, sha256)
    return judging.from_a_bundle(opened.folder, claimed)


def complete(
    opened: Opened, point: Decision, figures: Figures, table: Path, recomputed: dict[str, Score], claim: PointSummary
) -> Iterator[str]:
    """Adds the groups to `figures`. What cannot be recomputed is taken from the claim, and yielded in words."""
    benchmark = opened.plan.config.benchmark
    if has_tasks(opened.plan, point.spec):
        if samples := opened.samples[0]:
            figures.groups = tasks_of(benchmark.performance.group_by, samples.labels, table)
        else:
            figures.groups = claim.groups
            yield f"The groups of {benchmark.performance.name}: give its data with --data."
    claimed = {score.dataset: score for score in claim.accuracy}
    for twin in benchmark.accuracy:
        if twin.twin_of and twin.twin_of not in recomputed and twin.name in recomputed and twin.name in claimed:
            recomputed[twin.name].gap = claimed[twin.name].gap
            yield f"The gap between {twin.twin_of} and {twin.name}: the score on {twin.twin_of} is not checked."
