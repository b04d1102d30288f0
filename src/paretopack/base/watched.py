"""A shell command that runs under the watcher, and so cannot outlive the job."""

import os
import re
import select
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from paretopack.base import files
from paretopack.base.watcher import Ended, Orders

_TAIL_BYTES = 8192
_TAIL_LINES = 12
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")  # vLLM colours each line, even in a file


def search_path(path: str | None = None) -> str:
    """Programs of paretopack's own environment must be found where that was never activated."""
    return f"{path or os.environ.get('PATH', os.defpath)}:{Path(sys.executable).parent}"


class Watched:
    def __init__(self, orders: Orders, locks: Sequence[int]) -> None:
        self.log = Path(orders.log)
        files.write_bytes(self.log, b"")
        with self.log.open("ab") as log:
            self._watcher = subprocess.Popen(
                [sys.executable, "-P", "-m", "paretopack.base.watcher"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                pass_fds=locks,  # the next run waits until these processes have gone
                start_new_session=True,
            )
        assert self._watcher.stdin
        self._watcher.stdin.write(msgspec.json.encode(orders) + b"\n")

    def exit_status(self, wait_s: float) -> int | None:
        """The command's, once it has ended. If the watcher itself died, that counts as a failure."""
        assert self._watcher.stdout
        if not select.select([self._watcher.stdout], [], [], wait_s)[0]:
            return None
        line = self._watcher.stdout.readline()
        return msgspec.json.decode(line, type=Ended).status if line else self._watcher.wait() or 1

    def end(self) -> list[Ended]:
        """Stop whatever is left, and return what the watcher has not yet told."""
        return msgspec.json.Decoder(Ended).decode_lines(self._watcher.communicate()[0])


def run_command(
    command: str,
    workdir: str,
    log: Path,
    hidden: list[str],
    give_up: Callable[[], object],
    env: dict[str, str] | None = None,
    locks: Sequence[int] = (),
    stop_timeout_s: float = 2.0,
) -> int | None:
    """The exit status, or None where `give_up` said so first."""
    env = {"PATH": search_path(), **(env or {})}
    process = Watched(Orders(command, None, env, workdir, str(log), stop_timeout_s, hidden, True), locks)
    try:
        while (status := process.exit_status(0.1)) is None and not give_up():
            pass
        return status
    finally:
        process.end()


def log_tail(log: Path) -> list[str]:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - _TAIL_BYTES, 0))
        return [line for line in _COLOUR.sub("", file.read().decode(errors="replace")).splitlines() if line.strip()]


def last_words(lines: list[str], whose: str = "Its") -> str:
    shown = "".join(f"\n    {line[:300]}" for line in lines[-_TAIL_LINES:])
    return f" {whose} log ends:{shown}" if shown else f" {whose} log is empty."
