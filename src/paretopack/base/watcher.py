"""The parent of a launched server, or of the reference client: `python -m paretopack.base.watcher`.

It reads its orders from standard input, and stops the server when that closes. So the server ends
with the job that launched it, even a job that got SIGKILL. The server's output passes through here,
so no secret reaches the log.
"""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from io import BufferedReader
from typing import Literal

import msgspec
import psutil

from paretopack.base import secrets
from paretopack.base.secret_shapes import mask_tokens

SHELL = shutil.which("bash") or "/bin/sh"
_PR_SET_CHILD_SUBREAPER = 36
_CRASHES = {-signal.SIGKILL, -signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGILL, -signal.SIGFPE}
_LONGEST_LINE = 1 << 20


class Orders(msgspec.Struct):
    start: str
    stop: str | None
    env: dict[str, str]
    workdir: str
    log: str
    stop_timeout_s: float
    secrets: list[str]
    ends_by_itself: bool = False  # and is best stopped as by Ctrl-C


class Ended(msgspec.Struct):
    """What the watcher tells the job, as one line."""

    command: Literal["start", "stop"]
    status: int | None  # None where it took too long


def main() -> None:
    orders = msgspec.json.decode(sys.stdin.buffer.readline(), type=Orders)
    if sys.platform == "linux":  # a server that makes itself a daemon stays our descendant
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    ending = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: ending.set())
    threading.Thread(target=_end_with_job, args=(ending,), daemon=True).start()
    read_end, write_end = os.pipe()
    copier = threading.Thread(target=_copy_log, args=(os.fdopen(read_end, "rb"), orders), daemon=True)
    copier.start()

    def shell(command: str) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            [SHELL, "-c", command],
            cwd=orders.workdir,
            env=os.environ | orders.env,
            stdin=subprocess.DEVNULL,
            stdout=write_end,
            stderr=write_end,
            start_new_session=True,
        )

    server = shell(orders.start)
    try:
        _watch(server, ending, orders)
        if orders.ends_by_itself:
            _interrupt(server, orders.stop_timeout_s)
        if orders.stop:
            try:
                _tell(Ended("stop", shell(orders.stop).wait(orders.stop_timeout_s)))
            except subprocess.TimeoutExpired:
                _tell(Ended("stop", None))
    finally:
        _end_all(server, orders.stop_timeout_s)
    os.close(write_end)
    copier.join(2)
    os._exit(0)


def _end_with_job(ending: threading.Event) -> None:
    os.read(0, 1)
    ending.set()


def _watch(server: "subprocess.Popen[bytes]", ending: threading.Event, orders: Orders) -> None:
    """Until the job ends. A start command may return at once, if it leaves a process or has a stop command."""
    while not ending.wait(0.1):
        status = server.poll()
        if status == 0 and not orders.ends_by_itself:
            status = None if _descendants() else _orphans_status()
            status = None if orders.stop and status not in _CRASHES else status  # a helper may just have ended
        if status is not None:
            time.sleep(0.2)  # for its last words to reach the log
            _tell(Ended("start", status))
            ending.wait()


def _orphans_status() -> int:
    """How the processes ended that the start command left behind. A signal says most."""
    statuses = [0]
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses.append(os.waitstatus_to_exitcode(ended[1]))
    return min(statuses) or max(statuses)


def _interrupt(command: "subprocess.Popen[bytes]", timeout_s: float) -> None:
    """The reference client saves its events at the first Ctrl-C, and gives up scoring them at the second."""
    for _ in range(2):
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            if command.poll() is None:
                os.killpg(command.pid, signal.SIGINT)
                command.wait(timeout_s / 2)


def _tell(ended: Ended) -> None:
    with contextlib.suppress(OSError):
        os.write(1, msgspec.json.encode(ended) + b"\n")


def _descendants() -> list[psutil.Process]:
    alive = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            alive += [] if process.status() == psutil.STATUS_ZOMBIE else [process]
    return alive


def _end_all(server: "subprocess.Popen[bytes]", timeout_s: float) -> None:
    for number, wait_s in ((signal.SIGTERM, timeout_s), (signal.SIGKILL, 10.0)):
        signalled: set[psutil.Process] = set()
        deadline = time.monotonic() + wait_s
        while (alive := set(_descendants())) and time.monotonic() < deadline:
            for process in alive - signalled:
                with contextlib.suppress(psutil.Error):
                    process.send_signal(number)
            signalled |= alive
            time.sleep(0.02)
    with contextlib.suppress(OSError):  # where there is no subreaper, orphans are found by their group
        os.killpg(server.pid, signal.SIGKILL)
    with contextlib.suppress(OSError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _copy_log(output: BufferedReader, orders: Orders) -> None:
    overlap = max(map(len, orders.secrets), default=0)
    held = ""
    with open(orders.log, "ab", buffering=0) as log:
        while (piece := output.read1(_LONGEST_LINE)) or held:
            text = secrets.redact(held + piece.decode(errors="surrogateescape"), orders.secrets)
            # An unfinished line may end in the first half of a secret. A progress bar ends its lines with a return.
            cut = max(text.rfind("\n") + 1, text.rfind("\r") + 1) if piece else len(text)
            cut = len(text) - overlap if len(text) - cut > _LONGEST_LINE else cut
            held = text[cut:]
            with contextlib.suppress(OSError):  # a full disk must not block the server on its pipe
                log.write(mask_tokens(text[:cut]).encode(errors="surrogateescape"))


if __name__ == "__main__":
    main()
