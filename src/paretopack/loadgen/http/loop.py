"""A worker's event loop: it issues what its schedule says, and times what arrives.

Work is done in order of urgency, so that the worker's own load stays out of the timings:

1. Connections that await their first fragment are read and parsed at once.
2. A slot that falls free issues its next request before anything else is done with the last.
3. The middle of a stream is only read. Its events are parsed in bulk, about once a second.
4. Ended requests are recorded in short slices, when nothing urgent is waiting.

The last two wait a moment for a trace's request that is about to be due.

Slow streams leave the first poller for the `lanes`, which are looked at rather than waited on.
"""

import contextlib
from collections import deque
from collections.abc import Callable
from time import monotonic_ns

from httptools import HttpParserError, HttpParserUpgrade

from paretopack.loadgen.apis import api_named
from paretopack.loadgen.exchange import Exchange
from paretopack.loadgen.http import clock, silences
from paretopack.loadgen.http.clock import ANCILLARY_BYTES
from paretopack.loadgen.http.connection import MAX_HEADER_BYTES, READ_BYTES, Connection
from paretopack.loadgen.http.lanes import NAP_S, Lanes
from paretopack.loadgen.http.poller import wait_exactly
from paretopack.loadgen.http.pool import CONNECT_TIMEOUT_S, WAITING, Pool
from paretopack.loadgen.loads import ClosedLoop
from paretopack.loadgen.messages import Assignment
from paretopack.loadgen.proxies import cannot_connect
from paretopack.loadgen.recorder import Recorder
from paretopack.loadgen.reply import Failure
from paretopack.loadgen.schedules import schedule_for
from paretopack.loadgen.spec import Health
from paretopack.loadgen.terms.gate import UNSENT, Gate

_MS = 1_000_000
_TICK_NS = 50 * _MS  # how often the coordinator is heard
_SWEEP_STEP_NS = 5 * _MS
_LINGER_NS = 50 * _MS  # how long a response may stay open after its last event before its connection is dropped
_BATCH = 64
_URGENT_BATCH = 512  # more than one batch of ended streams can give rise to, so that none waits a turn
_MOST_UNATTENDED_BYTES = 32768
_ERROR_BODY_BYTES = 65536
_NOT_HTTP = (HttpParserError, HttpParserUpgrade)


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
        self._clock, self._last_event = clock.Clock(), api_named(target.api).streamed.last_event
        self._last_from = -api_named(target.api).streamed.last_event_within
        self._slots = assignment.slots
        self._all_free = self._free = self._schedule.most_in_flight
        self._issuing = False
        self._stall_ns = int(target.stall_timeout_s * 1e9)
        self._lanes = Lanes(self._pool, assignment.slots, self._stall_ns)
        self._sweep_period_ns = min(1000 * _MS, self._stall_ns // 4)
        self._unswept: list[Connection] = []
        self._sweep_ends_ns = 0
        self._lingering: deque[tuple[int, Connection, Exchange]] = deque()
        self._vacant_ns = self._lingered_ns = 0
        self._woke_ns = self._longest_lag_ns = 0
        self._unwatched_since_ns = 0  # unread bytes may have waited since then
        self._behind = False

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
                self._poll(0.05)
            if not any(connection.established for connection in batch):
                return

    def run(self, epoch_ns: int, tick: Callable[[], bool]) -> None:
        """Run the phase. `tick` is called often, and returns true to stop it."""
        recorder, backlog, lanes = self.recorder, self.recorder.backlog, self._lanes
        recorder.epoch_ns = epoch_ns
        schedule, gate = self._schedule, self._gate
        schedule.start(epoch_ns)
        self._issuing = schedule.open
        self._woke_ns = tick_ns = sweep_ns = monotonic_ns()
        self._longest_lag_ns, pressed = 0, False
        while self._issuing or self._free < self._all_free:
            for _ in range(min(self._free, _BATCH)):
                if not self._issue():
                    break
            if gate.waiting:
                self._release()
            now_ns = monotonic_ns()
            if schedule.clear_from_ns <= now_ns < schedule.due_ns:
                pressed = self._poll((schedule.due_ns - now_ns) / 1e9, exact=True)
                continue
            # Under pressure the sweep yields, but never so long that a stall goes unseen.
            if now_ns >= sweep_ns + (self._sweep_period_ns // 4 if pressed else 0):
                self._sweep(now_ns)
                sweep_ns = now_ns + _SWEEP_STEP_NS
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
                pressed = self._poll(max(min(due_s, timeout_s), 0.0), exact=due_s > 0)
            else:
                pressed = self._poll(timeout_s)
            if not schedule.clear_from_ns <= monotonic_ns() < schedule.due_ns:
                pressed |= lanes.serve(self._read_streams)
        while backlog:
            recorder.record_next()
        if self._phase.watch_for_close:
            self._poll(0.2)
        self.health.max_lag_ms = self._longest_lag_ns / 1e6
        self._count_vacancy()
        self.health.lingered_s = self._lingered_ns / 1e9
        self.health.in_parts = recorder.in_parts
        self.health.clock_steps = self._clock.steps
        self.health.timestamps = "kernel" if self._clock.stamped else "userspace"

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
            if not self._needs_connections():
                self._pool.close_idle()  # on a threaded server, each holds a thread that a request may need
            return False
        if self.recorder.first_issue_ns is None:
            self.recorder.first_issue_ns = exchange.issued_ns
        self._free -= 1
        if self._gate.admits(exchange):
            self._dispatch(exchange)
        elif self.health.stopped:
            self._issuing = False
        return True

    def _needs_connections(self) -> bool:
        return self._issuing or self._phase.watch_for_close or bool(self._gate.waiting)

    def _dispatch(self, exchange: Exchange) -> None:
        if connection := self._pool.take(exchange.address, exchange.moved_ns):
            self._send(connection, exchange, exchange.moved_ns)
        else:
            self._connect_for(exchange)

    def _release(self) -> None:
        """Once the gate has shut for good, those in flight may still end, so that the bill is known."""
        for exchange in self._gate.released():
            self._dispatch(exchange)
        if self.health.stopped and self._all_free - self._free == len(self._gate.waiting):
            self._abandon()

    def _connect_for(self, exchange: Exchange) -> None:
        try:
            self._pool.open(exchange.address).exchange = exchange
        except OSError as error:
            self._end(exchange, monotonic_ns(), self._cannot_connect(exchange.address, error))

    def _send(self, connection: Connection, exchange: Exchange, now_ns: int) -> None:
        connection.exchange = exchange
        connection.status, connection.complete, connection.head, connection.unattended = 0, False, b"", 0
        exchange.sent_ns = now_ns
        try:
            if exchange.request_rest:
                connection.write_pieces(exchange.request, exchange.request_rest)
            else:
                connection.write(exchange.request)
        except OSError as error:
            if connection.was_idle:
                self._reopen(connection, exchange)
            else:
                self._fail(connection, _broken(error), refill=False)
            return
        if connection.unsent or connection.writing:
            self._pool.watch(connection)

    def _reopen(self, connection: Connection, exchange: Exchange) -> None:
        """The server closed a kept connection before the request reached it: this is no retry."""
        self.health.reopened += 1
        exchange.sent_ns = None
        self._pool.close(connection)
        self._connect_for(exchange)

    def _poll(self, timeout_s: float, *, exact: bool = False) -> bool:
        """Serve the waiting connections, and say whether more are ready than were taken."""
        asleep_ns = monotonic_ns()
        if exact:
            wait_exactly(self._pool.pollers[WAITING], timeout_s)
        ready = self._pool.pollers[WAITING].poll(0 if exact else timeout_s, _URGENT_BATCH)
        woke_ns = monotonic_ns()
        overslept_ns = max(woke_ns - asleep_ns - int(timeout_s * 1e9) - _MS, 0)  # beyond the timer's own slack
        lag_ns = asleep_ns - self._woke_ns + overslept_ns
        self._longest_lag_ns = max(self._longest_lag_ns, lag_ns)
        if not self._behind:
            self._unwatched_since_ns = woke_ns - lag_ns
        # A poll that a signal cut short returns nothing, without having looked.
        self._woke_ns, self._behind = woke_ns, len(ready) == _URGENT_BATCH or (not ready and overslept_ns > 0)
        find = self._pool.connections.get
        for fd, _ in ready:
            connection = find(fd)
            if connection is None or (connection.writing and not self._write(connection)):
                continue
            if connection.established:
                self._read(connection)
            else:
                self._write(connection)
        return self._behind

    def _write(self, connection: Connection) -> bool:
        """Go on with connecting or with a large request. Say whether the connection may be read."""
        if connection.established:
            try:
                connection.flush()
            except OSError:  # the server may have answered early; the read tells
                connection.unsent, connection.keep_alive = b"", False
            self._pool.watch(connection)
            return True
        try:
            connection.established = connection.establish()
        except OSError as error:
            self._fail(connection, self._cannot_connect(connection.address, error))
            return False
        self._pool.watch(connection)
        if connection.established and connection.exchange:
            self.health.connects += 1
            self.health.connects_s += (monotonic_ns() - connection.exchange.moved_ns) / 1e9
            self._send(connection, connection.exchange, monotonic_ns())
        elif connection.established:
            self._pool.keep(connection, monotonic_ns())
        return False

    def _read(self, connection: Connection) -> None:
        try:
            data, ancillary, _, _ = connection.recvmsg(READ_BYTES, ANCILLARY_BYTES)
        except BlockingIOError:
            return
        except OSError as error:
            cause, message = _broken(error)
            if connection.was_idle and not connection.head:
                message += "; no byte had come, so the server may have closed it without saying `Connection: close`"
            self._fail(connection, (cause, message))
            return
        exchange = connection.exchange
        if exchange is None:
            self.health.silent_closes += 1
            self._pool.close(connection)
            return
        if not data:
            self._closed_by_server(connection, exchange)
            return
        connection.ancillary = ancillary
        connection.unattended += len(data)
        if not connection.status:
            connection.head += data
            exchange.moved_ns = self._woke_ns
        try:
            connection.feed(data)
        except _NOT_HTTP as error:
            self._fail(connection, _broken(error))
            return
        if exchange.first_ns is None or connection.complete or self._is_urgent(connection, data):
            self._attend(connection, exchange)

    def _read_streams(self, ready: list[tuple[int, int]]) -> None:
        """Read slow streams. This can run for every token, so it does little else."""
        connections = self._pool.connections
        for fd, _ in ready:
            connection = connections[fd]
            try:
                data, ancillary, _, _ = connection.recvmsg(READ_BYTES, ANCILLARY_BYTES)
                connection.feed(data)
            except BlockingIOError:
                continue
            except (OSError, *_NOT_HTTP) as error:
                self._fail(connection, _broken(error))
                continue
            if not data:
                self._read(connection)
                continue
            connection.ancillary = ancillary
            connection.unattended += len(data)
            if connection.complete or self._is_urgent(connection, data):
                if len(data) > _MOST_UNATTENDED_BYTES // 2:
                    self._lanes.stop_pausing()
                assert connection.exchange
                self._attend(connection, connection.exchange)

    def _is_urgent(self, connection: Connection, data: bytes) -> bool:
        return connection.unattended > _MOST_UNATTENDED_BYTES or data.find(self._last_event, self._last_from) >= 0

    def _attend(self, connection: Connection, exchange: Exchange) -> None:
        """Act on what has been read: time the first fragment, and end the request if it is over."""
        now_ns = monotonic_ns()
        arrival_ns = self._arrival_ns(connection, exchange, now_ns)
        reply = exchange.reply
        if connection.headers_too_large():
            self._fail(connection, ("limit", f"the headers are larger than {MAX_HEADER_BYTES >> 10} KiB"))
            return
        if connection.status != 200:
            exchange.head = connection.head
            if connection.complete or len(connection.body) > _ERROR_BODY_BYTES:
                self._finish(connection, exchange, arrival_ns)
            return
        if connection.body and not reply.done and (exchange.first_ns is None or not connection.complete):
            events = reply.events
            reply.feed(connection.take_body())
            if reply.events > events or reply.is_within_an_event() or not reply.streamed:
                exchange.moved_ns = now_ns
            if exchange.first_ns is None and reply.fragments:
                self._time_first_fragment(connection, exchange, arrival_ns, now_ns)
            if reply.done and not connection.complete:
                exchange.end_ns = arrival_ns
                self._lingering.append((now_ns + _LINGER_NS, connection, exchange))
        if connection.complete or reply.failure or (reply.done and len(connection.body) > _MOST_UNATTENDED_BYTES):
            self._finish(connection, exchange, arrival_ns)

    def _arrival_ns(self, connection: Connection, exchange: Exchange, now_ns: int) -> int:
        return self._clock.arrival_ns(connection.ancillary, exchange.first_ns or exchange.issued_ns, now_ns)

    def _time_first_fragment(self, connection: Connection, exchange: Exchange, arrival_ns: int, now_ns: int) -> None:
        exchange.first_ns = arrival_ns
        exchange.request = b""
        # Writes that queued up unread all bear the last one's stamp; with no stamp, any read may be late.
        if exchange.reply.fragments > 1 or arrival_ns == now_ns:
            doubt_ns = arrival_ns - max(self._unwatched_since_ns, exchange.issued_ns)
            self.health.late_reads += doubt_ns > max(_MS, (arrival_ns - exchange.issued_ns) // 20)
        if self._clock.stamped and not connection.complete and not connection.writing:
            self._lanes.admit(connection, exchange, arrival_ns)

    def _closed_by_server(self, connection: Connection, exchange: Exchange) -> None:
        if not connection.head and connection.was_idle and connection.request_unacknowledged():
            self._reopen(connection, exchange)
        elif connection.ends_by_closing():
            connection.keep_alive = False
            self._finish(connection, exchange, self._arrival_ns(connection, exchange, monotonic_ns()))
        else:
            when = "in mid-response" if connection.head else "without answering"
            self._fail(connection, ("truncated", f"the server closed the connection {when}"))

    def _fail(self, connection: Connection, failure: Failure, *, refill: bool = True) -> None:
        connection.keep_alive = False
        if connection.exchange is None:
            self._pool.close(connection)
        else:
            self._finish(connection, connection.exchange, monotonic_ns(), failure, refill=refill)

    def _finish(
        self,
        connection: Connection,
        exchange: Exchange,
        end_ns: int,
        failure: Failure | None = None,
        *,
        refill: bool = True,
    ) -> None:
        pool = self._pool
        exchange.status = connection.status
        if connection.body:
            exchange.unparsed = connection.take_body()
        connection.exchange = None
        reusable = connection.complete and connection.keep_alive and not connection.unsent
        if connection.status and (connection.status != 200 or self._gate.wants_head):
            self._gate.hear(connection.status, connection.head, end_ns)
        if reusable and self._needs_connections() and self._target.reuse_connections:
            if connection.lane != WAITING:
                pool.move(connection, WAITING)
            pool.keep(connection, end_ns)
        else:
            pool.close(connection)
        if exchange.end_ns:
            self._lingered_ns += end_ns - exchange.end_ns
        self._end(exchange, exchange.end_ns or end_ns, failure)
        if refill and self._issue():
            self._vacant_ns += monotonic_ns() - end_ns

    def _end(self, exchange: Exchange, end_ns: int, failure: Failure | None) -> None:
        recorder = self.recorder
        exchange.end_ns, exchange.failure = end_ns, failure
        recorder.backlog.append(exchange)
        if self._gate.terms:  # the next request may need what this one did not use
            self._gate.settle(exchange, recorder.record_next())
        self._free += 1
        self._schedule.ended(exchange)
        self._lanes.note_latency(end_ns - exchange.issued_ns)
        if end_ns > recorder.last_end_ns:
            recorder.last_end_ns = end_ns

    def _sweep(self, now_ns: int) -> None:
        """Visit a share of the connections, so that each is seen once in a sweep's period."""
        while self._lingering and self._lingering[0][0] <= now_ns:
            _, connection, ended = self._lingering.popleft()
            if connection.exchange is ended:
                self._finish(connection, ended, now_ns)
        if not self._unswept and now_ns >= self._sweep_ends_ns:
            self._unswept = list(self._pool.connections.values())
            self._sweep_ends_ns = now_ns + self._sweep_period_ns
        steps_left = max((self._sweep_ends_ns - now_ns) // _SWEEP_STEP_NS, 1)
        for _ in range(min(-(-len(self._unswept) // steps_left), 2 * _BATCH)):
            connection = self._unswept.pop()
            exchange = connection.exchange
            if exchange is None:
                continue
            if connection.body:
                self._attend(connection, exchange)
            if connection.exchange is exchange:
                self._check_for_stall(connection, exchange, now_ns)

    def _check_for_stall(self, connection: Connection, exchange: Exchange, now_ns: int) -> None:
        still_ns = now_ns - exchange.moved_ns
        if exchange.first_ns is not None:
            heard_ns = min(self._arrival_ns(connection, exchange, monotonic_ns()), exchange.moved_ns)
            silences.look(connection, exchange, heard_ns, now_ns, self.health)
        if not connection.established and still_ns > min(self._stall_ns, CONNECT_TIMEOUT_S * 1e9):
            self._fail(connection, self._cannot_connect(connection.address, TimeoutError("timed out")))
        elif still_ns > self._stall_ns:
            self._fail(connection, ("stall", f"no event came for {self._target.stall_timeout_s:g} s"))

    def _abandon(self) -> None:
        self._issuing = False
        for connection in list(self._pool.connections.values()):
            self._fail(connection, ("abandoned", "the run was stopped while this request was in flight"))
        while self._gate.waiting:
            self._end(self._gate.waiting.popleft(), monotonic_ns(), UNSENT)

    def _cannot_connect(self, address: int, error: OSError) -> Failure:
        return "connect", cannot_connect(self._target.addresses[address], error)


def _broken(error: Exception) -> Failure:
    if isinstance(error, OSError):
        return "reset", f"the connection broke: {error}"
    return "protocol", f"the response is not valid HTTP: {error}"
