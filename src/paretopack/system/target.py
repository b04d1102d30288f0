"""From the config and the environment to an endpoint that can be called. Secrets are read here."""

import contextlib
import json
import os
import re

from msgspec.structs import replace

from paretopack.base import secrets
from paretopack.base.errors import InputError
from paretopack.config import urls
from paretopack.config.endpoint import Endpoint, Server
from paretopack.config.sut import Sut
from paretopack.loadgen.apis import api_named
from paretopack.loadgen.spec import Address, Proxy, Target
from paretopack.system.routes import meanings


def _servers(config: Sut) -> list[Server]:
    return list(filter(None, [config.server, *config.sweep.servers.values()]))


def _endpoints(config: Sut) -> list[Endpoint]:
    return [config.endpoint, *(dataset.judge for dataset in config.benchmark.accuracy if dataset.judge)]


def _with_logins(endpoint: Endpoint) -> list[str]:
    """The URLs that may hold a secret."""
    return [*endpoint.url, *filter(None, [endpoint.proxy])]


def secret_variables(config: Sut) -> list[str]:
    """The variables that a measurement needs."""
    texts = [text for one in _endpoints(config) for text in (*_with_logins(one), *one.headers.values())]
    texts += config.monitor.metrics
    texts += [value for server in _servers(config) for value in server.env.values()]
    if config.engine == "reference":
        texts += map(json.dumps, [config.client.overrides, *(d.options for d in config.benchmark.accuracy)])
    named = [name for text in texts for name in secrets.REFERENCE.findall(text)]
    return list(dict.fromkeys(filter(None, [*(one.api_key_env for one in _endpoints(config)), *named])))


def known_secrets(config: Sut) -> list[str]:
    """Every spelling of every secret that is set."""
    names = secret_variables(config)
    # A command's own `$NAME` is often a path or a host, and is a secret where its flag or name says so.
    commands = [config.client.command, *config.system.capture_via]
    commands += [command for server in _servers(config) for command in (server.start, server.ready, server.stop)]
    commands += [config.monitor.power, config.monitor.before, config.monitor.after]
    commands += [one.judge.start.run for one in config.benchmark.accuracy if one.judge and one.judge.start]
    uses = re.findall(r"""([\w-]*)[=\s]*["']?\$\{?(\w+)""", "\n".join(filter(None, commands)))
    names += [name for flag, name in uses if secrets.looks_secret(flag) or secrets.looks_secret(name)]
    values = [os.environ.get(name, "").strip() for name in names]
    values += [secret for one in _endpoints(config) for secret in _login_secrets(one)]
    return secrets.spellings(values + secrets.in_environment())


def _login_secrets(endpoint: Endpoint) -> list[str]:
    with contextlib.suppress(InputError):
        return [secrets.basic_credentials(*login) for url in _with_logins(endpoint) if (login := urls.login(url))]
    return []


def endpoint_target(endpoint: Endpoint, port: int | None = None) -> Target:
    addresses = addresses_of(endpoint, [template.replace("{port}", str(port)) for template in endpoint.url])
    key = [secrets.read(endpoint.api_key_env)] if endpoint.api_key_env else []
    key += [secrets.read(name) for url in _with_logins(endpoint) for name in secrets.REFERENCE.findall(url)]
    hidden = secrets.spellings(key + _login_secrets(endpoint) + secrets.in_environment())
    return Target(addresses, endpoint.spoken, ca_file=endpoint.ca_file, secrets=hidden)


def addresses_of(endpoint: Endpoint, known: list[str]) -> list[Address]:
    headers = {name: secrets.expand(value) for name, value in endpoint.headers.items()}
    given = {name.lower() for name in headers}
    headers |= {name: value for name, value in api_named(endpoint.api).headers.items() if name not in given}
    if endpoint.api_key_env:
        headers |= api_named(endpoint.api).authorize(secrets.read(endpoint.api_key_env))
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"The variable for the header {name} must hold one line of ASCII text.")
    addresses = []
    for url in known:
        parts, login = urls.split(url), urls.login(url)
        basic = {"Authorization": f"Basic {secrets.basic_credentials(*login)}"} if login else {}
        server = Address(urls.root(url), parts.host, parts.port, parts.tls, "", headers | basic, urls.query(url))
        server = replace(server, proxy=_proxy_at(endpoint.proxy) if endpoint.proxy else None)
        first, *others = meanings(server, parts.path, api_named(endpoint.spoken))
        addresses.append(replace(first, others=tuple(others)))
    return addresses


def _proxy_at(url: str) -> Proxy:
    parts, login = urls.split(url), urls.login(url)
    headers = {"Proxy-Authorization": f"Basic {secrets.basic_credentials(*login)}"} if login else {}
    return Proxy(urls.root(url), parts.host, parts.port, headers)


def make_target(config: Sut, port: int | None = None) -> Target:
    client, target = config.client, endpoint_target(config.endpoint, port)
    stamps = client.timestamps == "auto"
    return replace(
        target, stall_timeout_s=client.stall_timeout_s, secrets=known_secrets(config), kernel_timestamps=stamps
    )
