"""What a server said to one request, in no API's terms, and the verdict on it."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

import msgspec

from paretopack.loadgen.records import Alternatives, Done, ToolCall

MAX_RESPONSE_BYTES = 128 << 20
ABORTED = frozenset({"abort", "aborted", "error", "cancelled", "canceled", "timeout"})
UNSTATED = "unstated"  # recorded as the finish reason of a whole answer that came with none
ENDED = "ended"  # the same, where the server says that it is whole, but not whether it met the token limit
TOO_LARGE = "limit", f"the response is larger than {MAX_RESPONSE_BYTES >> 20} MiB"
UNREADABLE = (ValueError, msgspec.MsgspecError, RecursionError)
_HALF_CHARACTERS = re.compile("[\ud800-\udfff]+")
# The types and codes of errors that mean what a status of 429, 503 or 529 does.
_OVERLOADS = {
    **dict.fromkeys(("overloaded_error", "server_is_overloaded", "slow_down", "503", "529"), "overloaded"),
    **dict.fromkeys(("rate_limit_error", "rate_limit_exceeded", "too_many_requests", "429"), "rate_limited"),
}

Failure = tuple[str, str]  # cause and message


@dataclass(slots=True)
class Reply:
    """An API's reader is a subclass, which fills these fields from what `feed` is given."""

    streamed = True
    in_parts = False  # a reader sets it where the content came as a list
    last_event = b"[DONE]"  # a read that ends in about this is parsed at once
    last_event_within = 64  # bytes of the read's end

    text: str = ""
    reasoning: str = ""
    calls: dict[int, ToolCall] | None = None
    first_chars: int = 0
    first_reasoning_chars: int = 0
    events: int = 0
    fragments: int = 0  # events that held output, reasoning or a tool call
    finish_reason: str | None = None
    server_tokens: Any = None  # these four are the server's own counts
    server_prompt_tokens: Any = None
    server_cached_tokens: Any = None  # those of the prompt's that came from a cache
    server_reasoning_tokens: Any = None  # those of the output's that were reasoning, shown or not
    model: Any = None  # as the reply names it
    logprobs: list[Alternatives] | None = None
    achieved: Done | None = None
    done: bool = False  # the last event has come
    failure: Failure | None = None
    stray: bytes = b""  # some of the body that was no event
    split_characters: bool = False  # the texts may hold halves of characters

    def feed(self, data: bytes) -> None:
        """Take the next bytes of the body."""
        raise NotImplementedError

    def is_within_an_event(self) -> bool:
        """Whether the last bytes were progress, and not only a sign of life."""
        return False

    def add(self, text: str, reasoning: str = "") -> None:
        if not self.fragments:
            self.first_chars, self.first_reasoning_chars = len(text), len(reasoning)
        self.fragments += 1
        self.text += text
        self.reasoning += reasoning

    def add_reasoning_counted_apart(self, total: Any, written_to_cache: Any = None) -> None:
        """xAI and Gemini bill reasoning as output, but leave it out of the output's count. Their total has it."""
        prompt, output, reasoning = self.server_prompt_tokens, self.server_tokens, self.server_reasoning_tokens
        if type(output) is not int:
            return
        apart = total - prompt - output if type(total) is int and type(prompt) is int else 0
        read, written = (n if type(n) is int else 0 for n in (self.server_cached_tokens, written_to_cache))
        if apart != reasoning and apart in (read, written, read + written):  # a gateway counts its cache apart
            apart = 0
        if apart <= 0 and type(reasoning) is int and reasoning > output:
            apart = reasoning
        if apart > 0:
            self.server_tokens, self.server_reasoning_tokens = output + apart, apart

    def close(self) -> Failure | None:
        """Judge the reply, now that its body has ended."""
        if self.split_characters:
            self._mend_characters()
        if self.failure:
            return self.failure
        if self.finish_reason is None and self.ended_in_order():
            self.finish_reason = UNSTATED
        if self.finish_reason is None:
            said = f"; it held: {error_text(self.stray)}" if self.stray else ""
            if self.events:
                return "truncated", f"the stream ended without a finish reason{said}"
            return "empty", f"the response held no server-sent event{said}"
        if self.finish_reason in ABORTED:
            return "aborted", f"the server finished with '{self.finish_reason}'"
        if not self.fragments:
            return "no_output", f"the answer finished with '{self.finish_reason}' and no output"
        return None

    def ended_in_order(self) -> bool:
        """Whether the server showed in some other way than by a finish reason that the answer is whole."""
        return False

    def _mend_characters(self) -> None:
        self.first_chars = len(mend(self.text[: self.first_chars]))
        self.first_reasoning_chars = len(mend(self.reasoning[: self.first_reasoning_chars]))
        self.text, self.reasoning = mend(self.text), mend(self.reasoning)
        self.finish_reason = self.finish_reason and mend(self.finish_reason)
        for call in (self.calls or {}).values():
            call.id, call.name, call.arguments = mend(call.id), mend(call.name), mend(call.arguments)


@dataclass
class WholeReply(Reply):
    """One that is not streamed. It has no first fragment, and is read only when its body has ended."""

    streamed = False
    _body: bytearray = field(default_factory=bytearray)

    def read(self, body: bytes) -> None:
        """May raise one of `UNREADABLE`."""
        raise NotImplementedError

    def feed(self, data: bytes) -> None:
        self._body += data
        if len(self._body) > MAX_RESPONSE_BYTES:
            self.failure = TOO_LARGE

    def close(self) -> Failure | None:
        if not self.failure:
            try:
                self.read(body := bytes(self._body))
            except UNREADABLE:
                return "protocol" if body else "empty", f"the response is no completion: {error_text(body)}"
        return super().close()


def mend(text: str) -> str:
    """Join characters that were split between events: as surrogate halves, or as raw UTF-8 bytes."""

    def joined(match: re.Match[str]) -> str:
        if all("\udc80" <= half <= "\udcff" for half in match[0]):
            return match[0].encode(errors="surrogateescape").decode(errors="replace")
        return match[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    return _HALF_CHARACTERS.sub(joined, text)


def stream_failure(error: object) -> Failure:
    """For an error that came after a status of 200."""
    return _overload_in(error) or "stream_error", error_text(error)


def _overload_in(error: object) -> str | None:
    if isinstance(error, bytes):
        try:
            error = json.loads(error)
        except UNREADABLE:
            return None
    if isinstance(error, dict) and isinstance(error.get("error"), dict):
        error = error["error"]
    names = [str(error.get(key)) for key in ("type", "code")] if isinstance(error, dict) else []
    return next((_OVERLOADS[name] for name in names if name in _OVERLOADS), None)


def error_text(error: object) -> str:
    """The message in an error of any server's shape."""
    if isinstance(error, bytes):
        try:
            return error_text(json.loads(error))
        except UNREADABLE:
            return error.decode(errors="replace")
    if isinstance(error, dict):
        for key in ("error", "message", "detail"):
            if error.get(key):
                return error_text(error[key])
    return error if isinstance(error, str) else json.dumps(error)
