"""Probing an endpoint before it is measured: its model, and one real request to each URL."""

import contextlib
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from paretopack.base.errors import InputError, ParetopackError
from paretopack.base.text import suggestion
from paretopack.config import urls
from paretopack.config.accuracy import AccuracyDataset
from paretopack.config.benchmark import Counting
from paretopack.config.datasets import Dataset
from paretopack.config.sut import Sut
from paretopack.datasets.prompts import PROMPTS_FILE, saved_inputs
from paretopack.datasets.synthetic import generated_image
from paretopack.loadgen.apis import api_named
from paretopack.loadgen.proxies import CHECK_THE_LOGIN, if_the_proxy_refused
from paretopack.loadgen.spec import Address, Prompt, Target
from paretopack.plan.keys import request_body
from paretopack.plan.model import Plan
from paretopack.plan.serving import history
from paretopack.runs.run import ReferenceClient
from paretopack.system.facts import Description
from paretopack.system.first_request import GREETING, REFUSED, Answer, ask, why_none
from paretopack.system.probe import prober_for
from paretopack.system.routes import asking_at

_MOST_TOKENS = 16  # where the answer would not end by itself
_GOES = 3  # whether some requests may fail is for max_error_rate to say
_FOR_GOOD = ("http_3", "http_400", "http_405", "http_407", "http_413", "http_415", "http_422", "protocol", "bad_result")
_REMEDIES = {
    "http_3xx": "Redirects are not followed. Give the URL that answers.",
    "http_400": "Check benchmark.sampling, endpoint.extra_body and endpoint.model.",
    **dict.fromkeys(REFUSED, "It refused the credentials. Check the key."),
    "http_404": "Check the URL, endpoint.api and endpoint.model.",
    "http_407": CHECK_THE_LOGIN,
    "http_422": "Check benchmark.sampling and endpoint.extra_body.",
    "empty": "If the endpoint cannot stream, set endpoint.stream to false.",
}


class NoAnswerYet(ParetopackError):
    """A probe failed as it would on a server that is still starting."""

    requests = 0  # all that were sent


class Probed(msgspec.Struct):
    requests: int = 0
    reuse_connections: bool = True  # false for a server that closes after a response without saying so
    client: ReferenceClient | None = None
    paths: list[str] = []  # where each address answered

    def applied_to(self, target: Target) -> Target:
        """The load goes the way that the probes went."""
        route, addresses = api_named(target.api).route, list(target.addresses)
        for place, path in enumerate(self.paths):
            addresses[place] = asking_at(addresses[place], path, route)
        return msgspec.structs.replace(target, addresses=addresses, reuse_connections=self.reuse_connections)


def describe_endpoints(plan: Plan, target: Target) -> list[Description]:
    descriptions = []
    for address in target.addresses:
        with prober_for(target, address) as prober:
            descriptions.append(prober.describe(plan.config.endpoint.model))
    served = descriptions[0].model
    for address, description in zip(target.addresses, descriptions, strict=True):
        if description.model != served:
            raise InputError(f"{address.url} serves '{description.model}', but the first URL serves '{served}'.")
    if plan.config.submission.official and any(description.simulated for description in descriptions):
        raise InputError(
            "The endpoint is the simulator, whose results are never official. Set submission.official off."
        )
    for point in plan.results:
        if (kept := history(plan, point.spec).serving(point.accuracy)) and (
            model := kept.system.endpoints[0].model
        ) != served:
            raise InputError(
                f"The endpoint serves '{served}', but the kept run at {point.spec.label} measured '{model}'. "
                "Set endpoint.model, so that each model has runs of its own."
            )
    return descriptions


def send_probes(
    config: Sut, target: Target, model: str, datasets: list[Path], should_stop: Callable[[], bool]
) -> Probed:
    """Send a request in each form, and with each set of fields, that the run will use."""
    benchmark, route = config.benchmark, api_named(target.api).route
    forms = []
    for dataset, folder in zip([benchmark.performance, *benchmark.accuracy], datasets, strict=True):
        body = request_body(config, model, dataset.sampling if isinstance(dataset, AccuracyDataset) else None)
        if (form := (_first_in(folder) if config.work else _like(dataset), body, saved_inputs(folder))) not in forms:
            forms.append(form)
    probed = Probed()
    for address in target.addresses:
        clients_path = f"{urls.split(address.url).path}/v1{route}" if config.engine == "reference" else None
        for prompt, body, inputs in forms:
            asking = partial(
                ask, target, address, body, prompt, should_stop, first_path=clients_path, inputs_file=inputs
            )
            answer = _probe(asking, target, address, body, probed)
            if clients_path:
                _refuse_what_the_client_cannot_read(address, answer, clients_path)
            if answer.lacks_usage and benchmark.tokenizer.counting is Counting.SERVER and not config.work:
                raise InputError(
                    f"{address.url} does not count the tokens of its answers. Set benchmark.tokenizer to this "
                    "model's tokenizer, or to another's: {name: NAME, stand_in: true}."
                )
            probed.reuse_connections &= not answer.closes_silently
        probed.paths.append(answer.path)
    return probed


def _first_in(folder: Path) -> Prompt:
    """Only a real sample has the sizes and shapes that the server must take."""
    with (folder / PROMPTS_FILE).open("rb") as file:
        return msgspec.json.decode(file.readline(), type=Prompt)


def _like(dataset: Dataset) -> Prompt:
    images = (generated_image(random.Random(0)),) * bool(dataset.images)
    limit = _MOST_TOKENS if dataset.synthetic and dataset.synthetic.output_tokens[1] > _MOST_TOKENS else None
    limit = _MOST_TOKENS if dataset.is_trace else limit  # its requests bring their own
    return Prompt(GREETING, dataset.system and "Be brief.", images=images, max_tokens=limit)


def _probe(
    asking: Callable[[], list[Answer]], target: Target, address: Address, body: dict[str, Any], probed: Probed
) -> Answer:
    for _ in range(_GOES):
        answers = asking()
        probed.requests += len(answers)
        if not answers[-1].failure:
            return answers[-1]
    cause, message = why_none(answers)
    remedy = _REMEDIES.get("http_3xx" if cause.startswith("http_3") else cause, "See the server's log.")
    if (api := api_named(target.api)).work and cause in ("http_400", "http_413", "http_415", "http_422", "empty"):
        remedy = f"Check endpoint.extra_body and endpoint.model. {api.if_refused}".strip()
    if cause == "bad_result":
        remedy = "If that reply is right, change what the dataset and endpoint.extra_body ask for."
    if cause in ("http_400", "http_422") and body.get("ignore_eos"):
        remedy += " A server that does not know ignore_eos needs it off, under `synthetic` or `trace`."
    if "max_tokens" in body and "max_completion_tokens" in message:
        remedy += " To send that name, put it in endpoint.extra_body, and remove benchmark.sampling.max_tokens."
    if cause in REFUSED:
        remedy += if_the_proxy_refused(address)
    if cause in ("http_400", "http_404"):
        remedy += _if_not_listed(target, address, body["model"])
    kind = InputError if cause in REFUSED else ParetopackError if cause.startswith(_FOR_GOOD) else NoAnswerYet
    error = kind(f"A probe request to {address.url} failed {_GOES} times: {message}. {remedy}")
    if isinstance(error, NoAnswerYet):
        error.requests = probed.requests
    raise error


def _if_not_listed(target: Target, address: Address, model: str) -> str:
    with prober_for(target, address) as prober, contextlib.suppress(ParetopackError):
        if names := prober.listed_in_place_of(model):
            return f" The endpoint does not list '{model}'. {suggestion(model, names)}"
    return ""


def _refuse_what_the_client_cannot_read(address: Address, answer: Answer, clients_path: str) -> None:
    """The run would be lost, or its figures wrong."""
    if address.query:  # of a URL that the start command reported
        problem = "is asked with a query, which the reference client drops"
    elif answer.path != clients_path:
        problem = f"answers at {answer.path}, but the reference client can ask only for {clients_path}"
    elif answer.in_parts:
        problem = "sends its content as a list of parts, which the reference client drops without a word"
    elif answer.lacks_finish_reason:
        problem = "gives no finish reason, so the reference client's records cannot tell a whole answer from a cut one"
    else:
        return
    raise InputError(f"{address.url} {problem}. Only the built-in engine can measure it.")
