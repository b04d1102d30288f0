"""What every job shares: the frozen plan, stopping in order, and failing in plain words."""

import contextlib
import fcntl
import gc
import pickle
import signal
import socket
import threading
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from paretopack.base import console, files, streams, text
from paretopack.base.errors import Interrupted, ParetopackError, in_words
from paretopack.pipeline import environment
from paretopack.pipeline.derived import seal_written
from paretopack.pipeline.paths import Paths
from paretopack.plan.model import Plan
from paretopack.plan.spec import Decision

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Job:
    def __init__(self, plan: Plan, paths: Paths, wildcards: dict[str, str]) -> None:
        self.plan: Plan = pickle.loads(paths.search.read_bytes()) if plan.search and paths.search.is_file() else plan
        self.paths, self.wildcards = paths, wildcards
        self._stopping = self._orderly = self._failed = False

    @staticmethod
    def thawed(frozen_plan: Path, **wildcards: str) -> "Job":
        plan, paths = pickle.loads(frozen_plan.read_bytes())
        return Job(plan, paths, wildcards)

    @property
    def point(self) -> Decision:
        return self.plan.point(self.wildcards["receipt"])

    def run(self, stage: "Callable[[Job], None]") -> int:
        """Returns the exit status."""
        streams.tolerate_failures()
        try:
            with files.recording() as written:
                stage(self)
            seal_written(self.paths, written)
        except Interrupted:
            return 130
        except (ParetopackError, OSError) as error:
            self.fail(error, self.point.spec.label if "receipt" in self.wildcards else None)
            return 1
        except Exception:
            if self._stopping:  # a library that was importing has made its own error of `Interrupted`
                return 130
            raise
        if lost := streams.why_output_was_lost():
            console.say(f"Warning: {lost} The results are in {self.paths.latest}.")
        return int(self._failed)

    def fail(self, error: Exception, label: str | None) -> None:
        """Tell of a failure. The job may go on, and will end with status 1."""
        about, self._failed = f"{label}: " if label else "", True
        console.say(f"Error: {about}{in_words(error)}")
        with contextlib.suppress(OSError):
            first_line = text.one_line(getattr(error, "message", in_words(error)).partition("\n")[0], 200)
            (self.paths.failures / uuid.uuid4().hex).write_text(about + first_line, "utf-8")

    @contextlib.contextmanager
    def orderly(self) -> Iterator[Callable[[], bool]]:
        """Within this block a signal raises nothing: the code asks, with the function yielded."""
        self._orderly = True
        try:
            yield lambda: self._stopping
        finally:
            self._orderly = False

    def stop(self, *_: object) -> None:
        first, self._stopping = not self._stopping, True
        if first and not self._orderly:
            raise Interrupted


def run_in_process(stage: Callable[[Job], None], plan: str, log: str, wildcards: dict[str, str]) -> int:
    """For a process that does nothing else. Returns the exit status."""
    environment.restore()
    console.tolerate_any_locale()
    console.also_to(Path(log))
    job = Job.thawed(Path(plan), **wildcards)

    def stoppable(job: Job) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)  # starting a thread cannot bear an exception
        for number in _SIGNALS:
            signal.signal(number, job.stop)
        threading.Thread(target=_follow_lifeline, args=(job.paths.lifeline,), daemon=True).start()
        try:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
            stage(job)
        finally:
            for number in _SIGNALS:  # a late one has nothing left to stop
                signal.signal(number, signal.SIG_IGN)

    status = job.run(stoppable)
    gc.freeze()  # the process is about to end, and need not tidy up
    return status


def _follow_lifeline(lifeline: Path) -> None:
    """Stop the job when Snakemake lets go. On another host a lock says nothing of that."""
    try:
        with lifeline.open() as file:
            if file.read() != socket.gethostname():
                return
            fcntl.flock(file, fcntl.LOCK_SH)
    except OSError:
        return
    main = threading.main_thread().ident
    assert main
    signal.pthread_kill(main, signal.SIGTERM)
