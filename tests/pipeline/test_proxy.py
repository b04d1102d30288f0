"""`endpoint.proxy`, through real proxies."""

import base64
import socket
import time

import psutil
import pytest
import yaml
import zstandard
from support.bundles import verdict
from support.endpoint import Endpoint
from support.project import in_process
from support.provider import Provider, listing
from support.proxy import PASSWORD, USER, real_proxy
from support.tls import certified
from support.wire import GOOD, Scripted, always, load

from paretopack.base.errors import InputError, ParetopackError
from paretopack.config.endpoint import Endpoint as Block
from paretopack.config.load import load_config
from paretopack.measure.sampling.scrape import Scraper
from paretopack.measure.sampling.sources import _own_page
from paretopack.system.probe import prober_for
from paretopack.system.target import endpoint_target

SPELLINGS = [PASSWORD, base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()]


@pytest.fixture(params=["tinyproxy", pytest.param("squid", marks=pytest.mark.heavy)])
def any_proxy(request):
    with real_proxy(request.param) as running:
        yield running


@pytest.fixture
def proxy():
    with real_proxy() as running:
        yield running


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


def target_of(folder, **keys):
    return endpoint_target(Block.model_validate(keys, context={"folder": folder, "lifted": []}))


def send(folder, target, **phase):
    return load(folder, target.addresses, target={"ca_file": target.ca_file, "secrets": target.secrets}, **phase)


def describe(target):
    with prober_for(target, target.addresses[0]) as prober:
        return prober.describe(None)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_load_probes_and_scrapes_pass_and_the_server_never_sees_the_login(tmp_path, any_proxy, scheme):
    context, ca_file = certified(tmp_path)
    metrics = b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nup 1\n"
    with Provider("/v1/chat/completions", {"/v1/models": listing("m"), "/metrics": metrics}) as server:
        server.tls = context if scheme == "https" else None
        target = target_of(tmp_path, url=f"{scheme}://localhost:{server.port}", proxy=any_proxy.url, ca_file=ca_file)
        assert describe(target).model == "m"
        (reading,) = Scraper(_own_page(target.addresses[0]), ca_file).read()
        outcome, records = send(tmp_path, target, prompts=["x" * 300_000], concurrency=2, requests=6)
    assert list(reading.values.values()) == [1]
    assert [(record.text, record.failure) for record in records] == [("Hello there", None)] * 6
    assert not any("proxy-authorization" in head.lower() for head, _ in server.requests)
    if scheme == "http":
        assert all("\r\nVia: " in head for head, _ in server.requests)
    else:  # the tunnels were opened ahead, and kept
        assert [record.sent_ns - record.issued_ns for record in records] == [0] * 6
        assert outcome.workers[0].connects == 0


def test_https_goes_by_connect_and_the_certificate_is_still_checked(tmp_path, proxy):
    with Scripted(always(GOOD), tls=certified(tmp_path)[0]) as server:
        target = target_of(tmp_path, url=f"https://localhost:{server.port}", proxy=proxy.url)
        _, (record,) = send(tmp_path, target)
    assert (record.failure, "CERTIFICATE_VERIFY_FAILED" in record.message, server.requests) == ("connect", True, [])
    assert set(proxy.requests()) == {f"CONNECT localhost:{server.port}"}


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_wrong_password_is_named_and_not_shown(tmp_path, any_proxy, scheme, closed_port):
    target = target_of(tmp_path, url=f"{scheme}://127.0.0.1:{closed_port}", proxy=any_proxy.url.replace("Tr0", "Xr0"))
    with pytest.raises(InputError, match=r"Check the user and the password in endpoint\.proxy") as error:
        describe(target)
    _, (record,) = send(tmp_path, target)
    assert record.failure in ("connect", "http_401", "http_407")
    assert "4dor" not in str(error.value) + record.message


def test_a_dead_proxy_is_told_from_a_dead_server(tmp_path, proxy, closed_port):
    dead = f"127.0.0.1:{closed_port}"
    with pytest.raises(ParetopackError, match="Is the proxy up"):
        describe(target_of(tmp_path, url=f"https://{dead}", proxy=dead))
    with pytest.raises(ParetopackError, match=f"through the proxy {proxy.bare}: 500 .* Is the server up"):
        describe(target := target_of(tmp_path, url=f"https://{dead}", proxy=proxy.url))
    assert f"{proxy.bare}: the proxy refused a tunnel with HTTP 500" in send(tmp_path, target)[1][0].message


@pytest.mark.parametrize(("answer", "words"), [(b"SSH-2.0\r\n", "not HTTP"), (b"HTTP/1.1 200 OK\r\n", "closed")])
def test_what_is_no_proxy_fails_the_connection(tmp_path, closed_port, answer, words):
    with Scripted(always(answer, keep=False)) as other:
        target = target_of(tmp_path, url=f"https://127.0.0.1:{closed_port}", proxy=f"127.0.0.1:{other.port}")
        _, (record,) = send(tmp_path, target)
    assert (record.failure, words in record.message) == ("connect", True)


def test_a_tunnel_that_a_request_waits_for_is_counted(tmp_path, proxy):
    class SlowToAgree:
        def wrap_socket(self, sock, **options):
            time.sleep(0.1)
            return context.wrap_socket(sock, **options)

    context, ca_file = certified(tmp_path)
    closing = GOOD.replace(b"OK\r\n", b"OK\r\nConnection: close\r\n")
    with Scripted(always(closing, keep=False), tls=SlowToAgree()) as server:
        target = target_of(tmp_path, url=f"https://localhost:{server.port}", proxy=proxy.url, ca_file=ca_file)
        outcome, records = send(tmp_path, target, requests=3)
    waits_s = [(record.sent_ns - record.issued_ns) / 1e9 for record in records]
    assert (waits_s[0], min(waits_s[1:]) >= 0.1, outcome.workers[0].connects) == (0, True, 2)
    assert outcome.workers[0].connects_s == pytest.approx(sum(waits_s), abs=0.02)


def test_the_environments_proxy_is_not_used_but_is_named_when_a_connection_fails(
    tmp_path, monkeypatch, proxy, endpoint, closed_port
):
    for name in ("no_proxy", "NO_PROXY", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", proxy.url)
    assert describe(target := target_of(tmp_path, url=endpoint.url)).simulated
    assert (send(tmp_path, target)[0].succeeded, proxy.requests()) == (1, [])
    with pytest.raises(ParetopackError) as error:
        describe(target := target_of(tmp_path, url=f"http://127.0.0.1:{closed_port}"))
    for said in (str(error.value), send(tmp_path, target)[1][0].message):
        assert ("http_proxy names a proxy, which is not used unless" in said, PASSWORD in said) == (True, False)


def test_a_run_says_that_it_took_a_proxy_and_keeps_the_password_nowhere(offline_project, proxy):
    project, arguments = offline_project, []
    with Endpoint() as endpoint:
        endpoint.on_request = lambda *request: arguments.extend(
            process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"])
        )
        project.config["endpoint"] = {"url": endpoint.url, "proxy": proxy.url}
        project.config["benchmark"]["accuracy"] = []
        output = project.run() + in_process("plan", project.save(), "--json").stdout
    assert all("via" in headers for headers in (*endpoint.scrapes, *(headers for _, headers, _ in endpoint.log)))
    assert endpoint.scrapes
    said = [finding["message"] for finding in project.summary()["findings"] if finding["rule"] == "through-a-proxy"]
    assert "whose delay is part of every latency" in said[0]
    assert said[1].startswith("2 of 4 requests waited for a new connection")
    kept = {str(path): path.read_bytes() for path in (project.folder / "results").rglob("*") if path.is_file()}
    kept |= project.bundled() | {"output": output.encode(), "arguments": str(arguments).encode()}
    for name, content in kept.items():
        plain = zstandard.ZstdDecompressor().stream_reader(content).read() if name.endswith(".zst") else content
        assert not any(spelling.encode() in plain for spelling in SPELLINGS), name
    assert verdict(project.bundle).failed == []

    project.config["endpoint"]["proxy"] = proxy.url.replace(PASSWORD, "a-new-password")
    assert project.plan()[2]["run"]
    del project.config["endpoint"]["proxy"]
    assert not project.plan()[2]["run"]


def test_init_writes_the_proxy_without_its_password(tmp_path, proxy, endpoint):
    done = in_process("init", endpoint.url, "--proxy", proxy.url, "--output", tmp_path / "sut.yaml")
    written = yaml.safe_load((tmp_path / "sut.yaml").read_text())["endpoint"]["proxy"]
    assert written == proxy.url.replace(PASSWORD, "${PROXY_PASSWORD}")
    assert ("Export it as PROXY_PASSWORD" in done.stdout, PASSWORD in done.stdout) == (True, False)
    assert f"POST {endpoint.url}/v1/chat/completions" in proxy.requests()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"proxy": f"socks5://u:{PASSWORD}@proxy.invalid:1080"}, "plain HTTP"),
        ({"proxy": f"https://u:{PASSWORD}@proxy.invalid"}, "plain HTTP"),
        ({"proxy": f"http://u:{PASSWORD}/x@proxy.invalid:3128"}, "%2F"),
        ({"proxy": f"u:{PASSWORD}@proxy.invalid:port"}, "port is not valid"),
        ({"proxy": "http://proxy.invalid/proxy.pac"}, "ends after its port"),
        ({"proxy": "${HTTPS_PROXY}"}, "host and port out"),
        ({"proxy": "proxy.invalid:1", "url": "grpc://endpoint.invalid:1"}, "gRPC, which is never sent through"),
        ({"proxy": "proxy.invalid:1", "headers": {"Proxy-Authorization": "${X}"}}, "login into its URL"),
        ({"proxy": "proxy.invalid:1"}, "Only the built-in engine"),
    ],
)
def test_a_proxy_that_cannot_be_used_is_refused_without_showing_its_password(offline_project, keys, words):
    offline_project.config["endpoint"] |= keys
    offline_project.config["client"] = {"engine": "reference"}
    with pytest.raises(InputError, match=words) as error:
        load_config(offline_project.save())
    assert PASSWORD not in str(error.value)
