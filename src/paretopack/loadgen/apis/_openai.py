"""Reads OpenAI's replies, which chat and completions share."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from paretopack.loadgen.apis._logprobs import read_logprobs
from paretopack.loadgen.apis._parts import Part, answer_in, reasoning_in
from paretopack.loadgen.apis._sse import EventStream
from paretopack.loadgen.records import ToolCall
from paretopack.loadgen.reply import UNREADABLE, Reply, WholeReply, stream_failure


class Function(Struct, gc=False):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class CallDelta(Struct, gc=False):
    index: int | None = None
    id: str | None = None
    function: Function | None = None


class Delta(Struct, gc=False):
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[CallDelta] | None = None


class Choice(Struct, gc=False):
    delta: Delta | None = None
    text: str | None = None
    finish_reason: str | None = None


class Usage(Struct, gc=False):
    completion_tokens: Any = None
    prompt_tokens: Any = None
    total_tokens: Any = None
    prompt_tokens_details: Any = None
    completion_tokens_details: Any = None
    prompt_cache_hit_tokens: Any = None  # DeepSeek's name
    cache_creation_input_tokens: Any = None  # of gateways to Anthropic's models


class Chunk(Struct, gc=False):
    choices: list[Choice] | None = None
    usage: Usage | None = None
    error: Any = None
    detail: Any = None
    message: Any = None
    model: Any = None


# These three take what is rare, so that the usual event pays nothing for it.
class _AnyDelta(Delta, gc=False):
    content: str | list[Part] | None = None  # type: ignore[assignment]


class _AnyChoice(Choice, gc=False):
    delta: _AnyDelta | None = None


class _AnyChunk(Chunk, gc=False):
    choices: list[_AnyChoice] | None = None  # type: ignore[assignment]


class _WholeChoice(_AnyChoice, gc=False):
    message: _AnyDelta | None = None
    logprobs: Any = None


class _Whole(_AnyChunk, gc=False):
    choices: list[_WholeChoice] | None = None  # type: ignore[assignment]


_decoder = msgspec.json.Decoder(Chunk)
_any_decoder = msgspec.json.Decoder(_AnyChunk)
_DONE = b"data: [DONE]\n\n"
ASKS_USAGE = {"stream_options": {"include_usage": True}}


class _Chunks(Reply):
    # The latest chunk with usage, the fragments before it, and the server's count before it.
    _counted: tuple[Chunk, int, Any] | None = None

    def take(self, chunks: Sequence[Chunk]) -> None:
        texts: list[str] = []
        thoughts: list[str] = []
        self.events += len(chunks)
        if not self.model:
            self.model = next((chunk.model for chunk in chunks if chunk.model), None)
        for chunk in chunks:
            if (usage := chunk.usage) is not None:
                self._counted = chunk, self.fragments + len(texts), self.server_tokens
                self._take_usage(usage)
            choices = chunk.choices
            if chunk.error or (not choices and (chunk.detail or chunk.message)):
                self.failure = stream_failure(chunk.error or chunk.detail or chunk.message)
                self.events -= len(chunks) - 1 - chunks.index(chunk)
                break
            for choice in choices or ():
                if choice.finish_reason:
                    self.finish_reason = choice.finish_reason
                delta = choice.delta
                if delta is None:
                    text, thought, called = choice.text, None, False
                else:
                    text = delta.content
                    # A server that sends both names sends the same text twice.
                    thought = delta.reasoning_content or delta.reasoning
                    called = self._take_calls(delta.tool_calls) if delta.tool_calls else False
                if not (text or thought or called):
                    continue
                if not self.fragments:
                    self.add(text or "", thought or "")
                    continue
                texts.append(text or "")
                if thought:
                    thoughts.append(thought)
        if texts:
            self.fragments += len(texts)
            self.text += "".join(texts)
            if thoughts:
                self.reasoning += "".join(thoughts)

    def _take_usage(self, usage: Usage) -> None:
        self.server_tokens, self.server_prompt_tokens = usage.completion_tokens, usage.prompt_tokens
        self.server_cached_tokens = usage.prompt_cache_hit_tokens
        if isinstance(usage.prompt_tokens_details, dict):
            self.server_cached_tokens = usage.prompt_tokens_details.get("cached_tokens", self.server_cached_tokens)
        if isinstance(usage.completion_tokens_details, dict):
            self.server_reasoning_tokens = usage.completion_tokens_details.get("reasoning_tokens")
        else:
            self.server_reasoning_tokens = None
        self.add_reasoning_counted_apart(usage.total_tokens, usage.cache_creation_input_tokens)

    def _take_calls(self, deltas: list[CallDelta]) -> bool:
        """Merge pieces of tool calls, and say whether they held any output."""
        if self.calls is None:
            self.calls = {}
        held_output = False
        for delta in deltas:
            index = delta.index
            if index is None:  # then a new id starts a new call
                last = next(reversed(self.calls), -1)
                index = last + 1 if last < 0 or delta.id not in (None, "", self.calls[last].id) else last
            call = self.calls.setdefault(index, ToolCall("", "", ""))
            call.id = delta.id or call.id
            if delta.function and (delta.function.name or delta.function.arguments):
                held_output = True
                name, arguments = delta.function.name or "", delta.function.arguments or ""
                if name != call.name:  # some servers repeat the name in every piece
                    call.name += name
                call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
                if not self.fragments:
                    call.first_chars = len(call.arguments)
        return held_output

    def _without_parts(self, chunks: Sequence[_AnyChunk]) -> Sequence[Chunk]:
        for delta in (choice.delta for chunk in chunks for choice in chunk.choices or ()):
            if delta and isinstance(parts := delta.content, list):
                self.in_parts = True
                delta.content, delta.reasoning = answer_in(parts), delta.reasoning or reasoning_in(parts)
        return chunks

    def ended_in_order(self) -> bool:
        """The server counted the output after the last of it, and then said that it was done."""
        tokens = self.server_tokens
        if not (self._counted and type(tokens) is int and tokens > 0 and (self.done or not self.streamed)):
            return False
        chunk, fragments_before, tokens_before = self._counted
        if self.fragments == fragments_before:
            return True
        # The last output may bring the usage along. But a count that runs with every event marks no end.
        return self.fragments == fragments_before + 1 and _holds_output(chunk) and not tokens_before


def _holds_output(chunk: Chunk) -> bool:
    alone = _Chunks()
    alone.take([chunk])
    return alone.fragments > 0


class Stream(_Chunks, EventStream):
    def read_block(self, block: bytes) -> None:
        """The usual case takes a few calls into C: every event is one line of `data: {...}`."""
        done = block.endswith(_DONE)
        lines = (b"\n\n" + block[: -len(_DONE) - 2 if done else -2]).split(b"\n\ndata: ")
        joined = b"\n".join(lines)
        plain = not lines[0] and joined.count(b"\n") == len(lines) - 1 and (not done or block[-16:-14] == b"\n\n")
        try:
            chunks: Sequence[Chunk] | None = _decoder.decode_lines(joined) if plain else None
        except UNREADABLE:
            chunks = self._unusual(joined)
        if chunks is None or len(chunks) != len(lines) - 1:
            return super().read_block(block)
        self.take(chunks)
        self.done = done and not self.failure

    def _unusual(self, lines: bytes) -> Sequence[Chunk] | None:
        try:
            return self._without_parts(_any_decoder.decode_lines(lines))
        except UNREADABLE:
            return None

    def read_event(self, kind: bytes, data: bytes) -> None:
        if data.strip() == b"[DONE]":
            self.done = True
            return
        try:
            chunk = _any_decoder.decode(data)
        except UNREADABLE:
            # Some servers write what only the lenient parser takes: NaN, or a character's halves apart.
            chunk, self.split_characters = (
                msgspec.convert(json.loads(data.decode(errors="surrogateescape")), _AnyChunk),
                True,
            )
        self.take(self._without_parts([chunk]))


class Whole(_Chunks, WholeReply):
    def read(self, body: bytes) -> None:
        self.split_characters = True
        whole = msgspec.convert(json.loads(body.decode("utf-8-sig", errors="surrogateescape")), _Whole)
        for choice in whole.choices or ():
            choice.delta, self.logprobs = choice.message, read_logprobs(choice.logprobs)
            for index, call in enumerate((choice.message and choice.message.tool_calls) or ()):
                call.index = index
        self.take(self._without_parts([whole]))
