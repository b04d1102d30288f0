"""Each file here defines `API`, and is a value of `endpoint.api`. Those whose names start with _ are shared parts."""

import importlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from paretopack.base import plugins
from paretopack.loadgen.apis._dialogue import Dialogue
from paretopack.loadgen.reply import Reply
from paretopack.loadgen.spec import Address, Prompt, Target

NAMES = plugins.names_in(__path__)


class CallFailed(Exception):
    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class Caller(Protocol):
    """A connection in a protocol that a library speaks. Each call may raise `CallFailed`."""

    async def models(self) -> list[str] | None:
        """Those that are ready. None where the server lists none."""

    async def framework(self) -> str | None: ...

    async def prepare(self, model: str) -> None:
        """Do now what would otherwise delay the first request."""

    def stream(self, request: dict[str, Any], reply: Reply) -> AsyncIterator[None]:
        """Fill the reply, and yield after each event."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class Api:
    """The defaults are OpenAI's, which most servers follow."""

    # A request's body, from the config's fields, a prompt, and the salt that goes in front of the user's words.
    body: Callable[[dict[str, Any], Prompt, str], dict[str, Any]]
    streamed: type[Reply]  # these two read a reply
    whole: type[Reply] | None = None  # None where the API always streams
    route: str = ""  # for JSON over HTTP
    caller: Callable[[Target, Address], Caller] | None = None  # for any other protocol
    takes: tuple[str, ...] = ()  # the keys of a dataset that it can send, beside `prompt` and `template`
    dialogue: Dialogue | None = None  # where it takes conversations
    decides: dict[str, str] = field(default_factory=dict)  # fields of its own, and the key that sets each
    headers: dict[str, str] = field(default_factory=dict)  # of every request, unless the config has them
    authorize: Callable[[str], dict[str, str]] = lambda key: {"Authorization": f"Bearer {key}"}
    asks_usage: dict[str, Any] = field(default_factory=dict)  # without these fields, a stream may state no usage
    asks_logprobs: dict[str, Any] = field(default_factory=dict)  # in a whole reply. Empty where it has none
    models_route: str = "/models"
    models_in: Callable[[dict[str, Any]], Any] = lambda page: page.get("data")  # objects that have an `id`


def api_named(name: str) -> Api:
    api: Api = importlib.import_module(f"{__name__}.{name}").API
    return api
