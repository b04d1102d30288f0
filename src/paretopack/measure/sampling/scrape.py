"""One page of Prometheus text."""

import contextlib
import functools
import http.client
import math
import re
import ssl
import time
from collections.abc import Iterator

from prometheus_client.parser import text_string_to_metric_families

from paretopack.loadgen.spec import Address
from paretopack.measure.sampling.probe import Failed, Key, Reading
from paretopack.runs.vocabulary import is_known

_TIMEOUT_S = 10.0
_MOST_BYTES = 16 << 20
_LONGEST_LINE = 2000
_MOST_KNOWN, _MOST_OTHERS = 5000, 300  # lines that are kept of a page
_PAUSE_AFTER_HUGE_S = 60.0
_LINE = re.compile(
    r"^[ \t]*(([a-zA-Z_:][\w:]*+)(?:[ \t]*\{.*\}|(?=[ \t])))[ \t]*(\S+)(?:[ \t]+[-\d.]+)?[ \t\r]*$", re.A
)


def parse(page: str) -> dict[Key, float]:
    """Less histograms' buckets. A line that is malformed, or not finite, costs no other line."""
    values: dict[Key, float] = {}
    room = {True: _MOST_KNOWN, False: _MOST_OTHERS}
    for line in page.removeprefix("\ufeff").split("\n"):
        match = _LINE.match(line) if len(line) <= _LONGEST_LINE else None
        if match and not match[2].endswith(("_bucket", "_created")) and room[known := is_known(match[2])]:
            room[known] -= 1
            with contextlib.suppress(ValueError):
                if (key := _key(match[1])) and math.isfinite(value := float(match[3])):
                    values[key] = value
    return values


@functools.lru_cache(1 << 16)
def _key(series: str) -> Key | None:
    """The library takes some 50 microseconds for a line, and the same lines come in every scrape."""
    try:
        sample = next(iter(text_string_to_metric_families(f"{series} 0\n"))).samples[0]
    except (ValueError, IndexError, KeyError, StopIteration):
        return None
    return sample.name, tuple(sorted(sample.labels.items()))


class Scraper:
    """It takes only the address's own proxy and follows no redirect, so the address's headers go nowhere else."""

    def __init__(self, address: Address, ca_file: str | None) -> None:
        self._address, self._ca_file, self._path = address, ca_file, address.path

    @functools.cached_property
    def _connection(self) -> http.client.HTTPConnection:
        address, (host, port) = self._address, self._address.first_hop
        if not address.tls:
            return http.client.HTTPConnection(host, port, timeout=_TIMEOUT_S)
        context = ssl.create_default_context()
        if self._ca_file:
            context.load_verify_locations(self._ca_file)
        connection = http.client.HTTPSConnection(host, port, timeout=_TIMEOUT_S, context=context)
        if address.proxy:
            connection.set_tunnel(address.host, address.port, dict(address.proxy.headers))
        return connection

    def read(self) -> Iterator[Reading]:
        at_s, page = self._get()
        if page.startswith(b"[") and self._path == self._address.path:
            # trtllm-serve has its iterations' statistics here, as JSON, and forgets them once they are read.
            self._path = self._path.removesuffix("/metrics") + "/prometheus/metrics"
            at_s, page = self._get()
        if not (values := parse(page.decode(errors="replace"))):
            raise Failed("it holds no Prometheus metrics", lasting=True)
        yield Reading(at_s, values)

    def _get(self) -> tuple[float, bytes]:
        try:
            with contextlib.closing(self._connection) as connection:
                return self._ask(connection, self._path)
        except (OSError, http.client.HTTPException) as error:
            raise Failed(getattr(error, "strerror", None) or str(error) or type(error).__name__) from None

    def _ask(self, connection: http.client.HTTPConnection, path: str) -> tuple[float, bytes]:
        deadline = time.monotonic() + _TIMEOUT_S
        headers = self._address.headers | {"Accept": "text/plain; version=0.0.4"}
        origin, address = "", self._address
        if proxy := address.forwarder:
            origin, headers = f"http://{address.ascii_host}:{address.port}", headers | proxy.headers
        connection.request("GET", origin + path + address.query, headers=headers)
        with connection.getresponse() as response:
            at_s, status, page = time.monotonic(), response.status, bytearray()
            # A page that is mounted in a Starlette app may lie behind a slash.
            if not path.endswith("/") and response.getheader("Location", "").partition("?")[0].endswith(f"{path}/"):
                connection.close()
                self._path = f"{path}/"
                return self._ask(connection, self._path)
            if status != http.HTTPStatus.OK:
                raise Failed(f"HTTP {status}", lasting=status < 500 or status == http.HTTPStatus.NOT_IMPLEMENTED)
            while piece := response.read1(1 << 16):
                page += piece
                if len(page) > _MOST_BYTES:
                    raise Failed(
                        f"it is larger than {_MOST_BYTES >> 20} MiB", lasting=True, pause_s=_PAUSE_AFTER_HUGE_S
                    )
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
            if response.length:  # its last number may have lost digits
                raise Failed("the page was cut off")
            return at_s, bytes(page)
