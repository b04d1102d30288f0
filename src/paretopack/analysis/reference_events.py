"""The reference client's `events.jsonl`, as the records that the built-in engine writes.

That client counts a stream that was cut off, or that held an error, as a success: only the finish
reason is missing. Here each is a failure.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from paretopack.errors import InputError
from paretopack.loadgen.answer import ABORTED
from paretopack.loadgen.records import Record, ToolCall
from paretopack.text import one_line

_BATCH_CHARS = 1 << 20
_RECORD_CHARS = 200  # what a record weighs beside its text


class _Event(msgspec.Struct, gc=False):
    event_type: str
    timestamp_ns: int
    sample_uuid: str = ""
    finish_reason: str | None = None
    data: msgspec.Raw = msgspec.Raw(b"null")


class _Output(msgspec.Struct, array_like=True):
    """A streamed text is a list that starts with its first fragment. Tool calls are listed by event."""

    kind: str
    text: str | list[str] = ""
    reasoning: str | list[str] | None = None
    tool_calls: list[Any] | None = None


class ReferenceEvents:
    """The requests issued while performance was tracked, which leaves out the warm-up and accuracy.

    Times count from the start of tracking, as the client's own duration does.
    """

    def __init__(self, path: Path) -> None:
        self.ended = False  # whether the log reaches the end of the client's run; known once it is read
        self._path = path
        self._open: dict[str, Record] = {}
        self._origin_ns: int | None = None
        self._tracking = False
        self._issued = 0
        self._latest_ns = 0

    def batches(self) -> Iterator[list[Record]]:
        decode = msgspec.json.Decoder(_Event).decode
        batch: list[Record] = []
        size = 0
        with self._path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    record = self._take(decode(line)) if line.strip() else None
                except (msgspec.MsgspecError, ValueError, TypeError, AttributeError) as error:
                    if not line.endswith(b"\n") and number > 1:  # the client was killed as it wrote
                        break
                    raise InputError(f"{self._path}:{number}: no event of the reference client: {error}") from None
                if record:
                    batch.append(record)
                    size += len(record.text) + len(record.reasoning) + _RECORD_CHARS
                    if size > _BATCH_CHARS:
                        yield batch
                        batch, size = [], 0
        for record in self._open.values():
            record.end_ns = self._latest_ns
            record.failure, record.message = record.failure or "abandoned", record.message or "it never ended"
        yield batch + list(self._open.values())

    def _take(self, event: _Event) -> Record | None:
        kind = event.event_type
        if kind == "session.start_performance_tracking":
            self._tracking, self._origin_ns = True, self._origin_ns or event.timestamp_ns
        elif kind == "session.stop_performance_tracking":
            self._tracking = False
        elif kind == "session.ended":
            self.ended = True
        at_ns = event.timestamp_ns - (self._origin_ns or 0)
        if kind == "sample.issued" and self._tracking:
            # Which sample it is stands in another file, and no metric needs it.
            self._open[event.sample_uuid] = Record(
                self._issued, -1, "", at_ns, at_ns, None, 0, "", 0, 0, None, None, None
            )
            self._issued += 1
        if (record := self._open.get(event.sample_uuid)) is None:
            return None
        self._latest_ns = max(self._latest_ns, at_ns)
        if kind == "sample.recv_first":
            record.first_ns = at_ns
        elif kind.startswith("error."):
            said = msgspec.json.decode(event.data) or [""]
            record.failure, record.message = "error", one_line(str(said[-1]))
        elif kind == "sample.complete":
            record.end_ns, record.finish_reason = at_ns, event.finish_reason
            _complete(record, msgspec.json.decode(event.data, type=_Output | None))
            return self._open.pop(event.sample_uuid)
        return None


def _complete(record: Record, output: _Output | None) -> None:
    if output:
        record.text, record.reasoning = "".join(output.text), "".join(output.reasoning or "")
        if record.reasoning:
            record.first_reasoning_chars = _first_chars(output.reasoning or "")
        else:
            record.first_chars = _first_chars(output.text)
        record.tool_calls = _calls(output.tool_calls or [], came_first=not record.text and not record.reasoning) or None
    if record.failure:
        return
    if record.finish_reason is None:
        record.failure, record.message = "truncated", "the stream ended without a finish reason"
    elif record.finish_reason in ABORTED:
        record.failure, record.message = "aborted", f"the server finished with '{record.finish_reason}'"
    elif not (record.text or record.reasoning or record.tool_calls):
        record.failure, record.message = "no_output", "the answer held no output"


def _first_chars(text: str | list[str]) -> int:
    return len(text if isinstance(text, str) else "".join(text[:1]))


def _calls(events: list[Any], *, came_first: bool) -> list[ToolCall]:
    if events and isinstance(events[0], dict):  # not streamed: the calls are whole
        events = [[call | {"index": index} for index, call in enumerate(events)]]
    calls: dict[int, ToolCall] = {}
    for number, pieces in enumerate(events):
        for piece in pieces:
            call = calls.setdefault(piece.get("index", 0), ToolCall("", "", ""))
            function = piece.get("function") or {}
            call.id, call.name = piece.get("id") or call.id, function.get("name") or call.name
            call.arguments += function.get("arguments") or ""
            if came_first and number == 0:
                call.first_chars = len(call.arguments)
    return [calls[index] for index in sorted(calls)]
