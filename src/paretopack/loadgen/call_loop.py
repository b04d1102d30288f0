"""A worker's loop for an API whose requests a library sends. Arrivals are timed as they are read."""

import asyncio
import contextlib
from collections.abc import Callable
from time import monotonic_ns

import msgspec

from paretopack.loadgen.apis import Caller, CallFailed, api_named
from paretopack.loadgen.exchange import Exchange
from paretopack.loadgen.http.pool import CONNECT_TIMEOUT_S
from paretopack.loadgen.loads import ClosedLoop
from paretopack.loadgen.messages import Assignment
from paretopack.loadgen.recorder import Recorder
from paretopack.loadgen.reply import MAX_RESPONSE_BYTES, TOO_LARGE, Failure
from paretopack.loadgen.schedules import schedule_for
from paretopack.loadgen.spec import Health
from paretopack.loadgen.terms.gate import UNSENT, Gate

_TICK_S = 0.05
_STREAMS_PER_CONNECTION = 64  # proxies often allow 100, and the rest would wait unseen in the client


class CallLoop:
    def __init__(self, assignment: Assignment) -> None:
        self.recorder = Recorder(assignment.target, assignment.slots)
        self.health = Health()
        self._assignment = assignment
        self._schedule = schedule_for(assignment, self.health)
        self._gate = Gate(assignment, self.health)
        self._runner = asyncio.Runner()
        self._callers: list[dict[Caller, int]] = [{} for _ in assignment.target.addresses]  # with their streams
        self._calls: dict[asyncio.Task[None], Exchange] = {}
        self._stopping = False

    def open_connections(self) -> None:
        """Connect ahead of the first request. What fails here is left for a request to meet and count."""
        self._runner.run(self._connect())

    async def _connect(self) -> None:
        with contextlib.suppress(CallFailed, TimeoutError):
            for address in range(len(self._callers)):
                for _ in range(0, self._assignment.slots, _STREAMS_PER_CONNECTION * len(self._callers)):
                    preparing = self._new_caller(address).prepare(self._assignment.phase.body["model"])
                    await asyncio.wait_for(preparing, CONNECT_TIMEOUT_S)

    def _new_caller(self, address: int) -> Caller:
        target = self._assignment.target
        connect = api_named(target.api).caller
        assert connect
        self._callers[address][caller := connect(target, target.addresses[address])] = 0
        return caller

    def run(self, epoch_ns: int, tick: Callable[[], bool]) -> None:
        """Run the phase. `tick` is called often, and returns true to stop it."""
        self.recorder.epoch_ns = epoch_ns
        self._schedule.start(epoch_ns)
        self._runner.run(self._run(tick))

    async def _run(self, tick: Callable[[], bool]) -> None:
        schedule, gate, tick_ns = self._schedule, self._gate, 0
        while self._calls or ((schedule.open or gate.waiting) and not self.health.stopped):
            while self._issue():
                pass
            for exchange in gate.released():
                self._start(exchange)
            if (now_ns := monotonic_ns()) >= tick_ns:
                tick_ns = now_ns + int(_TICK_S * 1e9)
                if tick() or self.recorder.aborted:
                    break
            dues_ns = [schedule.due_ns] if self._has_room() else []
            dues_ns += [gate.due_ns] if gate.waiting else []
            nap_s = min([_TICK_S, *(max(due_ns - now_ns, 0) / 1e9 for due_ns in dues_ns)])
            await asyncio.sleep(nap_s)
            self.health.max_lag_ms = max(self.health.max_lag_ms, (monotonic_ns() - now_ns) / 1e6 - nap_s * 1000)
        self._stopping = True
        for task, exchange in (abandoned := list(self._calls.items())):
            task.cancel()
            self._end(task, exchange, ("abandoned", "the run was stopped while this request was in flight"))
        while gate.waiting:
            self._end(None, gate.waiting.popleft(), UNSENT)
        await asyncio.gather(*(task for task, _ in abandoned), return_exceptions=True)
        await asyncio.gather(*(caller.close() for callers in self._callers for caller in callers))

    def _has_room(self) -> bool:
        is_full = len(self._calls) + len(self._gate.waiting) >= self._schedule.most_in_flight
        return self._schedule.open and not (is_full or self._stopping or self.health.stopped)

    def _issue(self) -> bool:
        if exchange := self._schedule.next() if self._has_room() else None:
            self.recorder.first_issue_ns = self.recorder.first_issue_ns or exchange.issued_ns
            if self._gate.admits(exchange):
                self._start(exchange)
        return exchange is not None

    def _start(self, exchange: Exchange) -> None:
        self._calls[asyncio.create_task(self._call(exchange))] = exchange

    async def _call(self, exchange: Exchange) -> None:
        streams, stall_s = self._callers[exchange.address], self._assignment.target.stall_timeout_s
        caller = next((c for c in streams if streams[c] < _STREAMS_PER_CONNECTION), None)
        streams[caller := caller or self._new_caller(exchange.address)] += 1
        try:
            failure = await self._read(caller, exchange, stall_s)
        except CallFailed as failed:
            failure = failed.cause, str(failed)
            if failed.status:
                self._gate.hear(failed.status, failed.head, monotonic_ns())
        except TimeoutError:
            failure = "stall", f"no event came for {stall_s:g} s"
        except Exception as error:  # a library's own, which must not leave the request unaccounted for
            failure = "protocol", f"{type(error).__name__}: {error}"
        streams[caller] -= 1
        task = asyncio.current_task()
        assert task
        self._end(task, exchange, failure)
        if self._issue() and isinstance(self._assignment.phase.load, ClosedLoop):
            self.health.vacant_s += (monotonic_ns() - exchange.end_ns) / 1e9

    async def _read(self, caller: Caller, exchange: Exchange, stall_s: float) -> Failure | None:
        reply, clock = exchange.reply, asyncio.get_running_loop().time
        exchange.sent_ns = monotonic_ns()
        async with asyncio.timeout(stall_s) as deadline:
            async for _ in caller.stream(msgspec.json.decode(exchange.request), exchange.request_rest, reply):
                exchange.end_ns = monotonic_ns()
                if reply.fragments and exchange.first_ns is None:
                    exchange.first_ns = exchange.end_ns
                if len(reply.text) > MAX_RESPONSE_BYTES:
                    return TOO_LARGE
                deadline.reschedule(clock() + stall_s)
        return None

    def _end(self, task: "asyncio.Task[None] | None", exchange: Exchange, failure: Failure | None) -> None:
        if task:
            del self._calls[task]
        exchange.failure = failure
        exchange.end_ns = monotonic_ns() if failure else exchange.end_ns or monotonic_ns()
        self._schedule.ended(exchange)
        self.recorder.last_end_ns = max(self.recorder.last_end_ns, exchange.end_ns)
        self.recorder.backlog.append(exchange)
        self._gate.settle(exchange, self.recorder.record_next())
