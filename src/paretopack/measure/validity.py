"""Which stored run serves a point. Validity is judged under today's config, never stored."""

from dataclasses import dataclass

from paretopack.loadgen.spec import Outcome
from paretopack.measure.store import PhaseRun, Run, Store, StoredRun
from paretopack.plan import keys
from paretopack.plan.model import Plan, Point


def why_invalid(run: Run, max_error_rate: float) -> str | None:
    if run.performance is None:
        return run.error or "it never reached the measurement"
    return _problem(run.performance.outcome, max_error_rate, run.performance.outcome.failed)


def answers_in(run: Run, plan: Plan, index: int) -> PhaseRun | None:
    """The run's answers to one of the plan's accuracy datasets, if it asked those questions."""
    wanted = set(keys.answer_ids(plan.config, index, plan.accuracy[index]))
    return next((phase for phase in run.accuracy if wanted & set(phase.answer_ids)), None)


def why_no_answers(run: Run, plan: Plan) -> str | None:
    for index, dataset in enumerate(plan.config.benchmark.accuracy):
        if (phase := answers_in(run, plan, index)) is None:
            return f"it lacks the accuracy answers for the present {dataset.name}"
        # A model that says nothing has answered, and wrongly: the gate deals with it.
        failed = phase.outcome.failed - phase.outcome.failures.get("no_output", 0)
        if problem := _problem(phase.outcome, plan.config.client.max_error_rate, failed):
            return f"its accuracy run for {dataset.name} is invalid: {problem}"
    return None


def _problem(outcome: Outcome, max_error_rate: float, failed: int) -> str | None:
    if outcome.aborted:
        return outcome.aborted
    if failed == outcome.issued or failed / outcome.issued > max_error_rate:
        causes = "; ".join(f"{count} x {outcome.examples[cause]}" for cause, count in outcome.failures.items())
        return f"{failed:,} of {outcome.issued:,} requests failed, and max_error_rate is {max_error_rate:g} ({causes})"
    return None


@dataclass(frozen=True)
class History:
    """What the store holds at a point's concurrency, newest first."""

    same: list[StoredRun]  # runs of what the point would measure
    other: list[StoredRun]
    valid: list[StoredRun]
    with_answers: list[StoredRun]

    def serving(self, point: Point) -> StoredRun | None:
        return next(iter(self.with_answers if point.accuracy else self.valid), None)


def history(plan: Plan, point: Point) -> History:
    runs = Store(plan.config.output).runs(point.concurrency, point.key)
    same = [stored for stored in runs if not changes_since(stored.run, plan, point)]
    valid = [stored for stored in same if not why_invalid(stored.run, plan.config.client.max_error_rate)]
    return History(
        same=same,
        other=[stored for stored in runs if stored not in same],
        valid=valid,
        with_answers=[stored for stored in valid if not why_no_answers(stored.run, plan)],
    )


def changes_since(run: Run, plan: Plan, point: Point) -> list[str]:
    """The facts in which a run differs from the point, less those that are only written another way."""
    unchanged = {
        "dataset": run.performance and run.performance.prompts_sha256 == plan.performance.prompts_sha256,
        "model": run.system and run.system.endpoints[0].model == plan.config.endpoint.model,
    }
    return [name for name in keys.differing(run.facts, point.facts) if not unchanged.get(name)]
