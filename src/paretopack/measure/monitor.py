"""What watches a try while its load runs. Both engines tell it the same things.

The reference client is followed from outside, and waits for nobody. There `begin` and `end` come about a tenth of a
second after the step's first request and last reply. A pulse's `elapsed_s` makes up for that.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from paretopack.base import console
from paretopack.base.errors import Interrupted, in_words
from paretopack.base.text import one_line
from paretopack.loadgen.records import Record
from paretopack.loadgen.spec import Health


class Step(StrEnum):
    WARMUP = "warmup"
    PILOT = "pilot"
    PERFORMANCE = "performance"
    ACCURACY = "accuracy"  # one for each set of questions
    AUDIT = "audit"


@dataclass(frozen=True)
class Pulse:
    """How far a step has come. Counts and sums run from its start. No published figure comes from it."""

    step: Step
    elapsed_s: float  # on the clock of the step's records
    succeeded: int
    failed: int
    failures: Mapping[str, int] = field(default_factory=dict)  # by cause
    error: str | None = None  # the message of a recent failure
    doing: str = ""  # the step, in words
    left_s: float | None = None  # an estimate, once a request has ended
    least_left_s: float = 0.0
    most_requests: int | None = None  # that the step can have in the end
    # Summed over the successes. The reference client does not tell them while it runs.
    output_tokens: int | None = None
    ttft_s: float | None = None
    likely_tokens_each: float | None = None  # in place of `output_tokens`
    # Of an accuracy step: the dataset's place in the config, and the replies since the last pulse.
    dataset: int | None = None
    answers: Sequence[Record] = ()
    workers: Sequence[Health] = ()  # of the built-in engine

    @property
    def errors(self) -> int:
        """The failures that count against `max_error_rate`. A model that says nothing has answered, and wrongly."""
        return self.failed - (self.failures.get("no_output", 0) if self.step is Step.ACCURACY else 0)


class Monitor:
    """One for each try. It overrides the methods that it needs. What it raises is only a warning."""

    def prepare(self) -> None:
        """Before an engine starts that will not wait for `begin`."""

    def begin(self, step: Step) -> None:
        """Before the step's first request."""

    def observe(self, pulse: Pulse) -> str | None:
        """Called several times a second, so it must not wait. Return a reason to stop the try, with no full stop."""
        return None

    def end(self, step: Step) -> None:
        """After the step's last reply, or once it has been stopped."""

    def close(self) -> None:
        """Before the run is sealed, however the try ended. Files in the try's folder are sealed with it."""


@dataclass
class Monitors:
    each: list[Monitor] = field(default_factory=list)
    reason: str | None = None  # the first that any gave for stopping
    _warned: set[int] = field(default_factory=set)

    def prepare(self) -> None:
        for monitor in self.each:
            with self._harmless(monitor):
                monitor.prepare()

    @contextlib.contextmanager
    def during(self, step: Step) -> Iterator[None]:
        for monitor in self.each:
            with self._harmless(monitor):
                monitor.begin(step)
        try:
            yield
        finally:
            for monitor in reversed(self.each):
                with self._harmless(monitor):
                    monitor.end(step)

    def observe(self, pulse: Pulse) -> str | None:
        for monitor in self.each:
            with self._harmless(monitor):
                reason = monitor.observe(pulse)
                self.reason = self.reason or reason
        return self.reason

    def close(self) -> None:
        for monitor in reversed(self.each):
            with self._harmless(monitor):
                monitor.close()

    @contextlib.contextmanager
    def _harmless(self, monitor: Monitor) -> Iterator[None]:
        try:
            yield
        except Interrupted:  # the engine hears of it too, and stops in order
            pass
        except Exception as error:
            if id(monitor) not in self._warned:
                self._warned.add(id(monitor))
                said = one_line(f"{type(error).__name__}: {in_words(error)}")
                console.say(f"Warning: the monitor {type(monitor).__name__} failed, and the run goes on. {said}")
