"""How the simulator writes its responses."""

import asyncio
import json
from dataclasses import dataclass
from http import HTTPStatus

from paretopack.simulator.dialects import Counts, Dialect

STREAM_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
STREAM_END = b"0\r\n\r\n"


@dataclass
class Wire:
    """The way back to the sender of one request."""

    transport: asyncio.Transport
    keep_alive: bool

    def refuse(self, status: int, message: str) -> None:
        self.reply(status, {"error": {"message": message, "code": status}})

    def reply(self, status: int, value: object) -> None:
        self.send(status, "application/json", json.dumps(value).encode())

    def metrics(self, text: str) -> None:
        self.send(200, "text/plain; version=0.0.4; charset=utf-8", text.encode(errors="replace"))

    def send(self, status: int, content_type: str, body: bytes) -> None:
        phrase = "Overloaded" if status == 529 else HTTPStatus(status).phrase
        head = f"HTTP/1.1 {status} {phrase}\r\nContent-Type: {content_type}\r\n"
        self.end(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)

    def end(self, data: bytes) -> None:
        self.transport.write(data)
        if not self.keep_alive:
            self.transport.close()


class Completion:
    """One completion, written a token at a time as the batcher steps."""

    def __init__(
        self,
        wire: Wire,
        dialect: Dialect,
        counts: Counts,
        tokens: list[str],
        fault: str | None,
        cheats: frozenset[str] = frozenset(),
    ) -> None:
        """Of `tokens`, it sends as many as `counts` says."""
        self._wire, self._dialect, self._counts, self._fault = wire, dialect, counts, fault
        self._tokens, self._sent = tokens[: counts.output], 0
        self._finish_reason = "length" if len(tokens) > counts.output else "stop"
        if dialect.streamed:
            early = dialect.token(" ") if "early-fragment" in cheats else []
            wire.transport.write(STREAM_HEAD + _chunks(dialect.opening(counts) + early))

    def emit(self) -> bool:
        dialect = self._dialect
        if self._wire.transport.is_closing():
            return False
        if dialect.streamed and self._sent >= len(self._tokens) / 2 - 0.5 and self._misbehave():
            return False
        self._sent += 1
        if self._sent < len(self._tokens):
            if dialect.streamed:
                self._wire.transport.write(_chunks(dialect.token(self._tokens[self._sent - 1])))
            return True
        ending = "".join(self._tokens), self._finish_reason, self._counts
        if dialect.streamed:
            self._end(dialect.ending(self._tokens[-1], *ending))
        else:
            self._wire.reply(200, dialect.whole(*ending))
        return False

    def _misbehave(self) -> bool:
        fault = self._fault
        if fault == "cut":
            self._end([])
        elif fault in ("error-event", "overloaded"):
            self._end(self._dialect.error(f"simulated fault: {fault}", overloaded=fault == "overloaded"))
        elif fault == "abort":
            so_far = Counts(self._counts.prompt, self._counts.cached, self._sent)
            self._end(self._dialect.ending("", "".join(self._tokens[: self._sent]), "abort", so_far))
        return fault in ("cut", "error-event", "overloaded", "abort", "stall")

    def _end(self, events: list[str]) -> None:
        self._wire.end(_chunks(events) + STREAM_END)


def _chunks(events: list[str]) -> bytes:
    encoded = [f"{event}\n\n".encode() for event in events]
    return b"".join([b"%x\r\n%s\r\n" % (len(event), event) for event in encoded])
