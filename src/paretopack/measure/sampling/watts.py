"""The command `monitor.power`. It prints watts, a line for each device, and either exits or keeps printing."""

import contextlib
import os
import re
import select
import signal
import subprocess
import threading
import time
import tty
from collections import Counter
from collections.abc import Iterator

from paretopack.measure.sampling.probe import Failed, Key, Reading
from paretopack.runs.vocabulary import WATTS

_LINE = re.compile(
    r"(?:(?P<name>[^\W\d][\w./:-]{0,63}?(?: \d{1,3})?|[12]?\d|3[01])(?:\s*[:=;]\s*|,\s+|(?<!\d),|\s+))??"
    r"\+?(?P<number>(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)\s*(?P<unit>[km]?W|(?i:w|watts?))?"
)
_SCALES = {"kW": 1000.0, "mW": 0.001}
_NO_VALUE = re.compile(r"\d|n/a|\bnan\b|\binf\b|not supported|error|unknown|fail", re.IGNORECASE)
_STREAMS_AFTER_S = 1.0  # a command that lives this long after its first line keeps printing
_SHORTEST_STREAM_S = 60.0
_GUARD_AFTER_S = 0.5  # most commands have ended by then
_MOST_LINES_A_SECOND = 2000
_LONGEST_LINE = 4096
# Ends a process group once its own input closes. A meter that keeps printing would outlive a sampler that is killed.
_GUARD = 'read _; kill -s TERM -- "-$0" && sleep 1 && kill -s KILL -- "-$0"'
Line = tuple[float, str, float]  # when it came, the device's name, and watts


def parse(line: str) -> tuple[str, float] | None:
    """The device's name, which may be empty, and watts. None for a heading or an empty line."""
    if match := _LINE.fullmatch(line := line.strip().removeprefix("\ufeff")):
        return match["name"] or "", float(match["number"]) * _SCALES.get(match["unit"], 1.0)
    if _NO_VALUE.search(line):
        raise Failed(f"it printed '{line[:200]}', where a line must be watts, such as '312.5' or 'gpu0 312.5'")
    return None


def _key(name: str) -> Key:
    return WATTS, (("device", name),)


class PowerCommand:
    def __init__(self, shell: list[str], workdir: str, patience_s: float) -> None:
        self._shell, self._workdir, self._patience_s = shell, workdir, patience_s
        self._process: subprocess.Popen[bytes] | None = None
        self._guard: subprocess.Popen[bytes] | None = None
        self._stopped = False
        self._lock = threading.Lock()  # or a command could start just as the sampler ends, and outlive it

    def stop(self) -> None:
        self._stopped = True
        self._kill()

    def _kill(self) -> None:
        """A meter behind `sudo` or `srun` can only be asked to end."""
        with self._lock:
            if process := self._process:
                for number in (signal.SIGTERM, signal.SIGKILL):
                    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                        os.killpg(process.pid, number)
                        process.wait(1)
            if guard := self._guard:
                guard.kill()
                guard.communicate()
            self._process = self._guard = None

    def _set_guard(self) -> None:
        with self._lock:
            if self._process and not self._guard:
                self._guard = subprocess.Popen(
                    ["/bin/sh", "-c", _GUARD, str(self._process.pid)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )

    def read(self) -> Iterator[Reading]:
        held: list[Line] = []
        seen: Counter[str] = Counter()
        began_s = time.monotonic()
        for line in self._lines():
            held += [line] if line else []
            if held and (seen or (line is None and time.monotonic() - held[0][0] > _STREAMS_AFTER_S)):
                seen.update(name for _, name, _ in held)
                yield from (Reading(at_s, {_key(name): watts}, streamed=True) for at_s, name, watts in held)
                held.clear()
        if seen and max(seen.values()) > 1 and time.monotonic() - began_s < _SHORTEST_STREAM_S:
            raise Failed(
                "it printed slowly and then ended, so its lines may be devices or moments. "
                "Start each line with its device's own name",
                spoils=True,
            )
        if held:
            yield _one_reading(held)
        elif not seen:
            raise Failed("it printed no number")

    def _lines(self) -> Iterator[Line | None]:
        """None whenever all that has come is read."""
        # On a terminal, programs write each line at once. Into a pipe they would hold back minutes of readings.
        ours, theirs = os.openpty()
        with open(ours, "rb", 0) as output, open(theirs, "wb", 0) as terminal:
            tty.setraw(theirs)
            with self._lock:
                if self._stopped:
                    return
                self._process = process = subprocess.Popen(
                    self._shell,
                    cwd=self._workdir,
                    stdin=subprocess.DEVNULL,
                    stdout=terminal,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                )
            terminal.close()
            assert process.stderr
            with process.stderr:
                try:
                    yield from self._follow(process, output.fileno(), process.stderr.fileno())
                finally:
                    self._kill()

    def _follow(self, process: "subprocess.Popen[bytes]", output: int, errors: int) -> Iterator[Line | None]:
        open_ends, rest, said = [output, errors], b"", b""
        began_s = heard_s = second_s = time.monotonic()
        count = 0
        while not self._stopped:
            status = process.poll()
            ready = select.select(open_ends, [], [], 0 if status is not None else 0.1 if open_ends else 0.005)[0]
            now_s, ended, lines = time.monotonic(), status is not None and not ready, list[bytes]()
            for end in ready:
                if not (piece := _read(end)):
                    open_ends.remove(end)
                elif end == errors:
                    said = (said + piece)[-_LONGEST_LINE:]
                else:
                    *lines, rest = re.split(rb"[\r\n]", rest + piece)
            if ended and status:
                last = said.decode(errors="replace").strip().rpartition("\n")[2]
                raise Failed(f"it exited with status {status}" + (f": {last}" if last else ""))
            count, second_s = (count + len(lines), second_s) if now_s < second_s + 1 else (len(lines), now_s)
            if count > _MOST_LINES_A_SECOND or len(rest) > _LONGEST_LINE:
                raise Failed("it prints far more than a meter would", spoils=True, pause_s=_SHORTEST_STREAM_S)
            for parsed in filter(None, (parse(line.decode(errors="replace")) for line in ([rest] if ended else lines))):
                heard_s = now_s
                yield now_s, *parsed
            if ended:
                return
            if now_s - heard_s > self._patience_s:
                raise Failed(f"it printed no line of watts for {self._patience_s:.0f} s")
            if status is None:
                if now_s - began_s > _GUARD_AFTER_S:
                    self._set_guard()
                yield None


def _read(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, 1 << 16)
    except OSError:  # how a terminal tells that its other end is closed
        return b""


def _one_reading(lines: list[Line]) -> Reading:
    """Lines that share a name, or have none, are different devices."""
    values: dict[Key, float] = {}
    seen: Counter[str] = Counter()
    for _, name, watts in lines:
        seen[name] += 1
        values[_key(name if name and seen[name] == 1 else f"{name} #{seen[name]}".strip())] = watts
    return Reading(sum(at_s for at_s, _, _ in lines) / len(lines), values)
