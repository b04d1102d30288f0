"""The sampler: `python -m paretopack.measure.sampling.process`, with a thread for each source.

It reads its orders from standard input, and ends when that closes, so it cannot outlive the job. Each further line is a
mark: every source is read at once, and the line is echoed when all have answered.
"""

import contextlib
import os
import random
import signal
import sys
import threading
import time
from pathlib import Path

import msgspec

from paretopack.measure.sampling.orders import MARK_PATIENCE_S, Order, Orders
from paretopack.measure.sampling.probe import Failed, Probe
from paretopack.measure.sampling.rapl import Rapl
from paretopack.measure.sampling.scrape import Scraper
from paretopack.measure.sampling.watts import PowerCommand
from paretopack.measure.sampling.writer import Writer
from paretopack.runs.vocabulary import is_metered

_FIRST_TRIES = 3  # at an endpoint that may have no metrics, where it neither gives them nor says so
_SILENCE_S = 15.0
# A short run needs readings closer together. By whether the source is a meter: the shortest pause, and its growth.
_RAMPS = {True: (0.1, 1 / 100), False: (0.25, 1 / 20)}


class Sampling(threading.Thread):
    """Of one source."""

    def __init__(self, order: Order, orders: Orders, writer: Writer) -> None:
        super().__init__(daemon=True)
        self.probe = _probe(order, orders)
        self._source, self._interval_s, self._writer = order.source, orders.interval_s, writer
        self._wanted = order.source.kind != "endpoint"  # or it has answered
        self._is_meter = self._is_failing = False
        self._marked_s, self._owes = time.monotonic(), True
        self._woken = threading.Event()

    def mark(self) -> None:
        self._marked_s, self._owes = time.monotonic(), True
        self._woken.set()

    @property
    def is_awaited(self) -> bool:
        return self.is_alive() and self._owes and not self._is_failing

    def run(self) -> None:
        failures = 0
        while True:
            self._woken.clear()
            began_s, cpu_s = time.monotonic(), time.thread_time()
            try:
                self._attempt(began_s)
                pause_s = self._period_s(time.monotonic() - began_s) - (time.monotonic() - began_s)
            except (Failed, OSError) as error:
                failed, failures = error if isinstance(error, Failed) else Failed(str(error)), failures + 1
                if not self._wanted and (failed.lasting or failures >= _FIRST_TRIES):
                    return
                if self._wanted:
                    self._writer.tell(self._source.name, time.monotonic(), str(failed), spoils=failed.spoils)
                self._is_failing, pause_s = True, max(self._interval_s, failed.pause_s)
            self._woken.wait(max(pause_s, 10 * (time.thread_time() - cpu_s) if not self._is_failing else 0))

    def _attempt(self, began_s: float) -> None:
        for reading in self.probe.read():
            answers = self._owes and (reading.at_s if reading.streamed else began_s) >= self._marked_s
            self._writer.add(self._source.name, reading, 0 if answers else reading.at_s - self._marked_s)
            self._is_meter = self._is_meter or any(is_metered(name) for name, _ in reading.values)
            self._wanted, self._is_failing = True, False
            if answers and reading.at_s >= self._marked_s:
                self._owes = False

    def _period_s(self, took_s: float) -> float:
        shortest_s, growth = _RAMPS[self._is_meter]
        ramp_s = max(shortest_s, (time.monotonic() - self._marked_s) * growth, 3 * took_s)
        return min(self._interval_s, ramp_s) * random.uniform(0.75, 1)  # or it could keep step with a periodic load


def _probe(order: Order, orders: Orders) -> Probe:
    if order.address:
        return Scraper(order.address, orders.ca_file)
    if order.shell:
        return PowerCommand(order.shell, order.folder, max(_SILENCE_S, 3 * orders.interval_s))
    return Rapl(order.folder)


def main() -> None:
    orders = msgspec.json.decode(sys.stdin.buffer.readline(), type=Orders)
    writer = Writer(Path(orders.folder), orders.zero_s, orders.secrets)
    samplings = [Sampling(order, orders, writer) for order in orders.each]
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit())
    try:
        for sampling in samplings:
            sampling.start()
        for line in sys.stdin.buffer:
            for sampling in samplings:
                sampling.mark()
            deadline = time.monotonic() + MARK_PATIENCE_S
            while any(sampling.is_awaited for sampling in samplings) and time.monotonic() < deadline:
                time.sleep(0.005)
            with contextlib.suppress(OSError):
                os.write(1, line)
    finally:
        writer.close()
        for sampling in samplings:
            if isinstance(sampling.probe, PowerCommand):
                sampling.probe.stop()
    os._exit(0)  # a thread may be waiting for a source that hangs


if __name__ == "__main__":
    main()
