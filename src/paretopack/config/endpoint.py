"""The blocks `endpoint` and `server`: where requests go, and what serves them."""

import json
import re
from typing import Annotated, Any, Self
from urllib.parse import unquote

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    ValidationInfo,
    field_validator,
    model_validator,
)

from paretopack.base import secrets
from paretopack.config import urls
from paretopack.config.types import (
    Block,
    Body,
    File,
    Folder,
    Setting,
    Text,
    Timeout,
    VariableName,
    as_list,
    no_literal_secrets,
    one_of,
)
from paretopack.loadgen import apis

URLS_VARIABLE = "PARETOPACK_URLS"  # names the file in which a start command reports them
BUILT_IN_VARIABLES = ("concurrency", "port")
_OWN_FIELDS = ("model", "messages", "prompt", "stream", "text_input")
_V2_ROUTE = re.compile(r"(?P<root>[^?]+?)/v2(/models/(?P<model>[^/?]+)(/infer)?)?/?(?P<query>\?.*)?")
_OWN_HEADERS = ("content-length", "transfer-encoding", "accept-encoding")
_SECRET_FLAG = re.compile(r"-((api|access|auth|hf|admin)[-_]?(key|token)|password|secret)$")
_SECRET_IN_COMMAND = re.compile(r"""(?<![\w-])(?:(-{1,2}[\w-]+)(?:=|\s+)|(\w+)=)(?=["']?([^\s"']+))""")


def _url(value: str, info: ValidationInfo) -> str:
    if info.context:
        value = urls.lift_secrets(value, info.context["lifted"], urls.names_a_key)
    urls.split(value.replace("{port}", "1"))
    return value


def _proxy(value: str, info: ValidationInfo) -> str:
    value = value.strip()
    if secrets.REFERENCE.fullmatch(value) or re.fullmatch(r"\$\w+", value):
        raise ValueError("Write the proxy's host and port out, as in http://user:${PASSWORD}@proxy:3128.")
    if (scheme := re.match(r"(\w+)://", value)) and scheme[1].lower() != "http":
        raise ValueError("Only a proxy that is spoken to in plain HTTP will do. It carries HTTPS too: write http://.")
    value = _url(value if scheme else f"http://{value}", info)
    if urls.split(value).path.strip("/") or "?" in value:
        raise ValueError(f"A proxy's URL ends after its port. {urls.ESCAPE}")
    return value.rstrip("/")


def _urls(value: Any) -> Any:
    """None are known beforehand where the start command reports them."""
    return [] if isinstance(value, str) and value.strip().lower() == "reported" else as_list(value)


def _refuse_literal_secrets(values: dict[str, str]) -> None:
    for name, value in values.items():
        if re.fullmatch(r"(\w+ )?\$[A-Za-z_]\w*", value):
            raise ValueError(f"To read {name} from the environment, put braces round the variable: ${{NAME}}.")
    no_literal_secrets(values)


def _command(value: str) -> str:
    if secrets.url_passwords(value):
        raise ValueError('A URL here holds a password. Export it, and name its variable: "$MY_PASSWORD".')
    for flag, variable, word in _SECRET_IN_COMMAND.findall(value):
        named = _SECRET_FLAG.search(flag) if flag else secrets.looks_secret(variable)
        if named and not re.match(r"[$`/.~-]|\d+$", word):
            raise ValueError(
                f"The value of {flag or variable} looks like a secret, and this command goes into the bundle. "
                'Export the value, and name its variable here: "$MY_SECRET".'
            )
    return value


def check_variables(values: dict[str, Any]) -> dict[str, Any]:
    for name in values:
        if name in BUILT_IN_VARIABLES or not re.fullmatch(r"[A-Za-z_]\w*", name):
            raise ValueError(f"Choose another name than '{name}': letters, digits and _, and not concurrency or port.")
        if secrets.looks_secret(name) or secrets.url_passwords(str(values[name])):
            raise ValueError(f'{name} looks like a secret. Export it, and write "$MY_SECRET" in the command.')
    return values


Url = Annotated[str, AfterValidator(_url)]
Command = Annotated[Text, AfterValidator(_command)]
Variables = Annotated[dict[str, Setting | list[Setting]], AfterValidator(check_variables)]


def _without_v2(data: dict[str, Any]) -> dict[str, Any]:
    """KServe's route names the model, so a whole one stands for the server's URL and for that name."""
    found = [_V2_ROUTE.fullmatch(url) if isinstance(url, str) else None for url in as_list(data.get("url"))]
    if str(data["api"]).lower() != "infer" or not found or not all(found):
        return data
    models = {unquote(one["model"]) for one in found if one and one["model"]} | {data.get("model")} - {None}
    if len(models) > 1:
        raise ValueError(f"This names the models {' and '.join(sorted(map(str, models)))}. Keep one.")
    roots = [one["root"] + (one["query"] or "") for one in found if one]
    return data | {"url": roots, "model": next(iter(models), None)}


class Endpoint(Block):
    """Where requests go."""

    url: Annotated[list[Url], BeforeValidator(_urls, json_schema_input_type=str | list[str])] = Field(
        description="A base URL or a whole route, with a query if it needs one, or a list of them to balance over. "
        "With `server.start`, `{port}` stands for a free port, and `reported` has that command tell the URLs.",
    )
    model: Text | None = Field(None, description="The model's or deployment's name. Absent: the one model listed.")
    api: Annotated[str, one_of(*apis.NAMES)] = Field(
        "chat", description=f"`{'`, `'.join(apis.NAMES)}`. A preset sets it, and so does a `grpc://` URL."
    )
    dialect: Text | None = Field(
        None, description="For `infer`: `json` or `grpc`. For `videos`: `form`. For `rerank`: `tei`. Absent: the usual."
    )
    stream: bool = Field(True, description="`false` asks for whole answers, which have no TTFT or TPOT.")
    api_key_env: VariableName | None = Field(None, description="The variable that holds the API key.")
    headers: dict[str, Setting] = Field({}, description="Extra headers. Write a secret as `${VARIABLE}`.")
    extra_body: Body = Field({}, description="Extra fields of every request.")
    ca_file: File | None = Field(None, description="PEM certificates of a private CA, for HTTPS.")
    proxy: Annotated[str, AfterValidator(_proxy)] | None = Field(
        None, description="An HTTP proxy, as `http://user:${PASSWORD}@host:3128`. The environment's is never used."
    )

    @model_validator(mode="before")
    @classmethod
    def _as_the_url_says(cls, data: Any) -> Any:
        given = as_list(data.get("url")) if isinstance(data, dict) else []
        plain = [re.sub(r"(?i)^grpc(s?)://", r"http\1://", url) if isinstance(url, str) else url for url in given]
        if not isinstance(data, dict):
            return data
        if plain != given:
            data = {**data, "url": plain, "api": data.get("api") or "kserve"}
        if (name := str(data.get("api")).lower()) not in apis.NAMES or not (api := apis.api_named(name)).work:
            return data
        if plain != given and "grpc" not in api.dialects:
            raise ValueError(f"The {name} API is not spoken over gRPC. Write the URL with http://.")
        data = {**data, "dialect": "grpc"} if plain != given else data
        return _without_v2(data) | {"stream": data.get("stream") or False}

    @property
    def spoken(self) -> str:
        """The API with its dialect, as `api_named` takes them."""
        return f"{self.api}:{self.dialect}" if self.dialect else self.api

    @model_validator(mode="after")
    def _known_dialect(self) -> Self:
        api = apis.api_named(self.api)
        if self.dialect and self.dialect not in api.dialects:
            others = f"Give {' or '.join(api.dialects)}, or remove" if api.dialects else "Remove"
            raise ValueError(f"The {self.api} API has no dialect '{self.dialect}'. {others} `dialect`.")
        if api.work and self.stream:
            raise ValueError(f"The {self.api} API gives whole replies. Remove `stream`.")
        return self

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or name.lower() in _OWN_HEADERS:
                raise ValueError(f"'{name}' cannot be set as a header. Remove it.")
            if not (value.isascii() and value.isprintable()):
                raise ValueError(f"Give {name} one line of ASCII text.")
        _refuse_literal_secrets(headers)
        return {name: value.strip() for name, value in headers.items()}

    @field_validator("extra_body")
    @classmethod
    def _check_body(cls, body: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := [name for name in _OWN_FIELDS if name in body]:
            raise ValueError(f"paretopack decides {', '.join(taken)} itself. Remove it here.")
        for name in re.findall(r'"([\w-]+)": "', json.dumps(body)):
            if _SECRET_FLAG.search(f"-{name.lower()}") or name.lower() == "token":
                raise ValueError(f"{name} looks like a secret, and the body goes into the bundle. Use a header.")
        return body

    @model_validator(mode="after")
    def _can_use_the_proxy(self) -> Self:
        if self.proxy and not apis.api_named(self.spoken).route:
            raise ValueError(f"The {self.api} API is gRPC, which is never sent through a proxy. Remove `proxy`.")
        if self.proxy and "proxy-authorization" in map(str.lower, self.headers):
            raise ValueError("In a tunnel, `headers` go to the endpoint. Write the proxy's login into its URL.")
        return self

    @model_validator(mode="after")
    def _no_field_of_the_api(self) -> Self:
        api = apis.api_named(self.api)
        if "n" in self.extra_body and not api.work:  # a reply with several answers has no one TTFT
            raise ValueError("paretopack decides n itself. Remove it from extra_body.")
        for name, instead in api.decides.items():
            if name in self.extra_body:
                raise ValueError(f"With the {self.api} API, {name} comes from {instead}. Remove it from extra_body.")
        return self

    @model_validator(mode="after")
    def _one_authorization(self) -> Self:
        keyed = {name.lower() for name in apis.api_named(self.api).authorize("")} if self.api_key_env else set()
        if twice := [name for name in self.headers if name.lower() in keyed - {"authorization"}]:
            raise ValueError(f"With the {self.api} API, api_key_env sets the header {twice[0]}. Keep one of the two.")
        ways = {
            "api_key_env": "authorization" in keyed,
            "a login in the URL": any(map(urls.has_login, self.url)),
            "headers.Authorization": "authorization" in map(str.lower, self.headers),
        }
        if len(used := [way for way, given in ways.items() if given]) > 1:
            raise ValueError(
                f"{' and '.join(used)} each need the Authorization header. Keep one; "
                'a key can travel in another header: headers: {X-Api-Key: "${MY_KEY}"}.'
            )
        return self


class Server(Block):
    """A server that paretopack starts: afresh for each point, unless `reuse` is set."""

    start: Command = Field(
        description="A shell command. `{concurrency}`, `{port}`, the names in `vars` and the numbers in "
        "`deployment` are filled in, quoted."
    )
    ready: Command | None = Field(None, description="Run again and again before the first request, until it exits 0.")
    stop: Command | None = Field(None, description="Run to stop the server, before any signal is sent.")
    reuse: bool = Field(False, description="Points with the same `start`, `env` and `files` share one start.")
    side_by_side: bool = Field(
        False, description="Do not wait for another run that starts the same command on its own `{port}`."
    )
    vars: Variables = Field({}, description="Values for `{name}`. A point's own `vars` win.")
    env: dict[str, Setting] = Field(
        {},
        description="Added to the server's environment. `{name}` is filled in; write a secret as `${VARIABLE}`.",
    )
    files: Annotated[list[Text], BeforeValidator(as_list, json_schema_input_type=str | list[str])] = Field(
        [],
        description="Files whose content is a setting: a change measures again. Those up to 1 MiB are kept.",
    )
    workdir: Folder = Field(".", validate_default=True, description="Where the commands run and `files` are found.")
    ready_timeout_s: Timeout = Field(1800.0, description="How long the server may take until a request succeeds.")
    stop_timeout_s: Timeout = Field(30.0, description="How long stopping may take, before SIGKILL.")

    @field_validator("env")
    @classmethod
    def _check_environment(cls, env: dict[str, str]) -> dict[str, str]:
        if bad := [name for name in env if not re.fullmatch(r"[A-Za-z_]\w*", name)]:
            raise ValueError(f"'{bad[0].partition('=')[0]}' is no variable's name. Write NAME: value.")
        _refuse_literal_secrets(env)
        return env
