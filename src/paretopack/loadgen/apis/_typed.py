"""Reading APIs whose events are JSON objects that each name their `type`."""

import json
import re
from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

import msgspec

from paretopack.loadgen.apis._sse import EventStream
from paretopack.loadgen.records import ToolCall
from paretopack.loadgen.reply import UNREADABLE, Reply

T = TypeVar("T")
_PLAIN_EVENT = re.compile(rb"^event: (?!error\n|ping\n)[\w.]+\ndata: (\{.*)\n\n", re.MULTILINE)


class TypedStream(EventStream):
    event_type: ClassVar[type[Any]]
    decoder: ClassVar[msgspec.json.Decoder[Any]]  # of that type

    def take(self, event: Any) -> None:
        """Act on one event. Output goes to `emit` and `emit_call`."""
        raise NotImplementedError

    def read_block(self, block: bytes) -> None:
        """The usual case takes a few calls into C: every event is a line with its name and a line of JSON."""
        lines = _PLAIN_EVENT.findall(block)
        try:
            events = self.decoder.decode_lines(b"\n".join(lines)) if block.count(b"\n") == 3 * len(lines) else []
        except UNREADABLE:
            events = []
        if events and len(events) == len(lines):
            self._take_all(events)
        else:
            super().read_block(block)

    def read_event(self, kind: bytes, data: bytes) -> None:
        if data.strip() == b"[DONE]":  # some gateways add it
            self.done = True
            return
        try:
            event = self.decoder.decode(data)
        except UNREADABLE:
            event, self.split_characters = leniently(data, self.event_type), True
        event.type = event.type or kind.decode(errors="replace")
        self._take_all([event])

    def _take_all(self, events: Sequence[Any]) -> None:
        self._texts: list[str] = []  # joined once for each block, since a long text is costly to extend
        self._thoughts: list[str] = []
        for event in events:
            if event.type not in ("ping", "keepalive"):  # these would hide a stall
                self.events += 1
                self.take(event)
                if self.done or self.failure:
                    break
        self.text += "".join(self._texts)
        self.reasoning += "".join(self._thoughts)

    def emit(self, text: str, reasoning: str = "") -> None:
        if not self.fragments:
            self.add(text, reasoning)
            return
        self.fragments += 1
        self._texts.append(text)
        if reasoning:
            self._thoughts.append(reasoning)

    def emit_call(self, index: int, piece: ToolCall) -> None:
        """A call's name is output, as in chat."""
        if self.calls is None:
            self.calls = {}
        call = self.calls.setdefault(index, ToolCall(piece.id, piece.name, ""))
        if piece.name or piece.arguments:
            call.arguments += piece.arguments
            if not self.fragments:
                call.first_chars = len(call.arguments)
            self.emit("")


def leniently(data: bytes, kind: type[T]) -> T:
    """Takes NaN, and halves of characters. May raise one of `UNREADABLE`."""
    return msgspec.convert(json.loads(data.decode("utf-8-sig", errors="surrogateescape")), kind)


def take_whole(reply: Reply, text: str, reasoning: str, calls: list[ToolCall]) -> None:
    """An answer that is not streamed is one fragment."""
    reply.events, reply.split_characters = 1, True
    for call in calls:
        call.first_chars = len(call.arguments)
    reply.calls = dict(enumerate(calls)) or None
    if text or reasoning or calls:
        reply.add(text, reasoning)


def inside(value: Any, *names: str) -> Any:
    """None where the server's object has another shape."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value
