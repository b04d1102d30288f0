"""Follows the reference client from outside, and tells the try's monitors what they would hear of our own engine."""

import contextlib
import math
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from paretopack.base import console, secrets, text
from paretopack.loadgen.records import Record
from paretopack.measure.extent import Extent
from paretopack.measure.monitor import Monitors, Pulse, Step
from paretopack.measure.reference import feeds
from paretopack.runs.client.events import PERFORMANCE, TAIL, WARMUP

_SAVING_S = 10.0  # for a stopped client to save its events. It then goes on to score them, which can take hours


@dataclass
class Window:
    """One of the client's phases."""

    step: Step
    name: str  # the client's
    doing: str
    requests: int
    dataset: int | None = None
    samples: int = 1
    tokens_each: float | None = None  # by the pilot
    # The log's account.
    origin_s: float = 0.0
    ended: int = 0
    errors: int = 0
    # That of the events, which also show failures that the client takes for successes.
    failures: Counter[str] = field(default_factory=Counter)
    error: str | None = None
    replies: int = 0
    chars: int = 0
    answers: list[Record] = field(default_factory=list)


class Follower(contextlib.ExitStack):
    """Call it with the client's log, often. It says whether to stop the client. `close` ends the open step."""

    def __init__(
        self,
        monitors: Monitors,
        windows: list[Window],
        label: str,
        patience_s: float,
        hidden: list[str],
        tokens_per_char: float | None = None,
    ) -> None:
        super().__init__()
        self.stopped_in: Window | None = None  # for a monitor's reason
        self._monitors, self._windows, self._label, self._patience_s = monitors, windows, label, patience_s
        self._hidden, self._tokens_per_char = hidden, tokens_per_char
        self._log: feeds.LogFeed | None = None
        self._events: feeds.EventFeed | None = None
        self._open: Window | None = None
        self._begun: list[Window] = []
        self._counted: feeds.Counted | None = None
        self._earlier = feeds.Counted(0, 0)  # in the windows that have ended
        self._moved_s = self._idle_s = time.monotonic()
        self._give_up_at_s = 0.0
        self._line = console.ProgressLine()

    def __call__(self, log: Path) -> bool:
        if self.stopped_in:
            return time.monotonic() > self._give_up_at_s
        self._log = self._log or feeds.LogFeed(log)
        for news in self._log.news():
            self._hear(news)
        quiet_s = time.monotonic() - self._moved_s
        if self._open:
            if self._pulse(self._open) and self._open.ended < (self._open.requests or math.inf):
                self._stop()
        else:
            doing = "counting tokens and scoring" if self._begun else "starting"
            self._line.show(f"{self._label}: the client is {doing}, {text.duration(time.monotonic() - self._idle_s)}")
        waits = self._counted and self._counted.ended < sum(window.requests for window in self._windows)
        return bool(waits and quiet_s > self._patience_s)

    def _stop(self) -> None:
        self.stopped_in = self._open
        if self._events and self._events.interrupt_client():
            self._give_up_at_s = time.monotonic() + _SAVING_S
        self.close()

    def _hear(self, news: feeds.Started | feeds.Completed | feeds.Counted) -> None:
        match news:
            case feeds.Started(name, kind, at_s):
                self._end()
                fitting = (window for window in self._windows if window.step == kind and window not in self._begun)
                if window := min(fitting, key=lambda window: window.name != name, default=None):
                    self._begin(window, at_s)
            case feeds.Completed(issued) if self._open:
                self._open.ended = issued
                self._end()
            case feeds.Counted(ended, errors):
                if not self._counted or ended != self._counted.ended:
                    self._moved_s = time.monotonic()
                self._counted = news
                if ended and not self._begun:  # a client that does not log its phases
                    self._begin(self._windows[0], time.monotonic())
                if self._open:
                    self._open.ended = max(ended - self._earlier.ended, 0)
                    self._open.errors = max(errors - self._earlier.errors, 0)

    def _begin(self, window: Window, at_s: float) -> None:
        self._open, window.origin_s = window, at_s
        self._begun.append(window)
        self.enter_context(self._monitors.during(window.step))
        self._events = self._events or feeds.live_events()

    def _end(self) -> None:
        if window := self._open:
            self._pulse(window)
            self._earlier = feeds.Counted(self._earlier.ended + window.ended, self._earlier.errors + window.errors)
            self._open = None
            self._moved_s = self._idle_s = time.monotonic()
            self.close()

    def _pulse(self, window: Window) -> str | None:
        for phase, record in self._events.ended() if self._events else ():
            self._note(phase, record)
        failures = window.failures | Counter(error=window.errors)
        ended, elapsed_s = max(window.ended, failures.total()), time.monotonic() - window.origin_s
        answers, window.answers = window.answers, []
        if window.replies and self._tokens_per_char:
            window.tokens_each = self._tokens_per_char * window.chars / window.replies
        pulse = Pulse(
            window.step,
            elapsed_s,
            ended - failures.total(),
            failures.total(),
            failures=dict(failures),
            error=window.error,
            doing=window.doing,
            left_s=Extent(window.requests).left_s(ended, elapsed_s) if window.requests else None,
            most_requests=window.requests or None,
            likely_tokens_each=window.tokens_each,
            dataset=window.dataset,
            answers=answers,
        )
        return self._monitors.observe(pulse)

    def _note(self, phase: str, record: Record) -> None:
        if not (window := self._window_of(phase, record)):
            return
        if record.failure:
            window.failures[record.failure] += 1
            window.error = secrets.redact(record.message or record.failure, self._hidden)
        else:
            window.replies += 1
            window.chars += len(record.text) + len(record.reasoning)
        if window.dataset is not None:
            window.answers.append(record)

    def _window_of(self, phase: str, record: Record) -> Window | None:
        """Until the run ends, events name no dataset and no sample. The questions are asked in their order."""
        if phase in (PERFORMANCE, TAIL, WARMUP):
            return None if phase == WARMUP else self._windows[0]
        place = record.index
        for window in self._begun[1:]:
            if place < window.requests:
                record.sample = place % window.samples
                return window
            place -= window.requests
        return None
