"""When to read slow streams.

Reading costs far more than parsing, and the middle of a stream is read only to find its end, which
the kernel's stamp times exactly however late it is read. Lateness costs load: the slot is vacant.

So a slow stream that may end is DUE, and is looked at every millisecond, which saves a wake-up for each
event. One that is too young to end is FLOWING, and those are read in rounds, several events at a time.
"""

from collections import deque
from collections.abc import Callable
from time import monotonic_ns

from paretopack.loadgen.exchange import Exchange
from paretopack.loadgen.http.connection import Connection
from paretopack.loadgen.http.foresight import Foresight
from paretopack.loadgen.http.pool import DUE, FLOWING, Pool

NAP_S = 0.001
_SLOW_STREAM_NS = 250_000_000  # from here on, a nap costs under 0.4% of the load
_FEWEST_SLOTS = 32  # with fewer there is little to save
_SHORTEST_STAY_NS = 100_000_000  # in FLOWING. A shorter one saves less than the move costs
_ROUNDS_PER_STAY = 8
_LONGEST_PAUSE_NS = 100_000_000
_BATCH = 64
_CROWD = 16  # ends in one batch


class Lanes:
    def __init__(self, pool: Pool, slots: int, stall_ns: int) -> None:
        self.behind = False  # more streams are ready than were read
        self._pool = pool
        self._sizes = pool.lane_sizes
        self._longest_pause_ns = min(_LONGEST_PAUSE_NS, stall_ns // 8)
        self._worthwhile = slots >= _FEWEST_SLOTS
        self._typical_ns = _SLOW_STREAM_NS  # a running mean of latency. Until one ends, streams count as slow
        self._foresight = Foresight(slots)
        self._young: deque[tuple[int, Connection, Exchange]] = deque()  # the FLOWING, by their first fragments
        self._next_round_ns = self._left_in_round = self._ends = 0

    @property
    def in_use(self) -> bool:
        return self._sizes[FLOWING] + self._sizes[DUE] > 0

    def note_end(self, exchange: Exchange) -> None:
        self._ends += 1
        self._typical_ns += (exchange.end_ns - exchange.issued_ns - self._typical_ns) >> 3
        if exchange.first_ns is not None and (self._young or self._typical_ns >= _SHORTEST_STAY_NS):
            self._foresight.note(exchange.end_ns - exchange.first_ns)

    def stop_pausing(self) -> None:
        """For streams so fast that a pause could fill a socket's buffer, and so slow the server."""
        self._longest_pause_ns = self._next_round_ns = 0

    def admit(self, connection: Connection, exchange: Exchange, first_ns: int) -> None:
        """Take a stream whose first fragment has come, if it is likely to be slow."""
        if not self._worthwhile or max(self._typical_ns, first_ns - exchange.issued_ns) < _SLOW_STREAM_NS:
            return
        if self._longest_pause_ns and self._foresight.safe_ns >= _SHORTEST_STAY_NS:
            self._pool.move(connection, FLOWING)
            self._young.append((first_ns, connection, exchange))
        else:
            self._pool.move(connection, DUE)

    def serve(self, read: Callable[[list[tuple[int, int]]], None]) -> bool:
        """Have one batch of each lane read. Say whether a crowd of streams is ending."""
        self.behind, self._ends = False, 0
        if self._young:
            self._recall()
        if self._sizes[DUE]:
            read(due := self._pool.pollers[DUE].poll(0, _BATCH))
            self.behind = len(due) == _BATCH
        crowd = self.behind and self._ends >= _CROWD
        if self._sizes[FLOWING]:
            self._go_round(read, _BATCH // 8 if crowd else _BATCH // 2 if self.behind else _BATCH)
        return crowd

    def _recall(self) -> None:
        young, begun_by_ns = self._young, monotonic_ns() - self._foresight.safe_ns
        while young and young[0][0] <= begun_by_ns:
            _, connection, exchange = young.popleft()
            if connection.exchange is exchange:
                self._pool.move(connection, DUE)

    def _go_round(self, read: Callable[[list[tuple[int, int]]], None], most: int) -> None:
        now_ns, foresight = monotonic_ns(), self._foresight
        if now_ns >= self._next_round_ns or not foresight.trusted:
            self._next_round_ns = now_ns + min(foresight.safe_ns // _ROUNDS_PER_STAY, self._longest_pause_ns)
            self._left_in_round = self._sizes[FLOWING]
        if self._left_in_round > 0:
            read(flowing := self._pool.pollers[FLOWING].poll(0, most))
            self._left_in_round = self._left_in_round - most if len(flowing) == most else 0
            self.behind |= self._left_in_round > 0
