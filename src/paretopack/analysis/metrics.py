"""From a phase's evidence to its table and its figures. Only one column at a time is held in memory."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from paretopack.analysis.distribution import describe
from paretopack.analysis.figures import Figures, Usage
from paretopack.analysis.samples import worked
from paretopack.analysis.table import Table, write_table
from paretopack.analysis.tokens import ServersCounts, TokenCounter
from paretopack.base.errors import ParetopackError
from paretopack.loadgen.records import Record

_LEAST_COUNTED = 0.99  # of the answers, where only the server counts


def analyze(
    records: Iterable[list[Record]], counter: TokenCounter | None, table_path: Path, began_ns: int | None = None
) -> Figures | None:
    """None for no records. The run lasts from `began_ns`, or else from its first issue, to its last end."""
    write_table(records, counter, table_path)
    figures = from_table(Table(table_path), began_ns, counter.counted_plain if counter else 0)
    if figures and isinstance(counter, ServersCounts) and figures.usage.requests < _LEAST_COUNTED * figures.succeeded:
        raise ParetopackError(
            f"The server counted the tokens of only {figures.usage.requests:,} of {figures.succeeded:,} answers. "
            "Name a tokenizer in benchmark.tokenizer. The runs are kept, and are then counted with it."
        )
    return figures


def from_table(table: Table, began_ns: int | None, counted_plain: int = 0) -> Figures | None:
    if not len(table):
        return None
    first_issue = min(values.min() for values in table.values("issued_ns") if len(values))
    last_issue = max(values.max() for values in table.values("issued_ns") if len(values))
    last_end = max(values.max() for values in table.values("end_ns") if len(values))
    failures = table.counts("failure")
    return Figures(
        issued=len(table),
        succeeded=len(table) - sum(failures.values()),
        failures=failures,
        finish_reasons=table.counts("finish_reason"),
        duration_ns=max(int(last_end - (first_issue if began_ns is None else began_ns)), 1),
        mean_in_flight=_mean_in_flight(table, first_issue, last_issue),
        ttft_ns=describe(table.values("ttft_ns")),
        tpot_ns=describe(table.values("tpot_ns")),
        latency_ns=describe(table.values("latency_ns")),
        output_tokens=describe(table.values("output_tokens")),
        usage=_usage(table),
        counted_plain=counted_plain,
        worked=worked(table) if table.has("samples") else None,
        backwards=sum(int((first > end).sum()) for first, end in table.columns("first_ns", "end_ns")),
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
