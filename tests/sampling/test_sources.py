"""Pages of metrics, the power command and RAPL, as they really are and as they fail."""

import contextlib
import itertools
import os
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import CollectorRegistry, Gauge, generate_latest
from support.exporter import exporter, page, recorded
from support.project import ROOT, wait_for

from paretopack.analysis.sampled.integral import Span
from paretopack.analysis.sampled.server import server_figures
from paretopack.config.endpoint import Endpoint
from paretopack.config.monitor import Monitoring
from paretopack.measure.monitor import Pulse, Step
from paretopack.measure.sampling import scrape, watts
from paretopack.measure.sampling.orders import Orders
from paretopack.measure.sampling.probe import Failed
from paretopack.measure.sampling.rapl import Rapl
from paretopack.measure.sampling.sampler import Sampler
from paretopack.measure.sampling.sources import sources
from paretopack.runs.vocabulary import MEANINGS
from paretopack.system.target import endpoint_target

DATA = Path(__file__).with_name("data")
SHARED = ROOT.parent / "shared" / "telemetry"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="exporters' real output is not at hand")


def signals(folder, *pages):
    series = recorded(folder, {f"source {n}": [page(0, text)] for n, text in enumerate(pages)}).series()
    return {(one.signal.value, one.part): one.values[0] for one in series}


def test_llamacpp_with_three_requests_on_two_slots(tmp_path):
    found = signals(tmp_path, (DATA / "llamacpp-busy.txt").read_text())
    assert (found["running", ""], found["waiting", ""], found["prompt_tokens_total", ""]) == (2, 1, 12)


@needs_shared
def test_a_real_node_of_four_gpus(tmp_path):
    found = signals(tmp_path, (SHARED / "dcgm-gb200.txt").read_text())
    assert [found["power_w", f"gpu {n}"] for n in range(4)] == [170.582, 171.187, 165.866, 180.378]
    assert [found[name, "gpu 2"] for name in ("clock_mhz", "temperature_c", "utilization", "xid")] == [120, 29, 0, 0]


@needs_shared
def test_vllm_has_the_names_that_are_sought():
    theirs = {line.split()[0] for line in (SHARED / "vllm-0.26-families.txt").read_text().splitlines()}
    ours = {m.name for m in MEANINGS if m.name.startswith("vllm:") and not m.name.startswith("vllm:gpu_")}
    assert len(ours) == 9
    assert ours <= theirs


def test_sglangs_ranks_and_priorities_repeat_the_same_requests(tmp_path):
    lines = [(0, 0, "", 11), (0, 0, "100", 4), (0, 0, "0", 7), (0, 1, "", 11), (1, 2, "", 5)]
    text = "".join(f'sglang:num_queue_reqs{{dp_rank="{d}",tp_rank="{t}",priority="{p}"}} {n}\n' for d, t, p, n in lines)
    assert signals(tmp_path, text) == {("waiting", "dp_rank 0"): 11, ("waiting", "dp_rank 1"): 5}


def test_dynamos_frontend_does_not_count_its_workers_requests_again(tmp_path):
    frontend = "dynamo_frontend_inflight_requests 9\ndynamo_frontend_queued_requests 4\n"
    frontend += 'dynamo_frontend_router_queue_pending_requests{worker_type="decode"} 1\n'
    worker = (
        "trtllm_num_requests_running 8\ntrtllm_kv_cache_utilization .6\ndynamo_component_gpu_cache_usage_percent .6"
    )
    assert signals(tmp_path / "alone", frontend) == {("running", "frontend"): 9, ("waiting", "frontend"): 1}
    both = {("running", ""): 8, ("waiting", "frontend"): 1, ("kv_usage", ""): 0.6}
    assert signals(tmp_path / "both", frontend, worker) == both


def test_the_servers_figures_cover_the_window_and_survive_a_restart(tmp_path):
    def text(t):
        done = 'vllm:request_success_total{{finished_reason="{}"}} {}\n'
        counted = "".join(done.format(reason, 1000 + t if t < 5 else t - 4) for reason in ("stop", "length"))
        return counted + "".join(
            f'vllm:num_requests_waiting{{engine="{n}"}} {3 if 0 <= t <= 10 else 99}\n' for n in "01"
        )

    found = server_figures(recorded(tmp_path, {"a": [page(t, text(t)) for t in range(-3, 14)]}), Span(0, 10, 1.0))
    assert (found.requests, found.waiting.mean, found.waiting.max, found.preemptions) == (20, 6, 6, None)


def test_two_days_leave_a_bounded_series(tmp_path):
    values = scrape.parse("vllm:num_requests_waiting 1\nother 2")
    readings = recorded(tmp_path, {"a": (watts.Reading(t, values) for t in range(0, 172_800, 10))})
    assert len(readings.tracks()[0].at_s) < 6000
    (series,) = readings.series()
    assert len(series.at_s) <= 2001
    assert series.at_s[-1] > 172_600


@given(st.text('ab ,={}#"\\\n\té日', max_size=30), st.floats(allow_nan=False, allow_infinity=False))
def test_what_the_library_writes_is_read_back(label, value):
    Gauge("some:name", "Help.", ["label"], registry=(registry := CollectorRegistry())).labels(label).set(value)
    assert scrape.parse(generate_latest(registry).decode()) == {("some:name", (("label", label),)): value}


def test_a_bad_line_costs_no_other():
    text = '\ufeffa 1\r\n<html>\nb{x="1} 2\nc NaN\nd_bucket{le="1"} 3\ne{x="}"} 4 1700000000000\nf five\ng -1e3'
    assert scrape.parse(text) == {("a", ()): 1, ("e", (("x", "}"),)): 4, ("g", ()): -1000}


def orders(folder, url, **block):
    target = endpoint_target(Endpoint(url=url, headers={"X-Team": "ours"}))
    each = sources(Monitoring(**block), target, {"port": "1"}, str(folder))
    return Orders(each, str(folder), time.monotonic(), 1.0, None, ["hunter2-hunter2"])


@contextlib.contextmanager
def sampling(given):
    with contextlib.closing(Sampler(given, "c1")) as sampler:
        sampler.begin(Step.PERFORMANCE)
        sampler.observe(Pulse(Step.PERFORMANCE, 0.0, 0, 0))
        yield sampler
        sampler.end(Step.PERFORMANCE)


def test_an_api_without_metrics_is_asked_once_and_leaves_nothing(tmp_path, capsys):
    with exporter(lambda request: 404) as api, sampling(orders(tmp_path, f"{api.url}/team/v1")) as sampler:
        assert sampler.series() == []
    assert [path for path, _ in api.asked] == ["/team/metrics"]
    assert (list(tmp_path.iterdir()), capsys.readouterr().err) == ([], "")


def test_series_are_read_live_and_hold_no_secret(tmp_path, capsys):
    def trtllm(request):
        return "[]" if request.path == "/metrics" else "trtllm_num_requests_waiting 7\n"

    leaky = 'own{api_key="abc123",note="was hunter2-hunter2"} 1\n'
    with exporter(trtllm) as api, exporter(lambda request: leaky if request.path == "/metrics" else 500) as node:
        given = orders(
            tmp_path,
            api.url,
            metrics=[node.url, f"{node.url}/down"],
            power="echo $$ > pid; while echo 5; do sleep 0.1; done",
        )
        with sampling(given) as sampler:
            assert wait_for(lambda: {s.signal: s.values[0] for s in sampler.series()} == {"waiting": 7, "power_w": 5})
    assert [path for path, _ in api.asked].count("/metrics") == 1
    assert all("X-Team" in headers for _, headers in api.asked)
    assert not any("X-Team" in headers for _, headers in node.asked)
    index = (tmp_path / "monitor/index.jsonl").read_text()
    assert '"own"' in index
    assert "abc123" not in index
    assert "hunter2" not in index
    assert capsys.readouterr().err.count("/down: HTTP 500") == 1
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def endless(request):
    request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
    for _ in range(300):
        request.wfile.write(b"a 1\n" * 16384)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (endless, "larger than 16 MiB"),
        (lambda r: r.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\na 12") and None, "cut off"),
        (lambda r: r.wfile.write(b"HTTP/1.0 302 Found\r\nLocation: /login\r\n\r\n") and None, "HTTP 302"),
        (lambda r: "<html>Welcome</html>", "no Prometheus metrics"),
        (lambda r: r.rfile.read(1) or None, "timed out"),
    ],
)
def test_a_page_that_is_no_good(tmp_path, monkeypatch, answer, said):
    monkeypatch.setattr(scrape, "_TIMEOUT_S", 0.1 if said == "timed out" else 60)
    with exporter(answer) as node, pytest.raises(Failed, match=said):
        next(scrape.Scraper(orders(tmp_path, node.url).each[0].address, None).read())


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("250", ("", 250)),
        (" 71.52 W\r", ("", 71.52)),
        ("220 Watts", ("", 220)),
        ("1.5 kW", ("", 1500)),
        ("2.5e2", ("", 250)),
        ("0, 71.52", ("0", 71.52)),
        ("gpu1 300", ("gpu1", 300)),
        ("GPU 1: 300W", ("GPU 1", 300)),
        ("node-7:250", ("node-7", 250)),
        ("power.draw [W]", None),
        ("", None),
    ],
)
def test_a_line_of_watts(line, expected):
    assert watts.parse(line) == expected


@pytest.mark.parametrize(
    "line",
    ["71,5", "1,250.5", "250 300", "-5", "nan", "0, [N/A]", "[N/A]", "5 MW", "Maximum during the period: 304 Watts"],
)
def test_a_line_that_could_be_misread_is_refused(line):
    with pytest.raises(Failed):
        watts.parse(line)


def command(folder, text):
    (order,) = sources(Monitoring(endpoint=False, power=text), None, {}, str(folder))
    return watts.PowerCommand(order.shell, order.folder, 60)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("echo 5; echo broken >&2; exit 3", "status 3: broken"),
        ("no-such-meter | cat", "not found"),
        ("true", "no number"),
        ("head -c 9000 /dev/zero", "far more"),
    ],
)
def test_a_command_that_fails(tmp_path, text, said):
    with pytest.raises(Failed, match=said):
        list(command(tmp_path, text).read())


def test_a_meter_that_keeps_printing_ends_with_a_sampler_that_is_killed(tmp_path):
    power = "exec 2>/dev/null; echo $$ $PPID > pids; while true; do echo 300; sleep 0.1; done"
    each = sources(Monitoring(endpoint=False, power=power), None, {}, str(tmp_path))
    with contextlib.closing(Sampler(Orders(each, str(tmp_path), time.monotonic(), 1.0, None, []), "c1")):
        wait_for(lambda: (tmp_path / "pids").exists() and (tmp_path / "pids").read_text())
        meter, sampler = (psutil.Process(int(pid)) for pid in (tmp_path / "pids").read_text().split())
        try:
            wait_for(lambda: len(sampler.children()) == 2)  # the meter and its guard
            sampler.kill()
            wait_for(lambda: has_ended(meter))
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                meter.kill()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def example(tmp_path, monkeypatch, tool, output):
    (tmp_path / "output").write_text(output)
    (tmp_path / tool).write_text(f"#!/bin/sh\ncat {tmp_path}/output\n")
    (tmp_path / tool).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(watts, "_STREAMS_AFTER_S", 600)
    (reading,) = itertools.islice(command(tmp_path, f"{ROOT}/config/meters/{tool}.sh").read(), 1)
    return list(reading.values.values())


def test_the_example_for_amd(tmp_path, monkeypatch):
    output = "gpu,socket_power,gfx_voltage,power_management\r\n0,238,N/A,ENABLED\r\n1,140,N/A,ENABLED\r\n\r\n"
    assert example(tmp_path, monkeypatch, "amd-smi", output) == [238, 140]


def test_the_example_for_ipmi(tmp_path, monkeypatch):
    output = "\n    Instantaneous power reading:   318 Watts\n    Minimum during sampling period:   280 Watts\n"
    assert example(tmp_path, monkeypatch, "ipmitool", f"{output}    Power reading state is:  activated\n") == [318]
    with pytest.raises(Failed, match="deactivated"):
        example(tmp_path, monkeypatch, "ipmitool", f"{output}    Power reading state is:  deactivated\n")


def test_rapl_reads_packages_and_memory_once(tmp_path):
    zones = {
        "rapl:0": "package-0",
        "rapl:0:0": "core",
        "rapl:0:1": "dram",
        "rapl:1": "psys",
        "rapl-mmio:0": "package-0",
    }
    for number, (zone, name) in enumerate(zones.items(), 1):
        (folder := tmp_path / f"intel-{zone}").mkdir()
        for file, text in {"name": name, "energy_uj": number * 10**6, "max_energy_range_uj": 262143328850}.items():
            (folder / file).write_text(f"{text}\n")
    assert list(next(Rapl(str(tmp_path)).read()).values.values()) == [1, 3]
