"""A measuring job's place in the sweep, and the note that it keeps for `status`."""

import contextlib
import fcntl
import socket
import threading
import time
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from paretopack.base import console, text
from paretopack.base.errors import Interrupted, in_words
from paretopack.base.secret_shapes import mask_tokens
from paretopack.measure.monitor import Monitor, Pulse, Step
from paretopack.measure.progress import Pace, Progress
from paretopack.pipeline.paths import Paths
from paretopack.pipeline.watching.standings import SEARCH, Forecast, in_words_left, planned
from paretopack.pipeline.watching.targets import TargetWatch
from paretopack.plan.allocation import has_own_servers
from paretopack.plan.model import Plan
from paretopack.plan.spec import Decision
from paretopack.runs import live

_WRITE_EVERY_S = 1.0


class Board(Monitor):
    def __init__(self, plan: Plan, paths: Paths, point: Decision) -> None:
        self._plan, self._paths, self._point, self._forecast = plan, paths, point, Forecast.of(plan, point)
        spec, earlier = point.spec, {note.point.id: note.point for note in live.read_notes(paths.invocation)}
        sweep = [earlier.get(standing.id, standing) for standing in planned(plan)]
        self._others = [standing for standing in sweep if standing.id != spec.id]
        self._note = live.Note(
            point=self._forecast.standing("running", "preparing the server" if spec.server else "preparing"),
            key=spec.key,
            host=socket.gethostname(),
            simulated=bool(plan.config.system.simulated),
            sweep=sweep,
            side_by_side=plan.on_cluster and has_own_servers(plan.config),
            began_at=time.time(),
        )
        self._path, self._ended = live.note_path(paths.invocation, spec.id), threading.Event()
        ids = [standing.id for standing in sweep if standing.id != SEARCH]
        if spec.id not in ids:
            self.place = f"trial {1 + len(set(earlier) - {*ids, spec.id})}"
        elif self._note.side_by_side:
            self.place = f"point {1 + ids.index(spec.id)} of {len(ids)}"
        else:
            self.place = f"point {1 + sum(other.state != 'waiting' for other in self._others)} of {len(ids)}"

    def monitors(self, label: str) -> list[Monitor]:
        """For one try. Only once the server is up is it known whether that is the simulator."""
        self._note.simulated = label != self._point.spec.label

        def warn(message: str) -> None:
            self._note.point.warnings.append(message)
            console.say(f"{label}: warning: {message}")

        targets = [TargetWatch(self._plan, self._paths.datasets[1:], warn)] if self._point.accuracy else []
        return [self, Progress(label, self), *targets]

    def report(self, pulse: Pulse, pace: Pace) -> str | None:
        own = self._note.point
        own.doing, own.succeeded, own.failed = pulse.doing, pulse.succeeded, pulse.failed
        own.tokens_per_s = pace.tokens_per_s and round(pace.tokens_per_s, 1)
        own.left_s, own.left_is_minimum = self._forecast.left(pulse)
        return None if self._note.side_by_side else in_words_left(*live.time_left([own, *self._others]))

    def end(self, step: Step) -> None:
        own = self._note.point
        own.doing = "starting the next phase" if step in (Step.WARMUP, Step.PILOT) else "finishing"
        own.succeeded = own.failed = own.tokens_per_s = None

    @contextlib.contextmanager
    def kept(self) -> Iterator[None]:
        """A thread writes the note, so that a slow disk never holds up the load. A note that fails costs no run."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):
                self._path.parent.mkdir(exist_ok=True)
                fcntl.flock(stack.enter_context(self._path.with_suffix(".lock").open("wb")), fcntl.LOCK_EX)
            self._write()
            (writer := threading.Thread(target=self._keep_writing, daemon=True)).start()
            own = self._note.point
            last = live.Standing(id=own.id, label=own.label, state="done", warnings=own.warnings)
            try:
                yield
            except Interrupted:
                last = self._forecast.standing("waiting")
                raise
            except Exception as error:
                why = mask_tokens(getattr(error, "message", in_words(error)).partition("\n")[0])
                last = replace(last, state="failed", why=text.one_line(why))
                raise
            finally:
                self._ended.set()
                writer.join()
                self._note.point = last
                self._write()

    def _keep_writing(self) -> None:
        while not self._ended.wait(_WRITE_EVERY_S):
            self._write()

    def _write(self) -> None:
        self._note.written_at = time.time()
        with contextlib.suppress(OSError):
            (scratch := self._path.with_suffix(".tmp")).write_bytes(msgspec.json.encode(self._note))
            scratch.replace(self._path)
