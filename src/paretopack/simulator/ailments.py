"""Faults of the whole server, of the kinds that a run's diagnosis names."""

import asyncio
import itertools
from dataclasses import replace

from paretopack.simulator.batcher import Batcher, Counters, Sequence

_FEW_SLOTS = 2
_SLOW_CLOCK = 0.6
_XID = 79  # "GPU has fallen off the bus"
_RESTART_S = 0.3
_PAUSE_S = 1.5
_STRANGERS = 4
_STRANGERS_TOKENS = 32
_UNEVEN_EVERY = 6


class Fleet:
    """The replicas, their router, and what ails them."""

    def __init__(self, replicas: list[Batcher]) -> None:
        self.replicas = replicas
        self.ailing: set[str] = set()
        self._turns = itertools.count()
        self._beginning = asyncio.Queue[str]()

    @property
    def load(self) -> int:
        return sum(replica.load for replica in self.replicas)

    def submit(self, sequence: Sequence) -> None:
        """To the replica with the least load. The last one is the one that ails."""
        starved = "idle-replica" in self.ailing or (
            "uneven-replica" in self.ailing and next(self._turns) % _UNEVEN_EVERY
        )
        min(self.replicas[:-1] if starved else self.replicas, key=lambda replica: replica.load).submit(sequence)

    def begin(self, name: str) -> None:
        if name not in self.ailing:
            self.ailing.add(name)
            self._beginning.put_nowait(name)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for replica in self.replicas:
                tasks.create_task(replica.run())
            while True:
                tasks.create_task(self._ail(await self._beginning.get(), self.replicas[-1]))

    async def _ail(self, name: str, replica: Batcher) -> None:
        match name:
            case "queue":
                replica.speed = replace(replica.speed, max_batch=_FEW_SLOTS)
            case "slow-clock":
                replica.clock_share = _SLOW_CLOCK
            case "xid":
                replica.xid = _XID
            case "restart":  # no request fails, as behind a router that resumes them
                replica.counters, replica.pause_s = Counters(), _RESTART_S
            case "other-traffic":
                for _ in range(_STRANGERS):
                    _send_a_stranger(replica)
        while name == "kv-full":  # the cache shrinks until it holds too little, and stays so
            await asyncio.sleep(0.2)
            if replica.counters.preemptions:
                break
            if len(replica.running) > 1:
                held = sum(sequence.held_tokens for sequence in replica.running)
                replica.speed = replace(replica.speed, kv_tokens=max(held * 2 // 3, 1))
        while name == "pause":
            replica.pause_s = _PAUSE_S
            await asyncio.sleep(_PAUSE_S + 0.7)


def _send_a_stranger(replica: Batcher) -> None:
    """Each is followed by another."""

    def emit() -> bool:
        if sequence.output_tokens < _STRANGERS_TOKENS:
            return True
        _send_a_stranger(replica)
        return False

    replica.submit(sequence := Sequence(_STRANGERS_TOKENS, emit))
