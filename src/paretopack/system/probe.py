"""What an endpoint says of itself, and how far away it is. Nothing here asks for a completion."""

import contextlib
import functools
import re
import socket
import ssl
import statistics
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote

from paretopack.base import secrets
from paretopack.base.errors import InputError, ParetopackError
from paretopack.base.text import one_line, suggestion
from paretopack.loadgen.apis import CallFailed, Probe, api_named
from paretopack.loadgen.proxies import CHECK_THE_LOGIN, ONE_REQUEST, if_the_proxy_refused, unused_proxy, way_to
from paretopack.loadgen.recorder import without_credentials
from paretopack.loadgen.reply import error_text
from paretopack.loadgen.spec import Address, Target
from paretopack.system.facts import Description
from paretopack.system.stated import stated_settings

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")

_TIMEOUT_S = 30.0
_LATENCY_SAMPLES = 9
_SIMULATOR = "paretopack-simulator"
_OWNERS = {
    "llamacpp": "llama.cpp",
    "vllm": "vLLM",
    "sglang": "SGLang",
    "tensorrt_llm": "TensorRT-LLM",
    _SIMULATOR: "paretopack simulator (simulated)",
}
# Only the version is taken from these: SGLang's page also holds its launch command, keys and all.
_VERSION_ROUTES = {
    "llamacpp": [("/props", "build_info")],
    "sglang": [("/server_info", "version"), ("/get_server_info", "version")],
}
_ANY_VERSION_ROUTE = [("/version", "version")]
_MODEL_FACTS = ("n_params", "size", "n_vocab")
_MOST_NAMES = 50
_DEPLOYMENT = re.compile(r"/openai/deployments/([^/]+)")  # in Azure's routes, it stands for the model


class Unreachable(ParetopackError):
    """The endpoint is not up, or not yet."""


class ProxyRefused(InputError):
    """Nothing can then be said of the endpoint."""


class _Refused(InputError):
    """The credentials do not open the list of models."""


class _NotReady(Unreachable):
    """It answers, but with an error of its own."""


class Prober:
    listed_under: str | None = None  # the base path at which the models were found
    _redirect: str | None = None

    def __init__(self, target: Target, address: Address, timeout_s: float) -> None:
        import httpx  # slow to import, and most jobs probe nothing

        self._address, self._secrets, self._api = address, target.secrets, api_named(target.api)
        self._origin = "/".join(address.url.split("/")[:3])
        self._bases = [one.path for one in address.meanings if not one.is_whole]
        try:
            verify = ssl.create_default_context(cafile=target.ca_file) if address.tls else False
        except OSError as error:
            raise InputError(f"endpoint.ca_file holds no PEM certificate: {error}") from None
        # No proxy from the environment: the load takes none, and the probes must go the same way.
        headers = address.headers | ONE_REQUEST if address.forwarder else address.headers
        proxy = httpx.Proxy(address.proxy.url, headers=address.proxy.headers) if address.proxy else None
        self._client = httpx.Client(headers=headers, verify=verify, timeout=timeout_s, proxy=proxy, trust_env=False)

    def __enter__(self) -> "Prober":
        return self

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def models(self) -> list[dict[str, Any]] | None:
        """The models listed, or None for an endpoint without that route."""
        problems = []
        for base in self._bases:
            try:
                listed = self._models_at(self._origin + base + self._api.models_route)
            except (_Refused, _NotReady) as problem:  # a gateway may say either of a route that it does not know
                problems.append(problem)
                continue
            if listed is not None:
                self._bases, self.listed_under = [base], base
                return listed
        if problems:
            raise problems[0]
        return None

    def models_if_listed(self) -> list[dict[str, Any]] | None:
        """A key that may not list the models may still ask for completions."""
        try:
            return self.models()
        except (_Refused, _NotReady):
            return None

    def _models_at(self, url: str) -> list[dict[str, Any]] | None:
        response = self._fetch(url)
        said = self._safe(error_text(response.content))
        if (proxy := self._address.forwarder) and said.startswith("<") and response.is_error:
            said = f"{self._safe(response.reason_phrase)}, in a page that may be from the proxy {proxy.url}"
        if response.status_code in (401, 403):
            raise _Refused(
                f"{url} refused the credentials (HTTP {response.status_code}: {said}). "
                "Check the variable that endpoint.api_key_env or endpoint.headers names."
                + if_the_proxy_refused(self._address)
            )
        if response.is_server_error and response.status_code != 501:
            raise _NotReady(f"{url} is not ready (HTTP {response.status_code}: {said}).")
        if response.has_redirect_location:
            self._redirect = self._safe(without_credentials(response.headers["location"]))
        listed = self._api.models_in(_json(response))
        if not isinstance(listed, list):
            return None
        return [model for model in listed if isinstance(model, dict) and isinstance(model.get("id"), str)]

    def is_ready(self, model: str | None = None) -> bool:
        listed = self.models()
        return self._get("/health").is_success if listed is None else bool(listed)

    def lacks_health(self) -> bool:
        return self._get("/health").is_client_error

    def describe(self, wanted: str | None) -> Description:
        deployment = _DEPLOYMENT.search(self._address.path)
        listed = self.models_if_listed() if wanted or deployment else self.models()
        if wanted is None and deployment and len(listed or []) != 1:
            wanted = unquote(deployment[1])
        model = self._choose(listed or [], wanted)
        owner, meta = str(model.get("owned_by")), model.get("meta")
        facts = meta if isinstance(meta, dict) else {}
        return Description(
            model=wanted or model["id"],
            model_facts={name: facts[name] for name in _MODEL_FACTS if isinstance(facts.get(name), int)},
            framework=self._framework(owner),
            simulated=owner == _SIMULATOR,
            connect_ms=_median_ms(self._connect),
            request_ms=_median_ms(self._round_trip),
            settings=stated_settings(owner, model, self._page, self._secrets),
            listed_instead=[] if model or deployment else self._names(listed or []),
        )

    def listed_in_place_of(self, wanted: str) -> list[str]:
        listed = self.models() or []
        return [] if _named(listed, wanted) else self._names(listed)

    def _names(self, models: list[dict[str, Any]]) -> list[str]:
        return [self._safe(model["id"]) for model in models[:_MOST_NAMES]]

    def _round_trip(self) -> object:
        return self._fetch(self._list_url())

    def _choose(self, models: list[dict[str, Any]], wanted: str | None) -> dict[str, Any]:
        url, names = self._address.url, self._names(models)
        if wanted is None:
            if len(models) != 1:
                found = f"lists {len(models)} models: {', '.join(names[:20])}" if names else "lists no model"
                found += f", and redirects to {self._redirect}" if self._redirect and not names else ""
                raise InputError(f"{self._list_url()} {found}. Check the URL, or name one with endpoint.model.")
            return models[0]
        if model := _named(models, wanted):
            return model
        if models and self._lists_all(models) and wanted not in unquote(self._address.path).split("/"):
            raise InputError(f"endpoint.model: {url} does not serve '{wanted}'. {suggestion(wanted, names)}")
        return {}

    def _lists_all(self, models: list[dict[str, Any]]) -> bool:
        """Engines do, and some would answer under any name. A provider, such as Azure, serves more than it lists."""
        return all(str(model.get("owned_by")) in _OWNERS for model in models)

    def _list_url(self) -> str:
        return self._origin + self._bases[0] + self._api.models_route

    def _framework(self, owner: str) -> str | None:
        version = None
        for route, field in _VERSION_ROUTES.get(owner, _ANY_VERSION_ROUTE):
            try:
                version = version or _json(self._get(route)).get(field)
            except Unreachable:
                continue
        if not isinstance(version, str):
            return _OWNERS.get(owner)
        return self._safe(f"{_OWNERS.get(owner, 'an unnamed server, version')} {version}")

    def _page(self, route: str) -> str:
        with contextlib.suppress(Unreachable):
            if (response := self._get(route)).is_success:
                return response.text
        return ""

    def _get(self, route: str) -> "httpx.Response":
        """A side route, at the server's root."""
        return self._fetch(self._address.url + route)

    def _fetch(self, url: str) -> "httpx.Response":
        import httpx

        try:
            response = self._client.get(url + self._address.query)
        except httpx.HTTPError as error:
            cause = self._safe(str(error)).removesuffix(".") or type(error).__name__
            if isinstance(error, httpx.ProxyError) and cause.startswith("4"):
                raise self._refused_by_the_proxy(cause) from None
            if _caused_by(error, ssl.SSLCertVerificationError):
                raise InputError(
                    f"The certificate of {self._address.url} is not trusted: {cause}. "
                    "For a private CA, set endpoint.ca_file."
                ) from None
            is_the_proxys = self._address.proxy and _caused_by(error, (ConnectionRefusedError, socket.gaierror))
            raise self._unreachable(
                cause, f" Is the {'proxy' if is_the_proxys else 'server'} up, at this URL?"
            ) from None
        if self._address.proxy and response.status_code == httpx.codes.PROXY_AUTHENTICATION_REQUIRED:
            raise self._refused_by_the_proxy(f"{response.status_code} {self._safe(response.reason_phrase)}")
        return response

    def _refused_by_the_proxy(self, status: str) -> "ProxyRefused":
        remedy = CHECK_THE_LOGIN if status.startswith(("401", "407")) else "Ask whether it allows that host and port."
        return ProxyRefused(f"Cannot reach {way_to(self._address)}, which refused with HTTP {status}. {remedy}")

    def _unreachable(self, cause: object, question: str = "") -> Unreachable:
        return Unreachable(f"Cannot reach {way_to(self._address)}: {cause}.{question}{unused_proxy(self._address)}")

    def _connect(self) -> None:
        try:
            socket.create_connection(self._address.first_hop, _TIMEOUT_S).close()
        except OSError as error:
            raise self._unreachable(error) from None

    def _safe(self, text: str) -> str:
        return one_line(secrets.redact(text, self._secrets), 200)


class _CallProber(Prober):
    """For an API with its own ways to ask."""

    def __init__(self, target: Target, address: Address, timeout_s: float) -> None:
        import asyncio  # slow to import

        async def connect() -> Probe:
            assert self._api.probe
            return self._api.probe(target, address)

        self._api = api_named(target.api)
        self._address, self._secrets, self._runner = address, target.secrets, asyncio.Runner()
        self._caller = self._runner.run(connect())
        self._in_time = functools.partial(asyncio.wait_for, timeout=timeout_s)

    def __exit__(self, *exception: object) -> None:
        self._runner.run(self._caller.close())
        self._runner.close()

    def models(self) -> list[dict[str, Any]] | None:
        names = self._ask(self._caller.models())
        return None if names is None else [{"id": name} for name in names]

    def is_ready(self, model: str | None = None) -> bool:
        if (listed := self.models()) is None and model:
            self._ask(self._caller.prepare(model))
        return listed != []

    def lacks_health(self) -> bool:
        return False

    def _page(self, route: str) -> str:
        return ""

    def _round_trip(self) -> object:
        return self.models()

    def _lists_all(self, models: list[dict[str, Any]]) -> bool:
        return True

    def _list_url(self) -> str:
        return self._address.url

    def _framework(self, owner: str) -> str | None:
        return self._safe(self._ask(self._caller.framework()) or "") or None

    def _ask(self, question: Awaitable[T]) -> T:
        url = self._address.url
        try:
            answer: T = self._runner.run(self._in_time(question))
        except (CallFailed, TimeoutError) as error:
            said = self._safe(str(error)) or "no answer in time"
            if getattr(error, "cause", "") in ("http_401", "http_403"):
                raise InputError(f"{url} refused the credentials ({said}). Check endpoint.api_key_env.") from None
            if self._api.route:
                raise self._unreachable(said, " Is the server up, and is this its HTTP port?") from None
            never = (
                " gRPC is not sent through the proxy that the environment names." if unused_proxy(self._address) else ""
            )
            raise Unreachable(
                f"Cannot reach {url}: {said}. Is the server up, and is this its gRPC port?{never}"
            ) from None
        return answer


def prober_for(target: Target, address: Address, timeout_s: float = _TIMEOUT_S) -> Prober:
    return (_CallProber if api_named(target.api).probe else Prober)(target, address, timeout_s)


def _named(models: list[dict[str, Any]], wanted: str) -> dict[str, Any] | None:
    for model in models:
        # transformers lists `name@revision`, Ollama `name:latest`, and Gemini `models/name`.
        name, aliases = model["id"], model.get("aliases")
        if wanted in (name, name.partition("@")[0], name.removesuffix(":latest"), name.removeprefix("models/")):
            return model
        if isinstance(aliases, list) and wanted in aliases:
            return model
    return None


def _caused_by(error: BaseException | None, kind: type[Exception] | tuple[type[Exception], ...]) -> bool:
    return error is not None and (isinstance(error, kind) or _caused_by(error.__cause__ or error.__context__, kind))


def _json(response: "httpx.Response") -> dict[str, Any]:
    try:
        value = response.json() if response.is_success else {}
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _median_ms(action: Callable[[], object]) -> float:
    times_ms = []
    for _ in range(_LATENCY_SAMPLES):
        start = time.perf_counter()
        action()
        times_ms.append((time.perf_counter() - start) * 1000)
    return round(statistics.median(times_ms), 3)
