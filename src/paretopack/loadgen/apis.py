"""The APIs that a request can be written in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Api:
    route: str
    prompt_fields: Callable[[str], dict[str, Any]]


APIS = {
    "chat": Api("/chat/completions", lambda text: {"messages": [{"role": "user", "content": text}]}),
    "completions": Api("/completions", lambda text: {"prompt": text}),
}
