"""What the simulator reads and writes in each API."""

import json
from dataclasses import dataclass
from typing import Any, ClassVar

Object = dict[str, Any]
_LIMITS = ("max_completion_tokens", "max_tokens", "max_output_tokens")


@dataclass
class Counts:
    prompt: int
    cached: int | None  # None where the simulator has no cache
    output: int


class Dialect:
    """One request's. Each method that returns a list gives server-sent events. A finish reason is as in chat."""

    def __init__(self, request: Object, number: int, model: str, *, doubled: bool = False) -> None:
        self.request, self.id, self.model = request, f"sim-{number}", model
        self.streamed = bool(request.get("stream"))
        self.doubled = doubled  # each token is sent as reasoning too

    def prompt(self) -> str:
        raise NotImplementedError

    def limit(self) -> int:
        return max(int(next(filter(None, map(self.request.get, _LIMITS)), 1 << 30)), 1)

    def opening(self, counts: Counts) -> list[str]:
        raise NotImplementedError

    def token(self, text: str) -> list[str]:
        raise NotImplementedError

    def ending(self, last_token: str, text: str, finish_reason: str, counts: Counts) -> list[str]:
        raise NotImplementedError

    def error(self, message: str, *, overloaded: bool) -> list[str]:
        raise NotImplementedError

    def whole(self, text: str, finish_reason: str, counts: Counts) -> Object:
        raise NotImplementedError


class Completions(Dialect):
    kinds = "text_completion", "text_completion"  # whole, and streamed

    def prompt(self) -> str:
        return _text(self.request["prompt"])

    def opening(self, counts: Counts) -> list[str]:
        return []

    def token(self, text: str) -> list[str]:
        return [self._event([self._choice(text, None)])]

    def ending(self, last_token: str, text: str, finish_reason: str, counts: Counts) -> list[str]:
        usage = [self._event([], usage=self._usage(counts))] if "stream_options" in self.request else []
        return [self._event([self._choice(last_token, finish_reason)]), *usage, "data: [DONE]"]

    def error(self, message: str, *, overloaded: bool) -> list[str]:
        error = {"message": message, "code": 503 if overloaded else 500}
        return [f"data: {json.dumps({'error': error})}", "data: [DONE]"]

    def whole(self, text: str, finish_reason: str, counts: Counts) -> Object:
        return self._envelope([self._choice(text, finish_reason)], usage=self._usage(counts))

    def _choice(self, text: str, finish_reason: str | None) -> Object:
        return {"index": 0, "text": text, "finish_reason": finish_reason}

    def _usage(self, counts: Counts) -> Object:
        usage: Object = {"prompt_tokens": counts.prompt, "completion_tokens": counts.output}
        usage["total_tokens"] = counts.prompt + counts.output
        return usage if counts.cached is None else usage | {"prompt_tokens_details": {"cached_tokens": counts.cached}}

    def _envelope(self, choices: list[Object], **more: object) -> Object:
        kind = self.kinds[self.streamed]
        return {"id": self.id, "created": 0, "model": self.model, "object": kind, "choices": choices, **more}

    def _event(self, choices: list[Object], **more: object) -> str:
        return f"data: {json.dumps(self._envelope(choices, **more))}"


class Chat(Completions):
    kinds = "chat.completion", "chat.completion.chunk"

    def prompt(self) -> str:
        return " ".join(_text(message.get("content")) for message in self.request["messages"])

    def opening(self, counts: Counts) -> list[str]:
        return [self._event([{"index": 0, "delta": {"role": "assistant"}}])]

    def _choice(self, text: str, finish_reason: str | None) -> Object:
        if not self.streamed:
            return {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
        delta = {"reasoning_content": text, "content": text} if self.doubled else {"content": text}
        return {"index": 0, "delta": delta, "finish_reason": finish_reason}


class Messages(Dialect):
    _STOP_REASONS: ClassVar = {"stop": "end_turn", "length": "max_tokens"}

    def prompt(self) -> str:
        contents = [self.request.get("system"), *(message.get("content") for message in self.request["messages"])]
        return " ".join(map(_text, filter(None, contents)))

    def opening(self, counts: Counts) -> list[str]:
        message = self.whole("", "", Counts(counts.prompt, counts.cached, 1))
        message["content"] = []
        block = _typed("content_block_start", index=0, content_block={"type": "text", "text": ""})
        return [_typed("message_start", message=message), block, _typed("ping")]

    def token(self, text: str) -> list[str]:
        return [_typed("content_block_delta", index=0, delta={"type": "text_delta", "text": text})]

    def ending(self, last_token: str, text: str, finish_reason: str, counts: Counts) -> list[str]:
        delta = {"stop_reason": self._STOP_REASONS.get(finish_reason, finish_reason), "stop_sequence": None}
        said = _typed("message_delta", delta=delta, usage={"output_tokens": counts.output})
        return [*self.token(last_token), _typed("content_block_stop", index=0), said, _typed("message_stop")]

    def error(self, message: str, *, overloaded: bool) -> list[str]:
        return [_typed("error", error={"type": "overloaded_error" if overloaded else "api_error", "message": message})]

    def whole(self, text: str, finish_reason: str, counts: Counts) -> Object:
        cached = counts.cached or 0
        usage = {"input_tokens": counts.prompt - cached, "cache_read_input_tokens": cached}
        return {
            "id": self.id,
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [{"type": "text", "text": text}],
            "stop_reason": self._STOP_REASONS.get(finish_reason),
            "usage": usage | {"output_tokens": counts.output},
        }


class Responses(Dialect):
    _STATUSES: ClassVar = {"stop": "completed", "length": "incomplete", "abort": "cancelled"}

    def prompt(self) -> str:
        given = self.request["input"]
        items = [{"content": given}] if isinstance(given, str) else given
        contents = [self.request.get("instructions"), *(item.get("content") or item.get("output") for item in items)]
        return " ".join(map(_text, filter(None, contents)))

    def opening(self, counts: Counts) -> list[str]:
        response: Object = self.whole("", "", counts) | {"output": [], "usage": None}
        part = {"type": "output_text", "text": "", "annotations": []}
        return [
            _typed("response.created", response=response),
            _typed("response.output_item.added", output_index=0, item=self._message([])),
            _typed("response.content_part.added", item_id=self.id, output_index=0, content_index=0, part=part),
        ]

    def token(self, text: str) -> list[str]:
        return [_typed("response.output_text.delta", item_id=self.id, output_index=0, content_index=0, delta=text)]

    def ending(self, last_token: str, text: str, finish_reason: str, counts: Counts) -> list[str]:
        kind = "response.completed" if finish_reason == "stop" else "response.incomplete"
        return [*self.token(last_token), _typed(kind, response=self.whole(text, finish_reason, counts))]

    def error(self, message: str, *, overloaded: bool) -> list[str]:
        return [_typed("error", code="server_is_overloaded" if overloaded else "server_error", message=message)]

    def whole(self, text: str, finish_reason: str, counts: Counts) -> Object:
        return {
            "id": self.id,
            "object": "response",
            "model": self.model,
            "status": self._STATUSES.get(finish_reason, "in_progress"),
            "error": None,
            "incomplete_details": {"reason": "max_output_tokens"} if finish_reason == "length" else None,
            "output": [self._message([{"type": "output_text", "text": text, "annotations": []}])],
            "usage": {
                "input_tokens": counts.prompt,
                "input_tokens_details": {"cached_tokens": counts.cached or 0},
                "output_tokens": counts.output,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": counts.prompt + counts.output,
            },
        }

    def _message(self, content: list[Object]) -> Object:
        return {"type": "message", "id": self.id, "role": "assistant", "content": content}


BY_ROUTE: dict[str, type[Dialect]] = {
    "/v1/chat/completions": Chat,
    "/v1/completions": Completions,
    "/v1/messages": Messages,
    "/v1/responses": Responses,
}


def _typed(kind: str, **fields: object) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}"


def _text(content: Any) -> str:
    """Of text, of a message's parts or of token ids. A message with only tool calls has none."""
    if isinstance(content, str):
        return content
    parts = content or []
    return " ".join(
        _text(one.get("text") or one.get("content")) if isinstance(one, dict) else str(one) for one in parts
    )
