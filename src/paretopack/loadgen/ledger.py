"""The counts that all workers share.

Handing out indices from one counter keeps every slot busy to the last request, however unevenly
the workers run, and lets the phase end exactly at the end of a pass.
"""

import contextlib
import fcntl
import mmap
import os
from collections.abc import Iterator

from paretopack.loadgen.loads import ClosedLoop
from paretopack.loadgen.spec import Phase

SIZE = 40
_NEXT, _CLOSED, _COUNTED, _WINDOW, _PAUSE = range(5)


class Ledger:
    def __init__(self, descriptor: int, phase: Phase, samples: int, *, shared: bool) -> None:
        self._cells = memoryview(mmap.mmap(descriptor, SIZE)).cast("q")
        self._descriptor = descriptor
        self._shared = shared
        self._exact = phase.requests is not None
        self._least = samples * phase.min_passes if phase.requests is None else phase.requests
        self._samples = samples

    def claim(self, time_is_up: bool) -> int | None:
        """The index of the next request or conversation, or None once the phase has begun its last."""
        if self._shared:  # `_locked`, without its cost
            fcntl.lockf(self._descriptor, fcntl.LOCK_EX)
        cells = self._cells
        index = cells[_NEXT]
        closed = cells[_CLOSED] or (
            index >= self._least and (self._exact or (time_is_up and index % self._samples == 0))
        )
        if closed:
            cells[_CLOSED] = 1
        else:
            cells[_NEXT] = index + 1
        if self._shared:
            fcntl.lockf(self._descriptor, fcntl.LOCK_UN)
        return None if closed else index

    def count(self) -> int:
        """Note a request that no claim stands for, and return how many came before it."""
        with self._locked():
            self._cells[_COUNTED] += 1
            return self._cells[_COUNTED] - 1

    def close_window(self) -> None:
        """Requests that are counted from now on are not measured."""
        with self._locked():
            self._cells[_WINDOW] = self._cells[_WINDOW] or self._cells[_COUNTED]

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        # A record lock belongs to its process, and so dies with a killed worker.
        fcntl.lockf(self._descriptor, fcntl.LOCK_EX)
        yield
        fcntl.lockf(self._descriptor, fcntl.LOCK_UN)


class Pause:
    """The moment until which no worker sends anything, on the monotonic clock."""

    def __init__(self, descriptor: int) -> None:
        self._cells = memoryview(mmap.mmap(descriptor, SIZE)).cast("q")
        self._descriptor = descriptor

    @property
    def until_ns(self) -> int:
        return self._cells[_PAUSE]

    def extend(self, until_ns: int) -> None:
        fcntl.lockf(self._descriptor, fcntl.LOCK_EX)
        self._cells[_PAUSE] = max(self._cells[_PAUSE], min(until_ns, 1 << 62))
        fcntl.lockf(self._descriptor, fcntl.LOCK_UN)


def totals(descriptor: int, phase: Phase) -> tuple[int, int | None]:
    """The requests issued, and how many of them before a window closed."""
    cells = memoryview(os.pread(descriptor, SIZE, 0)).cast("q")
    return cells[_NEXT if isinstance(phase.load, ClosedLoop) else _COUNTED], cells[_WINDOW] or None
