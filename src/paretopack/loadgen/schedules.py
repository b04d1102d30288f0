"""When a worker issues which request: at fixed concurrency, at an arrival rate, by a trace, or in conversations."""

import bisect
import heapq
from collections import deque
from collections.abc import Callable, Iterator
from itertools import count, islice
from time import monotonic_ns

from paretopack.loadgen import limits
from paretopack.loadgen.apis import api_named
from paretopack.loadgen.arrivals import arrival_times_s
from paretopack.loadgen.exchange import Exchange
from paretopack.loadgen.ledger import Ledger
from paretopack.loadgen.loads import Arrivals, ClosedLoop, Conversations, Load, Trace
from paretopack.loadgen.messages import Assignment
from paretopack.loadgen.requests import Requests, reader_for
from paretopack.loadgen.sample_requests import SampleRequests
from paretopack.loadgen.script import Script
from paretopack.loadgen.spec import Health
from paretopack.loadgen.trace import Entry, TraceRequests, read_entries

NEVER = 1 << 62
_LATE_NS = 5_000_000
_AHEAD_NS = 1_000_000_000  # how long before it is due a trace's request may be made
_FIRST_NS = 50_000_000
_MOST_AHEAD_BYTES = 16 << 20
_CLEAR_NS = 2_000_000  # ahead of a request that is due, and at most half of the gap since the last


class Schedule:
    """`next` gives a request once `due_ns` has come, until `open` is false. It is told of each end."""

    def __init__(self, assignment: Assignment, health: Health, samples: int) -> None:
        self.open = True
        self.due_ns = 0
        self.clear_from_ns = NEVER  # from then until `due_ns`, the worker begins nothing that can wait
        self.most_in_flight = self.first_connections = assignment.slots
        self._health, self._phase = health, assignment.phase
        self._ledger = Ledger(assignment.ledger_fd, self._phase, samples, shared=assignment.workers > 1)
        self._reply = reader_for(api_named(assignment.target.api), self._phase)
        self._busy = [0] * len(assignment.target.addresses)
        self._turn = assignment.number
        self._time_is_up = self._phase.min_duration_s == 0
        self._up_at_ns = 0

    def start(self, epoch_ns: int) -> None:
        pass

    def next(self) -> Exchange | None:
        raise NotImplementedError

    def due_by(self, at_ns: int) -> int:
        """How many requests are known to be due by then, for connections to be opened ahead."""
        return 0

    def ended(self, exchange: Exchange) -> None:
        self._busy[exchange.address] -= 1
        if exchange.end_ns >= self._up_at_ns:
            self._time_is_up = True

    def _take_address(self) -> int:
        """That with the least in flight; among equals, each in turn."""
        busy, address = self._busy, 0
        if (addresses := len(busy)) > 1:
            address = min(((self._turn + step) % addresses for step in range(addresses)), key=busy.__getitem__)
            self._turn = address + 1
        busy[address] += 1
        return address

    def _begin(self, now_ns: int) -> None:
        self._up_at_ns = now_ns + int(self._phase.min_duration_s * 1e9)


def _requests_for(assignment: Assignment) -> Requests | SampleRequests:
    return (SampleRequests if api_named(assignment.target.api).work else Requests)(assignment.target, assignment.phase)


class _Refilling(Schedule):
    def __init__(self, assignment: Assignment, health: Health) -> None:
        self._requests = _requests_for(assignment)
        super().__init__(assignment, health, self._requests.samples)

    def next(self) -> Exchange | None:
        index = self._ledger.claim(self._time_is_up)
        if index is None:
            self.open = False
            return None
        exchange = self._requests.exchange(index, self._take_address())
        if not self._up_at_ns:
            self._begin(exchange.issued_ns)
        return exchange


class _Arriving(Schedule):
    """A request counts as issued when it was due, so no delay of the client's can hide a server's queue."""

    def __init__(self, assignment: Assignment, health: Health) -> None:
        phase = assignment.phase
        assert isinstance(phase.load, Arrivals)
        assert phase.requests
        self._requests = _requests_for(assignment)
        super().__init__(assignment, health, self._requests.samples)
        self.most_in_flight = limits.streams_per_worker()
        times_s = arrival_times_s(phase.load.rate, phase.arrival_seed, phase.load.gap_cv)
        every = zip(range(phase.requests), times_s, strict=False)
        self._own = (arrival for arrival in every if arrival[0] % assignment.workers == assignment.number)

    def start(self, epoch_ns: int) -> None:
        self._epoch_ns = epoch_ns + 10 * _LATE_NS  # for every worker to have heard the word to start
        self._advance()

    def _advance(self) -> None:
        self._index, at_s = next(self._own, (-1, 0.0))
        self.open, self.due_ns = self._index >= 0, self._epoch_ns + int(at_s * 1e9)

    def next(self) -> Exchange | None:
        if (now_ns := monotonic_ns()) < self.due_ns:
            return None
        self._ledger.count()
        self._health.late_issues += now_ns - self.due_ns > _LATE_NS
        exchange = self._requests.exchange(self._index, self._take_address())
        exchange.issued_ns = self.due_ns
        self._advance()
        return exchange


class _Replaying(Schedule):
    """As `_Arriving`, at a trace's times. Requests are made in the gaps, so that a burst has only to be sent.

    So `due_ns` may also be the time to make one, and `next` then gives none.
    """

    def __init__(self, assignment: Assignment, health: Health) -> None:
        phase = assignment.phase
        assert isinstance(phase.load, Trace)
        assert phase.requests
        super().__init__(assignment, health, phase.requests)
        self.most_in_flight = limits.streams_per_worker()
        self._requests, self._speed = TraceRequests(assignment.target, phase), phase.load.speed
        self._own = _share_of(assignment)
        self._coming = next(self._own, None)  # the first that is not made yet
        self._made: deque[tuple[int, int, bytes]] = deque()  # when each is due, its index and its body
        self._made_bytes = self._epoch_ns = 0
        self._last_ns = -NEVER
        while self._making_ns() <= 0:
            self._make()
        # The rest are opened as they are needed. On a threaded server, an idle one holds a thread.
        self.first_connections = self.due_by(_FIRST_NS)

    def start(self, epoch_ns: int) -> None:
        self._epoch_ns = epoch_ns + 10 * _LATE_NS  # for every worker to have heard the word to start
        self._look_ahead()

    def next(self) -> Exchange | None:
        if (now_ns := monotonic_ns()) < self.due_ns:
            return None
        if not self._made or now_ns < self.clear_from_ns:
            self._make()
            self._look_ahead()
            now_ns = monotonic_ns()
        if now_ns < (due_ns := self._epoch_ns + self._made[0][0]):
            if now_ns >= self.clear_from_ns:
                self.due_ns = due_ns
            return None
        self._last_ns, index, body = self._made.popleft()
        self._made_bytes -= len(body)
        self._ledger.count()
        self._health.late_issues += now_ns - due_ns > _LATE_NS
        address = self._take_address()
        request = self._requests.request(body, address)
        exchange = Exchange(index, address, index, self._requests.salt, request, due_ns, now_ns, self._reply())
        self._look_ahead()
        return exchange

    def due_by(self, at_ns: int) -> int:
        return bisect.bisect(self._made, at_ns - self._epoch_ns, key=lambda made: made[0])

    def _make(self) -> None:
        assert self._coming
        index, entry = self._coming
        body = self._requests.body(entry, index)
        self._made.append((round(entry.at_ns / self._speed), index, body))
        self._made_bytes += len(body)
        self._coming = next(self._own, None)

    def _making_ns(self) -> int:
        """When to make the next, since the epoch."""
        if not self._coming or self._made_bytes >= _MOST_AHEAD_BYTES:
            return NEVER
        return round(self._coming[1].at_ns / self._speed) - _AHEAD_NS

    def _look_ahead(self) -> None:
        self.open = bool(self._made or self._coming)
        first_ns = self._made[0][0] if self._made else NEVER
        self.due_ns = self._epoch_ns + min(first_ns, self._making_ns())
        self.clear_from_ns = self._epoch_ns + first_ns - min(_CLEAR_NS, (first_ns - self._last_ns) // 2)


def _share_of(assignment: Assignment) -> Iterator[tuple[int, Entry]]:
    """The workers take a trace's requests in turn."""
    first, step = assignment.number, assignment.workers
    with open(assignment.phase.prompts_file, "rb") as file:
        yield from zip(count(first, step), read_entries(islice(file, first, assignment.phase.requests, step)))


class _Conversing(Schedule):
    """Each slot plays one conversation after another, with one turn in flight, on one address.

    The measured window closes when the first conversation ends with none left to follow it. The others play on.
    """

    def __init__(self, assignment: Assignment, health: Health) -> None:
        self._script = Script(assignment.target, assignment.phase, api_named(assignment.target.api).route)
        super().__init__(assignment, health, len(self._script.conversations))
        self._slots = assignment.slots
        self._waiting: list[tuple[int, int, int, int]] = []  # when a turn is due, its conversation, place and address
        self._playing: dict[int, tuple[int, int]] = {}  # by the request's index

    def start(self, epoch_ns: int) -> None:
        for _ in range(self._slots):
            self._start_conversation(epoch_ns)
        self._look_ahead()

    def next(self) -> Exchange | None:
        if (now_ns := monotonic_ns()) < self.due_ns:
            return None
        due_ns, number, place, address = heapq.heappop(self._waiting)
        built, rest = self._script.build(number, place, address)
        exchange = Exchange(self._ledger.count(), address, *built, at_ns := monotonic_ns(), at_ns, self._reply(), rest)
        self._playing[exchange.index] = number, place
        self._health.vacant_s += (now_ns - due_ns) / 1e9
        if not self._up_at_ns:
            self._begin(exchange.issued_ns)
        self._look_ahead()
        return exchange

    def ended(self, exchange: Exchange) -> None:
        """A turn that failed ends nothing: the history comes from the file, and not from the answers."""
        number, place = self._playing.pop(exchange.index)
        if place + 1 < len(self._script.conversation(number).turns):
            self._await_turn(exchange.end_ns, number, place + 1, exchange.address)
        else:
            super().ended(exchange)
            if not self._start_conversation(exchange.end_ns):
                self._ledger.close_window()
        self._look_ahead()

    def _start_conversation(self, at_ns: int) -> bool:
        if (number := self._ledger.claim(self._time_is_up)) is not None:
            self._await_turn(at_ns, number, 0, self._take_address())
        return number is not None

    def _await_turn(self, after_ns: int, number: int, place: int, address: int) -> None:
        delay_s = self._script.conversation(number).turns[place].delay_s
        heapq.heappush(self._waiting, (after_ns + int(delay_s * 1e9), number, place, address))

    def _look_ahead(self) -> None:
        self.open = bool(self._waiting or self._playing)
        self.due_ns = self._waiting[0][0] if self._waiting else NEVER


_BY_LOAD: dict[type[Load], Callable[[Assignment, Health], Schedule]] = {
    ClosedLoop: _Refilling,
    Arrivals: _Arriving,
    Trace: _Replaying,
    Conversations: _Conversing,
}


def schedule_for(assignment: Assignment, health: Health) -> Schedule:
    return _BY_LOAD[type(assignment.phase.load)](assignment, health)
