"""From a phase's evidence to its table and its figures, in memory that does not grow with the run."""

from functools import partial
from pathlib import Path

import numpy as np

from paretopack.analysis.distribution import describe
from paretopack.analysis.figures import Figures, Usage
from paretopack.analysis.table import Table, write_table
from paretopack.analysis.tokens import TokenCounter
from paretopack.loadgen.records import read_batches


def analyze(evidence: Path, counter: TokenCounter, table_path: Path) -> Figures:
    write_table(read_batches(evidence), counter, table_path)
    table = Table(table_path)
    first_issue = min(values.min() for values in table.values("issued_ns") if len(values))
    last_issue = max(values.max() for values in table.values("issued_ns") if len(values))
    last_end = max(values.max() for values in table.values("end_ns") if len(values))
    failures = table.counts("failure")
    return Figures(
        issued=len(table),
        succeeded=len(table) - sum(failures.values()),
        failures=failures,
        finish_reasons=table.counts("finish_reason"),
        duration_ns=int(last_end - first_issue),
        mean_in_flight=_mean_in_flight(table, first_issue, last_issue),
        ttft_ns=describe(partial(table.values, "ttft_ns")),
        tpot_ns=describe(partial(table.values, "tpot_ns")),
        latency_ns=describe(partial(table.values, "latency_ns")),
        output_tokens=describe(partial(table.values, "output_tokens")),
        usage=_usage(table),
        counted_plain=counter.counted_plain,
    )


def _mean_in_flight(table: Table, from_ns: float, to_ns: float) -> float | None:
    if to_ns == from_ns:
        return None
    in_flight_ns = sum(
        np.nansum(np.minimum(end, to_ns) - np.minimum(sent, to_ns)) for sent, end in table.columns("sent_ns", "end_ns")
    )
    return float(in_flight_ns / (to_ns - from_ns))


def _usage(table: Table) -> Usage:
    usage = Usage(0, 0, 0)
    for theirs, ours in table.columns("server_tokens", "output_tokens"):
        both = ~np.isnan(theirs + ours)
        usage.requests += int(both.sum())
        usage.server_tokens += int(theirs[both].sum())
        usage.our_tokens += int(ours[both].sum())
    return usage
