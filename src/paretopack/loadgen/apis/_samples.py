"""What the APIs without tokens share: how their work is counted, and the judging of a whole reply."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import msgspec

from paretopack.base.results import Result
from paretopack.loadgen.outputs import CannotKeep, Sink
from paretopack.loadgen.records import Done
from paretopack.loadgen.reply import ENDED, UNREADABLE, Failure, WholeReply, error_text, stream_failure
from paretopack.loadgen.spec import Prompt

if TYPE_CHECKING:
    from paretopack.base.arrays import Arrays

BAD_RESULT = "bad_result"  # the cause of failure where a 200 has a missing, misshapen or non-finite result
ON_THE_SERVER = "path"  # the finish reason where a reply only names its file
Inputs = Mapping[str, memoryview]
_LONGEST_IN_A_RECORD = 16 << 10
_SHOWN_BYTES = 300


@dataclass(frozen=True)
class Encoded:
    """A request's body. Only `first` may hold the salt, and `rest` is sent without being copied."""

    first: bytes
    rest: Sequence[memoryview] = ()
    headers: dict[str, str] = field(default_factory=dict)


def as_json(body: dict[str, Any], prompt: Prompt, inputs: Inputs) -> Encoded:
    return Encoded(msgspec.json.encode(body))


@dataclass(frozen=True)
class Work:
    """An API's unit of work, where that is no token."""

    sample: str  # what one is, as a noun
    gives: Result
    # How many there are, from a number of prompts, the number of their further texts, and the request's fields.
    count: Callable[[int, int, dict[str, Any]], int] = lambda prompts, texts, fields: prompts
    needs: str | None = None  # the key of a dataset without which it has nothing to send
    is_salted: bool = True
    states_usage: bool = False  # of input tokens, by which providers charge
    encode: Callable[[dict[str, Any], Prompt, Inputs], Encoded] = as_json


class BadResult(Exception):
    """The message completes "the reply ..."."""


@dataclass(frozen=True)
class Order:
    """One request, as its reader must know it."""

    index: int
    prompt: Prompt
    fields: dict[str, Any]
    samples: int
    folder: str | None  # where its result is to be kept
    seen: dict[str, int] = field(default_factory=dict)  # what the readers of a worker's earlier replies noted


@dataclass(kw_only=True)
class SampleReply(WholeReply):
    """A subclass's `read` raises `BadResult`, or ends with one of the methods that accept."""

    order: Order

    def close(self) -> Failure | None:
        body, self._body = bytes(self._body), bytearray()
        if self.failure or self.achieved:
            return self.failure
        try:
            self.read(body)
        except BadResult as problem:
            return BAD_RESULT, f"the reply {problem}"
        except CannotKeep as problem:
            return "disk", str(problem)
        except UNREADABLE as problem:
            return unreadable(body, problem)
        return None if self.fragments else ("no_output", "the reply's text is empty")

    def accept(self, text: str, done: Done) -> None:
        self.finish_reason, self.achieved = ENDED, done
        self.add(text)

    def accept_arrays(self, arrays: "Arrays") -> None:
        import numpy as np  # slow to import, and the config's checks load every API

        from paretopack.base.arrays import to_json

        for name, array in arrays.items():
            if array.dtype.kind == "f" and (bad := array.size - int(np.isfinite(array).sum())):
                raise BadResult(f"has {bad:,} numbers in '{name}' that are not finite")
        content, order = to_json(arrays), self.order
        is_small = len(content) <= _LONGEST_IN_A_RECORD
        sink = Sink(None if is_small else order.folder, f"{order.index}.json")
        sink.write(content)
        self.accept(content.decode() if is_small and order.folder else "", Done(order.samples, [sink.finish()]))

    def note_usage(self, usage: Any) -> None:
        """These models write no tokens."""
        counts = [usage.get(name) for name in ("prompt_tokens", "total_tokens")] if isinstance(usage, dict) else []
        if found := [count for count in counts if type(count) is int and count > 0]:
            self.server_prompt_tokens, self.server_tokens = found[0], 0


def unreadable(body: bytes, problem: Exception) -> Failure:
    if not body:
        return "empty", "the reply is empty"
    try:
        said = json.loads(body)  # which also takes NaN and Infinity
    except UNREADABLE:
        return "protocol", f"the reply is not JSON: {error_text(body[:_SHOWN_BYTES])}"
    if isinstance(said, dict) and said.get("error"):
        return stream_failure(said)
    how = (
        f"has no result that can be read ({problem})"
        if "malformed" not in str(problem)
        else "has a number that is not finite"
    )
    return BAD_RESULT, f"the reply {how}: {body[:_SHOWN_BYTES].decode(errors='replace')}"


def in_order(indexes: Sequence[int | None], expected: int, noun: str) -> list[int]:
    """The places of a reply's items, sorted by their `index`. Items that have none are taken as they come."""
    if len(indexes) != expected:
        raise BadResult(f"has {len(indexes):,} {noun}, and {expected:,} were asked for")
    if set(indexes) == {None}:
        return list(range(expected))
    if set(indexes) != set(range(expected)):
        raise BadResult(f"does not number its {noun} from 0 to {expected - 1:,}")
    return sorted(range(expected), key=lambda place: indexes[place] or 0)


def own_fields(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name != "stream"}


def form_fields(fields: dict[str, Any]) -> list[tuple[str, str]]:
    """As a form spells them. A list is repeated under a name that ends in [], and is JSON under any other."""
    return [
        (name, one if isinstance(one, str) else json.dumps(one))
        for name, value in fields.items()
        for one in (value if isinstance(value, list) and name.endswith("[]") else [value])
        if one is not None
    ]
