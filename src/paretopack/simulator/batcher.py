"""Continuous batching: each step gives every running request one token, and takes longer as the
batch grows. Requests beyond the batch's size queue. So throughput saturates and latency climbs."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Speed:
    step_ms: float = 4.0
    sequence_ms: float = 0.25  # added to a step for each running request
    prompt_token_ms: float = 0.02  # added to the step in which a request joins
    max_batch: int = 48
    kv_tokens: int = 1 << 26  # past this, the newest request goes back to the queue


@dataclass
class Sequence:
    prompt_tokens: int  # that have to be computed
    emit: Callable[[], bool]  # sends the next token, and says whether more follow
    cached_tokens: int = 0
    output_tokens: int = 0

    @property
    def held_tokens(self) -> int:
        return self.prompt_tokens + self.output_tokens


@dataclass
class Counters:
    started_at_s: float = field(default_factory=time.time)
    requests: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    preemptions: int = 0


class Batcher:
    """One replica."""

    def __init__(self, speed: Speed) -> None:
        self.speed = speed
        self.waiting: deque[Sequence] = deque()
        self.running: list[Sequence] = []
        self.counters = Counters()
        self.kv_usage = 0.0
        self.deferred = (
            0  # those for which the last step had no room. As in vLLM, one that came since is not among them
        )
        self.clock_share = 1.0  # of the device's full clock
        self.xid = 0  # the device's last error
        self.pause_s = 0.0  # added to the next step
        self._arrived = asyncio.Event()

    @property
    def load(self) -> int:
        return len(self.running) + len(self.waiting)

    def submit(self, sequence: Sequence) -> None:
        self.waiting.append(sequence)
        self._arrived.set()

    async def run(self) -> None:
        clock = asyncio.get_running_loop().time
        due = clock()
        while True:
            if not self.load:
                self.kv_usage, self.deferred = 0.0, 0
                self._arrived.clear()
                await self._arrived.wait()
                due = clock()
            speed = self.speed
            prefill_ms = speed.prompt_token_ms * self._schedule()
            step_s = (speed.step_ms + speed.sequence_ms * len(self.running) + prefill_ms) / 1000 / self.clock_share
            step_s, self.pause_s = step_s + self.pause_s, 0.0
            # Timers overshoot. Steps keep to a schedule, but never catch up by more than half of one.
            due = max(due + step_s, clock() + step_s / 2)
            await asyncio.sleep(due - clock())
            self._step()

    def _schedule(self) -> int:
        """Fit the batch to its size and to the KV cache. Returns the tokens to compute for those that join."""
        speed, running, waiting = self.speed, self.running, self.waiting
        held, joining = sum(sequence.held_tokens for sequence in running), 0
        while held > speed.kv_tokens and len(running) > 1:
            waiting.appendleft(running.pop())
            held -= waiting[0].held_tokens
            self.counters.preemptions += 1
        while waiting and len(running) < speed.max_batch:
            if running and held + joining + waiting[0].held_tokens > speed.kv_tokens:
                break
            running.append(sequence := waiting.popleft())
            joining += sequence.held_tokens
            if not sequence.output_tokens:
                self.counters.prompt_tokens += sequence.prompt_tokens + sequence.cached_tokens
                self.counters.cached_tokens += sequence.cached_tokens
        self.kv_usage, self.deferred = min((held + joining) / speed.kv_tokens, 1.0), len(waiting)
        return joining

    def _step(self) -> None:
        batch = self.running
        for sequence in batch:
            sequence.output_tokens += 1
        self.running = [sequence for sequence in batch if sequence.emit()]
        self.counters.output_tokens += len(batch)
        self.counters.requests += len(batch) - len(self.running)
