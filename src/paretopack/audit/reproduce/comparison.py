"""Claimed against reproduced. Throughput and interactivity have a margin, and latency is shown.

Accuracy must meet its target, and be as high as the claim within what chance allows.
"""

import functools
import math
from collections.abc import Callable, Collection, Iterator

from msgspec import Struct
from msgspec.structs import asdict, replace

from paretopack.analysis.curve import MeasuredPoint
from paretopack.analysis.figures import Score
from paretopack.plan.model import Plan
from paretopack.plan.spec import Role
from paretopack.scorers import scorer_named
from paretopack.submission.summary import PointSummary
from paretopack.submission.tree import system_desc

MARGIN, SAME_SYSTEM_MARGIN = 0.10, 0.05
_STANDARD_ERRORS = 2
_BETTER = "better than claimed"


class Row(Struct):
    point: str  # in words
    concurrency: int | None
    figure: str
    claimed: float | None
    reproduced: float | None
    change: float | None
    holds: bool | None  # None for a figure that is only shown
    note: str = ""


def compare_point(
    plan: Plan, claim: PointSummary, measured: MeasuredPoint, margin: float, left_out: Collection[str]
) -> Iterator[Row]:
    """`left_out` names the accuracy datasets that were not asked."""
    spec, found = measured.spec, measured.figures.published()
    row, alike = functools.partial(Row, spec.label, claim.concurrency), claim.basis == found.basis
    theirs, ours = (one if alike else replace(one, **asdict(one.total or one)) for one in (claim, found))
    # Near its limit a server's pace for each user swings widely, and a search goes there.
    gated = ["system_tps"] if spec.role in (Role.OFFLINE, Role.TRIAL) else ["system_tps", "tps_per_user"]
    gated = ["samples_per_s"] if measured.figures.worked else gated
    for name in gated + ["e2e_avg_interactivity"] * spec.is_agentic:
        change = _change(said := getattr(theirs, name), seen := getattr(ours, name))
        holds = not said if change is None else abs(change) <= margin
        notes = [_BETTER] * (change is not None and change > margin)
        notes += ["whole runs, since only one has a steady window"] * (not alike)
        yield row(name, said, seen, change, holds, "; ".join(notes))
    for name in () if spec.role is Role.OFFLINE else ("latency",) if measured.figures.worked else ("ttft", "latency"):
        said, seen = (getattr(one, f"{name}_ms")["p90"] for one in (theirs, ours))
        change = _change(said, seen)
        # At an arrival rate the throughput is what was sent, so without tokens only the latency shows the system.
        if measured.figures.worked and spec.role is Role.EXTRA and change is not None:
            yield row(f"{name}_p90_ms", said, seen, change, abs(change) <= margin, _BETTER if change < -margin else "")
        else:
            yield row(f"{name}_p90_ms", said, seen, change, None)
    if claim.goodput and found.goodput:
        said, seen = claim.goodput.qps, found.goodput.qps
        verdicts = ["met" if one.met else "missed" for one in (claim.goodput, found.goodput)]
        yield row("goodput_qps", said, seen, _change(said, seen), None, "SLO {}, and here {}".format(*verdicts))
    scores = {score.dataset: score for score in measured.scores}
    own = (one for one in plan.config.benchmark.accuracy if not one.client_scores)
    losses = {dataset.name: scorer_named(dataset.scorer).losses for dataset in own}
    for score in claim.accuracy:
        if score.dataset in left_out:
            yield row(f"accuracy on {score.dataset}", score.score, None, None, None, "its grader needs --trust-bundle")
        else:
            yield from _accuracy(row, score, scores.get(score.dataset), margin, losses.get(score.dataset, ()))


def only_better(rows: list[Row]) -> bool:
    """Whether some figures miss the margin, and each of them by being better."""
    missed = [row for row in rows if row.holds is False]
    return bool(missed) and all(row.note.startswith(_BETTER) for row in missed)


def _accuracy(
    row: Callable[..., Row], said: Score, score: Score | None, margin: float, losses: Collection[str]
) -> Iterator[Row]:
    """Without a target, the claimed score less the margin is the gate. Of `losses`, less is better."""
    for metric, theirs in (({} if said.score is None else {"score": said.score}) | said.metrics).items():
        ours = score.value(metric) if score else None
        gates = [gate for gate in (score.gates if score else []) if gate.metric.lower() == metric.lower()]
        if gates:
            holds, note = all(gate.passed for gate in gates), "; ".join(str(g) for g in gates if not g.passed)
        elif metric == "score":
            holds, note = (
                ours is not None and ours >= theirs * (1 - margin),
                "no target at this point, so held to the claim",
            )
        else:
            holds, note = None, ""
        if holds is not False and ours is not None and (beyond := _beyond_chance(theirs, ours, said.samples, margin)):
            # The submitter chose the target, and may have set it far below the claim.
            holds, note = holds if (ours > theirs) != (metric in losses) else False, beyond
        name = f"{'accuracy' if metric == 'score' and 'accuracy' not in said.metrics else metric} on {said.dataset}"
        yield row(name, theirs, ours, _change(theirs, ours), holds, note)


def _beyond_chance(claimed: float, found: float, questions: int, margin: float) -> str | None:
    """A pooled test of two proportions. No score from 0 to 1 varies more, and asking the same questions varies less."""
    if not (0 <= claimed <= 1 and 0 <= found <= 1):
        return None
    way, mean = "above" if found > claimed else "below", (claimed + found) / 2
    if questions <= 0:
        return f"over {margin:.0%} {way} the claim" if abs(found - claimed) > margin * claimed else None
    allowed = _STANDARD_ERRORS * math.sqrt(2 * mean * (1 - mean) / questions)
    if abs(found - claimed) <= allowed + 1e-9:
        return None
    return f"further {way} the claim than the {allowed * 100:.1f} points that chance allows on {questions:,} questions"


def _change(claimed: float | None, reproduced: float | None) -> float | None:
    return reproduced / claimed - 1 if claimed and reproduced is not None else None


def traits(plan: Plan, measured: MeasuredPoint) -> dict[str, str]:
    """Of the system and the software of one run: as declared, or else as captured."""
    facts, run = measured.stored.system, measured.stored.run
    nodes = system_desc.node_types(plan.config.system, facts)
    known = {
        "simulated": "yes" if facts.simulated or plan.config.system.simulated else "no",
        "served model": measured.model,
        "judge": ", ".join(sorted({one.judge.model for one in plan.config.benchmark.accuracy if one.judge})),
        "weights": facts.endpoints[0].model_facts,
        "hardware": system_desc.system_size(plan.config.system, nodes),
        "memory": nodes[0]["host_memory_capacity"],
        **system_desc.software_of(plan.config.system, facts),
        **(earlier.software if (earlier := plan.inherited.get(measured.stored.sha256)) else {}),
        "client's processor": facts.client.hardware.get("host_processor_model_name"),
        "reference client": run.reference and str(run.reference.client),
        "paretopack": facts.client.version,
    }
    return {name: str(value) for name, value in known.items() if value and value != system_desc.UNKNOWN}


def differences(theirs: dict[str, str], ours: dict[str, str]) -> Iterator[tuple[str, str, str]]:
    for name in {**theirs, **ours}:
        if theirs.get(name) != ours.get(name):
            yield name, theirs.get(name, "not known"), ours.get(name, "not known")
