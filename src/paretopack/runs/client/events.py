"""The reference client's `events.jsonl`, as the records that the built-in engine writes.

That client counts a stream that was cut off, or that held an error, as a success: only the finish
reason is missing. Here each is a failure.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from paretopack.base.errors import InputError
from paretopack.base.text import one_line
from paretopack.loadgen.records import Record, ToolCall
from paretopack.loadgen.reply import ABORTED
from paretopack.runs.client import documents

EVENTS_FILE = "events.jsonl"
# The phases of a run. Those for accuracy go by their datasets' names.
PERFORMANCE = "performance"
WARMUP = "(warm-up)"
TAIL = "(tail)"  # agentic turns issued after the measured window closed
_BATCH_CHARS = 1 << 20
_RECORD_CHARS = 200  # what a record weighs beside its text


class _Event(msgspec.Struct, gc=False):
    event_type: str
    timestamp_ns: int
    sample_uuid: str = ""
    conversation_id: str | None = ""
    finish_reason: str | None = None
    data: msgspec.Raw = msgspec.Raw(b"null")


class _Output(msgspec.Struct, array_like=True):
    """A streamed text is a list that starts with its first fragment. Tool calls are listed by event."""

    kind: str
    text: str | list[str] = ""
    reasoning: str | list[str] | None = None
    tool_calls: list[Any] | None = None


class _Prompt(msgspec.Struct, array_like=True):
    kind: str
    text: str | None = None
    token_ids: list[int] | None = None


_decode = msgspec.json.Decoder(_Event).decode
_MALFORMED = (msgspec.MsgspecError, ValueError, TypeError, AttributeError)


class ReferenceEvents:
    """Times count from the start of their phase. For performance that is where the client's own duration starts.

    `on_prompt` gets each request's phase, sample and prompt, with token ids as `datasets.prompts` spells them.
    """

    def __init__(self, path: Path, on_prompt: Callable[[str, int, str], None] | None = None) -> None:
        self.ended = False  # whether the log reaches the end of the client's run; known once it is read
        self._path, self._on_prompt = path, on_prompt
        self._samples = documents.read_sample_map(path.parent)
        self._open: dict[str, tuple[str, Record]] = {}
        self._origins_ns: dict[str, int] = {}
        self._tracking = False
        self._issued: Counter[str] = Counter()
        self._latest_ns = 0

    @property
    def pass_size(self) -> int:
        """How many different samples the performance phase asked. 0 where the folder does not tell."""
        return len(set(self._samples.get(PERFORMANCE, {}).values()))

    def batches(self, phase: str = PERFORMANCE) -> Iterator[list[Record]]:
        batch: list[Record] = []
        size = 0
        for _, record in self.requests(phase):
            batch.append(record)
            size += len(record.text) + len(record.reasoning) + _RECORD_CHARS
            if size > _BATCH_CHARS:
                yield batch
                batch, size = [], 0
        yield batch

    def requests(self, only: str | None = None) -> Iterator[tuple[str, Record]]:
        """Each request with its phase, as it ends."""
        with self._path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    ended = self._take(_decode(line), only) if line.strip() else None
                except _MALFORMED as error:
                    if not line.endswith(b"\n") and number > 1:  # the client was killed as it wrote
                        break
                    raise InputError(f"{self._path}:{number}: no event of the reference client: {error}") from None
                if ended:
                    yield ended
        for phase, record in self._open.values():
            # The client logs no end for a warm-up request. It waits for them all before it starts to measure.
            warmed_up = phase == WARMUP and PERFORMANCE in self._origins_ns
            record.end_ns = (self._origins_ns[PERFORMANCE] if warmed_up else self._latest_ns) - self._origins_ns[phase]
            if not record.failure and not (warmed_up and record.first_ns is not None):
                record.failure, record.message = "abandoned", "it never ended"
            yield phase, record

    def take(self, line: bytes) -> tuple[str, Record] | None:
        """For a log that is still being written: the request that its next line ends."""
        try:
            return self._take(_decode(line), None)
        except _MALFORMED:  # `requests` reports it, once the log is whole
            return None

    def _take(self, event: _Event, only: str | None) -> tuple[str, Record] | None:
        kind = event.event_type
        if kind == "session.start_performance_tracking":
            self._tracking = True
            self._origins_ns.setdefault(PERFORMANCE, event.timestamp_ns)
        elif kind == "session.stop_performance_tracking":
            self._tracking = False
        elif kind == "session.ended":
            self.ended = True
        elif kind == "sample.issued":
            self._issue(event, only)
        if event.sample_uuid not in self._open:
            return None
        phase, record = self._open[event.sample_uuid]
        self._latest_ns = max(self._latest_ns, event.timestamp_ns)
        at_ns = event.timestamp_ns - self._origins_ns[phase]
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

    def _issue(self, event: _Event, only: str | None) -> None:
        listed = next((name for name, samples in self._samples.items() if event.sample_uuid in samples), None)
        if self._tracking:
            phase = PERFORMANCE
        elif listed not in (None, PERFORMANCE):
            phase = str(listed)
        elif listed or (PERFORMANCE in self._origins_ns and event.conversation_id):
            phase = TAIL
        else:  # where the client was killed before it listed its samples, accuracy has no name
            phase = "(unlisted)" if PERFORMANCE in self._origins_ns else WARMUP
        if only not in (None, phase):
            return
        sample = self._samples[listed][event.sample_uuid] if listed else -1
        at_ns = event.timestamp_ns - self._origins_ns.setdefault(phase, event.timestamp_ns)
        record = Record(self._issued[phase], sample, "", at_ns, at_ns, None, 0, "", 0, 0, None, None, None)
        self._open[event.sample_uuid] = phase, record
        self._issued[phase] += 1
        prompt = self._on_prompt and msgspec.json.decode(event.data, type=_Prompt | None)
        if self._on_prompt and prompt and (said := prompt.text or " ".join(map(str, prompt.token_ids or []))):
            self._on_prompt(phase, sample, said)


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
