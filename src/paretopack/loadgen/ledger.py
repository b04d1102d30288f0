"""The count of requests issued, shared by all workers.

Handing out indices from one counter keeps every slot busy to the last request, however unevenly
the workers run, and lets the phase end exactly at the end of a pass.
"""

import fcntl
import mmap
import os

from paretopack.loadgen.spec import Phase

SIZE = 16
_NEXT, _CLOSED = 0, 1


class Ledger:
    def __init__(self, descriptor: int, phase: Phase, samples: int, *, shared: bool) -> None:
        self._cells = memoryview(mmap.mmap(descriptor, SIZE)).cast("q")
        self._descriptor = descriptor
        self._shared = shared
        self._exact = phase.requests is not None
        self._least = samples * phase.min_passes if phase.requests is None else phase.requests
        self._samples = samples

    def claim(self, time_is_up: bool) -> int | None:
        """The next request's index, or None once the phase has issued its last."""
        if self._shared:
            # A record lock belongs to its process, and so dies with a killed worker.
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


def issued(descriptor: int) -> int:
    return memoryview(os.pread(descriptor, SIZE, 0)).cast("q")[_NEXT]
