"""Carries each request over a connection, and times what comes back."""

from collections import deque
from time import monotonic_ns
from typing import Protocol

from httptools import HttpParserError, HttpParserUpgrade

from paretopack.loadgen.apis import api_named
from paretopack.loadgen.exchange import Exchange
from paretopack.loadgen.http.clock import ANCILLARY_BYTES, Clock
from paretopack.loadgen.http.connection import MAX_HEADER_BYTES, READ_BYTES, Connection
from paretopack.loadgen.http.lanes import Lanes
from paretopack.loadgen.http.poller import wait_exactly
from paretopack.loadgen.http.pool import WAITING, Pool
from paretopack.loadgen.proxies import cannot_connect
from paretopack.loadgen.reply import Failure
from paretopack.loadgen.spec import Health, Target
from paretopack.loadgen.terms.gate import Gate

_MS = 1_000_000
_LINGER_NS = 50 * _MS  # how long a response may stay open after its last event before its connection is dropped
_URGENT_BATCH = 512  # more than one batch of ended streams can give rise to, so that none waits a turn
_MOST_UNATTENDED_BYTES = 32768
_ERROR_BODY_BYTES = 65536
_NOT_HTTP = (HttpParserError, HttpParserUpgrade)


class Slots(Protocol):
    """What the loop is told and asked."""

    def end(self, exchange: Exchange, end_ns: int, failure: Failure | None) -> None: ...
    def refill(self, vacant_from_ns: int) -> None: ...
    def needs_connections(self) -> bool: ...


class Transfers:
    def __init__(self, target: Target, pool: Pool, lanes: Lanes, gate: Gate, health: Health, slots: Slots) -> None:
        self.clock = Clock()
        self.lingered_ns = self.longest_lag_ns = 0
        self._target, self._pool, self._lanes = target, pool, lanes
        self._gate, self._health, self._slots = gate, health, slots
        reply = api_named(target.api).streamed
        self._last_event, self._last_from = reply.last_event, -reply.last_event_within
        self._lingering: deque[tuple[int, Connection, Exchange]] = deque()
        self._woke_ns = 0
        self._unwatched_since_ns = 0  # unread bytes may have waited since then
        self._behind = False

    def start(self, now_ns: int) -> None:
        """Lag counts from here."""
        self._woke_ns, self.longest_lag_ns = now_ns, 0

    def dispatch(self, exchange: Exchange) -> None:
        if connection := self._pool.take(exchange.address, exchange.moved_ns):
            self._send(connection, exchange, exchange.moved_ns)
        else:
            self._connect_for(exchange)

    def _connect_for(self, exchange: Exchange) -> None:
        try:
            self._pool.open(exchange.address).exchange = exchange
        except OSError as error:
            self._slots.end(exchange, monotonic_ns(), self.cannot_connect(exchange.address, error))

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
                self.fail(connection, _broken(error), refill=False)
            return
        if connection.unsent or connection.writing:
            self._pool.watch(connection)

    def _reopen(self, connection: Connection, exchange: Exchange) -> None:
        """The server closed a kept connection before the request reached it: this is no retry."""
        self._health.reopened += 1
        exchange.sent_ns = None
        self._pool.close(connection)
        self._connect_for(exchange)

    def poll(self, timeout_s: float, *, exact: bool = False) -> bool:
        """Serve the waiting connections, and say whether more are ready than were taken."""
        asleep_ns = monotonic_ns()
        if exact:
            wait_exactly(self._pool.pollers[WAITING], timeout_s)
        ready = self._pool.pollers[WAITING].poll(0 if exact else timeout_s, _URGENT_BATCH)
        woke_ns = monotonic_ns()
        overslept_ns = max(woke_ns - asleep_ns - int(timeout_s * 1e9) - _MS, 0)  # beyond the timer's own slack
        lag_ns = asleep_ns - self._woke_ns + overslept_ns
        self.longest_lag_ns = max(self.longest_lag_ns, lag_ns)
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
            self.fail(connection, self.cannot_connect(connection.address, error))
            return False
        self._pool.watch(connection)
        if connection.established and connection.exchange:
            self._health.connects += 1
            self._health.connects_s += (monotonic_ns() - connection.exchange.moved_ns) / 1e9
            self._send(connection, connection.exchange, monotonic_ns())
        elif connection.established:
            self._pool.keep(connection, monotonic_ns(), used=False)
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
            self.fail(connection, (cause, message))
            return
        exchange = connection.exchange
        if exchange is None:
            self._health.silent_closes += 1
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
            self.fail(connection, _broken(error))
            return
        if exchange.first_ns is None or connection.complete or self._is_urgent(connection, data):
            self.attend(connection, exchange)

    def read_streams(self, ready: list[tuple[int, int]]) -> None:
        """Read slow streams. This can run for every token, so it does little else."""
        connections, last_event, last_from = self._pool.connections, self._last_event, self._last_from
        for fd, _ in ready:
            connection = connections[fd]
            recvmsg, feed = connection.recvmsg, connection.feed  # called in place, each would be sought as a method
            try:
                data, ancillary, _, _ = recvmsg(READ_BYTES, ANCILLARY_BYTES)
                feed(data)
            except BlockingIOError:
                continue
            except (OSError, *_NOT_HTTP) as error:
                self.fail(connection, _broken(error))
                continue
            if not data:
                self._read(connection)
                continue
            connection.ancillary = ancillary
            connection.unattended = unattended = connection.unattended + len(data)
            # `_is_urgent`, without the cost of a call
            if connection.complete or unattended > _MOST_UNATTENDED_BYTES or data.find(last_event, last_from) >= 0:
                if len(data) > _MOST_UNATTENDED_BYTES // 2:
                    self._lanes.stop_pausing()
                assert connection.exchange
                self.attend(connection, connection.exchange)

    def _is_urgent(self, connection: Connection, data: bytes) -> bool:
        return connection.unattended > _MOST_UNATTENDED_BYTES or data.find(self._last_event, self._last_from) >= 0

    def attend(self, connection: Connection, exchange: Exchange) -> None:
        """Act on what has been read: time the first fragment, and end the request if it is over."""
        now_ns = monotonic_ns()
        arrival_ns = self.arrival_ns(connection, exchange, now_ns)
        reply = exchange.reply
        if connection.headers_too_large():
            self.fail(connection, ("limit", f"the headers are larger than {MAX_HEADER_BYTES >> 10} KiB"))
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

    def arrival_ns(self, connection: Connection, exchange: Exchange, now_ns: int) -> int:
        return self.clock.arrival_ns(connection.ancillary, exchange.first_ns or exchange.issued_ns, now_ns)

    def _time_first_fragment(self, connection: Connection, exchange: Exchange, arrival_ns: int, now_ns: int) -> None:
        exchange.first_ns = arrival_ns
        exchange.request = b""
        # Writes that queued up unread all bear the last one's stamp; with no stamp, any read may be late.
        if exchange.reply.fragments > 1 or arrival_ns == now_ns:
            doubt_ns = arrival_ns - max(self._unwatched_since_ns, exchange.issued_ns)
            self._health.late_reads += doubt_ns > max(_MS, (arrival_ns - exchange.issued_ns) // 20)
        if self.clock.stamped and not connection.complete and not connection.writing:
            self._lanes.admit(connection, exchange, arrival_ns)

    def _closed_by_server(self, connection: Connection, exchange: Exchange) -> None:
        if not connection.head and connection.was_idle and connection.request_unacknowledged():
            self._reopen(connection, exchange)
        elif connection.ends_by_closing():
            connection.keep_alive = False
            self._finish(connection, exchange, self.arrival_ns(connection, exchange, monotonic_ns()))
        else:
            when = "in mid-response" if connection.head else "without answering"
            self.fail(connection, ("truncated", f"the server closed the connection {when}"))

    def fail(self, connection: Connection, failure: Failure, *, refill: bool = True) -> None:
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
        if reusable and self._slots.needs_connections() and self._target.reuse_connections:
            if connection.lane != WAITING:
                pool.move(connection, WAITING)
            pool.keep(connection, end_ns)
        else:
            pool.close(connection)
        if exchange.end_ns:
            self.lingered_ns += end_ns - exchange.end_ns
        self._slots.end(exchange, exchange.end_ns or end_ns, failure)
        if refill:
            self._slots.refill(end_ns)

    def end_lingering(self, now_ns: int) -> None:
        while self._lingering and self._lingering[0][0] <= now_ns:
            _, connection, ended = self._lingering.popleft()
            if connection.exchange is ended:
                self._finish(connection, ended, now_ns)

    def cannot_connect(self, address: int, error: OSError) -> Failure:
        return "connect", cannot_connect(self._target.addresses[address], error)


def _broken(error: Exception) -> Failure:
    if isinstance(error, OSError):
        return "reset", f"the connection broke: {error}"
    return "protocol", f"the response is not valid HTTP: {error}"
