"""What a monitor hears and can do, under each engine."""

import json
import shutil
import time

import pytest
from support.project import ACCURACY, PERFORMANCE

from paretopack.measure import point
from paretopack.measure.monitor import Monitor, Step

REAL_CLIENT = [
    pytest.mark.heavy,
    pytest.mark.skipif(not shutil.which("inference-endpoint"), reason="the reference client is not on PATH"),
]
ENGINES = ["builtin", pytest.param("reference", marks=REAL_CLIENT)]


class Listener(Monitor):
    def __init__(self, stops=lambda pulse: None):
        self.calls, self.last, self.origins_s, self._stops = [], {}, {}, stops

    def begin(self, step):
        self.calls.append(f"begin {step}")

    def observe(self, pulse):
        self.last[pulse.step] = pulse
        self.origins_s.setdefault(pulse.step, []).append(time.monotonic() - pulse.elapsed_s)
        return self._stops(pulse)

    def end(self, step):
        self.calls.append(f"end {step}")

    def close(self):
        self.calls.append("close")


class Broken(Monitor):
    def fail(self, *_):
        raise OSError(28, "No space left on device")

    begin = observe = end = close = fail


def watch(monkeypatch, *monitors):
    usual = point.monitors_for
    monkeypatch.setattr(point, "monitors_for", lambda current: [*monitors, *usual(current)])


@pytest.mark.parametrize("engine", ENGINES)
def test_a_monitor_hears_each_step_and_a_broken_one_costs_no_run(project, endpoint, monkeypatch, engine):
    arrivals_s = []
    endpoint.on_request = lambda path, headers, body: PERFORMANCE in str(body) and arrivals_s.append(time.monotonic())
    project.config["client"] = {"engine": engine}
    watch(monkeypatch, Broken(), listener := Listener())
    assert project.run(target="unsigned").count("the monitor Broken failed, and the run goes on") == 1
    steps = ("warmup", "performance", "accuracy")
    assert listener.calls == [*(f"{call} {step}" for step in steps for call in ("begin", "end")), "close"]
    assert [(pulse.succeeded, pulse.failed) for pulse in listener.last.values()] == [(2, 0), (4, 0), (5, 0)]
    assert min(listener.origins_s[Step.PERFORMANCE]) < arrivals_s[-4]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_reason_stops_the_try_and_is_recorded_with_the_server_s_error(project, endpoint, monkeypatch, engine):
    def fail_the_third(path, headers, body):
        endpoint.simulator.faults = {"http-500": 1} if len(endpoint.prompts(PERFORMANCE)) == 3 else {}

    endpoint.on_request = fail_the_third
    project.config["client"] = {"engine": engine, "max_error_rate": 0.5}
    project.config["sweep"]["min_passes"] = 100_000
    watch(monkeypatch, listener := Listener(lambda pulse: "the rack is on fire" if pulse.failed else None))
    output = project.run(status=1)
    (folder,) = project.tries()
    aborted = json.loads((folder / "run.json").read_text())["performance"]["outcome"]["aborted"]
    assert aborted.startswith("the rack is on fire (1 x HTTP 500: ")
    assert aborted in output
    assert (listener.calls[-2:], endpoint.prompts(ACCURACY)) == (["end performance", "close"], [])
