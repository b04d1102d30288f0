"""A worker's event loop: it issues what its schedule says, and times what arrives.

Work is done in order of urgency, so that the worker's own load stays out of the timings:

1. Connections that await their first fragment are read and parsed at once.
2. A slot that falls free issues its next request before anything else is done with the last.
3. The middle of a stream is only read. Its events are parsed in bulk, about once a second.
4. Ended requests are recorded in short slices, when nothing urgent is waiting.

The last two wait a moment for a trace's request that is about to be due.

`transfers` does the reading and the timing, and `sweep` the parsing in bulk. Slow streams leave the first poller for
the `lanes`, which are looked at rather than waited on.
"""

import contextlib
from collections.abc import Callable
from time import monotonic_ns

from paretopack.loadgen.exchange import Exchange
from paretopack.loadgen.http import clock
from paretopack.loadgen.http.lanes import NAP_S, Lanes
from paretopack.loadgen.http.pool import CONNECT_TIMEOUT_S, Pool
from paretopack.loadgen.http.sweep import STEP_NS, Sweep
from paretopack.loadgen.http.transfers import Transfers
from paretopack.loadgen.loads import ClosedLoop
from paretopack.loadgen.messages import Assignment
from paretopack.loadgen.recorder import Recorder
from paretopack.loadgen.reply import Failure
from paretopack.loadgen.schedules import schedule_for
from paretopack.loadgen.spec import Health
from paretopack.loadgen.terms.gate import UNSENT, Gate

_MS = 1_000_000
_TICK_NS = 50 * _MS  # how often the coordinator is heard
_BATCH = 64


class Loop:
    def __init__(self, assignment: Assignment) -> None:
        target, phase = assignment.target, assignment.phase
        stamps = target.kernel_timestamps and clock.AVAILABLE
        self.recorder = Recorder(target, assignment.slots)
        self.health = Health()
        self._target, self._phase = target, phase
        self._pool = Pool(target, stamps=stamps)
        self._schedule = schedule_for(assignment, self.health)
        self._gate = Gate(assignment, self.health)
        self._slots = assignment.slots
        self._all_free = self._free = self._schedule.most_in_flight
        self._issuing = False
        self._stall_ns = int(target.stall_timeout_s * 1e9)
        self._lanes = Lanes(self._pool, assignment.slots, self._stall_ns)
        self._transfers = Transfers(target, self._pool, self._lanes, self._gate, self.health, self)
        self._sweep = Sweep(self._pool, self._transfers, self.health, target.stall_timeout_s)
        self._vacant_ns = 0

    def open_connections(self) -> None:
        """Connect ahead of the first request. What fails here is left for a request to meet and count."""
        pool, addresses = self._pool, len(self._target.addresses)
        wanted = -(-self._schedule.first_connections // addresses) * addresses
        for start in range(0, wanted, _BATCH):
            try:
                batch = [pool.open(n % addresses) for n in range(start, min(start + _BATCH, wanted))]
            except OSError:
                return
            deadline_ns = monotonic_ns() + min(self._stall_ns, CONNECT_TIMEOUT_S * 1e9)
            while any(not c.established and c.fd in pool.connections for c in batch):
                if monotonic_ns() > deadline_ns:
                    return
                self._transfers.poll(0.05)
            if not any(connection.established for connection in batch):
                return

    def run(self, epoch_ns: int, tick: Callable[[], bool]) -> None:
        """Run the phase. `tick` is called often, and returns true to stop it."""
        recorder, backlog, lanes = self.recorder, self.recorder.backlog, self._lanes
        recorder.epoch_ns = epoch_ns
        schedule, gate, transfers = self._schedule, self._gate, self._transfers
        schedule.start(epoch_ns)
        self._issuing = schedule.open
        tick_ns = sweep_ns = monotonic_ns()
        transfers.start(tick_ns)
        pressed = False
        while self._issuing or self._free < self._all_free:
            for _ in range(min(self._free, _BATCH)):
                if not self._issue():
                    break
            if gate.waiting:
                self._release()
            now_ns = monotonic_ns()
            if schedule.clear_from_ns <= now_ns < schedule.due_ns:
                pressed = transfers.poll((schedule.due_ns - now_ns) / 1e9, exact=True)
                continue
            # Under pressure the sweep yields, but never so long that a stall goes unseen.
            if now_ns >= sweep_ns + (self._sweep.period_ns // 4 if pressed else 0):
                self._sweep.step(now_ns)
                sweep_ns = now_ns + STEP_NS
            if now_ns >= tick_ns:
                tick_ns = now_ns + _TICK_NS
                self._count_vacancy()
                self._connect_ahead(now_ns)
                if tick() or recorder.aborted:
                    self._abandon()
                    break
            if backlog and (not pressed or len(backlog) > self._slots):
                self._record(until_ns=now_ns + _MS // 2)
            due_s = (schedule.due_ns - monotonic_ns()) / 1e9 if self._free and self._issuing else None
            if gate.waiting:
                due_s = min((gate.due_ns - monotonic_ns()) / 1e9, 1 if due_s is None else due_s)
            if pressed or lanes.behind or backlog or (self._free == self._all_free and not self._issuing):
                timeout_s = 0.0
            else:
                timeout_s = NAP_S if lanes.in_use else _TICK_NS / 1e9
            if due_s is not None and due_s < timeout_s + NAP_S:
                pressed = transfers.poll(max(min(due_s, timeout_s), 0.0), exact=due_s > 0)
            else:
                pressed = transfers.poll(timeout_s)
            if not schedule.clear_from_ns <= monotonic_ns() < schedule.due_ns:
                pressed |= lanes.serve(transfers.read_streams)
        while backlog:
            recorder.record_next()
        if self._phase.watch_for_close:
            transfers.poll(0.2)
        self.health.max_lag_ms = transfers.longest_lag_ns / 1e6
        self._count_vacancy()
        self.health.lingered_s = transfers.lingered_ns / 1e9
        self.health.in_parts = recorder.in_parts
        self.health.clock_steps = transfers.clock.steps
        self.health.timestamps = "kernel" if transfers.clock.stamped else "userspace"

    def _connect_ahead(self, now_ns: int) -> None:
        """For a burst that is about to leave. What fails here is left for a request to meet and count."""
        if not (coming := self._schedule.due_by(soon_ns := now_ns + 2 * _TICK_NS)):
            return
        self._pool.close_stale(soon_ns)
        spare = len(self._pool.connections) - (self._all_free - self._free - len(self._gate.waiting))
        with contextlib.suppress(OSError):
            for _ in range(min(coming - spare, self._free - spare, _BATCH)):
                self._pool.open(len(self._pool.connections) % len(self._target.addresses))

    def _count_vacancy(self) -> None:
        if isinstance(self._phase.load, ClosedLoop):
            self.health.vacant_s = self._vacant_ns / 1e9

    def _record(self, until_ns: int) -> None:
        recorder, backlog = self.recorder, self.recorder.backlog
        while backlog:
            recorder.record_next()
            if len(backlog) <= self._slots and monotonic_ns() > until_ns:
                return

    def _issue(self) -> bool:
        if not self._issuing:
            return False
        exchange = self._schedule.next() if self._schedule.open else None
        if exchange is None:
            self._issuing = self._schedule.open
            if not self.needs_connections():
                self._pool.close_idle()  # on a threaded server, each holds a thread that a request may need
            return False
        if self.recorder.first_issue_ns is None:
            self.recorder.first_issue_ns = exchange.issued_ns
        self._free -= 1
        if self._gate.admits(exchange):
            self._transfers.dispatch(exchange)
        elif self.health.stopped:
            self._issuing = False
        return True

    def _release(self) -> None:
        """Once the gate has shut for good, those in flight may still end, so that the bill is known."""
        for exchange in self._gate.released():
            self._transfers.dispatch(exchange)
        if self.health.stopped and self._all_free - self._free == len(self._gate.waiting):
            self._abandon()

    def needs_connections(self) -> bool:
        return self._issuing or self._phase.watch_for_close or bool(self._gate.waiting)

    def end(self, exchange: Exchange, end_ns: int, failure: Failure | None) -> None:
        recorder = self.recorder
        exchange.end_ns, exchange.failure = end_ns, failure
        recorder.backlog.append(exchange)
        if self._gate.terms:  # the next request may need what this one did not use
            self._gate.settle(exchange, recorder.record_next())
        self._free += 1
        self._schedule.ended(exchange)
        self._lanes.note_end(exchange)
        if end_ns > recorder.last_end_ns:
            recorder.last_end_ns = end_ns

    def refill(self, vacant_from_ns: int) -> None:
        if self._issue():
            self._vacant_ns += monotonic_ns() - vacant_from_ns

    def _abandon(self) -> None:
        self._issuing = False
        for connection in list(self._pool.connections.values()):
            self._transfers.fail(connection, ("abandoned", "the run was stopped while this request was in flight"))
        while self._gate.waiting:
            self.end(self._gate.waiting.popleft(), monotonic_ns(), UNSENT)
