"""Runs one phase: starts the workers, writes their records to disk, and accounts for every request."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import zmq
import zstandard

from paretopack.base.errors import INTERRUPTED
from paretopack.loadgen import ledger, messages
from paretopack.loadgen.messages import Assignment, Report
from paretopack.loadgen.spec import Health, Outcome, Phase, Tally, Target
from paretopack.loadgen.terms import pausing

_POLL_MS = 100
_PROGRESS_NS = 90_000_000
_STOP_GRACE_S = 5.0
_LONGEST_SOCKET_FOLDER = 60  # a Unix socket's whole path must fit in about 100 bytes


def run_phase(
    target: Target,
    phase: Phase,
    evidence: Path,
    *,
    workers: int = 1,
    on_progress: Callable[[Tally, float], str | None] = lambda tally, elapsed_s: None,
    on_report: Callable[[Report], None] = lambda report: None,
    should_stop: Callable[[], bool] = lambda: False,
) -> Outcome:
    """Send the phase's requests, and write one record for each to `evidence`.

    `on_progress` is called about ten times a second, and at the end. It may return a reason to stop.
    """
    slots = min(phase.load.concurrency, phase.requests or phase.load.concurrency)
    count = min(workers, slots)
    pausing.sit_out(target, should_stop)
    with contextlib.ExitStack() as stack:
        short = None if len(tempfile.gettempdir()) <= _LONGEST_SOCKET_FOLDER else "/tmp"
        folder = tempfile.mkdtemp(prefix="paretopack-", dir=short)
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        counter = stack.enter_context(tempfile.TemporaryFile(dir=folder))
        os.pwrite(counter.fileno(), bytes(ledger.SIZE), 0)
        router = stack.enter_context(stack.enter_context(zmq.Context()).socket(zmq.ROUTER))
        router.setsockopt(zmq.LINGER, 0)
        router.bind(address := f"ipc://{folder}/socket")
        crew = _Crew(router, _Evidence(evidence), on_report)
        stack.callback(crew.dismiss)
        for number in range(count):
            share = slots // count + (number < slots % count)
            crew.hire(Assignment(target, phase, number, share, address, counter.fileno(), count))
        while len(crew.ready) < count and not crew.aborted:
            crew.listen(should_stop)
        shutil.rmtree(folder, ignore_errors=True)  # all are connected, so even SIGKILL leaves nothing
        started_at, epoch_ns = datetime.now(UTC), time.monotonic_ns()
        if not crew.aborted:
            crew.tell(messages.GO, b"%d" % epoch_ns)
            due_ns = 0
            while crew.working():
                crew.listen(should_stop)
                if (now_ns := time.monotonic_ns()) >= due_ns or not crew.working():
                    due_ns = now_ns + _PROGRESS_NS
                    if reason := on_progress(crew.tally, (now_ns - epoch_ns) / 1e9):
                        crew.stop(reason)
        crew.dismiss()
        pausing.hand_on(target, ledger.Pause(counter.fileno()))
        return crew.outcome(*ledger.totals(counter.fileno(), phase), started_at)


class _Evidence:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("wb", buffering=0)
        self._compressor = zstandard.ZstdCompressor(level=1, write_checksum=True).compressobj()
        self.error: str | None = None

    def write(self, lines: bytes) -> None:
        # Each batch ends a block, so a killed run leaves a readable file.
        self._append(self._compressor.compress(lines) + self._compressor.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))

    def close(self) -> None:
        if not self._file.closed:
            self._append(self._compressor.flush())
            self._file.close()

    def _append(self, data: bytes) -> None:
        try:
            while data and not self.error:
                data = data[self._file.write(data) :]
        except OSError as error:
            self.error = f"cannot write the evidence to {self._path.name}: {error.strerror}"


class _Crew:
    """The workers of one phase, and the sum of their reports."""

    def __init__(self, router: "zmq.Socket[bytes]", evidence: _Evidence, on_report: Callable[[Report], None]) -> None:
        self.ready: set[bytes] = set()
        self.tally = Tally()
        self.aborted: str | None = None
        self._router = router
        self._evidence = evidence
        self._on_report = on_report
        self._processes: dict[bytes, subprocess.Popen[bytes]] = {}
        self._health: dict[bytes, Health] = {}
        self._failures: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._span_ns: tuple[int, int] | None = None
        self._give_up_at = float("inf")

    def hire(self, assignment: Assignment) -> None:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "paretopack.loadgen.worker"],
            stdin=subprocess.PIPE,
            bufsize=0,
            pass_fds=[assignment.ledger_fd],
            process_group=0,  # Ctrl-C reaches the coordinator alone, which stops the workers in order
        )
        self._processes[b"w%d" % assignment.number] = process
        assert process.stdin
        with contextlib.suppress(BrokenPipeError):  # `listen` reports a worker that died
            process.stdin.write(msgspec.json.encode(assignment) + b"\n")

    def tell(self, *frames: bytes) -> None:
        for name in self.ready:
            self._router.send_multipart([name, *frames])

    def working(self) -> bool:
        return time.monotonic() < self._give_up_at and any(
            name not in self._health and (process.returncode is None or not self.aborted)
            for name, process in self._processes.items()
        )

    def listen(self, should_stop: Callable[[], bool]) -> None:
        if self._router.poll(_POLL_MS):
            name, kind, *payload = self._router.recv_multipart()
            if kind == messages.READY:
                self.ready.add(name)
            else:
                self._add(name, msgspec.msgpack.decode(payload[0], type=Report))
        if should_stop():
            self.stop(INTERRUPTED)
        for name, process in self._processes.items():
            if (code := process.poll()) is not None and name not in self._health:
                how = f"was killed ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"
                self._abort(f"load worker {name[1:].decode()} {how}")

    def stop(self, reason: str) -> None:
        """A phase whose workers have all finished is whole, and stays so."""
        if len(self._health) < len(self._processes):
            self._abort(reason)

    def _add(self, name: bytes, report: Report) -> None:
        self._evidence.write(report.records)
        self._on_report(report)
        for field in Tally.__struct_fields__:
            setattr(self.tally, field, getattr(self.tally, field) + getattr(report.tally, field))
        self._failures.update(report.failures)
        self._examples = report.examples | self._examples
        if report.first_issue_ns and report.last_end_ns:
            first_ns, last_ns = self._span_ns or (report.first_issue_ns, report.last_end_ns)
            self._span_ns = min(first_ns, report.first_issue_ns), max(last_ns, report.last_end_ns)
        if report.health:
            self._health[name] = report.health
        if reason := self._evidence.error or report.aborted:
            self._abort(reason)

    def _abort(self, reason: str) -> None:
        if not self.aborted:
            self.aborted = reason
            self._give_up_at = time.monotonic() + _STOP_GRACE_S
            self.tell(messages.STOP)

    def dismiss(self) -> None:
        for process in self._processes.values():
            process.kill()
            process.wait()
            assert process.stdin
            process.stdin.close()
        self._evidence.close()

    def outcome(self, issued: int, in_window: int | None, started_at: datetime) -> Outcome:
        if lost := issued - self.tally.succeeded - self.tally.failed:
            self._failures["lost"] = lost
            self._examples["lost"] = "the worker that held this request ended without recording it"
        stopped = next(filter(None, (health.stopped for health in self._health.values())), None)
        return Outcome(
            issued=issued,
            succeeded=self.tally.succeeded,
            failures=dict(self._failures.most_common()),
            examples=self._examples,
            aborted=self.aborted or self._evidence.error or stopped,
            started_at=started_at.isoformat(timespec="seconds"),
            duration_s=(self._span_ns[1] - self._span_ns[0]) / 1e9 if self._span_ns else 0.0,
            workers=[health for _, health in sorted(self._health.items())],
            in_window=in_window,
        )
