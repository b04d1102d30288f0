"""One real request to an address. It shows that the endpoint works, and what its URL means."""

import contextlib
import tempfile
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from paretopack.base.errors import Interrupted, ParetopackError
from paretopack.loadgen.apis import api_named
from paretopack.loadgen.coordinator import run_phase
from paretopack.loadgen.loads import ClosedLoop
from paretopack.loadgen.recorder import with_path
from paretopack.loadgen.records import read_batches
from paretopack.loadgen.reply import UNSTATED, Failure
from paretopack.loadgen.spec import Address, Phase, Prompt, Target
from paretopack.loadgen.terms.model import raise_if_out_of_budget
from paretopack.system.probe import prober_for
from paretopack.system.routes import asking_at

GREETING = "Say hello, in one short sentence."
REFUSED = ("http_401", "http_403")
# Causes that another route would not cure, and causes that a wrong route is answered with, the surest last.
_FINAL = (
    "connect",
    "stall",
    "http_407",
    "http_429",
    "http_529",
    "overloaded",
    "rate_limited",
    "stream_error",
    "aborted",
    "bad_result",
)
_OF_A_WRONG_ROUTE = (
    "http_401",
    "http_403",
    "http_3",
    "reset",
    "truncated",
    "protocol",
    "empty",
    "http_404",
    "http_405",
)


@dataclass(frozen=True)
class Answer:
    path: str  # where it was asked, without the query
    failure: Failure | None
    closes_silently: bool = False  # the server closed the connection afterwards, without saying so
    in_parts: bool = False
    lacks_finish_reason: bool = False
    lacks_usage: bool = False


def ask(
    target: Target,
    address: Address,
    body: dict[str, Any],
    prompt: Prompt,
    should_stop: Callable[[], bool] = lambda: False,
    *,
    first_path: str | None = None,
    inputs_file: str | None = None,
) -> list[Answer]:
    """Try each meaning of the address in turn. Only the last answer can be a success."""
    answers = []
    for meaning in _in_order(target, address, first_path):
        answer = _ask_once(replace(target, addresses=[meaning]), body, prompt, inputs_file, should_stop)
        answers.append(answer)
        if not answer.failure or answer.failure[0] in _FINAL:
            break
    return answers


def why_none(answers: list[Answer]) -> Failure:
    """The failure that says most, and what the other routes gave."""

    def doubt(failure: Failure) -> int:
        return next((n for n, cause in enumerate(_OF_A_WRONG_ROUTE, 1) if failure[0].startswith(cause)), 0)

    failures = {answer.path: answer.failure for answer in answers if answer.failure}
    cause, message = failures.pop(min(failures, key=lambda path: doubt(failures[path])))
    others = ", ".join(f"{path} ({other.replace('http_', 'HTTP ')})" for path, (other, _) in failures.items())
    return cause, f"{message}. Also tried: {others}" if others else message


def _in_order(target: Target, address: Address, first_path: str | None) -> list[Address]:
    """Each path once. Unless a whole route was given, the base path at which the models are listed comes first."""
    route, meanings = api_named(target.api).route, address.meanings
    if first_path:
        meanings = asking_at(address, first_path, route).meanings
    elif not address.is_whole and len({one.path_to(route) for one in meanings}) > 1:
        with prober_for(target, address) as prober, contextlib.suppress(ParetopackError):  # the request will tell
            prober.models()
            meanings.sort(key=lambda one: one.is_whole or one.path != prober.listed_under)
    return list({one.path_to(route): one for one in meanings}.values())


def _ask_once(
    target: Target, body: dict[str, Any], prompt: Prompt, inputs_file: str | None, should_stop: Callable[[], bool]
) -> Answer:
    with tempfile.TemporaryDirectory() as folder:
        prompts, evidence = Path(folder, "prompts.jsonl"), Path(folder, "evidence.zst")
        prompts.write_bytes(msgspec.json.encode(prompt) + b"\n")
        phase = Phase(str(prompts), body, ClosedLoop(1), requests=1, salt_seed=uuid.uuid4().hex, watch_for_close=True)
        outcome = run_phase(target, replace(phase, inputs_file=inputs_file), evidence, should_stop=should_stop)
        if should_stop():
            raise Interrupted
        raise_if_out_of_budget(outcome.aborted)
        address, route = target.addresses[0], api_named(target.api).route
        if not (outcome.succeeded or "no_output" in outcome.failures):
            cause, message = next(iter(outcome.examples.items()), ("", outcome.aborted or "it was lost"))
            return Answer(address.path_to(route), (cause, with_path(message, address, route)))
        records = [record for batch in read_batches(evidence) for record in batch]
        return Answer(
            address.path_to(route),
            None,
            closes_silently=any(worker.silent_closes for worker in outcome.workers),
            in_parts=any(worker.in_parts for worker in outcome.workers),
            lacks_finish_reason=any(one.finish_reason == UNSTATED for one in records),
            lacks_usage=any(one.server_tokens is None for one in records),
        )
