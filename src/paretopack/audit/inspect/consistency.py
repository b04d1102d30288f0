"""What must hold among the figures of one `result_summary.json`. An auditor of a tree has nothing else.

An error is something that no run can give. A warning is something that a server or a slow client can explain.
These checks are no part of a bundle's findings, since a bundle has the records themselves.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from paretopack.analysis.figures import SteadyState
from paretopack.audit.inspect.quantity import Quantity, exceeds
from paretopack.runs.client.documents import ResultSummary, Statistics
from paretopack.submission.checks.evidence import differ
from paretopack.submission.findings import Audience, Checks, Remark, Stage

_LAG_NS = 50e6  # a client that lags may stamp a first fragment after the end
_LONGEST_FRAGMENT = 100  # tokens. Published servers send so many in one event
_FOR_P99 = 200  # requests
_LEAST_LOAD = 0.9
_LONGEST_VACANCY_S = 1.0  # for each request. No slow client takes so long to fill a slot
_RECOUNT, _RECOUNT_TOKENS = 1.1, 16  # the reference tokenizer may count more than the server did
_RECOUNT_OF_ONE = 1.5


@dataclass(frozen=True)
class Claim:
    summary: ResultSummary
    concurrency: int | None  # None where the load is not held at one
    agentic: bool
    max_tokens: float | None
    steady: SteadyState | None

    @property
    def ttft(self) -> Quantity:
        return Quantity("TTFT", self.summary.ttft or Statistics())

    @property
    def tpot(self) -> Quantity:
        return Quantity("TPOT", self.summary.tpot or Statistics())

    @property
    def latency(self) -> Quantity:
        return Quantity("Latency", self.summary.latency or Statistics())

    @property
    def lengths(self) -> Quantity:
        return Quantity("Output length", self.summary.output_sequence_lengths or Statistics(), is_time=False)

    @property
    def quantities(self) -> list[Quantity]:
        inputs = Quantity("Input length", self.summary.input_sequence_lengths or Statistics(), is_time=False)
        return [self.ttft, self.tpot, self.latency, self.lengths, inputs]

    @property
    def succeeded(self) -> int:
        return self.summary.issued - self.summary.failed

    @property
    def seconds(self) -> float:
        return (self.summary.duration_ns or 0) / 1e9

    @property
    def busy_s(self) -> float:
        """The time that all requests together were in flight."""
        return (self.latency.of.total or (self.latency.of.avg or 0) * self.succeeded) / 1e9

    @property
    def least_busy_s(self) -> float:
        """For a summary that gives no mean latency: every later token took at least the lowest TPOT."""
        later_tokens = (self.summary.output_tokens or 0) - _LONGEST_FRAGMENT * self.succeeded
        return ((self.ttft.of.total or 0) + max(self.tpot.of.min or 0, 0) * max(later_tokens, 0)) / 1e9


OF_SUMMARY = Checks[[Claim]](Stage.RESULT, Audience.AUDITOR)


@OF_SUMMARY.add("error", "summary-distribution")
def _distributions(claim: Claim) -> Iterator[str | Remark]:
    for quantity in claim.quantities:
        yield from quantity.contradictions()
        if negative := [(share, name, value) for share, name, value in quantity.ranks if value < 0]:
            share, name, value = negative[-1]
            said = f"{quantity.name} {name} is {quantity.show(value)}, below zero."
            if quantity.name == "TPOT" and share < 0.5:
                yield Remark(f"{said} The client stamped some first fragments after their ends.", excused=True)
            else:
                yield said


@OF_SUMMARY.add("warning", "summary-gaps")
def _gaps(claim: Claim) -> Iterator[str]:
    """The other checks pass over what they cannot work out. Deleting a field must not silence them unseen."""
    given = {"duration": claim.summary.duration_ns, "mean latency": claim.latency.of.total or claim.latency.of.avg}
    if claim.tpot.ranks:  # answers that were not streamed have no TPOT
        ttft, tpot = claim.ttft.of, claim.tpot.of
        given |= {"TTFT total": ttft.total, "TTFT mean": ttft.avg, "TPOT total": tpot.total, "TPOT mean": tpot.avg}
        given |= {"TPOT P90": claim.tpot.at(0.9), "TPOT deviation": tpot.std_dev}
        given |= {"output length deviation": claim.lengths.of.std_dev}
    if claim.succeeded > 0 and (lacking := [name for name, value in given.items() if value is None]):
        yield f"Its throughput and TPOT are only partly checked, because the summary has no {', '.join(lacking)}."


@OF_SUMMARY.add("error", "summary-counts")
def _counts(claim: Claim) -> Iterator[str]:
    summary, issued = claim.summary, claim.summary.issued
    parts = {
        "completed": summary.n_samples_completed,
        "failed": summary.n_samples_failed,
        "succeeded": summary.n_samples_succeeded,
        "have a finish reason": sum((summary.finish_reason_counts or {}).values()),
    }
    for what, number in parts.items():
        if number and not 0 <= number <= issued:
            yield f"{number:,} requests {what}, but {issued:,} were issued."
    for one in claim.quantities:
        if one.count is None:
            if one.of.total and one.of.max and exceeds(one.of.total, one.of.max * issued):
                yield f"{one.name} has a total that {issued:,} requests cannot reach, even all at its maximum."
        # Only the latency is known of every request. An answer may have no fragment, or no token after its first.
        elif exceeds(one.count, issued) or (one == claim.latency and exceeds(claim.succeeded, one.count)):
            yield f"{one.name} has a total and a mean of {one.count:,.0f} requests, but {issued:,} were issued."
    whole = summary.output_sequence_lengths_full_run
    tokens = whole and whole.output_sequence_lengths and whole.output_sequence_lengths.total
    if tokens and summary.output_tokens and exceeds(summary.output_tokens, tokens):
        yield f"The measured window has {summary.output_tokens:,} output tokens, but the whole run only {tokens:,.0f}."


@OF_SUMMARY.add("error", "summary-rates")
def _rates(claim: Claim) -> Iterator[str]:
    summary, p90 = claim.summary, claim.tpot.at(0.9)
    if summary.duration_ns is not None and summary.duration_ns <= 0:
        yield "The run has no duration."
    if p90 == 0:
        yield "TPOT P90 is zero."
    window_s = (summary.legacy_loadgen_window_duration_ns or 0) / 1e9 or claim.seconds
    if summary.qps and window_s > 0:
        # The client counts failures too, and leaves one request out of its legacy window.
        counted = summary.qps * window_s
        if exceeds(counted, summary.n_samples_completed) or exceeds(claim.succeeded - 1, counted):
            derived = summary.n_samples_completed / window_s
            yield f"The summary says {summary.qps:,.6g} requests a second, but its own totals give {derived:,.6g}."
    tokens = summary.output_tokens
    for name, said, found in (
        ("system_tps", summary.system_tps, tokens and claim.seconds and tokens / claim.seconds),
        ("tps_per_user", summary.tps_per_user, p90 and 1e9 / p90),
        ("e2e_avg_interactivity", summary.e2e_avg_interactivity, summary.derived_interactivity),
    ):
        if said and found and differ(said, found):
            yield f"The summary says that {name} is {said:,.6g}, but its own figures give {found:,.6g}."


@OF_SUMMARY.add("error", "summary-clocks")
def _clocks(claim: Claim) -> Iterator[str]:
    ttft, latency, summary = claim.ttft, claim.latency, claim.summary
    longest, duration, window = latency.of.max, summary.duration_ns, summary.legacy_loadgen_window_duration_ns
    if longest and duration and exceeds(longest, duration):
        yield f"One request took {longest / 1e9:,.6g} s, in a run of {claim.seconds:,.6g} s."
    if longest and duration and window and exceeds(duration - longest - _LAG_NS, window):
        yield f"The rates are over {window / 1e9:,.6g} s, but requests were issued for most of {claim.seconds:,.6g} s."
    same_requests = ttft.count and latency.count and abs(ttft.count - latency.count) < 0.5
    for share, name, first in ttft.ranks:
        if (same_requests or share == 1) and (end := latency.at(share)) and exceeds(first - _LAG_NS, end):
            yield f"TTFT {name} is {ttft.show(first)}, above the latency's {name} of {ttft.show(end)}."
            return


@OF_SUMMARY.add("error", "summary-in-flight")
def _littles_law(claim: Claim) -> Iterator[str | Remark]:
    """The mean number in flight is the requests' time together, over the run's."""
    if not (claim.concurrency and claim.seconds > 0):
        return
    if not claim.busy_s:
        if exceeds(least := claim.least_busy_s / claim.seconds, claim.concurrency * _RECOUNT):
            yield (
                f"By Little's law, this throughput and TPOT need {least:,.0f} or more requests in flight, "
                f"but the concurrency is {claim.concurrency:,}."
            )
        return
    qps = 0 if claim.summary.legacy_loadgen_window_duration_ns or claim.summary.failed else claim.summary.qps or 0
    in_flight = max(claim.busy_s / claim.seconds, qps * (claim.latency.of.avg or 0) / 1e9)
    if exceeds(in_flight, claim.concurrency):
        yield (
            f"By Little's law, this throughput and latency need {in_flight:,.1f} requests in flight, "
            f"but the concurrency is {claim.concurrency:,}."
        )
    # A conversation waits for its tools between turns. Single requests fill every slot until the last is issued.
    if claim.agentic or claim.summary.failed or not claim.latency.of.max or claim.summary.issued < claim.concurrency:
        return
    slots_s = claim.concurrency * (claim.seconds - claim.latency.of.max / 1e9)
    if claim.busy_s < _LEAST_LOAD * slots_s:
        vacancy_s = (slots_s - claim.busy_s) / claim.summary.issued
        said = (
            f"By Little's law, only {in_flight:,.1f} requests were in flight at concurrency {claim.concurrency:,}: "
            f"a slot stood empty for {vacancy_s:.3g} s after each."
        )
        yield said if vacancy_s > _LONGEST_VACANCY_S else Remark(f"{said} A slow client can do that.", excused=True)


@OF_SUMMARY.add("error", "summary-tpot")
def _time_after_first_fragments(claim: Claim) -> Iterator[str | Remark]:
    """That time is the sum of TPOT times the later tokens. Means and deviations bound it (Cauchy and Schwarz)."""
    ttft, tpot, lengths, requests = claim.ttft, claim.tpot, claim.lengths.of, claim.succeeded
    if claim.summary.failed or not (ttft.of.total and ttft.count and tpot.count and claim.busy_s and requests > 0):
        return
    if tpot.of.avg is None or tpot.of.std_dev is None or lengths.std_dev is None or not lengths.total:
        return
    # A request with no TPOT counts as one of zero.
    share = min(max(tpot.count / requests, 0), 1)
    mean = share * tpot.of.avg
    deviation = math.sqrt(share) * math.hypot(tpot.of.std_dev, math.sqrt(1 - share) * tpot.of.avg)
    streaming_s, leeway = claim.busy_s - ttft.of.total / 1e9, requests * deviation * lengths.std_dev
    most_s = (mean * lengths.total + leeway) / 1e9
    least_s = (mean * (lengths.total - _LONGEST_FRAGMENT * requests) - leeway) / 1e9
    # One with no TPOT may still have streamed, for as long as the longest request.
    untimed_s = max(requests - min(tpot.count, ttft.count), 0) * (claim.latency.of.max or claim.seconds * 1e9) / 1e9
    known = f"The requests streamed for {streaming_s:,.6g} s in all"
    most_s += untimed_s
    # A few huge values make a deviation useless. Then the requests above a percentile may take what they like.
    for place, _, tpot_ns in tpot.ranks:
        free = min(1 - min(tpot.count, ttft.count) / requests * place + 1 / requests, 1)
        most_s = min(most_s, (max(tpot_ns, 0) * lengths.total + requests * claim.latency.most_of_highest(free)) / 1e9)
    if exceeds(streaming_s, most_s * _RECOUNT + requests * _LAG_NS / 1e9):
        yield f"{known}, but at their TPOT their tokens take at most {most_s:,.6g} s."
    elif exceeds(least_s, streaming_s * _RECOUNT):
        need = f" That needs {least_s / claim.seconds:,.0f} or more in flight." if claim.seconds > 0 else ""
        yield f"{known}, but at their TPOT their tokens take at least {least_s:,.6g} s.{need}"
    elif requests >= _FOR_P99 and exceeds(
        pace_ns := streaming_s * 1e9 / lengths.total, (tpot.at(0.99) or pace_ns) * _RECOUNT
    ):
        said = f"{known}, which is {tpot.show(pace_ns)} a token and above TPOT P99."
        yield Remark(f"{said} Only a few very slow requests can explain that.", excused=True)


@OF_SUMMARY.add("error", "summary-lengths")
def _lengths(claim: Claim) -> Iterator[str | Remark]:
    if not (limit := claim.max_tokens):
        return
    lengths = claim.lengths
    mean = max(lengths.of.avg or 0, (lengths.of.total or 0) / max(claim.summary.issued, 1))
    over = [one for one in [(0.0, "mean", mean), *lengths.ranks] if one[2] > limit * _RECOUNT + _RECOUNT_TOKENS]
    if not over:
        return
    share, name, value = over[0]
    said = f"Output length {name} is {value:,.6g}, but max_new_tokens is {limit:,.0f}."
    # A chat template may spell a tool call with far more tokens than the model did.
    rare = share > 0.99 and (claim.agentic or over[-1][2] <= limit * _RECOUNT_OF_ONE + _RECOUNT_TOKENS)
    yield Remark(f"{said} A few answers can grow when they are counted again.", excused=True) if rare else said


@OF_SUMMARY.add("error", "summary-steady-window")
def _steady_window(claim: Claim) -> Iterator[str]:
    if not (claim.steady and (window := claim.steady.window)):
        return
    if claim.seconds and exceeds(window.duration_s, claim.seconds):
        yield f"The steady window lasts {window.duration_s:,.6g} s, in a run of {claim.seconds:,.6g} s."
    if window.n_samples > claim.summary.issued:
        yield f"The steady window has {window.n_samples:,} requests, but {claim.summary.issued:,} were issued."
    if not (rates := claim.steady.metrics):
        return
    tokens = (rates.system_tps or 0) * window.duration_s
    if (in_all := claim.summary.output_tokens) and exceeds(tokens, in_all):
        yield f"The steady window's throughput needs {tokens:,.0f} tokens, but the run has {in_all:,}."
    if rates.tps_per_user and (p90 := rates.tpot_ms.get("p90")) and differ(rates.tps_per_user, 1000 / p90):
        yield f"The steady tps_per_user is {rates.tps_per_user:,.6g}, but its TPOT P90 gives {1000 / p90:,.6g}."
    for whole, times_ms in (
        (claim.ttft, rates.ttft_ms),
        (claim.tpot, rates.tpot_ms),
        (claim.latency, rates.latency_ms),
    ):
        given = {key.removeprefix("p"): ms and ms * 1e6 for key, ms in times_ms.items()}
        within = Statistics(min=whole.of.min, max=whole.of.max, percentiles=given)
        yield from Quantity(f"The steady window's {whole.name}", within).contradictions()
