"""Works out what the plan asks of each phase of a run, reads its records, and applies the invariants."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import zstandard

from paretopack.analysis.asked import Asked, asked_of
from paretopack.analysis.consistency import fingerprint, invariants, work
from paretopack.analysis.consistency.invariants import Expected
from paretopack.analysis.consistency.rows import Flags, Numbers, Rows, from_records, from_table
from paretopack.analysis.figures import Consistency, Figures
from paretopack.analysis.table import Table
from paretopack.config.benchmark import Counting
from paretopack.config.sweep import Replay
from paretopack.loadgen.loads import ClosedLoop, Load, Trace
from paretopack.loadgen.script import Conversation
from paretopack.plan import passes
from paretopack.plan.model import Plan
from paretopack.plan.spec import PointSpec, Role
from paretopack.runs.run import CLIENT_FOLDER, SERVER_LOG, WARMUP_PROMPTS_FILE, PhaseRun
from paretopack.runs.stored import ClientRun, StoredRun

_MEASURED = "Performance"
_SNAPSHOT = f"{CLIENT_FOLDER}/metrics/final_snapshot.json"
_LOG_START_BYTES = 1 << 16


class _Metric(msgspec.Struct):
    name: str = ""
    value: float | None = None
    total: float | None = None


class _Snapshot(msgspec.Struct):
    metrics: list[_Metric] = []


def examine(
    plan: Plan,
    spec: PointSpec,
    stored: StoredRun,
    figures: Figures | None = None,
    table: Path | None = None,
    script: Sequence[Conversation] = (),
    asked: Asked | None = None,
) -> Consistency:
    """The audit run and the fingerprint have no `figures` and no `table`.

    `script` is for conversations and `asked` for a replay, where the dataset is at hand.
    """
    # A bundle's config adds a replay to every point. The run knows whether it was one.
    replay = stored.run.facts.get("replay")
    spec = replace(spec, replay=Replay(**replay) if replay else None)
    found = Consistency(contradictions=list(_of_run(plan, spec, stored)))
    for name, phase, expected in _phases(plan, spec, stored, script, asked):
        if phase.outcome.aborted:  # nothing of it is published, and it may have lost records
            continue
        own_table = Table(table) if table and phase is stored.performance else None
        try:
            rows = _rows(plan, stored, phase, expected, own_table)
        except (msgspec.MsgspecError, zstandard.ZstdError, KeyError, OverflowError):
            found.contradictions.append(f"{name}: its records are missing, or cannot be read.")
            continue
        said = list(invariants.of_any_phase(expected, phase, rows))
        if not _is_clients(stored, phase):
            said += invariants.of_builtin_phase(expected, phase, rows)
        elif rows is not None:
            said += invariants.of_reference_phase(expected, phase, rows)
        if rows and figures and own_table:
            if isinstance(stored, ClientRun):
                said += _of_client(plan, spec, stored, figures, rows)
            said += work.of_whole_run(plan, stored, figures)
            limits = _limits(plan, phase, script, asked or asked_of(plan, spec))
            found.past_limit, denied = invariants.answer_lengths(_lengths(plan, limits, own_table, rows))
            said += filter(None, [denied])
            found.slow_client = None if said else invariants.slow_client(expected.load, phase.outcome, rows)
        found.contradictions += [f"{name}: {one}" for one in said]
        found.marks[name] = invariants.marks_of(rows) if rows else []
    return found


def _is_clients(stored: StoredRun, phase: PhaseRun) -> bool:
    return isinstance(stored, ClientRun) and phase.file.startswith(f"{CLIENT_FOLDER}/")


def _rows(plan: Plan, stored: StoredRun, phase: PhaseRun, expected: Expected, table: Table | None) -> Rows | None:
    if _is_clients(stored, phase) and phase.file not in stored.run.files:  # adopted without its events
        return None
    if not stored.has_texts:
        return from_table(table) if table else None
    faults = (lambda _: ()) if _is_clients(stored, phase) else invariants.record_faults(expected)
    if plan.config.work:
        return from_records(stored.records(phase), lambda one: [*faults(one), *work.record_faults(stored.run, one)])
    return from_records(stored.records(phase), faults)


def _of_run(plan: Plan, spec: PointSpec, stored: StoredRun) -> Iterator[str]:
    run = stored.run
    if run.key.partition("-")[0] != spec.series or str(run.try_number) != stored.folder.name:
        yield f"runs/{stored.name} says that it is try {run.try_number} of {run.key}."
    commands = [str((server or {}).get("start", "")) for server in (run.facts.get("server"), run.server)]
    yield from invariants.start_command(commands[0], commands[1], (run.server or {}).get("port"))
    if not (stored.system.simulated or plan.config.system.simulated):
        frameworks = [endpoint.framework or "" for endpoint in stored.system.endpoints]
        yield from invariants.simulator_signs(commands, frameworks, _log_start(stored))
    if stored.by_hand:
        return
    if run.system and run.system.server_hardware:
        yield from invariants.one_machine(run.system.server_hardware, run.system.client.hardware)
    if spec.warmup_requests and not run.warmup:
        yield f"The run has no warm-up, but the plan asks for {spec.warmup_requests:,} requests."
    sealed = run.files.get(WARMUP_PROMPTS_FILE)
    if run.warmup and sealed and sealed.sha256 != run.warmup.prompts_sha256:
        yield f"{WARMUP_PROMPTS_FILE} does not hold the prompts that the warm-up sent."
    if spec.role is Role.FINGERPRINT:
        yield from fingerprint.contradictions(plan, stored)
    elif not _is_clients(stored, stored.performance):
        model = stored.system.endpoints[0].model
        yield from invariants.request_fields(run.facts.get("request", {}), model, stored.performance.request)


def _log_start(stored: StoredRun) -> str:
    if SERVER_LOG not in stored.run.files or not (path := stored.folder / SERVER_LOG).is_file():
        return ""
    with path.open("rb") as file:
        return file.read(_LOG_START_BYTES).decode(errors="replace")


def _phases(
    plan: Plan, spec: PointSpec, stored: StoredRun, script: Sequence[Conversation], asked: Asked | None
) -> Iterator[tuple[str, PhaseRun, Expected]]:
    run, seeds, slots = stored.run, plan.seeds.seeds, ClosedLoop(spec.concurrency)

    def salts(phase: str) -> str | None:
        if not plan.config.is_salted:
            return None
        number = spec.replay.try_number if spec.replay else run.try_number
        return f"{seeds['model_seed']}:{spec.series}:try{number}:{phase}"

    def unbounded(phase: PhaseRun) -> ClosedLoop:
        return ClosedLoop(max(phase.outcome.issued, 1))

    if spec.role is Role.FINGERPRINT:
        assert plan.config.fingerprint
        count = plan.config.fingerprint.probes
        yield from (("Probes alone", phase, Expected(ClosedLoop(1), count, count)) for phase in run.controls)
        yield "Probes together", stored.performance, Expected(slots, count, count)
        return
    if run.warmup:
        yield "Warm-up", run.warmup, Expected(slots, requests=spec.warmup_requests, salt_seed=salts("warmup"))
    if run.pilot:  # Offline's is sized by C_max, which may have changed since
        load: Load = unbounded(run.pilot) if spec.role is Role.OFFLINE else slots
        yield "Pilot", run.pilot, Expected(load, order_seed=salts("pilot"), salt_seed=salts("pilot"))
    samples, measured = plan.performance.turns if spec.is_agentic else plan.performance.samples, stored.performance
    if spec.role is Role.AUDIT:
        each = Expected(slots, requests=measured.outcome.issued)
        for number, phase in enumerate(run.controls, 1):
            yield f"Control {number}", phase, replace(each, salt_seed=salts("distinct") if number == 1 else None)
        yield "Repeated prompt", measured, Expected(slots, samples=1)
    elif isinstance(stored, ClientRun):
        load = unbounded(measured) if spec.role is Role.OFFLINE else spec.load
        # An agentic run's tail is counted apart, and a run by hand has checks of its own for its passes.
        ordered = None if spec.is_agentic else stored.reference.passes
        least = passes.fewest_passes(spec, measured.samples) if ordered and measured.samples > 0 else 0
        yield _MEASURED, measured, Expected(load, samples, ordered and ordered * measured.samples, least)
    elif isinstance(spec.load, Trace):
        trace = plan.performance.trace
        requests, span_s = (trace.requests, trace.span_s) if trace else (None, None)
        expected = Expected(spec.load, requests, requests, salt_seed=salts("performance"), span_s=span_s)
        yield _MEASURED, measured, replace(expected, at_ns=asked.at_ns if asked else None)
    else:
        least = passes.fewest_passes(spec, max(len(script) or plan.performance.samples or measured.samples, 1))
        expected = Expected(spec.load, samples, None, least, passes.wanted_duration_s(spec), script=script)
        if spec.is_agentic:
            expected = replace(expected, salt_seed=salts("performance") if run.facts.get("fresh_salts") else None)
        else:
            order, arrivals = str(seeds["sample_index_rng_seed"]), str(seeds["scheduler_rng_seed"])
            expected = replace(expected, salt_seed=salts("performance"), order_seed=order, arrival_seed=arrivals)
        yield _MEASURED, measured, expected
    for number, phase in enumerate(run.accuracy, 1):
        # The reference client has its own ways to ask questions, some of them through a service.
        expected = Expected(unbounded(phase)) if _is_clients(stored, phase) else Expected(slots, least_passes=1)
        yield f"Accuracy {number}", phase, expected


def _of_client(plan: Plan, spec: PointSpec, stored: ClientRun, figures: Figures, rows: Rows) -> Iterator[str]:
    own, samples = stored.own_account, stored.performance.samples
    if spec.role is not Role.OFFLINE and own.pattern.target_concurrency not in (None, spec.concurrency):
        yield f"The client ran at concurrency {own.pattern.target_concurrency}, not {spec.concurrency}."
    if not spec.is_agentic and stored.reference.samples_seen == samples:
        known = stored.reference.client.dialect == "august"  # the only one whose shuffle has been read
        yield from invariants.reference_order(samples, own.seeds.get("sample_index_rng_seed") if known else None, rows)
    if not own.summary:
        return
    is_plain = rows.texts is not None and not rows.texts.uncountable
    yield from invariants.reference_summary(own.summary, figures, same_tokens=is_plain and not stored.by_hand)
    if _SNAPSHOT in stored.run.files:
        try:
            kept = msgspec.json.decode(stored.checked(_SNAPSHOT).read_bytes(), type=_Snapshot).metrics
        except msgspec.MsgspecError:  # the format is the client's own, and no figure comes from it
            return
        yield from invariants.reference_snapshot({one.name: one.value or one.total or 0 for one in kept}, own.summary)


def _limits(plan: Plan, phase: PhaseRun, script: Sequence[Conversation], asked: Asked | None) -> Numbers:
    """By sample, or one for all. NaN where it is not known."""
    dataset, limit = plan.config.benchmark.performance, invariants.limit_in(phase.request)
    if asked:
        return asked.limits(limit)
    limit = limit if isinstance(limit, int) and limit > 0 and not dataset.is_trace else None
    # A turn may have a limit of its own.
    own = [turn.max_tokens or limit for one in script for turn in one.turns] if dataset.is_agentic else [limit]
    return np.array(own or [None], np.float64)


def _lengths(
    plan: Plan, limits: Numbers, table: Table, rows: Rows
) -> Iterator[tuple[Numbers, Numbers, Numbers, Flags]]:
    uncountable = np.array(rows.texts.uncountable if rows.texts else [])
    for index, sample, ours, theirs, events in table.columns(
        "index", "sample", "output_tokens", "server_tokens", "events"
    ):
        if plan.config.benchmark.tokenizer.counting is Counting.STAND_IN:  # the limit is in the server's tokens
            ours = np.where(theirs < ours, theirs, ours)
        # A table does not show reasoning. But a server that leaves it out of its count sends more events than that.
        comparable = ~np.isin(index, uncountable) if rows.texts else events <= theirs + 1
        yield limits.take(sample.astype(int), mode="clip"), ours, np.where(ours >= 0, theirs, np.nan), comparable
