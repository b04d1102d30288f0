"""What a user should know of a plan, though nothing stops it."""

from collections.abc import Iterator

from paretopack.base import remedies
from paretopack.base.text import count, duration
from paretopack.config.datasets import Dataset
from paretopack.datasets.selection import disclosures
from paretopack.loadgen.loads import ClosedLoop, Conversations
from paretopack.plan import keys, passes
from paretopack.plan.model import Plan
from paretopack.plan.regions import ULTRA_LOW_END, curve_gaps, rules_duration_s
from paretopack.plan.spec import Decision, PointSpec

SHORT_REMEDY = "Remove min_duration_s, so that each point runs as long as the rules ask."


def missing_data(dataset: Dataset) -> str:
    return f"The dataset {dataset.name} is missing. {dataset.obtain} Then name the file as its `source`."


def rule_notes(plan: Plan) -> Iterator[str]:
    """Where the plan falls short of MLPerf's rules."""
    sweep, agentic = plan.config.sweep, plan.config.benchmark.is_agentic
    if plan.levels:
        yield from curve_gaps(plan.levels, plan.c_max, sweep.c_min_override, elects=not agentic and not sweep.offline)
    if any(point.spec.min_duration_s < rules_duration_s(point.spec.load) for point in plan.points):
        longer = rules_duration_s((Conversations if agentic else ClosedLoop)(ULTRA_LOW_END + 1))
        yield f"Points are shorter than the rules ask: 600 s up to concurrency 32, else {longer:,.0f} s."


def _of_judges(plan: Plan) -> Iterator[str]:
    """A judge may be paid for, and no estimate or budget counts it."""
    points = sum(bool(point.accuracy) for point in plan.to_measure)
    for dataset, facts in zip(plan.config.benchmark.accuracy, plan.accuracy, strict=True):
        if dataset.judge and not dataset.judge.start and (most := (facts.samples or 0) * dataset.repeats * points):
            yield f"The judge gets up to {count(most, 'request')} about {dataset.name}. No `budget` counts them."


def notes(plan: Plan, *, of_rules: bool = True) -> Iterator[str]:
    config, agentic, samples = plan.config, plan.config.benchmark.is_agentic, plan.performance.samples
    to_measure = [point.spec for point in plan.to_measure]
    if of_rules and not config.work:
        yield from rule_notes(plan)
    if not plan.regions and max(plan.levels, default=0) > plan.c_max:
        yield f"Concurrency {max(plan.levels)} lies above sweep.max_concurrency. Raise that, or remove it."
    replayed = [] if remedies.is_reproducing() else to_measure
    if any(spec.replay and (spec.min_duration_s or spec.min_passes > spec.replay.passes) for spec in replayed):
        yield "A point with `replay` sends just those passes, whatever min_duration_s and min_passes say."
    if config.tune and not config.tuned:
        yield "`run` does not tune: a value that only `tune` gives is its first. Run `paretopack tune`, then its file."
    yield from plan.kept_choices
    yield from _since_the_earlier_bundle(plan)
    yield from unproven_setups(plan)
    for dataset, _ in plan.datasets if to_measure else ():
        if dataset.is_missing:
            yield missing_data(dataset)
        elif dataset.predefined and dataset.obtain:
            yield dataset.obtain
    for dataset, facts in plan.datasets:
        yield from disclosures(dataset, facts)
    yield from _of_judges(plan)
    if not plan.accuracy and not agentic:
        yield "No accuracy dataset is given, so nothing checks the answers."
    for spec in (spec for spec in to_measure if not spec.role.is_aside and not spec.min_duration_s):
        if samples and (sent := samples * passes.fewest_passes(spec, samples)) < (spec.load.held or 0):
            yield f"{sent} {'conversations' if agentic else 'requests'} cannot reach {spec.label}. Raise min_passes."
    brief = [spec for spec in to_measure if spec.steady_window and spec.min_duration_s < rules_duration_s(spec.load)]
    if brief and not remedies.is_reproducing():
        yield (
            f"A steady window lasts {rules_duration_s(brief[0].load):,.0f} s or more, so {brief[0].label} may have "
            f"none with min_duration_s at {brief[0].min_duration_s:g}. Remove min_duration_s, or steady_window."
        )
    if config.sweep.offline and samples and samples < plan.c_max and not config.work:
        yield f"Offline's concurrency, the dataset's {samples:,}, is below max_concurrency. Elect that point instead."
    yield from _of_a_trace(plan)
    has_own_limits = plan.performance.trace and plan.performance.trace.output_tokens
    if not (has_own_limits or config.work) and not {"max_tokens", "max_completion_tokens"} & set(
        keys.request_fields(config)
    ):
        whose = "reference client's limit of 1,024" if config.engine == "reference" else "server's own limit"
        yield f"benchmark.sampling.max_tokens is not set, so the {whose} applies."


def _of_a_trace(plan: Plan) -> Iterator[str]:
    if not (trace := plan.performance.trace):
        return
    config, sweep, dataset = plan.config, plan.config.sweep, plan.config.benchmark.performance
    reuse = f" {trace.prefix_reuse:.1%} of the input repeats an earlier prefix." if trace.prefix_reuse else ""
    yield (
        f"The trace has {count(trace.requests, 'request')} in {duration(trace.span_s)}, "
        f"and up to {trace.peak_per_s:,} in a second.{reuse}"
    )
    if not dataset.trace_settings.context_tokens and dataset.is_generated:
        yield (
            f"Its longest request has {trace.longest_tokens:,} tokens, and the chat template comes on top. "
            "If the server's context is shorter, set benchmark.performance.trace.context_tokens."
        )
    if trace.output_tokens and not dataset.forces_lengths:
        yield "ignore_eos is not sent, so answers may end before their recorded lengths."
    if not (sweep.speeds or (sweep.search and sweep.search.over == "speed")):
        yield "No point replays the trace's times and prefixes. Add sweep.speeds, such as [1]."
    elif not config.slo:
        yield "Without `slo`, the result has no goodput, and shows no bursts."


def too_short(plan: Plan) -> list[tuple[PointSpec, str]]:
    """The points that the rules would not take. A stored run is judged by how long it lasted."""
    found = []
    for point in plan.points:
        spec, needed_s = point.spec, rules_duration_s(point.spec.load)
        if point.run and (lasted_s := plan.store.load(point.run).performance.outcome.duration_s) < needed_s:
            found.append((spec, f"It lasted {lasted_s:,.0f} s, and the rules ask for {needed_s:,.0f} s."))
        elif point.needs_load and not spec.replay and spec.min_duration_s < needed_s:
            found.append((spec, f"min_duration_s is {spec.min_duration_s:g}, and the rules ask for {needed_s:,.0f} s."))
    return found


def loud_warning(plan: Plan) -> str | None:
    """The official checker would say it only once the hours are spent."""
    if not (plan.config.submission.official and (short := too_short(plan))):
        return None
    listed = "".join(f"\n  {spec.label}: {why}" for spec, why in short)
    return (
        f"WARNING: submission.official is true, but these points are TOO SHORT for the rules.{listed}\n{SHORT_REMEDY}"
    )


def without_setup(plan: Plan) -> list[Decision]:
    """The points whose runs are too old to have recorded one."""
    kept = [(point, plan.store.load(point.run)) for point in plan.decisions if point.run and point.spec.setup]
    return [point for point, run in kept if plan.store.setup_of(run) is None and run.sha256 not in plan.inherited]


def unproven_setups(plan: Plan) -> Iterator[str]:
    if older := [point.spec.label for point in without_setup(plan) if point.spec.server]:
        yield (
            f"An older release measured {', '.join(older)}. It did not record the server's workdir, "
            "scripts or URLs. If you have changed those since, raise `attempt`."
        )


def _since_the_earlier_bundle(plan: Plan) -> Iterator[str]:
    before = set(plan.lineage[-1].runs) if plan.lineage else set()
    if withdrawn := sorted(before - {point.spec.concurrency for point in plan.points}):
        yield f"This withdraws the earlier bundle's points at {', '.join(map(str, withdrawn))}. List them to keep them."
    if replaced := sorted(before & {point.spec.concurrency for point in plan.points if not point.run}):
        yield f"This replaces the earlier bundle's runs at {', '.join(map(str, replaced))}."
    if before and plan.regions and min(plan.levels) < min(before) and not plan.config.sweep.c_min_override:
        yield f"The new lowest point moves the regions. sweep.c_min_override: {min(before)} would keep them."
