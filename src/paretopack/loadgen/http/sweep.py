"""Visits each connection about once a second: parses what has been read, and looks for a stall."""

from time import monotonic_ns

from paretopack.loadgen.exchange import Exchange
from paretopack.loadgen.http import silences
from paretopack.loadgen.http.connection import Connection
from paretopack.loadgen.http.pool import CONNECT_TIMEOUT_S, Pool
from paretopack.loadgen.http.transfers import Transfers
from paretopack.loadgen.spec import Health

STEP_NS = 5_000_000
_LONGEST_PERIOD_NS = 1_000_000_000
_MOST_IN_A_STEP = 128


class Sweep:
    def __init__(self, pool: Pool, transfers: Transfers, health: Health, stall_timeout_s: float) -> None:
        self._pool, self._transfers, self._health = pool, transfers, health
        self._stall_timeout_s, self._stall_ns = stall_timeout_s, int(stall_timeout_s * 1e9)
        self.period_ns = min(_LONGEST_PERIOD_NS, self._stall_ns // 4)
        self._unswept: list[Connection] = []
        self._ends_ns = 0

    def step(self, now_ns: int) -> None:
        """Visit a share of the connections, so that each is seen once in a period."""
        self._transfers.end_lingering(now_ns)
        if not self._unswept and now_ns >= self._ends_ns:
            self._unswept = list(self._pool.connections.values())
            self._ends_ns = now_ns + self.period_ns
        steps_left = max((self._ends_ns - now_ns) // STEP_NS, 1)
        for _ in range(min(-(-len(self._unswept) // steps_left), _MOST_IN_A_STEP)):
            connection = self._unswept.pop()
            exchange = connection.exchange
            if exchange is None:
                continue
            if connection.body:
                self._transfers.attend(connection, exchange)
            if connection.exchange is exchange:
                self._check_for_stall(connection, exchange, now_ns)

    def _check_for_stall(self, connection: Connection, exchange: Exchange, now_ns: int) -> None:
        still_ns = now_ns - exchange.moved_ns
        if exchange.first_ns is not None:
            heard_ns = min(self._transfers.arrival_ns(connection, exchange, monotonic_ns()), exchange.moved_ns)
            silences.look(connection, exchange, heard_ns, now_ns, self._health)
        if not connection.established and still_ns > min(self._stall_ns, CONNECT_TIMEOUT_S * 1e9):
            self._transfers.fail(
                connection, self._transfers.cannot_connect(connection.address, TimeoutError("timed out"))
            )
        elif still_ns > self._stall_ns:
            self._transfers.fail(connection, ("stall", f"no event came for {self._stall_timeout_s:g} s"))
