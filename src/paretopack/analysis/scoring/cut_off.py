"""Which outputs ended at their limit of tokens."""

from collections.abc import Iterable

from paretopack.loadgen.records import Record

_AT_THE_LIMIT = ("length", "max_tokens", "max_output_tokens", "model_length")
_NO_REASON = ("", "final", "unstated", "ended")  # what is recorded for a server that gives none


def is_limit(finish_reason: str | None) -> bool:
    return (finish_reason or "").lower() in _AT_THE_LIMIT


def is_cut_off(record: Record) -> bool:
    return not record.failure and is_limit(record.finish_reason)


def count_cut_off(batches: Iterable[list[Record]]) -> int | None:
    """None where there are no records, or the server did not say why one ended."""
    ends = [
        None if not record.failure and (record.finish_reason or "") in _NO_REASON else is_cut_off(record)
        for records in batches
        for record in records
    ]
    return ends.count(True) if ends and None not in ends else None
