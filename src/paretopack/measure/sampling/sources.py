"""From the config to what the sampler reads."""

import re
import time
from collections.abc import Mapping

from msgspec.structs import replace

from paretopack.base import placeholders, secrets
from paretopack.base.watcher import SHELL
from paretopack.config import urls
from paretopack.config.monitor import Monitoring
from paretopack.loadgen.apis import api_named
from paretopack.loadgen.spec import Address, Target
from paretopack.measure.sampling.orders import Order, Orders
from paretopack.measure.sampling.rapl import POWERCAP
from paretopack.measure.tries import Try
from paretopack.runs.monitored import Source
from paretopack.system.settings import server_values

Values = Mapping[str, str | list[str]]


def values_of(current: Try) -> Values:
    """For `{name}` in the block's commands and URLs."""
    spec, server = current.spec, current.run.server or {}
    port = server.get("port") or current.instance.target.addresses[0].port
    return {"point": spec.id, **server_values(spec.server.vars if spec.server else {}, spec.concurrency, str(port))}


def filled(command: str, values: Values) -> str:
    """Other braces stay, such as those of awk's `{print}`."""
    kept = re.sub(
        r"(?<![${])\{([A-Za-z_]\w*)\}", lambda name: name[0] if name[1] in values else f"{{{name[0]}}}", command
    )
    return placeholders.fill_command(kept, values)


def orders_for(current: Try) -> Orders:
    block, target = current.plan.config.monitor, current.instance.target
    each = sources(block, target, values_of(current), current.plan.commands_folder)
    if current.spec.role.is_aside:
        each = []
    logins = [secrets.basic_credentials(*login) for url in block.metrics if (login := urls.login(url))]
    hidden = [*secrets.spellings(logins), *target.secrets]
    return Orders(each, str(current.folder), time.monotonic(), block.interval_s, target.ca_file, hidden)


def sources(block: Monitoring, target: Target, values: Values, workdir: str) -> list[Order]:
    own = map(_own_page, target.addresses) if block.endpoint and api_named(target.api).route else ()
    pages = {_identity(page): Order(Source(page.url, "endpoint"), page) for page in own}
    for page in (_page(url.replace("{port}", str(values["port"]))) for url in block.metrics):
        if (same := pages.get(_identity(page))) and same.address:  # the endpoint's own, which may need its key
            page = replace(page, headers=same.address.headers | page.headers, proxy=same.address.proxy)
        pages[_identity(page)] = Order(Source(page.url, "exporter"), page)
    each = list(pages.values())
    if block.power:
        shell = [SHELL, "-o", "pipefail", "-c"] if SHELL.endswith("bash") else [SHELL, "-c"]
        each.append(Order(Source("monitor.power", "command"), None, [*shell, filled(block.power, values)], workdir))
    if block.rapl:
        each.append(Order(Source("monitor.rapl", "rapl"), folder=POWERCAP))
    return each


def _identity(page: Address) -> str:
    return re.sub(r"(?<=//)localhost\b", "127.0.0.1", page.url).rstrip("/")


def _own_page(address: Address) -> Address:
    """Beside `/v1`, so that a gateway's prefix stays."""
    prefix = re.sub(r"/v\d+(/.*)?$|/((chat/)?completions|messages|responses)/?$", "", address.path).rstrip("/")
    origin, path = "/".join(address.url.split("/")[:3]), f"{prefix}/metrics"
    return Address(origin + path, address.host, address.port, address.tls, path, address.headers, proxy=address.proxy)


def _page(url: str) -> Address:
    """It gets none of the endpoint's credentials."""
    parts, login = urls.split(url), urls.login(url)
    path = parts.path if parts.path.strip("/") else "/metrics"
    headers = {"Authorization": f"Basic {secrets.basic_credentials(*login)}"} if login else {}
    origin, query = "/".join(urls.root(url).split("/")[:3]), urls.base_url(url).partition("?")[2]
    name = origin + path + (f"?{query}" if query else "")
    return Address(name, parts.host, parts.port, parts.tls, path, headers, urls.query(url))
