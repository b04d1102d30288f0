"""One start of the server under `run --quick`: a little of each load, and a few accuracy questions.

Its salts are its own, and its files lie outside the run store, so no point is touched.
"""

import contextlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec

from paretopack.base import files
from paretopack.base.errors import ParetopackError
from paretopack.config.sampling import Sampling
from paretopack.datasets.prompts import SCRIPT_FILE, Samples, encode_prompts, saved_facts, saved_samples
from paretopack.loadgen.loads import ClosedLoop, Conversations
from paretopack.loadgen.records import Record, read_batches
from paretopack.loadgen.script import read_index
from paretopack.loadgen.spec import Phase
from paretopack.measure import locks
from paretopack.measure.instance import Instance, Supplies
from paretopack.measure.sampling.sampler import Sampler
from paretopack.measure.sampling.sources import orders_for
from paretopack.measure.tries import Try
from paretopack.plan import keys
from paretopack.plan.model import Plan
from paretopack.plan.pace import mean_tokens, reply_tokens
from paretopack.plan.quick import quick_level
from paretopack.plan.spec import Decision
from paretopack.runs.quick import QuickRun, Replies, save_quick_run
from paretopack.runs.run import Run

_FEWEST_REQUESTS = 4
_MOST_EXTRA_REQUESTS = 64
_ENOUGH_S = 3.0  # a shorter load tells the pace too roughly
_PATIENCE_S = 120.0  # after so much load, only the lowest is still tried
_QUESTIONS = 8
_TURNS = 3

Grade = Callable[
    [int, Samples, list[Record], Path], str
]  # says how the answers to one dataset were, given their folder


@dataclass
class Found:
    """What one start showed, as far as it came."""

    runs: list[QuickRun] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)
    start_s: float | None = None
    at: str = ""  # the load that was tried last


def try_start(plan: Plan, points: list[Decision], supplies: Supplies, folder: Path, grade: Grade, found: Found) -> None:
    """`points` share the start, and the highest load comes first."""
    first, stopping = points[0].spec, None
    files.remove(folder)
    folder.mkdir(parents=True)
    found.at = first.label
    try:
        with locks.for_measuring(plan, supplies.should_stop) as held, Instance(plan, first, supplies, held) as live:
            live.lend(first, run := Run(key=first.key, try_number=0, facts=first.facts), folder)
            found.start_s, began = live.start_s, time.monotonic()
            for point in points:
                if point is points[-1] or time.monotonic() - began < _PATIENCE_S:
                    found.at = point.spec.label
                    (folder / point.spec.id).mkdir()
                    current = Try(plan, point, supplies, live, folder / point.spec.id, run)
                    current.monitors.each += supplies.monitors(current.label())
                    with contextlib.closing(current.monitors):
                        _try_load(current, grade, found)
            _try_sampling(current)
            stopping = time.monotonic()
    finally:
        for one in found.runs:
            one.stop_s = time.monotonic() - stopping if stopping and one.start_s else None
            with contextlib.suppress(OSError):  # only estimates need it
                save_quick_run(plan.config.output, one)


def _try_sampling(current: Try) -> None:
    """In a real run a meter that fails costs only a warning, and the point then has no energy."""
    block = current.plan.config.monitor
    if block.power or block.metrics or block.rapl:
        with contextlib.closing(sampler := Sampler(orders_for(current), current.spec.label)):
            sampler.prepare()
        if sampler.problems:
            raise ParetopackError(f"{'; '.join(sampler.problems)}.")


def _try_load(current: Try, grade: Grade, found: Found) -> None:
    plan, spec, level = current.plan, current.spec, quick_level(current.plan, current.spec)
    requests = max(2 * level, _FEWEST_REQUESTS)
    replies = _load(current, level, requests, "pilot-1")
    wanted_s = min(_ENOUGH_S, spec.min_duration_s / 4)
    more = min(math.ceil(level * wanted_s / max(replies.latency_s, 1e-6)), requests + _MOST_EXTRA_REQUESTS)
    if more >= requests + level and not spec.is_agentic:
        replies = _load(current, level, more - more % level, "pilot-2")
    simulated = bool(plan.config.system.simulated or current.instance.system.simulated)
    run = QuickRun(key=spec.key, facts=spec.facts, simulated=simulated, start_s=found.start_s, performance=replies)
    found.runs.append(run)
    if len(found.runs) > 1:
        return
    for index in range(len(plan.accuracy)):
        found.answers.append(_ask(current, index, grade, run))
    if plan.config.engine == "reference" and not spec.is_agentic:  # that client plays only whole conversations
        from paretopack.measure.reference.quick import try_client  # slow to import

        run.client_s = try_client(current)


def body_as_measured(current: Try, changes: Sampling | None = None) -> dict[str, Any]:
    config = current.plan.config
    if config.engine == "reference" and not (changes and changes.max_tokens):
        from paretopack.measure.reference.engine import CLIENT_MAX_TOKENS  # slow to import

        limit = config.benchmark.sampling.max_tokens or CLIENT_MAX_TOKENS
        changes = (changes or Sampling()).model_copy(update={"max_tokens": limit})
    return keys.request_body(config, current.instance.model, changes)


def _load(current: Try, level: int, requests: int, name: str) -> Replies:
    supplies, salts = current.supplies, f"quick:{current.plan.invocation}:{current.spec.id}:{name}"
    if current.spec.is_agentic:
        script = _first_turns(supplies.datasets[0] / SCRIPT_FILE, current.folder / SCRIPT_FILE)
        phase = Phase(str(script), body_as_measured(current), Conversations(level), level, salt_seed=salts)
    else:
        prompts = supplies.prompts(0) if supplies.prompts(0).stat().st_size else supplies.pilot
        phase = Phase(
            str(prompts), body_as_measured(current), ClosedLoop(level), requests, order_seed=salts, salt_seed=salts
        )
    records = _send(current, phase, name, "trying the load")
    # The first wave meets an idle server, and one that is not warm.
    return _replies(records, level, [record for record in records if record.index >= level] or records)


def _first_turns(script: Path, short: Path) -> Path:
    """Without their pauses. The index is the file's first line."""
    index = read_index(script)
    for conversation in index:
        del conversation.turns[_TURNS:]
        for turn in conversation.turns:
            turn.delay_s = 0
    files.write_bytes(short, msgspec.json.encode(index) + b"\n" + script.read_bytes().partition(b"\n")[2])
    return short


def _ask(current: Try, index: int, grade: Grade, run: QuickRun) -> str:
    """Questions from all over the dataset, which may be sorted by subject."""
    config, folder = current.plan.config, current.supplies.datasets[index + 1]
    dataset, every = config.benchmark.accuracy[index], saved_samples(folder)
    if not every.prompts:
        from paretopack.measure.reference.quick import rehearsed_questions  # slow to import

        every = Samples(rehearsed_questions(current.plan, dataset))
    if not every.prompts:
        return f"{dataset.name}: not asked, since only a whole run of the reference client can"
    part = slice(None, None, math.ceil(len(every.prompts) / _QUESTIONS))
    few = Samples(every.prompts[part], every.answers[part])
    files.write_bytes(path := current.folder / f"questions-{index + 1}.jsonl", encode_prompts(few.prompts))
    level = min(current.spec.concurrency, len(few.prompts))
    phase = Phase(str(path), body_as_measured(current, dataset.sampling), ClosedLoop(level))
    records = _send(current, phase, f"accuracy-{index + 1}", f"asking {dataset.name}", index)
    for name in keys.answer_ids(config, index, saved_facts(folder)):
        run.accuracy[name] = _replies(records, level, records)
    return f"{dataset.name}: {grade(index, few, records, current.folder)}"


def _send(current: Try, phase: Phase, name: str, doing: str, dataset: int | None = None) -> list[Record]:
    """Raises where a point would be invalid."""
    current.go_on_after(sent := current.send(phase, name, doing, dataset))
    harmless = "" if dataset is None else "no_output"
    outcome, launched = sent.outcome, current.instance.launched
    failed = outcome.failed - outcome.failures.get(harmless, 0)
    if failed == outcome.issued or failed > current.plan.config.client.max_error_rate * outcome.issued:
        why = current.instance.why_dead() or next(said for cause, said in outcome.examples.items() if cause != harmless)
        raise ParetopackError(
            f"{failed:,} of {outcome.issued:,} requests failed while {doing}: {why}",
            launched.last_words() if launched else "",
        )
    return [record for batch in read_batches(current.folder / sent.file) for record in batch]


def _replies(records: list[Record], level: int, timed: list[Record]) -> Replies:
    timed = [record for record in timed if not record.failure] or timed
    latency_s = fmean(record.end_ns - record.issued_ns for record in timed) / 1e9
    span_s = (max(record.end_ns for record in records) - min(record.issued_ns for record in timed)) / 1e9
    tokens = mean_tokens([(reply_tokens(record), record.server_prompt_tokens) for record in timed])
    return Replies(
        concurrency=level,
        requests=len(timed),
        latency_s=latency_s,
        ttft_s=fmean((record.first_ns or record.issued_ns) - record.issued_ns for record in timed) / 1e9,
        drain_s=max(span_s - latency_s * (len(timed) / level + 1), 0.0),
        output_tokens=tokens.output,
        input_tokens=tokens.input,
    )
