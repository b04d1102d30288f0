"""What must hold among a plan, a `run.json` and the records. `docs/evidence.md` lists it all in words.

Each function is pure, and yields the contradictions that it finds. None depends on the machine's pace: an invariant is
either exact, or allows for all the delay that the workers themselves recorded.
"""

import hashlib
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, assert_never

import numpy as np

from paretopack.analysis.consistency.rows import Flags, Numbers, Rows
from paretopack.analysis.figures import Distribution, Figures
from paretopack.base.secrets import MASK
from paretopack.base.text import count, one_line
from paretopack.loadgen.arrivals import arrival_times_s
from paretopack.loadgen.loads import Arrivals, ClosedLoop, Conversations, Load, Trace
from paretopack.loadgen.records import Record
from paretopack.loadgen.reply import ABORTED
from paretopack.loadgen.requests import SALT_CHARS, Order
from paretopack.loadgen.script import Conversation, conversation_salt
from paretopack.loadgen.spec import Outcome
from paretopack.loadgen.totals import Totals
from paretopack.loadgen.trace import run_salt
from paretopack.runs.client.documents import ResultSummary, Statistics
from paretopack.runs.run import PhaseRun

LIMITS = ("max_completion_tokens", "max_tokens", "max_new_tokens")
_ROUNDING_NS = 1000
_STAMP_ERROR_NS = 1e6  # in moving a kernel's stamp onto the monotonic clock
_MOST_SAMPLES = 50_000_000  # a stranger's run.json must not make us shuffle more
_MOST_UNEXPLAINED = 0.05  # of the slots' time
_MOST_VACANT = 0.1
_NAP_S = 0.06  # a worker may wake this late, and not count it as lag
_LANES_PAUSE_S, _LANES_FROM_SLOTS = 0.1, 32
_LINGER_S = 0.35  # the longest that a slot waits for a response to end, after its last event
_SUMMARY_TOLERANCE = 0.01  # the reference client's percentiles come from a histogram
_TOKENS_TOLERANCE = 0.05
_FAR_MORE_TOKENS = 1.5  # than the server counted. Another model's tokenizer seldom differs by as much
_MARKS = 64
_SIMULATOR_COMMAND = re.compile(r"^[^#\n]*\bparetopack[\w.]*['\"]?\s+simulate\b", re.MULTILINE)
_SUMS = {
    "ttft_ns": "times to the first fragment",
    "latency_ns": "latencies",
    "events": "counts of events",
    "server_tokens": "server's token counts",
    "answers_crc": "checksums of the answers",
}


@dataclass(frozen=True)
class Expected:
    """A phase, as the plan asks for it. None: the plan does not say, or what would tell is not at hand."""

    load: Load
    samples: int | None = None
    requests: int | None = None
    least_passes: int = 0  # 0: it need not be whole passes
    least_s: float = 0.0
    order_seed: str | None = None
    salt_seed: str | None = None
    arrival_seed: str = ""
    script: Sequence[Conversation] = ()
    span_s: float | None = None  # these two are a trace's, at its own pace
    at_ns: Numbers | None = None


def of_any_phase(expected: Expected, phase: PhaseRun, rows: Rows | None) -> Iterator[str]:
    """Whichever engine sent it. Without `rows`, only `run.json` is held against the plan."""
    yield from _amount(expected, phase)
    if rows is not None:
        yield from _counts(phase.outcome, rows)
        yield from _clocks(rows)
        for fault, number in rows.texts.faults.items() if rows.texts else ():
            yield f"{_share(number, rows)} {fault}."


def _amount(expected: Expected, phase: PhaseRun) -> Iterator[str]:
    issued, samples = phase.outcome.issued, phase.samples
    if expected.samples not in (None, samples):
        yield f"run.json says that a pass is {count(samples, 'request')}, but the dataset has {expected.samples:,}."
    if expected.requests not in (None, issued):
        yield f"It has {count(issued, 'request')}, but the plan asks for {expected.requests:,}."
    elif expected.least_passes and (samples < 1 or issued % samples):
        yield f"Its {count(issued, 'request')} are no whole number of passes over {count(samples, 'sample')}."
    elif issued < (least := expected.least_passes * samples):
        yield f"It has {count(issued, 'request')}, but the plan's passes need {least:,}."
    if phase.outcome.duration_s < expected.least_s - 1e-6:
        yield f"It lasted {phase.outcome.duration_s:.4g} s, but the plan asks for {expected.least_s:.4g} s."


def _is_whole(outcome: Outcome, rows: Rows) -> bool:
    """A table leaves out the turns after the measured window."""
    return rows.texts is not None or outcome.in_window in (None, outcome.issued)


def _counts(outcome: Outcome, rows: Rows) -> Iterator[str]:
    whole = _is_whole(outcome, rows)
    if len(rows) != (said := outcome.issued if whole else outcome.in_window or 0):
        yield f"It has {count(len(rows), 'record')}, but run.json says {said:,}."
    elif whole and (rows.failures != outcome.failures or rows.ok.sum() != outcome.succeeded):
        found, stated = (dict(sorted(one.items())) or "none" for one in (rows.failures, outcome.failures))
        yield f"Its records' failures are {found}, but run.json has {stated}, and {outcome.succeeded:,} succeeded."
    elif (failed := int((~rows.ok).sum())) > outcome.failed:
        yield f"{_share(failed, rows)} failed in its measured window, but run.json counts {outcome.failed:,} in all."
    if not _is_numbered(rows):
        span = f"{len(np.unique(rows.index)):,} different indexes, from {rows.index[0]:,.0f} to {rows.index[-1]:,.0f}"
        yield f"Requests are missing or repeated: its {count(len(rows), 'record')} have {span}."


def _is_numbered(rows: Rows) -> bool:
    return bool((rows.index == np.arange(len(rows))).all())


def _clocks(rows: Rows) -> Iterator[str]:
    yield from _any(rows.issued < 0, rows, "were issued before the phase began")
    early = (rows.end < rows.issued) | (rows.first < rows.issued) | (rows.sent < rows.issued)
    yield from _any(early, rows, "were sent, answered or ended before they were issued")


def _duration(outcome: Outcome, found_ns: float) -> Iterator[str]:
    if abs(found_ns - outcome.duration_s * 1e9) > _ROUNDING_NS:
        yield f"Its records span {found_ns / 1e9:.7g} s, but run.json gives a duration of {outcome.duration_s:.7g} s."


def _most_at_once(starts: Numbers, ends: Numbers) -> int:
    begun = np.sort(starts)
    return int((np.arange(1, len(begun) + 1) - np.searchsorted(np.sort(ends), begun, side="right")).max(initial=0))


def _in_flight(level: int, starts: Numbers, ends: Numbers, what: str = "requests") -> Iterator[str]:
    if (most := _most_at_once(starts, ends)) > level:
        yield f"{most:,} {what} were in flight at once, at concurrency {level:,}."


def _share(number: int, rows: Rows) -> str:
    return f"{number:,} of {count(len(rows), 'request')}"


def _any(wrong: Flags, rows: Rows, what: str) -> Iterator[str]:
    if wrong.any():
        yield f"{_share(int(wrong.sum()), rows)} {what}, first at index {rows.index[wrong][0]:,.0f}."


# The built-in engine


def of_builtin_phase(expected: Expected, phase: PhaseRun, rows: Rows | None) -> Iterator[str]:
    for what, said, planned in (
        ("salts", phase.salt_seed, expected.salt_seed),
        ("order", phase.order_seed, expected.order_seed),
    ):
        if said != planned:
            yield f"run.json seeds the {what} with {said!r}, but the plan gives {planned!r} for this point and try."
    outcome = phase.outcome
    if not outcome.workers:
        yield "run.json lists no worker."
    if not rows or not outcome.workers:
        return
    yield from _builtin_clocks(phase, rows)
    if _is_whole(outcome, rows):
        yield from _duration(outcome, rows.end.max() - rows.issued.min())
        yield from _workers_time(expected.load, outcome, rows)
        yield from _sums(outcome, rows)
    if outcome.in_window is not None and not isinstance(expected.load, Conversations):
        yield "run.json leaves requests out of the measured window, which only conversations do."
    match load := expected.load:
        case ClosedLoop():
            yield from _order(expected, phase.samples, rows)
            yield from _in_flight(load.concurrency, rows.issued, rows.end)
            yield from _refilled(load.concurrency, outcome, rows)
        case Arrivals():
            yield from _order(expected, phase.samples, rows)
            yield from _arrivals(load, expected, rows)
        case Trace():
            yield from _replayed(load, expected, rows)
        case Conversations():
            yield from _in_flight(load.concurrency, rows.issued, rows.end)
            yield from _turns(load.concurrency, expected.script, phase, rows)
        case _:
            assert_never(load)


def request_fields(asked: dict[str, Any], model: str, sent: dict[str, Any]) -> Iterator[str]:
    """`asked` is in the run's key. The limit may be sent under another name."""
    other = [
        name for name, value in ({"model": model} | asked).items() if name not in LIMITS and sent.get(name) != value
    ]
    limits = [asked[name] for name in LIMITS if asked.get(name)]
    if other := other + ["max_tokens"] * (limit_in(sent) not in (limits or [None])):
        yield f"Its requests differ from the plan's in {', '.join(other)}."


def limit_in(request: dict[str, Any]) -> Any:
    return next((request[name] for name in LIMITS if request.get(name)), None)


def record_faults(expected: Expected) -> Callable[[Record], Iterator[str]]:
    """For what a record shows on its own. Each fault completes "3 of 8 requests ..."."""
    seed, is_agentic = expected.salt_seed, isinstance(expected.load, Conversations)
    salts = [conversation_salt(seed, one.id) for one in expected.script for _ in one.turns]
    of_the_run = run_salt(seed) if isinstance(expected.load, Trace) else None

    def is_salted(record: Record) -> bool:
        if of_the_run is not None:
            return record.salt == of_the_run
        if is_agentic:
            return not 0 <= record.sample < len(salts) or record.salt.endswith(salts[record.sample])
        return record.salt == (
            hashlib.sha256(f"{seed}:{record.index}".encode()).hexdigest()[:SALT_CHARS] if seed else ""
        )

    def faults(record: Record) -> Iterator[str]:
        if not is_salted(record):
            yield "have other salts than this point, try and phase give"
        if record.failure is not None:
            return
        if record.message or not record.finish_reason or record.finish_reason in ABORTED or record.events < 1:
            yield "count as successes, but have an error's message, no proper finish or no event"
        elif not _fits_its_events(record):
            yield "have a text that cannot have come in their first fragment and their count of events"

    return faults


def _fits_its_events(record: Record) -> bool:
    later, later_reasoning = len(record.text) - record.first_chars, len(record.reasoning) - record.first_reasoning_chars
    if min(record.first_chars, record.first_reasoning_chars, later, later_reasoning) < 0:
        return False
    if record.events == 1:
        return not later + later_reasoning
    # An event may hold a part of a call, or of a character.
    in_parts = record.tool_calls or not (record.text.isascii() and record.reasoning.isascii())
    return bool(in_parts) or later + later_reasoning >= record.events - 1


def _builtin_clocks(phase: PhaseRun, rows: Rows) -> Iterator[str]:
    yield from _any(rows.first > rows.end, rows, "have their first fragment after their end")
    unsent = np.isnan(rows.sent)
    if not any(worker.clock_steps for worker in phase.outcome.workers):
        unsent |= np.fmin(rows.first, rows.end) < rows.sent - _STAMP_ERROR_NS
    yield from _any(rows.ok & unsent, rows, "were answered before they were sent")
    if not (untimed := np.isnan(rows.first))[rows.ok].all():
        yield from _any(rows.ok & untimed, rows, "have no first fragment, though the others were streamed")


def _workers_time(load: Load, outcome: Outcome, rows: Rows) -> Iterator[str]:
    """A worker stops with its last request, and then has only its slots' last answers to parse."""
    last_s, longest_s = rows.end.max() / 1e9, max(worker.wall_s for worker in outcome.workers)
    if longest_s > 1.05 * last_s + 1 + _lag_s(outcome) + 0.002 * min(load.held or len(rows), len(rows)):
        yield f"Its last request ended after {last_s:.4g} s, but a worker was busy for {longest_s:.4g} s."
    # The first worker to start stays until the last request is taken.
    if isinstance(load, ClosedLoop) and (issuing_s := np.ptp(rows.issued) / 1e9) > longest_s + 1 + _lag_s(outcome):
        yield f"Its requests were issued over {issuing_s:.4g} s, but no worker ran for more than {longest_s:.4g} s."


def _lag_s(outcome: Outcome) -> float:
    return max(worker.max_lag_ms for worker in outcome.workers) / 1000


def _sums(outcome: Outcome, rows: Rows) -> Iterator[str]:
    kept = [worker.totals for worker in outcome.workers if worker.totals]
    if any(worker.totals is None and worker.lingered_s is not None for worker in outcome.workers):
        yield "run.json lacks a worker's sums, which the version that wrote it always records."
    if not kept:
        return
    found: dict[str, float] = {
        "ttft_ns": np.nansum((rows.first - rows.issued)[rows.ok]),
        "latency_ns": (rows.end - rows.issued)[rows.ok].sum(),
    }
    if rows.texts:
        found = {name: getattr(rows.texts.totals, name) for name in Totals.__struct_fields__}
        if rows.texts.masked:
            del found["answers_crc"]
    for name, total in found.items():
        said, unit = sum(getattr(totals, name) for totals in kept), " ns" if name.endswith("_ns") else ""
        if abs(total - said) > (0 if rows.texts else 1e-9 * abs(said)):
            yield f"The {_SUMS[name]} add up to {total:,.0f}{unit} in its records, but to {said:,}{unit} in run.json."


def _order(expected: Expected, samples: int, rows: Rows) -> Iterator[str]:
    if not 0 < samples <= _MOST_SAMPLES:
        yield f"run.json says that a pass is {samples:,} requests."
    elif _is_numbered(rows):
        planned = rows.index % samples
        if expected.order_seed:
            planned = np.fromiter(map(Order(samples, expected.order_seed).sample, range(len(rows))), np.float64)
        yield from _any(rows.sample != planned, rows, "ask another sample than the seeded order gives")


def _vacant_s(level: int, rows: Rows) -> tuple[float, float]:
    """From each end until the next issue, summed; and all the slots' time."""
    refills = np.sort(rows.issued)[level:]
    vacant_ns = np.maximum(refills - np.sort(rows.end)[: len(refills)], 0).sum()
    return vacant_ns / 1e9, min(level, len(rows)) * (rows.end.max() - rows.issued.min()) / 1e9


def _lingered_s(outcome: Outcome) -> float:
    """An older run did not record it, and gets the most that it can have been."""
    known = [worker.lingered_s for worker in outcome.workers if worker.lingered_s is not None]
    return sum(known) if known else outcome.issued * (_LINGER_S + _lag_s(outcome))


def _refilled(level: int, outcome: Outcome, rows: Rows) -> Iterator[str]:
    """Workers record how long their slots were vacant, but not while they start, nor after a failure to connect."""
    vacant_s, all_s = _vacant_s(level, rows)
    lag_s, workers = _lag_s(outcome), outcome.workers
    apart_s = max(rows.end.max() / 1e9 - min(worker.wall_s for worker in workers), 0) if workers[1:] else 0
    each_s = apart_s + lag_s * (2 + level / 64) + _NAP_S + _LANES_PAUSE_S * (level >= _LANES_FROM_SLOTS)
    recorded_s = sum(worker.vacant_s for worker in workers)
    allowed_s = recorded_s + _lingered_s(outcome) + level * each_s + outcome.failed * (lag_s + _NAP_S)
    if vacant_s > allowed_s + _MOST_UNEXPLAINED * all_s:
        yield (
            f"Freed slots were not filled at once: they stood vacant for {vacant_s:.3g} s, "
            f"of which the client's own delays explain {recorded_s:.3g} s."
        )


def slow_client(load: Load, outcome: Outcome, rows: Rows) -> str | None:
    """For a phase with no contradiction. It is said where the client left slots vacant, which is no server's fault."""
    if not (isinstance(load, ClosedLoop) and rows and any(one.lingered_s is not None for one in outcome.workers)):
        return None
    vacant_s, all_s = _vacant_s(load.concurrency, rows)
    late_s = vacant_s - _lingered_s(outcome)
    return (
        f"it was slow to fill freed slots, for {late_s / all_s:.0%} of their time"
        if late_s > _MOST_VACANT * all_s
        else None
    )


def _arrivals(load: Arrivals, expected: Expected, rows: Rows) -> Iterator[str]:
    """A request counts as issued when it was due, so its time is exact however late the client was."""
    if _is_numbered(rows):
        due_s = np.fromiter(
            islice(arrival_times_s(load.rate, expected.arrival_seed, load.gap_cv), len(rows)), np.float64
        )
        off = np.abs(rows.issued - rows.issued[0] - due_s * 1e9) > _ROUNDING_NS
        yield from _any(off, rows, f"were not issued at the seeded times of {load}")
        if due_s[-1] < expected.least_s:
            yield f"Its arrivals stop after {due_s[-1]:.4g} s, but the plan asks for {expected.least_s:.4g} s."


def _replayed(load: Trace, expected: Expected, rows: Rows) -> Iterator[str]:
    """Without the trace at hand, only its order and its span are known."""
    if not _is_numbered(rows):
        return
    yield from _any(rows.sample != rows.index, rows, "ask another request than the trace has in their place")
    since_ns = rows.issued - rows.issued[0]
    if expected.at_ns is not None and len(expected.at_ns) == len(rows):
        off = np.abs(since_ns - expected.at_ns / load.speed) > _ROUNDING_NS
        yield from _any(off, rows, f"were not issued at the trace's times, at {load}")
        return
    yield from _any(np.diff(since_ns, prepend=0) < 0, rows, "were issued before the request ahead of them")
    if (
        expected.span_s is not None
        and abs(since_ns[-1] - (span_s := expected.span_s / load.speed) * 1e9) > _ROUNDING_NS
    ):
        yield f"Its requests were issued over {since_ns[-1] / 1e9:.7g} s, but the trace takes {span_s:.7g} s at {load}."


def _turns(level: int, script: Sequence[Conversation], phase: PhaseRun, rows: Rows) -> Iterator[str]:
    """Passes of one conversation may overlap. If each keeps its order, so do the sorted times of its turns."""
    outcome, samples = phase.outcome, phase.samples
    if not _is_whole(outcome, rows) or samples < 1 or len(rows) % samples:
        return
    passes, by_turn = len(rows) // samples, np.argsort(rows.sample, kind="stable")
    if (rows.sample[by_turn] != np.arange(len(rows)) // passes).any():
        yield "Its turns were not each played once in every pass."
        return
    if sum(len(one.turns) for one in script) != samples:
        return
    issued, end = (np.sort(times[by_turn].reshape(samples, passes)) for times in (rows.issued, rows.end))
    delays = np.array([[int(turn.delay_s * 1e9)] for one in script for turn in one.turns])
    firsts = np.array([one.first_sample for one in script])
    lasts, later = np.append(firsts[1:], samples) - 1, np.setdiff1d(np.arange(samples), firsts)
    waits = issued[later] - end[later - 1] - delays[later]
    if early := int((waits < -_ROUNDING_NS).sum()):
        yield f"{_share(early, rows)} were issued before the turn ahead had ended and the pause was over."
    yield from _in_flight(level, (issued - delays)[firsts].ravel() + _ROUNDING_NS, end[lasts].ravel(), "conversations")
    allowed_s = sum(worker.vacant_s for worker in outcome.workers) + len(rows) * _lag_s(outcome)
    if (waited_s := waits.sum() / 1e9) > allowed_s + _MOST_UNEXPLAINED * level * outcome.duration_s:
        yield f"Turns waited for {waited_s:.3g} s beyond their pauses, which the client's own delays do not explain."
    ended = int((np.isin(rows.sample, lasts) & (rows.index < (outcome.in_window or len(rows)))).sum())
    if ended <= max(passes * len(script) - level, 0):
        yield f"Its measured window closes after {count(ended, 'conversation')}, while others were still to begin."


# The reference client


def of_reference_phase(expected: Expected, phase: PhaseRun, rows: Rows) -> Iterator[str]:
    """That client may stamp a first fragment after its end, and keeps no account of its own delays."""
    if rows:
        yield from _duration(phase.outcome, rows.end.max())
    if rows and expected.load.held:  # it logs no end for a request that it gave up
        yield from _in_flight(expected.load.held, rows.issued[rows.ok], rows.end[rows.ok])


def reference_order(samples: int, seed: int | None, rows: Rows) -> Iterator[str]:
    """It deals each pass from `random.shuffle`, or in the file's order. Without `seed`, any shuffle will do."""
    if not 0 < samples <= len(rows) or len(rows) % samples:
        return
    passes = rows.sample.reshape(-1, samples)
    if broken := int((np.sort(passes) != np.arange(samples)).any(axis=1).sum()):
        yield f"In {broken:,} of its {len(passes):,} passes, not every sample is asked once."
    elif seed is not None and (passes != np.arange(samples)).any():
        deck, shuffle = list(range(samples)), random.Random(seed).shuffle
        for number, asked in enumerate(passes, 1):
            shuffle(deck)
            if (asked != deck).any():
                yield f"Pass {number:,} asks its samples in another order than the seed gives."
                return


def reference_summary(summary: ResultSummary, figures: Figures, *, same_tokens: bool) -> Iterator[str]:
    """The client's summary is what the tree publishes. `same_tokens`: both counted plain text with one tokenizer."""
    pairs = [("requests", float(summary.issued), float(figures.issued), 0.0)]

    def compare(name: str, said: float | None, found: float | None, tolerance: float = _SUMMARY_TOLERANCE) -> None:
        if said and found:
            pairs.append((name, said, found, tolerance))

    def spread(name: str, said: Statistics | None, found: Distribution | None, tolerance: float) -> None:
        if said and found:
            compare(f"ns of {name} in all", said.total, found.total, tolerance)
            for key, ms in said.milliseconds().items():
                compare(f"ms at {name} {key.upper()}", ms, found.percentiles.get(f"{key[1:]}.0", 0) / 1e6, tolerance)

    if not figures.failed:  # else the two leave out different requests
        pairs.append(("failures", summary.n_samples_failed, 0, 0))
        compare("seconds", (summary.duration_ns or 0) / 1e9, figures.duration_s)
        spread("latency", summary.latency, figures.latency_ns, _SUMMARY_TOLERANCE)
        if not figures.backwards:
            spread("TTFT", summary.ttft, figures.ttft_ns, _SUMMARY_TOLERANCE)
        if same_tokens:
            compare("output tokens", summary.output_tokens, figures.total_tokens, _TOKENS_TOLERANCE)
        if same_tokens and not figures.backwards and summary.output_tokens == figures.total_tokens:
            spread("TPOT", summary.tpot, figures.tpot_ns, _TOKENS_TOLERANCE)
        if window_ns := summary.legacy_loadgen_window_duration_ns or summary.duration_ns:
            compare("tokens a second", summary.tps, (summary.output_tokens or 0) / window_ns * 1e9)
            compare("requests a second", summary.qps, figures.issued / window_ns * 1e9, 0.01 + 1.01 / figures.issued)
    wrong = [(name, said, found) for name, said, found, tolerance in pairs if abs(said - found) > tolerance * found]
    for name, said, found in wrong[:3]:
        yield f"The client's summary has {said:,.6g} {name}, but its events give {found:,.6g}."


def reference_snapshot(metrics: dict[str, float], summary: ResultSummary) -> Iterator[str]:
    """The client makes its summary from its last snapshot of metrics, which it also leaves."""
    for name, said in (
        ("tracked_samples_issued", summary.n_samples_issued),
        ("tracked_duration_ns", summary.duration_ns),
        ("sample_latency_ns", summary.latency and summary.latency.total),
        ("ttft_ns", summary.ttft and summary.ttft.total),
        ("tpot_ns", summary.tpot and summary.tpot.total),
        ("osl", summary.output_tokens),
    ):
        if said and (kept := metrics.get(name)) and abs(said - kept) > _SUMMARY_TOLERANCE * kept:
            yield f"The client's summary has {said:,.6g} for {name}, but its last snapshot has {kept:,.6g}."


# Tokens, the simulator, and runs among themselves


def answer_lengths(pieces: Iterable[tuple[Numbers, Numbers, Numbers, Flags]]) -> tuple[str | None, str | None]:
    """What a server may do, and what contradicts its own counts.

    Each piece has the limits, our counts, the server's counts, and whether those two can be compared.
    """
    sums = Counter[str]()
    for limit, ours, theirs, comparable in pieces:
        past = (ours > np.minimum(1.1 * limit + 2, 2 * limit - 1)) & (ours > limit + 1) | (theirs > limit + 1)
        denied = past & comparable & (theirs > 0) & (ours >= _FAR_MORE_TOKENS * theirs + 1)
        sums.update(answers=int((ours >= 0).sum()), tokens=int(np.nansum(ours)))
        sums.update(past=int(past.sum()), length=int(np.fmax(ours, theirs)[past].sum()), limit=int(limit[past].sum()))
        sums.update(denied=int(denied.sum()), ours=int(ours[denied].sum()), theirs=int(theirs[denied].sum()))
    if not (number := sums["past"]):
        return None, None
    means = f"{sums['length'] / number:,.0f} tokens on average, where the limit was {sums['limit'] / number:,.0f}"
    found = f"{number:,} of {count(sums['answers'], 'answer')} ran past max_tokens: {means}."
    if sums["ours"] - sums["theirs"] <= _TOKENS_TOLERANCE * sums["tokens"]:
        return found, None
    return found, (
        f"{count(sums['denied'], 'answer')} past max_tokens hold {sums['ours']:,} tokens, but the server counted "
        f"{sums['theirs']:,}. The texts were changed, or the tokenizer is not this model's."
    )


def start_command(planned: str, ran: str, port: object) -> Iterator[str]:
    """`planned` is in the run's key, with `PORT` for the port. `ran` is what the tree discloses.

    A secret may be masked in only one of the two.
    """
    if MASK not in planned + ran and planned.replace("PORT", str(port)) != ran.replace("PORT", str(port)):
        said, keyed = one_line(ran, 200), one_line(planned, 200)
        yield f"run.json discloses the start command {said!r}, but the run was planned with {keyed!r}."


def one_machine(server: dict[str, Any], client: dict[str, Any]) -> Iterator[str]:
    """A run has the server's hardware in this place only where that is the client's own capture."""
    if other := [name for name in server if server[name] != client.get(name)]:
        said, found = (one_line(str(node.get(other[0])), 100) for node in (server, client))
        yield f"Server and client shared a machine, but its {other[0]} is {said!r} for one and {found!r} for the other."


def simulator_signs(commands: Iterable[str], frameworks: Iterable[str], log: str) -> Iterator[str]:
    """For a run that is not marked as simulated."""
    for found, sign in (
        (any(map(_SIMULATOR_COMMAND.search, commands)), "its start command is the simulator's"),
        (any("paretopack simulator" in name for name in frameworks), "its endpoint said that it is the simulator"),
        (re.search(r"^Simulating at http", log, re.MULTILINE), "its server's log is the simulator's"),
    ):
        if found:
            yield f"The run is not marked as simulated, but {sign}."
            return


def marks_of(rows: Rows) -> list[int]:
    """The lowest hashes of a phase's timings. Two real phases share none. A copy shares most, whatever its salts."""
    latency = (rows.end - rows.issued).astype(np.int64).view(np.uint64)
    since = (rows.issued - rows.issued.min(initial=np.inf)).astype(np.int64).view(np.uint64)
    mixed = (latency * np.uint64(0x9E3779B97F4A7C15) + since) * np.uint64(0xBF58476D1CE4E5B9)
    fine = latency % np.uint64(1000) != 0  # a coarse clock's readings do repeat
    return [int(mark) for mark in np.unique(mixed[fine] >> np.uint64(12))[:_MARKS]]


def are_copies(one: list[int], other: list[int]) -> bool:
    return len(set(one) & set(other)) >= max(min(len(one), len(other)) / 4, 2)
