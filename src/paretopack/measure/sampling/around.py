"""The commands `monitor.before` and `monitor.after`. One that fails or hangs costs no run."""

import contextlib
import time

from paretopack.base import console
from paretopack.base.text import duration
from paretopack.base.watched import Watched, last_words, log_tail, search_path
from paretopack.base.watcher import Orders
from paretopack.measure.monitor import Monitor, Step
from paretopack.measure.sampling.sources import filled, values_of
from paretopack.measure.tries import Try
from paretopack.runs.monitored import FOLDER

_STOP_S = 10.0  # a profiler writes its file as it ends
_AFTER_AN_INTERRUPT_S = 5.0


class AroundTheWindow(Monitor):
    def __init__(self, current: Try) -> None:
        self._current, self._block = current, current.plan.config.monitor
        self._open = False
        self._left = contextlib.ExitStack()  # what `before` leaves in the background lives until `after` has ended

    def prepare(self) -> None:
        was_open, self._open = self._open, True
        if self._block.before and not was_open:
            self._run("before", self._block.before)

    def begin(self, step: Step) -> None:
        if step is Step.PERFORMANCE:
            self.prepare()

    def end(self, step: Step) -> None:
        if step is Step.PERFORMANCE:
            self.close()

    def close(self) -> None:
        was_open, self._open = self._open, False
        with self._left:
            if self._block.after and was_open:
                self._run("after", self._block.after)

    def _run(self, name: str, command: str) -> None:
        try:
            problem = self._problem_of(name, command)
        except OSError as error:
            problem = f"could not start: {error}"
        if problem:
            console.say(f"{self._current.spec.label}: warning: monitor.{name} {problem}")

    def _problem_of(self, name: str, command: str) -> str | None:
        current, log = self._current, self._current.folder / FOLDER / f"{name}.log"
        command, hidden = filled(command, values_of(current)), current.instance.target.secrets
        orders = Orders(
            command, None, {"PATH": search_path()}, current.plan.commands_folder, str(log), _STOP_S, hidden, True
        )
        process, began_s = Watched(orders, ()), time.monotonic()
        with contextlib.ExitStack() as running:
            running.callback(process.end)
            while (status := process.exit_status(0.1)) is None:
                allowed_s = _AFTER_AN_INTERRUPT_S if current.supplies.should_stop() else self._block.timeout_s
                if time.monotonic() - began_s > allowed_s:
                    return f"was stopped after {duration(allowed_s)}. End a command with & to leave it running."
            self._left.push(running.pop_all())
        return f"exited with status {status}.{last_words(log_tail(log))}" if status else None
