"""A phase's requests as columns, in the order of their indexes. No text is kept: a request takes about 60 bytes."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from paretopack.analysis.table import Table
from paretopack.loadgen.records import Record
from paretopack.loadgen.totals import Totals

Numbers = NDArray[np.float64]  # NaN where a record has none
Flags = NDArray[np.bool_]
_COLUMNS = ("index", "sample", "issued_ns", "sent_ns", "first_ns", "end_ns")
_MASK = "*" * 16  # what the shortest secret that is masked in an answer becomes


@dataclass
class Texts:
    """What only the records tell, and the table does not."""

    faults: Counter[str] = field(default_factory=Counter)  # how many records have each
    totals: Totals = field(default_factory=Totals)
    masked: bool = False  # a secret was masked in an answer, after its worker had summed it
    # The indexes of answers that a server and a tokenizer may count far apart: reasoning, calls, broken characters.
    uncountable: list[int] = field(default_factory=list)


@dataclass
class Rows:
    index: Numbers
    sample: Numbers
    issued: Numbers
    sent: Numbers
    first: Numbers
    end: Numbers
    ok: Flags
    failures: dict[str, int]
    texts: Texts | None

    def __len__(self) -> int:
        return len(self.index)


def from_records(batches: Iterable[list[Record]], faults_of: Callable[[Record], Iterable[str]]) -> Rows:
    texts, failures, oks = Texts(), Counter[str](), []
    pieces: list[list[Numbers]] = [[] for _ in _COLUMNS]
    for records in batches:
        for name, column in zip(_COLUMNS, pieces, strict=True):
            column.append(np.array([getattr(record, name) for record in records], np.float64))
        oks.append(np.array([record.failure is None for record in records], bool))
        for record in records:
            for fault in faults_of(record):
                texts.faults[fault] += 1
            if record.failure is not None:
                failures[record.failure] += 1
                continue
            texts.totals.add(record)
            if record.reasoning or record.tool_calls or "\ufffd" in record.text:
                texts.uncountable.append(record.index)
                calls = "".join(call.arguments for call in record.tool_calls or ())
                texts.masked |= _MASK in record.reasoning or _MASK in calls
            texts.masked |= _MASK in record.text
    return _sorted(pieces, oks, dict(failures), texts)


def from_table(table: Table) -> Rows:
    pieces = [[values for (values,) in table.columns(name)] for name in _COLUMNS]
    oks = [~np.isnan(latency) for (latency,) in table.columns("latency_ns")]
    return _sorted(pieces, oks, table.counts("failure"), None)


def _sorted(pieces: list[list[Numbers]], oks: list[Flags], failures: dict[str, int], texts: Texts | None) -> Rows:
    order = np.argsort(np.concatenate([*pieces[0], []]), kind="stable")
    index, sample, issued, sent, first, end = (np.concatenate([*pieces.pop(0), []])[order] for _ in _COLUMNS)
    return Rows(
        index, sample, issued, sent, first, end, np.concatenate([*oks, np.zeros(0, bool)])[order], failures, texts
    )
