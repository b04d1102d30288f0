"""What shows of the reference client while it runs: its log at once, and its events late.

It sends events to their writer a thousand at a time. The writer keeps them in /dev/shm until the run ends.
"""

import contextlib
import re
import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from paretopack.base.errors import InputError
from paretopack.loadgen.records import Record
from paretopack.runs.client.events import EVENTS_FILE, ReferenceEvents

BAR = re.compile(r"\(Streaming: \w+\):.*?(\d+)(?:/\d+|it) \[(?:.*errors=(\d+))?")
_SESSION = r"(\d\d):(\d\d),(\d{3}) - \S+\.session - INFO - "
_STARTED = re.compile(_SESSION + r"Starting phase: (.*) \((performance|accuracy|warmup)\)$")
_COMPLETED = re.compile(_SESSION + r"Phase .* complete: (\d+) samples issued$")
_READ_BYTES = 4 << 20
_ZONE_S = 900  # time zones differ by multiples of this
_LONGEST_LAG_S = 5.0  # an older stamp is taken to be from another machine's clock


@dataclass(frozen=True)
class Started:
    name: str
    kind: str
    at_s: float  # on `time.monotonic`


@dataclass(frozen=True)
class Completed:
    issued: int


@dataclass(frozen=True)
class Counted:
    """Over all phases but the client's own warm-up."""

    ended: int
    errors: int


class Growing:
    """A file that another process appends to."""

    def __init__(self, path: Path, line_ends: bytes = b"\n") -> None:
        self._path, self._ends = path, re.compile(b"[%s]" % line_ends)
        self._offset, self._rest = 0, b""

    def new_lines(self) -> list[bytes]:
        try:
            with self._path.open("rb") as file:
                file.seek(self._offset)
                piece = file.read(_READ_BYTES)
        except OSError:
            return []
        self._offset += len(piece)
        *lines, self._rest = self._ends.split(self._rest + piece) if piece else [self._rest]
        return lines


class LogFeed:
    def __init__(self, log: Path) -> None:
        self._log = Growing(log, b"\r\n")

    def news(self) -> Iterator[Started | Completed | Counted]:
        for line in (line.decode(errors="replace") for line in self._log.new_lines()):
            if bar := BAR.search(line):
                yield Counted(int(bar[1]), int(bar[2] or 0))
            if started := _STARTED.search(line):
                stamp_s = 60 * int(started[1]) + int(started[2]) + int(started[3]) / 1e3
                lag_s = (time.time() - stamp_s) % _ZONE_S
                yield Started(started[4], started[5], time.monotonic() - (lag_s if lag_s < _LONGEST_LAG_S else 0))
            elif completed := _COMPLETED.search(line):
                yield Completed(int(completed[4]))


class EventFeed:
    def __init__(self, path: Path, client: psutil.Process | None = None) -> None:
        self._file, self._events, self._client = Growing(path), ReferenceEvents(path), client

    def interrupt_client(self) -> bool:
        """Ctrl-C would reach the writer too, and the last batch of events, with the server's error, would be lost."""
        with contextlib.suppress(psutil.Error):
            if self._client:
                self._client.send_signal(signal.SIGINT)
                return True
        return False

    def ended(self) -> Iterator[tuple[str, Record]]:
        for line in self._file.new_lines():
            if request := self._events.take(line):
                yield request


def live_events() -> EventFeed | None:
    """Those of the client that this process started. None where it runs in a container, or on another machine."""
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error, ValueError, IndexError, InputError):
            words = process.cmdline()
            if any(word.endswith(".event_logger") for word in words):
                return EventFeed(Path(words[words.index("--log-dir") + 1], EVENTS_FILE), process.parent())
    return None
