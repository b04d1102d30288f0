"""What the runs show of a provider's rate limits: the quota that it states, and the highest load that it served."""

from collections.abc import Iterable

from msgspec import Struct

from paretopack.loadgen.spec import Outcome
from paretopack.loadgen.terms.model import REFUSED
from paretopack.plan.model import Plan
from paretopack.plan.serving import history
from paretopack.plan.spec import PointSpec
from paretopack.runs.run import Run
from paretopack.runs.waiting import was_held_back

REMEDY = "Keep to lower loads, state the quota in `rate_limit`, or raise client.max_error_rate to count the refusals."


class Served(Struct):
    id: str
    label: str
    concurrency: int | None
    rate: float | None


class RateLimits(Struct):
    quota: dict[str, str]  # the headers that state it, word for word
    refused_at: list[str]  # the ids of the points
    highest_served: list[Served]  # of each kind of load: with no refusal, and not held back

    def __str__(self) -> str:
        stated = "; ".join(f"{name}: {value}" for name, value in self.quota.items())
        said = f"The endpoint states its quota as {stated}." if stated else "The endpoint states no quota."
        if not self.highest_served:
            return f"{said} It served no point in full."
        return f"{said} The highest load that it served in full: {' and '.join(s.label for s in self.highest_served)}."


def _outcomes(run: Run) -> list[Outcome]:
    return [phase.outcome for phase in (run.warmup, run.performance, *run.accuracy) if phase]


def refusals_in(run: Run) -> int:
    return sum(outcome.failures.get(cause, 0) for outcome in _outcomes(run) for cause in REFUSED)


def rate_limits(runs: Iterable[tuple[PointSpec, Run]]) -> RateLimits | None:
    """None where no run met a quota, or was told of one."""
    quota, refused, held, best = dict[str, str](), list[str](), False, dict[str, PointSpec]()
    for spec, run in runs:
        for outcome in _outcomes(run):
            quota |= {name: value for worker in outcome.workers for name, value in worker.quota.items()}
        measured = run.performance and run.performance.outcome
        if refusals_in(run):
            refused.append(spec.id)
        if measured and was_held_back(measured):
            held = True
        elif measured and measured.succeeded and not (measured.aborted or measured.shed or spec.id in refused):
            best[spec.load.kind] = max(spec, best.get(spec.load.kind, spec), key=lambda one: one.load.level)
    served = [Served(spec.id, str(spec.load), spec.load.held, spec.load.rate) for spec in best.values()]
    return RateLimits(dict(sorted(quota.items())), refused, served) if quota or refused or held else None


def stored_limits(plan: Plan) -> RateLimits | None:
    """Of the run that serves each point, or else of its latest try."""
    stores = ((point.spec, history(plan, point.spec)) for point in plan.results)
    latest = ((spec, tried.serving(accuracy=False) or next(iter(tried.same), None)) for spec, tried in stores)
    return rate_limits((spec, stored.run) for spec, stored in latest if stored)
