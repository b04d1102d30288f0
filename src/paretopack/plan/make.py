"""Decides each point: whether it carries accuracy, which stored run serves it, and why."""

from dataclasses import replace
from pathlib import Path

from paretopack.base import text
from paretopack.base.errors import InputError
from paretopack.plan import adoption, search_memo, setup
from paretopack.plan.carriers import Candidate, choose_carriers
from paretopack.plan.changes import in_words
from paretopack.plan.config_secrets import without_secrets
from paretopack.plan.inherited import with_disclosures
from paretopack.plan.model import Plan
from paretopack.plan.serving import History, history, why_invalid, why_no_answers
from paretopack.plan.spec import Decision, PointSpec, Role
from paretopack.runs.live import is_running
from paretopack.runs.store import is_partial


def decided(plan: Plan) -> Plan:
    """With all that the run store adds."""
    if plan.search and (trials := search_memo.ended_trials(plan)):
        plan = plan.with_trials(trials)
    carriers = _carriers(plan) if plan.accuracy else set()
    decisions = [
        decide(plan, point.spec, point.spec.id in carriers if point.spec.in_tree else point.accuracy)
        for point in plan.decisions
    ]
    return with_disclosures(replace(plan, decisions=decisions))


def decide(plan: Plan, spec: PointSpec, accuracy: bool) -> Decision:
    past = history(plan, spec)
    if serving := past.serving(accuracy):
        serving.check_sizes()
        how = "made by hand" if serving.by_hand else f"measured {serving.performance.outcome.started_at}"
        why = (
            "it was made by hand"
            if spec.adopted
            else how + ", for the earlier bundle" * (serving.sha256 in plan.inherited)
        )
        accuracy = accuracy and not why_no_answers(serving.run, plan)
    else:
        why = _why_measured(plan, spec, past)
    return Decision(spec, accuracy, serving.name if serving else None, why, past.unused_tries(serving, accuracy))


def _carriers(plan: Plan) -> set[str]:
    candidates = {point.spec.id: _candidate(plan, point.spec) for point in plan.points}
    offline = candidates.pop(Role.OFFLINE, None)
    chosen = choose_carriers(list(candidates.values()), plan.regions, plan.elected)
    ids = {name for name, candidate in candidates.items() if candidate.concurrency in chosen}
    return ids | {Role.OFFLINE} if offline and offline.wish is not False else ids


def _candidate(plan: Plan, spec: PointSpec) -> Candidate:
    if spec.adopted is None:
        past = history(plan, spec)
        return Candidate(spec.concurrency, spec.wants_accuracy, bool(past.serving(False)), bool(past.serving(True)))
    has_answers = bool(adoption.matching_answers(plan.config, plan.accuracy, Path(spec.adopted)))
    if spec.wants_accuracy and not has_answers:
        raise InputError(f"{spec.adopted} holds no answers to benchmark.accuracy. Remove that point's `accuracy`.")
    return Candidate(spec.concurrency, spec.wants_accuracy if has_answers else False, True, has_answers)


def _why_measured(plan: Plan, spec: PointSpec, past: History) -> str:
    if is_running(plan.config.output, spec.key):
        return "another run is measuring it now"
    if spec.adopted and not past.same:
        return "it was made by hand"
    if valid := past.serving(False):
        return f"{_why_it_carries(plan, spec)}, and {why_no_answers(valid.run, plan)}"
    if past.same:
        problem = text.one_line(why_invalid(past.same[0].run, plan, spec) or "", 160)
        return f"its last try is invalid: {problem.rstrip('.')}"
    if any(is_partial(folder) and folder.parent.name == spec.key for folder in plan.store.tries(spec.key)):
        return "its last try never ended"
    if not past.other:
        return "no run is stored"
    nearest, changes = min(past.other, key=lambda pair: len(pair[1]))
    if "server.workdir" in changes:  # its scripts are then other files
        changes = [name for name in changes if not name.startswith(setup.FILE)]
    return without_secrets(in_words(nearest.run, spec, changes), plan.config)


def _why_it_carries(plan: Plan, spec: PointSpec) -> str:
    if spec.wants_accuracy or not spec.region:
        return "it carries accuracy"
    if spec.concurrency == plan.elected:
        return "it carries accuracy, as the Offline result"
    assert plan.regions
    span = "{} to {}".format(*plan.regions.span(spec.region))
    return f"it carries accuracy, since no other point can for {spec.region} ({span})"
