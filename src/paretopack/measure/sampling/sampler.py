"""The monitor that has the sampler run beside a try. Whatever goes wrong with it, the try goes on."""

import contextlib
import os
import select
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from paretopack.base import console, files
from paretopack.base.watched import search_path
from paretopack.measure.monitor import Monitor, Pulse, Step
from paretopack.measure.sampling.orders import MARK_PATIENCE_S, Orders
from paretopack.runs.client.events import EVENTS_FILE
from paretopack.runs.monitored import FOLDER, INDEX_FILE, SOURCES_FILE, VALUES_FILE, Sources
from paretopack.runs.readings import Readings
from paretopack.runs.run import CLIENT_FOLDER
from paretopack.runs.series import Series

_TRACKING = "session.start_performance_tracking"
_START_S = 10.0
_PROBLEMS_EVERY_S = 5.0


class Sampler(Monitor):
    def __init__(self, orders: Orders, label: str, should_stop: Callable[[], bool] = lambda: False) -> None:
        self._orders, self._label, self._should_stop = orders, label, should_stop
        self._folder = Path(orders.folder)
        self._sources = Sources([order.source for order in orders.each], orders.interval_s)
        self._readings = Readings(self._folder, self._sources)
        self._process: subprocess.Popen[bytes] | None = None
        self._marks, self._told, self._look_at_s = 0, set[str](), 0.0
        if orders.each:
            try:
                self._start()
            except OSError as error:
                console.say(f"{label}: warning: nothing is sampled: {error}")

    def _start(self) -> None:
        for name in (INDEX_FILE, VALUES_FILE):
            files.write_bytes(self._folder / name, b"")
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=os.environ | {"PATH": search_path()},
            start_new_session=True,  # Ctrl-C reaches the job alone
        )
        self._send(msgspec.json.encode(self._orders))

    def series(self) -> list[Series]:
        """So far: none until the performance phase has begun. It reads files, so ask only every few seconds."""
        return self._readings.catch_up().series() if self._process else []

    @property
    def problems(self) -> list[str]:
        return list(
            {one.source: f"no reading from {one.source}: {one.text}" for one in self._readings.problems}.values()
        )

    def prepare(self) -> None:
        self._await(self._mark())

    def begin(self, step: Step) -> None:
        if step is Step.PERFORMANCE:
            self.prepare()

    def observe(self, pulse: Pulse) -> None:
        now_s = time.monotonic()
        if pulse.step is Step.PERFORMANCE:
            if (known_s := self._sources.origin_s) is None:
                self._mark()  # the load has just set in
            origin_s = round(now_s - pulse.elapsed_s - self._orders.zero_s, 6)  # too late by the pulse's way here
            self._sources.origin_s = origin_s if known_s is None else min(known_s, origin_s)
        if now_s > self._look_at_s:
            self._look_at_s = now_s + _PROBLEMS_EVERY_S
            self._tell_of_problems()

    def end(self, step: Step) -> None:
        if step is Step.PERFORMANCE:
            self._await(self._mark())

    def close(self) -> None:
        if not (process := self._process):
            return
        if process.poll() is not None:
            console.say(f"{self._label}: warning: the sampler ended early, with status {process.returncode}.")
        try:
            process.communicate(timeout=_START_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()
        with contextlib.suppress(OSError):
            self._tell_of_problems()
            self._finish()
        self._process = None

    def _finish(self) -> None:
        if not (self._folder / INDEX_FILE).stat().st_size and all(s.kind == "endpoint" for s in self._sources.each):
            for name in (INDEX_FILE, VALUES_FILE):
                (self._folder / name).unlink()
            (self._folder / FOLDER).rmdir()
            return
        # The reference client's events tell exactly, unless it ran on another machine, which has another clock.
        began_ns = _tracking_began_ns(self._folder / CLIENT_FOLDER / EVENTS_FILE)
        if began_ns and self._orders.zero_s < began_ns / 1e9 < time.monotonic():
            self._sources.origin_s = round(began_ns / 1e9 - self._orders.zero_s, 6)
        files.write_json(self._folder / SOURCES_FILE, msgspec.to_builtins(self._sources))

    def _tell_of_problems(self) -> None:
        if self._process:
            with contextlib.suppress(OSError):
                self._readings.read_index()
        for problem in self._readings.problems:
            if problem.source not in self._told:
                self._told.add(problem.source)
                console.say(f"{self._label}: warning: no reading from {problem.source}: {problem.text}.")

    def _send(self, line: bytes) -> None:
        if self._process and self._process.stdin:
            with contextlib.suppress(OSError):
                self._process.stdin.write(line + b"\n")

    def _mark(self) -> bytes:
        self._marks += 1
        self._send(mark := b"%d" % self._marks)
        return mark

    def _await(self, mark: bytes) -> None:
        """So that a reading lies on each side of the window."""
        deadline = time.monotonic() + _START_S + MARK_PATIENCE_S
        while self._process and (echoes := self._process.stdout) and time.monotonic() < deadline:
            if self._should_stop():
                break
            if select.select([echoes], [], [], 0.1)[0] and echoes.readline().strip() in (mark, b""):
                break
        self._tell_of_problems()


def _tracking_began_ns(events: Path) -> int | None:
    with contextlib.suppress(OSError, msgspec.MsgspecError, KeyError), events.open("rb") as file:
        for line in file:
            if _TRACKING.encode() in line and (event := msgspec.json.decode(line))["event_type"] == _TRACKING:
                return int(event["timestamp_ns"])
    return None
