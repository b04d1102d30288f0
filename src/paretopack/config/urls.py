"""URLs in the config. A password typed into one moves to the environment as the config loads."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlsplit

from paretopack.base import secrets

_URL = re.compile(r"(?P<scheme>https?://)(?:(?P<login>[^/?#]*)@)?(?P<rest>[^\s]+)", re.IGNORECASE)
_ROUTE = re.compile(
    r"/v1(/(chat/completions|completions|messages|responses|models|embeddings|rerank|audio/transcriptions"
    r"|images/generations|videos(/sync|/generations)?))?$|/chat/completions$"
)
_LIFTED = "PARETOPACK_URL_SECRET_"
_IN_A_PATH = "/%:@!$&'()*+,;="
ESCAPE = "In a password or a key, write / ? and # as %2F, %3F and %23."


def is_url(text: str) -> bool:
    return re.match(r"https?://", text, re.IGNORECASE) is not None


def names_a_key(parameter: str) -> bool:
    """In an endpoint's query. Azure Functions call theirs `code`, and others write `subscriptionKey`."""
    return parameter.lower() == "code" or secrets.looks_secret(re.sub(r"(?<=[a-z])(?=[A-Z])|\.", "_", parameter))


def lift_secrets(url: str, lifted: list[str], is_secret: Callable[[str], bool] = secrets.looks_secret) -> str:
    """Put a variable's name in place of each literal secret, and set that variable.

    `lifted` holds the values moved so far. Snakemake writes a job's parameters to disk, but its
    environment only to the job.
    """

    def lift(value: str) -> str:
        if not value or secrets.REFERENCE.search(value):
            return value
        lifted.append(unquote(value))
        os.environ[f"{_LIFTED}{len(lifted)}"] = lifted[-1]
        return f"${{{_LIFTED}{len(lifted)}}}"

    match = _URL.fullmatch(url.strip())
    if not match:
        raise ValueError("Give a URL that starts with http:// or https:// and holds no spaces.")
    login = ""
    if match["login"]:
        user, colon, password = match["login"].partition(":")
        login = (f"{user}:{lift(password)}" if password else lift(user) + colon) + "@"
    rest = re.sub(
        r"([?&])([^=&]+)=([^&#]*)",
        lambda pair: f"{pair[1]}{pair[2]}={lift(pair[3]) if is_secret(pair[2]) else pair[3]}",
        match["rest"],
    )
    return match["scheme"].lower() + login + rest


def login(url: str) -> tuple[str, str] | None:
    """The user and the password, read from the environment."""
    match = _URL.fullmatch(url)
    if not match or not match["login"]:
        return None
    user, _, password = match["login"].partition(":")
    return secrets.expand(unquote(user)), secrets.expand(password)


def has_login(url: str) -> bool:
    return without_login(url) != url


def without_login(url: str) -> str:
    return _URL.sub(r"\g<scheme>\g<rest>", url)


def public(url: str) -> str:
    """A dataset's URL for others to read: with no login, and no query if that holds a secret."""
    bare = without_login(url)
    return bare.partition("?")[0] if secrets.REFERENCE.search(bare) else bare


def with_query_secrets(url: str) -> str:
    return secrets.REFERENCE.sub(lambda name: quote(secrets.read(name[1]), safe=""), without_login(url))


def root(url: str) -> str:
    """An endpoint's URL without credentials, a query or `/v1`."""
    scheme, _, rest = without_login(url).partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host.lower()}" + without_v1(slash + path)


def without_v1(path: str) -> str:
    return _ROUTE.sub("", path.rstrip("/"))


def base_url(url: str) -> str:
    """An endpoint's identity, the same however it was typed: its root, and what is no secret in its query."""
    kept = sorted(pair for pair in url.partition("?")[2].split("&") if pair and not secrets.REFERENCE.search(pair))
    return f"{root(url)}?{'&'.join(kept)}" if kept else root(url)


def query(url: str) -> str:
    """As it is sent, with its `?` and its secrets."""
    written = with_query_secrets(url).partition("?")[2]
    return f"?{quote(written, safe=_IN_A_PATH + '?[]')}" if written else ""


@dataclass(frozen=True)
class Parts:
    host: str
    port: int
    tls: bool
    path: str  # as it is sent


def split(url: str) -> Parts:
    """Take an endpoint's URL apart, or raise ValueError with a remedy."""
    try:
        parts = urlsplit(without_login(url))
        port = parts.port
        (parts.hostname or "").encode("idna")
    except ValueError:
        raise ValueError(f"The host or the port is not valid. {ESCAPE}") from None
    if not parts.hostname or "$" in parts.netloc or "{" in parts.netloc or secrets.REFERENCE.search(parts.path):
        raise ValueError(
            "The URL needs its host and path written out. Only a password or a value after ? may be a ${VARIABLE}."
        )
    # A route may hold an @, but so does what is left of a login whose password has a / or a ?.
    surely_a_host = re.fullmatch(r"(localhost|.*\..*[^:]|\[.*\])(:\d+)?", parts.netloc.lower())
    if "#" in url or ("@" in parts.path + parts.query and not surely_a_host):
        raise ValueError(f"Give the URL with no # part, and write an @ after the host as %40. {ESCAPE}")
    tls = parts.scheme == "https"
    return Parts(parts.hostname, port or (443 if tls else 80), tls, quote(parts.path, safe=_IN_A_PATH))
