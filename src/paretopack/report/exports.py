"""The points as CSV and the requests as Parquet, for other tools. They lie beside the report."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from paretopack.analysis.table import SCHEMA
from paretopack.base import files
from paretopack.report.page_data import scores_in_full
from paretopack.submission.summary import PointSummary, Summary

_FORMULA = re.compile(
    r"^(?=\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])"
)  # how text that a spreadsheet would run begins
_AS_THEY_ARE = ("id", "role", "kind", "concurrency", "rate", "region", "basis", "system_tps", "tps_per_user", "qps")


def write_points(summary: Summary, path: Path) -> None:
    rows = [{name: _cell(value) for name, value in _row(summary, point).items()} for point in summary.every_run]
    with files.staged(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _row(summary: Summary, point: PointSummary) -> dict[str, object]:
    """A column that the report's own CSV has too is named and filled as it is there."""
    uneven = [
        name
        for name in ("speed", "gap_cv", "repeat", "repeat_of")
        if any(getattr(one, name) for one in summary.every_run)
    ]
    return {
        "system": summary.name,
        **{name: getattr(summary, name) for name in ("organization", "model", "dataset")},
        "status": "partial" if summary.partial else summary.status,
        "simulated": summary.simulated,
        **{name: getattr(point, name) for name in _AS_THEY_ARE},
        **{name: getattr(point, name) or None for name in uneven},
        **(_of_samples(point) if summary.sample else {}),
        "interactivity": point.e2e_avg_interactivity if summary.agentic else point.tps_per_user,
        **{
            f"{name}_{at}_ms": getattr(point, f"{name}_ms").get(at)
            for name in ("ttft", "tpot", "latency")
            for at in ("p50", "p90", "p99")
        },
        "system_tps_per_kw": point.system_tps_per_kw,
        **{name: getattr(point.energy, name, None) for name in ("joules", "mean_watts", "joules_per_output_token")},
        **{name: getattr(point.spend, name, None) for name in ("input_tokens", "cached_input_tokens", "money")},
        "goodput_qps": point.goodput.qps if point.goodput else None,
        "requests": point.requests.issued,
        "failed": point.requests.failed,
        "output_tokens": point.output_tokens,
        "duration_s": point.duration_s,
        "accuracy": scores_in_full(point.accuracy),
    }


def _of_samples(point: PointSummary) -> dict[str, object]:
    return {
        **{name: getattr(point, name) for name in ("samples", "samples_per_s", "audio_s_per_s")},
        "joules_per_sample": (point.energy and point.energy.joules_per_sample) or None,
        "polling_error_ms": point.polling.mean_error_ms if point.polling else None,
    }


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return _FORMULA.sub("'", value) if isinstance(value, str) else value


def write_requests(summary: Summary, tables: Sequence[Path], path: Path) -> None:
    """`tables` has one file for each of the summary's points."""
    schema = pa.schema(
        [("point", pa.string()), ("simulated", pa.bool_()), *(pq.read_schema(tables[0]) if summary.sample else SCHEMA)]
    )
    with files.staged(path) as scratch, pq.ParquetWriter(scratch, schema, compression="zstd") as writer:
        for point, table in zip(summary.every_run, tables, strict=True):
            for rows in pq.ParquetFile(table).iter_batches(use_threads=False):
                marks = [pa.repeat(value, len(rows)) for value in (point.id, summary.simulated)]
                writer.write_batch(pa.RecordBatch.from_arrays([*marks, *rows.columns], schema=schema))
