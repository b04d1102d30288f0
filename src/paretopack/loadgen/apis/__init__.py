"""Each file here defines `API`, and is a value of `endpoint.api`. Those whose names start with _ are shared parts."""

import importlib
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from paretopack.base import plugins
from paretopack.loadgen.apis._dialogue import Dialogue
from paretopack.loadgen.apis._samples import Work
from paretopack.loadgen.reply import Reply
from paretopack.loadgen.spec import Address, Prompt, Target

NAMES = plugins.names_in(__path__)


class CallFailed(Exception):
    def __init__(self, cause: str, message: str, status: int = 0, head: bytes = b"") -> None:
        super().__init__(message)
        self.cause, self.status, self.head = cause, status, head  # the last two are of a refusal in HTTP


class Probe(Protocol):
    """Asks a server about itself, where it does not have OpenAI's routes. Each call may raise `CallFailed`."""

    async def models(self) -> list[str] | None:
        """Those that are ready. None where the server lists none."""

    async def framework(self) -> str | None: ...

    async def prepare(self, model: str) -> None:
        """It fails unless the model is ready."""

    async def close(self) -> None: ...


class Caller(Protocol):
    """Sends requests through a library: in another protocol, or in several steps. It may raise `CallFailed`."""

    async def prepare(self, model: str) -> None:
        """Do now what would otherwise delay the first request."""

    def stream(self, request: dict[str, Any], rest: Sequence[memoryview], reply: Reply) -> AsyncIterator[None]:
        """Fill the reply, and yield after each event. The last yield is the request's end."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class Api:
    """The defaults are OpenAI's, which most servers follow."""

    # A request's body, from the config's fields, a prompt, and the salt that goes in front of the user's words.
    body: Callable[[dict[str, Any], Prompt, str], dict[str, Any]]
    streamed: type[Reply]  # these two read a reply
    whole: type[Reply] | None = None  # None where the API always streams
    route: str = ""  # in HTTP. `{model}` is filled in
    caller: Callable[[Target, Address], Caller] | None = None  # for anything but one POST and its response
    probe: Callable[[Target, Address], Probe] | None = None
    work: Work | None = None  # None: it writes tokens. Otherwise its reader is a `SampleReply`
    other_routes: tuple[str, ...] = ()  # which a URL may end in, in place of `route`
    version: str = "/v1"
    dialects: dict[str, "Api"] = field(default_factory=dict)  # values of `endpoint.dialect`, beside the usual one
    if_refused: str = ""  # a sentence for a probe that gets a 400 or a 422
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
    """The file's name, and after a colon that of a dialect."""
    file, _, dialect = name.partition(":")
    api: Api = importlib.import_module(f"{__name__}.{file}").API
    return api.dialects[dialect] if dialect else api
