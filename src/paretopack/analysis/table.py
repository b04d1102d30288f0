"""The per-request table: a run's records with their token counts and timings, as Parquet."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from paretopack.analysis.distribution import Values
from paretopack.analysis.tokens import TokenCounter
from paretopack.loadgen.records import Record

_ROWS_PER_GROUP = 32768
_WHOLE = ("index", "sample", "address", "issued_ns", "sent_ns", "first_ns", "end_ns", "events", "server_tokens")
_WHOLE_LATER = ("server_prompt_tokens", "server_cached_tokens", "server_reasoning_tokens")  # an older table has none
_TEXT = ("finish_reason", "failure")
SCHEMA = pa.schema(
    [
        *((name, pa.int64()) for name in _WHOLE),
        *((name, pa.string()) for name in _TEXT),
        ("blank_first", pa.int8()),  # 1 where the first fragment holds no letter or digit
        # The rest is null for a failed request, so that none of it can enter a statistic.
        ("output_tokens", pa.int64()),
        ("ttft_ns", pa.int64()),
        ("latency_ns", pa.int64()),
        ("tpot_ns", pa.float64()),
        *((name, pa.int64()) for name in _WHOLE_LATER),
        ("model", pa.string()),
    ]
)

_OF_SAMPLES = {"samples": pa.int64(), "audio_s": pa.float64(), "poll_ns": pa.int64()}  # only where there are no tokens


def write_table(
    batches: Iterable[list[Record]], counter: TokenCounter | None, path: Path, *, of_samples: bool = False
) -> None:
    schema = pa.schema([*SCHEMA, *(_OF_SAMPLES.items() if of_samples else ())])
    with pq.ParquetWriter(path, schema, compression="zstd", use_dictionary=[*_TEXT, "model"]) as writer:
        waiting: list[pa.RecordBatch] = []
        for records in batches:
            waiting.append(_with_samples(records) if of_samples else _rows(records, counter))
            if sum(map(len, waiting)) >= _ROWS_PER_GROUP:
                writer.write_table(pa.Table.from_batches(waiting))
                waiting = []
        writer.write_table(pa.Table.from_batches(waiting, schema))


def _with_samples(records: list[Record]) -> pa.RecordBatch:
    rows = _rows(records, None)
    for name, kind in _OF_SAMPLES.items():
        rows = rows.append_column(name, pa.array([getattr(record.done, name, None) for record in records], kind))
    return rows


def _rows(records: list[Record], counter: TokenCounter | None) -> pa.RecordBatch:
    copied = (*_WHOLE, *_WHOLE_LATER, *_TEXT, "model")
    columns = {name: pa.array([getattr(r, name) for r in records], SCHEMA.field(name).type) for name in copied}
    failed = np.array([record.failure is not None for record in records], bool)
    tokens, later_tokens = np.zeros((2, len(records)), np.int64)
    if counter:
        tokens[~failed], later_tokens[~failed] = counter.count_records([r for r in records if r.failure is None])
    issued, end = columns["issued_ns"].to_numpy(), columns["end_ns"].to_numpy()
    first = np.array([record.first_ns or 0 for record in records], np.int64)
    unstreamed = np.array([record.first_ns is None for record in records], bool)
    tpot = (end - first) / np.maximum(later_tokens, 1)
    columns |= {
        "blank_first": pa.array([_starts_blank(record) for record in records], pa.int8()),
        "output_tokens": pa.array(tokens, mask=failed | (counter is None)),
        "ttft_ns": pa.array(first - issued, mask=failed | unstreamed),
        "latency_ns": pa.array(end - issued, mask=failed),
        "tpot_ns": pa.array(tpot, mask=failed | unstreamed | (later_tokens == 0) | (tpot <= 0)),
    }
    return pa.RecordBatch.from_pydict(columns, SCHEMA)


def _starts_blank(record: Record) -> int:
    first = record.text[: record.first_chars] + record.reasoning[: record.first_reasoning_chars]
    return int(bool(first) and not any(map(str.isalnum, first)))


class Table:
    """Reads the table a row group at a time."""

    def __init__(self, path: Path) -> None:
        self._file = pq.ParquetFile(path)

    def __len__(self) -> int:
        return int(self._file.metadata.num_rows)

    def has(self, name: str) -> bool:
        return name in self._file.schema_arrow.names

    def columns(self, *names: str) -> Iterator[list[Values]]:
        """Null is NaN here. A float holds whole nanoseconds exactly for a hundred days."""
        for group in range(self._file.num_row_groups):
            rows = self._file.read_row_group(group, list(dict.fromkeys(names)), use_threads=False)
            yield [rows[name].to_numpy().astype(np.float64) for name in names]

    def values(self, name: str) -> Iterator[Values]:
        return (values[~np.isnan(values)] for (values,) in self.columns(name))

    def matches(self, name: str, text: str) -> Iterator[NDArray[np.bool_]]:
        for group in range(self._file.num_row_groups):
            yield self._file.read_row_group(group, [name], use_threads=False)[name].to_numpy() == text

    def counts(self, name: str) -> dict[str, int]:
        """How often each value of a text column occurs."""
        found: dict[str, int] = {}
        for group in range(self._file.num_row_groups):
            for entry in self._file.read_row_group(group, [name], use_threads=False)[name].value_counts().to_pylist():
                if entry["values"] is not None:
                    found[entry["values"]] = found.get(entry["values"], 0) + entry["counts"]
        return dict(sorted(found.items()))
