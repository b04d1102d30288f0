"""A worker process: `python -m paretopack.loadgen.worker`, started by the coordinator."""

import contextlib
import fcntl
import gc
import os
import sys
import threading
import time
from typing import TYPE_CHECKING

import msgspec
import zmq

from paretopack.loadgen import limits, messages
from paretopack.loadgen.apis import api_named
from paretopack.loadgen.http.loop import Loop

if TYPE_CHECKING:
    from paretopack.loadgen.call_loop import CallLoop

_ACCOUNT_EVERY_S = 0.5
_ROOM_FOR_SOCKETS = 1 << 16


def main() -> None:
    assignment = msgspec.json.decode(sys.stdin.buffer.readline(), type=messages.Assignment)
    _make_room_for_sockets()
    threading.Thread(target=_exit_with_coordinator, daemon=True).start()
    coordinator = zmq.Context().socket(zmq.DEALER)
    coordinator.setsockopt(zmq.IDENTITY, b"w%d" % assignment.number)
    coordinator.connect(assignment.coordinator)

    loop = _loop_for(assignment)
    loop.open_connections()
    coordinator.send(messages.READY)
    order, *epoch = coordinator.recv_multipart()

    account_due_s = 0.0

    def tick() -> bool:
        nonlocal account_due_s
        report = loop.recorder.report()
        if (now_s := time.monotonic()) >= account_due_s:
            report.so_far, account_due_s = (assignment.number, loop.health), now_s + _ACCOUNT_EVERY_S
        if report.records or report.so_far:
            coordinator.send_multipart([messages.REPORT, msgspec.msgpack.encode(report)])
        return bool(coordinator.poll(0))

    wall_s, cpu_s = time.monotonic(), time.process_time()
    if order == messages.GO:
        loop.run(int(epoch[0]), tick)
    final = loop.recorder.report()
    final.health = loop.health
    final.health.totals = loop.recorder.totals
    final.health.wall_s = time.monotonic() - wall_s
    final.health.cpu_s = time.process_time() - cpu_s
    final.health.peak_memory_mb = limits.peak_memory_mb()
    coordinator.send_multipart([messages.REPORT, msgspec.msgpack.encode(final)])
    threading.Event().wait()  # the coordinator closes standard input once it holds every report


def _make_room_for_sockets() -> None:
    """Linux enlarges a process's table of descriptors as it fills. With threads, each step pauses it for some 10 ms."""
    with contextlib.suppress(OSError):
        os.close(fcntl.fcntl(0, fcntl.F_DUPFD, min(limits.raise_open_files(), _ROOM_FOR_SOCKETS) - 1))


def _loop_for(assignment: messages.Assignment) -> "Loop | CallLoop":
    if api_named(assignment.target.api).caller:
        from paretopack.loadgen.call_loop import CallLoop  # asyncio is slow to import

        return CallLoop(assignment)
    gc.disable()  # a collection would pause every stream, and this loop makes no cycles
    return Loop(assignment)


def _exit_with_coordinator() -> None:
    """Standard input closes when the coordinator ends, even by SIGKILL."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    main()
