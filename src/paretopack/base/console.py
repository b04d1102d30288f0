"""Messages and progress on standard error."""

import contextlib
import functools
import io
import re
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from paretopack.base.remedies import worded
from paretopack.base.secret_shapes import mask_tokens

if TYPE_CHECKING:
    from rich.live import Live


_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LOG_INTERVAL_S = 30.0
_logs: list[Path] = []


def printable(text: str) -> str:
    """Replace the characters with which text could steer a terminal."""
    return _CONTROL.sub("\ufffd", text)


def tolerate_any_locale() -> None:
    """A name that the terminal's encoding lacks must not end a command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


def also_to(log: Path) -> None:
    _logs.append(log)


def say(message: str) -> None:
    message = mask_tokens(worded(message))
    for log in _logs:
        with contextlib.suppress(OSError), log.open("a", encoding="utf-8") as file:
            file.write(printable(message) + "\n")
    with contextlib.suppress(OSError):  # a closed terminal or pipe must not end a measurement
        clear_progress()
        print(printable(message), file=sys.stderr, flush=True)


say_once = functools.cache(say)


def clear_progress() -> None:
    with contextlib.suppress(OSError):
        if sys.stderr.isatty():
            _live().stop()


@functools.cache
def _live() -> "Live":
    from rich.console import Console  # slow to import, and a log needs none of it
    from rich.live import Live

    terminal = Console(stderr=True, markup=False, emoji=False, highlight=False)
    return Live(console=terminal, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False)


class ProgressLine:
    """One line that rewrites itself on a terminal. In a log it is a new line, ever less often."""

    def __init__(self) -> None:
        self._interval_s = 1.0
        self._due = time.monotonic() + self._interval_s

    def show(self, line: str) -> None:
        if sys.stderr.isatty():
            with contextlib.suppress(OSError):
                _live().start()
                _live().console.show_cursor()  # or a killed job would leave it hidden
                _live().update(printable(line), refresh=True)
        elif time.monotonic() >= self._due:
            self._interval_s = min(self._interval_s * 4, _LOG_INTERVAL_S)
            self._due = time.monotonic() + self._interval_s
            say(line)
