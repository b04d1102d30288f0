"""Anthropic's Messages."""

import itertools
import json
import re
from typing import Any

import msgspec
from msgspec import Struct

from paretopack.loadgen.apis import Api
from paretopack.loadgen.apis._dialogue import (
    FORMS,
    INSTRUCTIONS,
    Dialogue,
    Object,
    as_text,
    function_in,
    image_in,
    messages_of,
    parts_of,
    renamed,
)
from paretopack.loadgen.apis._typed import TypedStream, inside, leniently, take_whole
from paretopack.loadgen.records import ToolCall
from paretopack.loadgen.reply import UNREADABLE, Reply, WholeReply, stream_failure
from paretopack.loadgen.spec import Prompt

_NAMES = {"stop": "stop_sequences", "max_completion_tokens": "max_tokens"}
_CHOICES = {"auto": "auto", "none": "none", "required": "any"}
_DATA_URL = re.compile(r"data:([^;,]+)[^,]*;base64,")
_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_AS_IN_CHAT = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "tool_use": "tool_calls",
    "refusal": "content_filter",
}
_INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")  # none includes another


# Requests


def _body(fields: Object, prompt: Prompt, lead: str) -> Object:
    messages = messages_of(prompt, lead)
    opening = list(itertools.takewhile(lambda message: message["role"] in INSTRUCTIONS, messages))
    system = [part for message in opening for part in parts_of(message.get("content"))]
    body = _fields(fields) | {"messages": _messages(messages[len(opening) :])}
    if len(system) == 1 and isinstance(text := opening[0].get("content"), str) and text:
        return body | {"system": text}
    return body | {"system": system} if system else body


def _fields(fields: Object) -> Object:
    fields = renamed(fields, _NAMES)
    if isinstance(stop := fields.get("stop_sequences"), str):
        fields["stop_sequences"] = [stop]
    if isinstance(tools := fields.get("tools"), list):
        fields["tools"] = list(map(_tool, tools))
    if isinstance(choice := fields.get("tool_choice"), str):
        fields["tool_choice"] = {"type": _CHOICES.get(choice, choice)}
    elif function := function_in(choice):
        fields["tool_choice"] = {"type": "tool", "name": function.get("name")}
    return fields


def _tool(tool: Any) -> Any:
    if not (function := function_in(tool)):
        return tool
    kept = {name: function[name] for name in ("name", "description", "strict") if function.get(name)}
    return kept | {"input_schema": function.get("parameters") or {"type": "object", "properties": {}}}


def _messages(messages: list[Object]) -> list[Object]:
    """Recorded reasoning is left out: the API takes it back only with the signature that it gave."""
    found: list[Object] = []
    for are_results, group in itertools.groupby(messages, lambda message: message["role"] == "tool"):
        if are_results:  # those of one turn's calls go into one message
            found.append({"role": "user", "content": list(map(_result, group))})
        else:
            found += map(_message, group)
    return found


def _result(message: Object) -> Object:
    content = _content(message.get("content"))
    return {"type": "tool_result", "tool_use_id": message.get("tool_call_id"), "content": content}


def _message(message: Object) -> Object:
    content, calls = _content(message.get("content")), message.get("tool_calls")
    if calls and isinstance(calls, list):
        content = [*parts_of(content), *map(_tool_use, calls)]
    return {"role": message["role"], "content": content}


def _content(content: Any) -> str | list[Any]:
    return list(map(_part, content)) if isinstance(content, list) else as_text("" if content is None else content)


def _part(part: Any) -> Any:
    if not (image := image_in(part)):
        return part
    if inline := _DATA_URL.match(url := image["url"]):
        return {"type": "image", "source": {"type": "base64", "media_type": inline[1], "data": url[inline.end() :]}}
    return {"type": "image", "source": {"type": "url", "url": url}}


def _tool_use(call: Any) -> Object:
    arguments = inside(call, "function", "arguments") or {}
    try:
        parsed = msgspec.json.decode(arguments) if isinstance(arguments, str) else arguments
    except UNREADABLE:
        parsed = None
    given = parsed if isinstance(parsed, dict) else {"arguments": arguments}  # only an object will do
    return {"type": "tool_use", "id": inside(call, "id"), "name": inside(call, "function", "name"), "input": given}


# Replies


class _Block(Struct, gc=False):
    """A block of content, or a delta: of a block or of the message."""

    type: str = ""
    text: str | None = None
    thinking: str | None = None
    partial_json: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    stop_reason: str | None = None


class _Event(Struct, gc=False):
    type: str = ""
    index: int = 0
    delta: _Block | None = None
    content_block: _Block | None = None
    message: Any = None
    usage: Any = None
    error: Any = None
    detail: Any = None


class _Message(Struct, gc=False):
    content: list[_Block] | None = None
    stop_reason: str | None = None
    model: Any = None
    usage: Any = None
    error: Any = None


class _Counting(Reply):
    _inputs: dict[str, int] | None = None

    def take_input_counts(self, usage: Any) -> None:
        """Each is a total so far. One that is left out keeps its earlier value."""
        given = {name: value for name in _INPUTS if type(value := inside(usage, name)) is int and value >= 0}
        self._inputs = inputs = (self._inputs or {}) | given
        self.server_prompt_tokens = sum(inputs.values()) if "input_tokens" in inputs else None
        self.server_cached_tokens = inputs.get("cache_read_input_tokens")

    def take_ending(self, stop_reason: str | None, usage: Any) -> None:
        self.take_input_counts(usage)
        if (tokens := inside(usage, "output_tokens")) is not None:
            self.server_tokens = tokens
        if (tokens := inside(usage, "output_tokens_details", "thinking_tokens")) is not None:
            self.server_reasoning_tokens = tokens
        if stop_reason:
            self.finish_reason = _AS_IN_CHAT.get(stop_reason, stop_reason)


class Stream(_Counting, TypedStream):
    last_event = b'"message_stop"'
    event_type, decoder = _Event, msgspec.json.Decoder(_Event)

    def take(self, event: _Event) -> None:
        kind = event.type
        if kind == "content_block_delta" and (delta := event.delta):
            if delta.text or delta.thinking:
                self.emit(delta.text or "", delta.thinking or "")
            elif delta.partial_json:
                self.emit_call(event.index, ToolCall("", "", delta.partial_json))
        elif kind == "content_block_start" and (block := event.content_block):
            if block.type in _CALLS:  # its input is empty where deltas follow
                self.emit_call(event.index, _call(block, json.dumps(block.input) if block.input else ""))
            elif block.text or block.thinking:
                self.emit(block.text or "", block.thinking or "")
        elif kind == "message_start":  # its count of output is a placeholder
            self.model = inside(event.message, "model")
            self.take_input_counts(inside(event.message, "usage"))
        elif kind == "message_delta":
            self.take_ending(event.delta.stop_reason if event.delta else None, event.usage)
        elif kind == "message_stop":
            self.done = True
        elif kind == "error" or event.error or (not kind and (event.detail or event.message)):
            self.failure = stream_failure(event.error or event.detail or event.message)


class Whole(_Counting, WholeReply):
    def read(self, body: bytes) -> None:
        message = leniently(body, _Message)
        if message.error:
            self.failure = stream_failure(message.error)
        elif message.content is None:
            raise ValueError("it is no message")
        blocks = message.content or []
        text = "".join(block.text or "" for block in blocks if block.type == "text")
        calls = [_call(block, json.dumps(block.input or {})) for block in blocks if block.type in _CALLS]
        take_whole(self, text, "".join(block.thinking or "" for block in blocks), calls)
        self.model = message.model
        self.take_ending(message.stop_reason, message.usage)


def _call(block: _Block, arguments: str) -> ToolCall:
    return ToolCall(block.id or "", block.name or "", arguments)


API = Api(
    _body,
    Stream,
    Whole,
    "/messages",
    takes=FORMS,
    dialogue=Dialogue(b'{"system":"', b'","messages":[', _messages, _fields),
    decides={"system": "the dataset's `system`"},
    headers={"anthropic-version": "2023-06-01"},
    authorize=lambda key: {"x-api-key": key},
)
