"""OpenAI's Responses."""

from typing import Any

import msgspec
from msgspec import UNSET, Struct

from paretopack.loadgen.apis import Api
from paretopack.loadgen.apis._dialogue import (
    FORMS,
    Dialogue,
    Object,
    as_text,
    function_in,
    image_in,
    messages_of,
    parts_of,
    renamed,
)
from paretopack.loadgen.apis._logprobs import TOP, read_logprobs
from paretopack.loadgen.apis._typed import TypedStream, inside, leniently, take_whole
from paretopack.loadgen.records import ToolCall
from paretopack.loadgen.reply import ENDED, Reply, WholeReply, stream_failure

_NAMES = {"max_tokens": "max_output_tokens", "max_completion_tokens": "max_output_tokens"}
_ANSWER = ("response.output_text.delta", "response.refusal.delta")
_REASONING = ("response.reasoning_text.delta", "response.reasoning.delta")
_SUMMARY = "response.reasoning_summary_text.delta"
_ARGUMENTS = (
    "response.function_call_arguments.delta",
    "response.custom_tool_call_input.delta",
    "response.mcp_call_arguments.delta",
)
_LAST = ("response.completed", "response.incomplete", "response.failed", "response.cancelled")
_CALLS = ("function_call", "custom_tool_call", "mcp_call")
_AS_IN_CHAT = {"max_output_tokens": "length", "max_tokens": "length", "content_filter": "content_filter"}


# Requests


def _fields(fields: Object) -> Object:
    fields = renamed(fields, _NAMES)
    if isinstance(tools := fields.get("tools"), list):
        fields["tools"] = list(map(_tool, tools))
    if function := function_in(fields.get("tool_choice")):
        fields["tool_choice"] = {"type": "function", "name": function.get("name")}
    return fields


def _tool(tool: Any) -> Any:
    """Unless it is told otherwise, this API is strict and chat is not."""
    function = function_in(tool)
    return {"type": "function", "strict": False, **function} if function else tool


def _items(messages: list[Object]) -> list[Object]:
    """Recorded reasoning is left out: the API takes back only items of its own."""
    items: list[Object] = []
    for message in messages:
        role, content, calls = message["role"], message.get("content"), message.get("tool_calls")
        if role == "tool":
            output = _content(content)
            items.append({"type": "function_call_output", "call_id": message.get("tool_call_id"), "output": output})
        elif role != "assistant":
            items.append({"role": role, "content": _content(content)})
        else:
            if (text := _words(parts_of(content))) or not calls:
                items.append({"type": "message", "role": role, "content": text})
            items += map(_function_call, calls if isinstance(calls, list) else [])
    return items


def _content(content: Any) -> str | list[Any]:
    return list(map(_part, content)) if isinstance(content, list) else as_text("" if content is None else content)


def _part(part: Any) -> Any:
    if image := image_in(part):
        return {"type": "input_image", "image_url": image["url"], "detail": image.get("detail", "auto")}
    return {"type": "input_text", "text": part.get("text")} if inside(part, "type") == "text" else part


def _function_call(call: Any) -> Object:
    name, arguments = inside(call, "function", "name"), as_text(inside(call, "function", "arguments") or {})
    return {"type": "function_call", "call_id": inside(call, "id"), "name": name, "arguments": arguments}


# Replies


class _Item(Struct, gc=False):
    """The types are loose, since each kind of item gives these names its own meaning."""

    type: str = ""
    id: Any = None
    call_id: Any = None
    name: Any = None
    arguments: Any = None
    input: Any = None
    content: Any = None
    summary: Any = None


class _Response(Struct, gc=False):
    status: str | None = None
    output: list[_Item] | None = None
    incomplete_details: Any = UNSET
    model: Any = None
    usage: Any = None
    error: Any = None


class _Event(Struct, gc=False):
    type: str = ""
    delta: Any = None
    item_id: str | None = None
    output_index: int | None = None
    item: _Item | None = None
    response: _Response | None = None
    code: Any = None
    message: Any = None
    error: Any = None
    detail: Any = None


class Stream(TypedStream):
    last_event, last_event_within = (
        b'"total_tokens"',
        1024,
    )  # the event's name may lie far back, ahead of all the output
    event_type, decoder = _Event, msgspec.json.Decoder(_Event)
    _shows_reasoning = False  # a summary of it is then no further output
    _places: dict[object, int] | None = None  # of the calls, by each name that an event may use for one

    def take(self, event: _Event) -> None:
        kind, delta = event.type, event.delta
        if delta and type(delta) is str:
            if kind in _ANSWER:
                self.emit(delta)
            elif kind in _REASONING or (kind == _SUMMARY and not self._shows_reasoning):
                self._shows_reasoning = kind != _SUMMARY
                self.emit("", delta)
            elif kind in _ARGUMENTS:
                self.emit_call(self._place_of(event), ToolCall("", "", delta))
        elif event.item and event.item.type in _CALLS and kind == "response.output_item.added":
            self._begin_call(event, event.item)
        elif response := event.response:
            self.model = response.model or self.model
            if kind in _LAST:
                self._take_what_was_not_streamed(response)
                _take_ending(self, response, response.status or kind.removeprefix("response."))
                self.done = not self.failure
        elif kind == "error" or event.error or (not kind and (event.detail or event.message)):
            self.failure = stream_failure(event.error or event.detail or {"code": event.code, "message": event.message})

    def _begin_call(self, event: _Event, item: _Item) -> None:
        place, names = len(self.calls or ()), (event.output_index, item.id, item.call_id)
        self._places = (self._places or {}) | {name: place for name in names if isinstance(name, int | str)}
        self.emit_call(place, _call(item))

    def _place_of(self, event: _Event) -> int:
        places, last = self._places or {}, max(len(self.calls or ()) - 1, 0)
        return places.get(event.item_id, places.get(event.output_index, last))

    def _take_what_was_not_streamed(self, response: _Response) -> None:
        """The last event repeats all the output. Some servers send a part of it nowhere else."""
        text, reasoning, calls = _output(response)
        text = "" if self.text or any(self._texts) else text
        reasoning = "" if self.reasoning or self._thoughts else reasoning
        if text or reasoning:
            self.emit(text, reasoning)
        for place, call in enumerate(calls):
            if not (known := (self.calls or {}).get(place)):
                self.emit_call(place, call)
            elif not known.arguments:
                self.emit_call(place, ToolCall("", "", call.arguments))


class Whole(WholeReply):
    def read(self, body: bytes) -> None:
        response = leniently(body, _Response)
        if response.output is None and not response.error:
            raise ValueError("it is no response")
        take_whole(self, *_output(response))
        self.model = response.model
        parts = [part for item in response.output or [] if item.type == "message" for part in parts_of(item.content)]
        self.logprobs = [one for part in parts for one in read_logprobs(inside(part, "logprobs")) or []] or None
        _take_ending(self, response, response.status or "completed")


def _output(response: _Response) -> tuple[str, str, list[ToolCall]]:
    items = response.output or []
    text = "".join(_words(item.content) for item in items if item.type == "message")
    reasoning = "".join(_words(item.content) or _words(item.summary) for item in items if item.type == "reasoning")
    return text, reasoning, [_call(item) for item in items if item.type in _CALLS]


def _words(parts: Any) -> str:
    texts = (inside(part, "text") or inside(part, "refusal") for part in parts_of(parts))
    return "".join(text for text in texts if isinstance(text, str))


def _call(item: _Item) -> ToolCall:
    arguments = item.arguments or item.input or ""
    return ToolCall(as_text(item.call_id or item.id or ""), as_text(item.name or ""), as_text(arguments))


def _take_ending(reply: Reply, response: _Response, status: str) -> None:
    usage, why = response.usage, str(inside(response.incomplete_details, "reason"))
    reply.server_tokens, reply.server_prompt_tokens = inside(usage, "output_tokens"), inside(usage, "input_tokens")
    reply.server_cached_tokens = inside(usage, "input_tokens_details", "cached_tokens")
    reply.server_reasoning_tokens = inside(usage, "output_tokens_details", "reasoning_tokens")
    reply.add_reasoning_counted_apart(inside(usage, "total_tokens"))
    if response.error or status == "failed":
        reply.failure = stream_failure(response.error or "the response failed")
    elif status == "completed":
        # llama.cpp says this at the token limit too. It is known by never having the field that would tell.
        ended = ENDED if response.incomplete_details is UNSET else "stop"
        reply.finish_reason = "tool_calls" if reply.calls else ended
    elif status == "incomplete" and why in _AS_IN_CHAT:
        reply.finish_reason = _AS_IN_CHAT[why]
    else:
        reply.failure = "aborted", f"the response ended as '{status}'" + (f": {why}" if status == "incomplete" else "")


API = Api(
    lambda fields, prompt, lead: _fields(fields) | {"input": _items(messages_of(prompt, lead))},
    Stream,
    Whole,
    "/responses",
    takes=FORMS,
    dialogue=Dialogue(b'{"input":[{"role":"system","content":"', b'"},', _items, _fields),
    decides={"input": "the dataset", "max_output_tokens": "benchmark.sampling.max_tokens"},
    asks_logprobs={"include": ["message.output_text.logprobs"], "top_logprobs": TOP},
)
