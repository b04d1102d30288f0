"""A prompt as chat messages. Datasets have them in OpenAI's shape, from which the other APIs translate."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from paretopack.loadgen.spec import Prompt

Object = dict[str, Any]
INSTRUCTIONS = ("system", "developer")
FORMS = ("system", "messages", "images", "agentic")


@dataclass(frozen=True)
class Dialogue:
    """How an API takes the turns of a conversation."""

    before_system: bytes  # the body's JSON up to the system prompt's text,
    after_system: bytes  # and from its end up to the first message
    messages: Callable[[list[Object]], list[Object]] | None = None  # None where they are sent as they are
    fields: Callable[[Object], Object] = dict


def messages_of(prompt: Prompt, lead: str) -> list[Object]:
    messages: list[Object] = [{"role": "system", "content": prompt.system}] if prompt.system else []
    messages += msgspec.json.decode(prompt.messages) if prompt.messages else [{"role": "user", "content": prompt.text}]
    if prompt.images:
        asking = next(message for message in reversed(messages) if message["role"] == "user")
        images = [{"type": "image_url", "image_url": {"url": url}} for url in prompt.images]
        asking["content"] = [*parts_of(asking["content"]), *images]
    if lead:
        first = next(message for message in messages if message["role"] not in INSTRUCTIONS)
        first["content"] = _led(first.get("content") or "", lead)
    return messages


def parts_of(content: Any) -> list[Any]:
    if not content:
        return []
    return content if isinstance(content, list) else [{"type": "text", "text": as_text(content)}]


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def image_in(part: Any) -> Object | None:
    """Its `url`, and perhaps its `detail`."""
    image = part.get("image_url") if isinstance(part, dict) and part.get("type") == "image_url" else None
    image = {"url": image} if isinstance(image, str) else image
    return image if isinstance(image, dict) and isinstance(image.get("url"), str) else None


def function_in(value: Any) -> Object | None:
    """Of a tool, a choice of one or a call in chat's shape. None for what is in the API's own shape already."""
    function = value.get("function") if isinstance(value, dict) else None
    return function if isinstance(function, dict) else None


def renamed(fields: Object, names: dict[str, str]) -> Object:
    """Less the wish for usage, which these APIs always state and refuse to be asked for."""
    found = {names.get(name, name): value for name, value in fields.items()}
    if isinstance(options := found.pop("stream_options", None), dict):
        others = {name: value for name, value in options.items() if name != "include_usage"}
        found |= {"stream_options": others} if others else {}
    return found


def _led(content: Any, lead: str) -> Any:
    """Ahead of any image too, whose tokens a prefix cache would otherwise keep."""
    if isinstance(content, str):
        return lead + content
    if content[0].get("type") == "text":
        return [content[0] | {"text": lead + content[0]["text"]}, *content[1:]]
    return [{"type": "text", "text": lead}, *content]
