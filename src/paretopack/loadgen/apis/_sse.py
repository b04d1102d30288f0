"""Server-sent events: from bytes, split anywhere, to whole events."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass, field

from paretopack.loadgen.reply import (
    MAX_RESPONSE_BYTES,
    TOO_LARGE,
    UNREADABLE,
    Failure,
    Reply,
    error_text,
    stream_failure,
)

MAX_EVENT_BYTES = 16 << 20
_KEPT_STRAY_BYTES = 4096


@dataclass(slots=True)
class EventStream(Reply):
    """Nothing counts after a failure or the last event."""

    _size: int = 0
    _after_cr: bool = False
    _started: bool = False
    _rest: bytearray = field(default_factory=bytearray)  # after the last blank line

    def read_event(self, kind: bytes, data: bytes) -> None:
        """May raise one of `UNREADABLE`."""
        raise NotImplementedError

    def read_block(self, block: bytes) -> None:
        for kind, data in _events(block):
            if kind == b"stray":
                self.stray = (self.stray + data)[:_KEPT_STRAY_BYTES]
            elif kind == b"error":
                self.events += 1
                self.failure = stream_failure(data)
            elif data.strip() and kind != b"ping":
                try:
                    self.read_event(kind, data)
                except UNREADABLE:
                    self.failure = "protocol", f"an event is no completion chunk: {error_text(data)}"
            if self.done or self.failure:
                return

    def feed(self, data: bytes) -> None:
        if self.done or self.failure:
            return
        self._size += len(data)
        block = self._whole_events(data)
        if self._size > MAX_EVENT_BYTES and max(len(self._rest), *map(len, block.split(b"\n\n"))) > MAX_EVENT_BYTES:
            self.failure = "limit", f"an event is larger than {MAX_EVENT_BYTES >> 20} MiB"
        elif self._size > MAX_RESPONSE_BYTES:
            self.failure = TOO_LARGE
        elif block:
            self.read_block(block)

    def is_within_an_event(self) -> bool:
        return self._rest.startswith(b"data", self._rest.rfind(b"\n") + 1)

    def close(self) -> Failure | None:
        if self._rest and not self.done and not self.failure:
            # Some servers leave out the last blank line. An event that is cut short stays unread.
            self.feed(b"\n\n")
            if self.failure and self.failure[0] == "protocol":
                self.failure = None
        return Reply.close(self)

    def _whole_events(self, data: bytes) -> bytes:
        """The events that `data` completes, each with its blank line. Every line ending becomes a line feed."""
        if self._after_cr and data:
            self._after_cr = False
            data = data.removeprefix(b"\n")
        if data.find(b"\r") >= 0:
            self._after_cr = data[-1] == 13
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        rest = self._rest
        if rest or data[-2:] != b"\n\n":
            searched = max(len(rest) - 1, 0)
            rest += data
            cut = rest.rfind(b"\n\n", searched) + 2
            if cut < 2:
                return b""
            data = bytes(rest[:cut])
            del rest[:cut]
        if not self._started:
            self._started = True
            return data.removeprefix(codecs.BOM_UTF8)
        return data


def _events(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield `(type, data)` for each event.

    Lines that are no field of the standard, such as a bare JSON error, have the type `stray`.
    """
    for event in block.split(b"\n\n"):
        kind, data, stray = b"", [], []
        for line in event.split(b"\n"):
            name, _, value = line.partition(b":")
            value = value.removeprefix(b" ")
            if name == b"data":
                data.append(value)
            elif name == b"event":
                kind = value
            elif name == b"error":  # older llama.cpp
                kind = b"error"
                data.append(value)
            elif name not in (b"", b"id", b"retry"):
                stray.append(line)
        if data or kind == b"error":
            yield kind, b"\n".join(data)
        if stray:
            yield b"stray", b"\n".join(stray)
