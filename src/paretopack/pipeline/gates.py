"""The accuracy targets that the stored runs miss, which `plan` tells before `run` fails on them."""

import contextlib
from pathlib import Path

import msgspec

from paretopack.analysis.figures import Score
from paretopack.analysis.point import scores_of
from paretopack.analysis.scoring import targets
from paretopack.base.errors import ParetopackError
from paretopack.datasets.sources import samples_at_hand
from paretopack.pipeline.paths import Paths
from paretopack.plan.model import Plan
from paretopack.plan.spec import Decision
from paretopack.submission.findings import Audience, Finding

REMEDY = "The answers are kept. After you fix the server, raise `attempt`, in the point or under `sweep`."


def missed_targets(plan: Plan) -> list[Finding]:
    """It runs no grader. A dataset that cannot be scored now is left out."""
    wanted, scored = plan.config.benchmark.all_targets, [point for point in plan.results if point.is_scored]
    stored = [(point, _scores(plan, point)) for point in scored if point.run and wanted]
    found = []

    def finding(message: str) -> Finding:
        return Finding("error", message, rule="accuracy-target", remedy=REMEDY, audience=Audience.READER)

    for target in wanted:
        known = [(point, scores) for point, scores in stored if set(target.datasets) <= {s.dataset for s in scores}]
        for point, scores in [] if target.mean_of_points else known:
            if (gate := targets.gate(target, [scores])) and not gate.passed:
                found.append(finding(f"{gate}.").at(point.spec))
        gate = targets.gate(target, [scores for point, scores in known if not point.spec.is_repeat])
        if target.mean_of_points and len(stored) == len(scored) and gate and not gate.passed:
            found.append(finding(f"As a mean over the points, {gate}."))
    return found


def _scores(plan: Plan, point: Decision) -> list[Score]:
    paths, benchmark = Paths(plan), plan.config.benchmark
    for path in (paths.scores(point.receipt), paths.missed_scores(point.receipt)):
        with contextlib.suppress(OSError, msgspec.MsgspecError):
            return msgspec.json.decode(path.read_bytes(), type=list[Score])
    tokenizer = Path(benchmark.tokenizer.name) if benchmark.tokenizer.is_folder else paths.tokenizer
    with contextlib.suppress(ParetopackError, OSError):  # `run` reports what is damaged
        needed = [point.spec.is_agentic, *[point.accuracy] * len(plan.accuracy)]
        samples = [samples_at_hand(d) if need else None for (d, _), need in zip(plan.datasets, needed, strict=True)]
        return scores_of(plan, point, plan.store.load(point.run or ""), samples, tokenizer, graders=False)[0]
    return []
