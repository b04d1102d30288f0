"""What came of an auditor's run of the graph."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import msgspec

from paretopack.analysis.curve import Curve, MeasuredPoint
from paretopack.analysis.figures import Figures, Score
from paretopack.analysis.point import figures_of, scores_of
from paretopack.analysis.scoring import targets
from paretopack.audit.reproduce import comparison
from paretopack.audit.verify import rescoring
from paretopack.audit.verify.maker import changed_code
from paretopack.audit.verify.opened import TOKENIZER_FOLDER, Opened
from paretopack.bundle.verdict import Verdict
from paretopack.config.audit import shown_name
from paretopack.datasets.prompts import Samples
from paretopack.datasets.sources import samples_at_hand
from paretopack.plan.model import Plan
from paretopack.plan.spec import Decision, Role
from paretopack.submission.checks import cheats
from paretopack.submission.checks.curve import mean_targets

FORMAT = 1


class Derived(Protocol):
    """Where the graph leaves its results, by receipt."""

    def figures(self, receipt: str) -> Path: ...
    def scores(self, receipt: str) -> Path: ...


def outcome(opened: Opened, verdict: Verdict, plan: Plan, derived: Derived, margin: float) -> dict[str, Any]:
    """`reproduction.json`. It is read from the run store, since a missed target leaves no summary."""
    assert verdict.summary
    ids = [point.spec.id for point in opened.plan.results]
    claims = dict(zip(ids, verdict.summary.every_run, strict=True))
    submitted = dict(zip(ids, opened.runs, strict=True))
    samples = [samples_at_hand(dataset) for dataset, _ in plan.datasets]
    asked = [dataset.name for dataset in plan.config.benchmark.accuracy]
    left_out = [dataset.name for dataset in opened.plan.config.benchmark.accuracy if dataset.name not in asked]
    rows: list[comparison.Row] = []
    failures, notes, points = [], [], []
    differences: dict[tuple[str, str, str], list[float]] = {}
    for point in plan.results:
        if not point.run:
            failures.append(f"There is no valid run at {point.spec.label}: {point.why}.")
            continue
        measured = _measured(plan, derived, point, opened.folder / TOKENIZER_FOLDER, samples)
        if any(s.scorer_version for s in measured.scores) and not rescoring.version_of(claims[point.spec.id].accuracy):
            measured, changes = _as_first_scored(plan, measured, opened.folder / TOKENIZER_FOLDER, samples)
            notes += [f"On your endpoint, at {point.spec.label}: {change}" for change in changes]
        theirs = submitted[point.spec.id]
        if measured.stored.sha256 == theirs.sha256:
            failures.append(f"The run at {point.spec.label} is the submitter's own. Choose another --output.")
        if measured.stored.run.try_number > 1 and not measured.stored.had_fresh_server:
            notes.append(
                f"The run at {point.spec.label} repeated an earlier try's requests, which a prefix cache may have kept."
            )
        points.append(measured)
        rows += comparison.compare_point(plan, claims[point.spec.id], measured, margin, left_out)
        claimed = comparison.traits(opened.plan, MeasuredPoint(point, theirs, measured.figures, []))
        for difference in comparison.differences(claimed, comparison.traits(plan, measured)):
            differences.setdefault(difference, []).append(point.spec.load.level)
    if points:
        asides = {point.spec.role: plan.store.load(point.run) for point in plan.asides if point.run}
        curve = Curve(plan, points, "", [s.prompts if s else [] for s in samples], asides)
        failures += map(str, mean_targets(curve))
        failures += [
            f"On your endpoint, the audit test {shown_name(r.test)} failed: {r.detail}"
            for r in cheats.audit(curve)
            if r.status == "failed" and r.test not in opened.plan.config.audit.explained
        ]
    if plan.accuracy and not any(point.accuracy for point in plan.results):
        notes.append("None of the chosen points carries accuracy, so that was not checked.")
    notes += [f"Accuracy on {name} was not checked: its grader runs only with --trust-bundle." for name in left_out]
    if unstarted := [p.spec.label for p in plan.results if p.spec.server and not submitted[p.spec.id].run.server]:
        notes.append(f"The bundle records no start command at {', '.join(unstarted)}, so the config's was used.")
    if opened.plan.config.client.overrides != plan.config.client.overrides:
        notes.append("The bundle's client.overrides were not used as they stand. They need --trust-bundle.")
    if changed := changed_code(opened.folder):
        where = ", ".join(changed[:8]) + ", and more" * (len(changed) > 8)
        notes.append(f"The installed paretopack ran. It differs from the bundle's in {where}.")
    return {
        "format": FORMAT,
        "reproduced": not failures and all(row.holds is not False for row in rows),
        **({"better": True} if not failures and comparison.only_better(rows) else {}),
        "simulated": verdict.summary.simulated or any(measured.stored.system.simulated for measured in points),
        "name": opened.plan.config.name,
        "bundle_sha256": verdict.sha256,
        "signer": verdict.signer,
        "signer_trusted": verdict.trusted,
        "margin": margin,
        "points": [point.spec.concurrency for point in plan.points],
        "points_not_chosen": sorted(
            {p.spec.concurrency for p in opened.plan.points} - {p.spec.concurrency for p in plan.points}
        ),
        "extra_points": [point.spec.label for point in plan.having(Role.EXTRA, Role.TRIAL)],
        **({"repeats": [point.spec.label for point in plan.repeats]} if plan.repeats else {}),
        "accuracy_not_checked": left_out,
        "rows": msgspec.to_builtins(rows),
        "failures": failures,
        "differences": [
            {"what": what, "claimed": claimed_as, "reproduced": found, "points": levels}
            for (what, claimed_as, found), levels in differences.items()
        ],
        "notes": notes,
    }


def _as_first_scored(
    plan: Plan, measured: MeasuredPoint, tokenizer: Path, samples: list[Samples | None]
) -> tuple[MeasuredPoint, list[str]]:
    """A claim is compared with what its own scorer finds. Also returns where today's finds otherwise."""
    scores, _ = scores_of(plan, measured.point, measured.stored, samples, tokenizer, graders=True, version=None)
    targets.judge(scores, bounds := plan.config.benchmark.all_targets)
    return replace(measured, scores=scores), list(rescoring.changes(scores, measured.scores, bounds))


def _measured(
    plan: Plan, derived: Derived, point: Decision, tokenizer: Path, samples: list[Samples | None]
) -> MeasuredPoint:
    assert point.run
    stored = plan.store.load(point.run)
    if (cached := derived.figures(point.receipt)).is_file():
        figures = msgspec.json.decode(cached.read_bytes(), type=Figures)
    else:
        with tempfile.TemporaryDirectory() as folder:
            figures = figures_of(plan, point.spec, stored, tokenizer, Path(folder, "requests.parquet"))
    if (graded := derived.scores(point.receipt)).is_file():
        scores = msgspec.json.decode(graded.read_bytes(), type=list[Score])
    else:  # a missed target leaves none
        scores, _ = scores_of(plan, point, stored, samples, tokenizer, graders=True)
    targets.judge(scores, plan.config.benchmark.all_targets)
    return MeasuredPoint(point, stored, figures, scores)
