"""Which stored run serves a point. Validity is judged under today's config, never stored."""

from dataclasses import dataclass
from typing import Any

from paretopack.base.errors import INTERRUPTED, ParetopackError
from paretopack.datasets.facts import DatasetFacts
from paretopack.loadgen.spec import Outcome
from paretopack.plan import keys
from paretopack.plan.config_secrets import only_secrets_moved, without_secrets
from paretopack.plan.model import Plan
from paretopack.plan.spec import PointSpec, Role
from paretopack.plan.terms import limits_of
from paretopack.runs.run import PhaseRun, Run
from paretopack.runs.store import is_partial
from paretopack.runs.stored import StoredRun
from paretopack.runs.waiting import limits_that_held


def why_invalid(run: Run, plan: Plan, spec: PointSpec) -> str | None:
    if run.performance is None:
        return run.error or "it never reached the measurement"
    if problem := _why_broken(run, plan, spec):
        if run.error == INTERRUPTED:
            return "it was interrupted"
        # The try may have found the cause afterwards, such as the server's death.
        return run.error.rstrip(".") if run.error and run.performance.outcome.aborted else problem
    short = run.reference and run.reference.fell_short
    return f"it lasted only {run.performance.outcome.duration_s:.3g} s" if short else None


def _why_broken(run: Run, plan: Plan, spec: PointSpec) -> str | None:
    assert run.performance
    if spec.role is Role.FINGERPRINT:  # a model that says nothing has answered
        outcomes = [phase.outcome for phase in (*run.controls, run.performance)]
        rate = plan.config.client.max_error_rate
        return next(filter(None, (_problem(one, rate, _unanswered(one)) for one in outcomes)), None)
    measured, tail = run.performance.outcome, run.reference.tail if run.reference else None
    if spec.role is Role.TRIAL:  # one that overloads the server has found what it was sent for, and misses the SLO
        return _problem(measured, 1.0, measured.failed - measured.shed)
    max_error_rate = plan.config.client.max_error_rate
    if problem := _problem(measured, max_error_rate, measured.failed):
        return problem
    if tail and (measured.failed + tail.failed) / (measured.issued + tail.issued) > max_error_rate:
        return f"{tail.failed:,} requests failed after the measured window ({_causes(tail)})"
    return None


def why_unfit(run: Run, plan: Plan, spec: PointSpec, accuracy: bool) -> str | None:
    """Why the run cannot serve the point. A trial that overloaded the server leaves the questions to the next."""
    shed = any(phase and phase.outcome.shed for phase in (run.performance, *run.accuracy))
    needs_answers = accuracy and not (spec.role is Role.TRIAL and shed)
    return why_invalid(run, plan, spec) or (why_no_answers(run, plan) if needs_answers else None)


def answers_in(run: Run, plan: Plan, index: int) -> PhaseRun | None:
    """The run's answers to one of the plan's accuracy datasets, if it asked those questions."""
    wanted = set(keys.answer_ids(plan.config, index, plan.accuracy[index]))
    named = (phase for phase in run.accuracy if wanted & set(phase.answer_ids))
    return next((phase for phase in named if not _had_other_prompts(phase, plan.accuracy[index])), None)


def _of_dataset(run: Run) -> PhaseRun | None:
    """The phase that sent the performance dataset. The audit run and the fingerprint have none."""
    return None if run.controls else run.performance


def _had_other_prompts(phase: PhaseRun | None, facts: DatasetFacts, spec: PointSpec | None = None) -> bool:
    """A key names the file and its columns. Another `format`, or a corrected reader, can make other prompts of them."""
    planned = facts.sent_sha256(spec.load) if spec else facts.prompts_sha256
    return bool(phase and phase.prompts_sha256 and planned not in (None, phase.prompts_sha256))


def check_kept_runs(plan: Plan, index: int, facts: DatasetFacts) -> None:
    """For one of the plan's datasets, whose prompts are known only now that it has been downloaded."""
    for point in plan.decisions:
        if point.run and (index == 0 or point.accuracy):
            run = plan.store.load(point.run).run
            phase = answers_in(run, plan, index - 1) if index else _of_dataset(run)
            if _had_other_prompts(phase, facts, point.spec):
                raise ParetopackError(
                    f"The stored run at {point.spec.label} had other prompts than {plan.datasets[index][0].name} "
                    "gives now. Run again to measure it afresh."
                )


def why_no_answers(run: Run, plan: Plan) -> str | None:
    for index, dataset in enumerate(plan.config.benchmark.accuracy):
        if (phase := answers_in(run, plan, index)) is None:
            return f"it lacks the accuracy answers for the present {dataset.name}"
        # A model that says nothing has answered, and wrongly: the gate deals with it.
        if problem := _problem(phase.outcome, plan.config.client.max_error_rate, _unanswered(phase.outcome)):
            return f"its accuracy run for {dataset.name} is invalid: {problem}"
    return None


def _unanswered(outcome: Outcome) -> int:
    return outcome.failed - outcome.failures.get("no_output", 0)


def _problem(outcome: Outcome, max_error_rate: float, failed: int) -> str | None:
    if outcome.aborted:
        return outcome.aborted
    # A service may have sent the requests, which leaves none here.
    if outcome.issued and failed == outcome.issued and max_error_rate:
        return f"all {failed:,} requests failed ({_causes(outcome)})"
    if outcome.issued and failed / outcome.issued > max_error_rate:
        limit = f"max_error_rate is {max_error_rate:g}"
        return f"{failed:,} of {outcome.issued:,} requests failed, and {limit} ({_causes(outcome)})"
    return None


def _causes(outcome: Outcome) -> str:
    return "; ".join(f"{count} x {outcome.examples[cause]}" for cause, count in outcome.failures.items())


@dataclass(frozen=True)
class History:
    """What the store holds in a point's series, newest first."""

    plan: Plan
    spec: PointSpec
    same: list[StoredRun]  # runs of what the point would measure
    other: list[tuple[StoredRun, list[str]]]  # each with what has changed since

    def serving(self, accuracy: bool) -> StoredRun | None:
        return next((one for one in self.same if not why_unfit(one.run, self.plan, self.spec, accuracy)), None)

    def short_run(self) -> StoredRun | None:
        """One that is sound, but for its duration."""
        runs = (one for one in self.same if one.run.performance and why_invalid(one.run, self.plan, self.spec))
        return next((one for one in runs if not _why_broken(one.run, self.plan, self.spec)), None)

    def unused_tries(self, used: StoredRun | None, accuracy: bool) -> list[dict[str, Any]]:
        """The other tries at the same measurement, other attempts included: an auditor should know of them."""
        plan, spec = self.plan, self.spec
        related = self.same + [stored for stored, changes in self.other if changes == ["attempt"]]
        unused = {
            one.name: without_secrets(why_unfit(one.run, plan, spec, accuracy) or "", plan.config)
            for one in related
            if not used or one.name != used.name  # `used` may be a masked copy
        }
        for folder in plan.store.tries(spec.key):
            if is_partial(folder) and folder.parent.name in {spec.key, *(one.run.key for one in related)}:
                unused[f"{folder.parent.name}/{folder.name}"] = "it was killed"
        load = {"point_id": spec.id, spec.load.unit: spec.load.level}
        return [
            load | {"run": name, "why": unused[name] or "another try or attempt is used"} for name in sorted(unused)
        ]


def history(plan: Plan, spec: PointSpec) -> History:
    runs = [(one, changes_since(one, plan, spec) + _new_setup(one, plan, spec)) for one in plan.store.runs(spec.key)]
    return History(plan, spec, [one for one, changes in runs if not changes], [pair for pair in runs if pair[1]])


def changes_since(stored: StoredRun, plan: Plan, spec: PointSpec) -> list[str]:
    """The facts in which a run differs from the point, less those that are only written another way.

    A run of the bundle that is extended also serves at another address, and under other software.
    """
    run, inherited = stored.run, stored.sha256 in plan.inherited
    if inherited and stored.by_hand and not spec.adopted:
        return [] if spec.attempt == 1 else ["attempt"]
    unchanged = {
        **dict.fromkeys(("system", "headers", "replay"), inherited),
        "server": inherited or only_secrets_moved(run.facts.get("server"), spec.facts.get("server")),
        "dataset": run.performance and run.performance.prompts_sha256 == plan.performance.sent_sha256(spec.load),
        "model": inherited or (run.system and run.system.endpoints[0].model == plan.config.endpoint.model),
    }
    changes = [name for name in keys.differing(run.facts, spec.facts) if not unchanged.get(name)]
    if "dataset" not in changes and _had_other_prompts(_of_dataset(run), plan.performance, spec):
        changes.append("dataset")
    # Limits are in no key: they are part of what was measured only where a request waited for them.
    if run.performance and limits_that_held(run.performance.outcome) not in (None, limits_of(plan.config)):
        changes.append("rate_limit")
    return changes


def _new_setup(stored: StoredRun, plan: Plan, spec: PointSpec) -> list[str]:
    then = {} if stored.sha256 in plan.inherited else plan.store.setup_of(stored) or {}
    return [name for name, value in then.items() if spec.setup.get(name, value) != value]
