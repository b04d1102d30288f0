"""Which API a URL speaks, and how it takes a key. Only a request that succeeds proves either."""

from collections.abc import Iterator
from dataclasses import dataclass

from paretopack.base.errors import InputError
from paretopack.config import urls
from paretopack.config.endpoint import Endpoint
from paretopack.loadgen.apis import NAMES, api_named
from paretopack.loadgen.reply import Failure
from paretopack.loadgen.spec import OVERLOAD, Prompt
from paretopack.system.facts import Description
from paretopack.system.first_request import GREETING, REFUSED, Answer, ask, why_none
from paretopack.system.probe import prober_for
from paretopack.system.target import endpoint_target

_PROOF_TOKENS = 16  # the fewest that OpenAI's Responses allow
_APIS = ("chat", "completions", "responses", "messages")
_CHEAP_TO_PROVE = ("embeddings", "rerank")  # of those without tokens. The others need files, or make one
_FINAL = ("connect", "http_407", "http_500", "http_502", "http_504", *OVERLOAD)  # another API would not cure these
_NO_SUCH_ROUTE = ("http_404", "http_405")


@dataclass(frozen=True)
class Discovery:
    endpoint: Endpoint  # with the API, and the way of sending the key
    found: Description
    limit: str  # the name under which the token limit is taken
    answer: Answer


def discover(given: Endpoint) -> Discovery:
    """Tries each API with tokens, unless `given` names one, or ends in the route of one without."""
    path = urls.split(given.url[0]).path.rstrip("/")
    ways = list(_ways(_with_api_of(path, given)))
    named = next((api for api in _APIS if path.endswith(api_named(api).route)), None)
    ways.sort(key=lambda way: way.api != named)
    listing = _way_that_lists(ways)
    ways.sort(key=lambda way: (way.api != named, way is not listing))
    target = endpoint_target(listing)
    with prober_for(target, target.addresses[0]) as prober:
        found = prober.describe(given.model)
    failures: list[Failure] = []
    last_api = None
    for endpoint in ways:
        if endpoint.api == last_api and failures[-1][0] not in REFUSED:  # another way to send the key will not help
            continue
        last_api = endpoint.api
        proof = _prove(endpoint, found)
        if isinstance(proof, Discovery):
            return proof
        failures.append(proof)
        if proof[0] in _FINAL:
            break
    cause, message = next((one for one in failures if one[0] not in _NO_SUCH_ROUTE), failures[0])
    remedy = "Check the key that --api-key-env names." if cause in REFUSED else "Check the URL and --model."
    if len(ways) > 1 and cause not in (*REFUSED, *_FINAL) and not api_named(ways[0].api).work:
        remedy += " A model that writes no text needs --api, such as --api embeddings."
    raise InputError(f"A request to {target.addresses[0].url} failed, so nothing was written: {message}. {remedy}")


def _with_api_of(path: str, given: Endpoint) -> Endpoint:
    if "api" not in given.model_fields_set:
        for name, api in ((name, api_named(name)) for name in NAMES):
            if api.work and path.endswith((api.route.rpartition("}")[2], *api.other_routes)):
                given = given.model_copy(update={"api": name})
    if api_named(given.api).work and given.api not in _CHEAP_TO_PROVE:
        raise InputError(f"init cannot write a config for `{given.api}`. Start from an example in docs/samples.md.")
    return given


def _ways(given: Endpoint) -> Iterator[Endpoint]:
    for api in [given.api] if "api" in given.model_fields_set else _APIS:
        yield given.model_copy(update={"api": api})
        if given.api_key_env and "Authorization" not in api_named(api).authorize(""):
            # Engines and gateways that copy such an API may want their usual header.
            bearer = {"Authorization": f"Bearer ${{{given.api_key_env}}}"}
            yield given.model_copy(update={"api": api, "api_key_env": None, "headers": bearer})


def _way_that_lists(ways: list[Endpoint]) -> Endpoint:
    """Anthropic also answers chat, but lists its models only for the headers of its own API."""
    tried = []
    for way in ways:
        target = endpoint_target(way)
        if (address := target.addresses[0]).headers not in tried:
            tried.append(address.headers)
            with prober_for(target, address) as prober:
                if prober.models_if_listed() is not None:
                    return way
    return ways[0]


def _prove(endpoint: Endpoint, found: Description) -> Discovery | Failure:
    target, failures = endpoint_target(endpoint), []
    for limit in ("max_tokens", "max_completion_tokens"):
        body = {"model": found.model, "stream": True, limit: _PROOF_TOKENS}
        prompt = Prompt(GREETING)
        if api_named(endpoint.api).work:
            body, prompt = {"model": found.model}, Prompt(GREETING, texts=(GREETING,))
        answers = ask(target, target.addresses[0], body, prompt)
        if not answers[-1].failure:
            return Discovery(endpoint, found, limit, answers[-1])
        failures.append(why_none(answers))
        if "max_completion_tokens" not in failures[-1][1]:
            break
    return failures[-1]
