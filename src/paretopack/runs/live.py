"""The notes in which measuring jobs say how far they are, for other terminals. They are no evidence.

A job holds a lock beside its note, which ends with it. Locks may not reach other machines, so there a note
also counts as live for as long as it keeps being written.
"""

import contextlib
import fcntl
import socket
import time
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

State = Literal["done", "running", "waiting", "failed"]
_SILENCE_S = 90.0  # NFS may show a file as it was a minute ago


class Standing(Struct, kw_only=True):
    """One point, as `status` gives it."""

    id: str
    label: str
    state: State
    why: str | None = None  # of a failure
    doing: str | None = None
    succeeded: int | None = None  # these three are of the present phase
    failed: int | None = None
    tokens_per_s: float | None = None
    left_s: float | None = None
    left_is_minimum: bool = False
    warnings: list[str] = []


class Note(Struct, kw_only=True):
    point: Standing
    key: str
    host: str
    simulated: bool
    sweep: list[Standing]  # all points, as they stood when this one began
    side_by_side: bool  # the points need not wait for each other
    began_at: float  # Unix time
    written_at: float = 0.0


def invocations(output: str) -> list[Path]:
    """The folders of the present or last run, and of any before it whose jobs were still leaving."""
    return sorted(Path(output, "work", "invocations").glob("*"))


def note_path(invocation: Path, point_id: str) -> Path:
    return invocation / "live" / f"{point_id}.json"


def read_notes(invocation: Path) -> list[Note]:
    """Oldest first. A point whose job has died is failed."""
    notes = []
    for path in note_path(invocation, "").parent.glob("*.json"):
        held = is_held(path.with_suffix(".lock"))  # asked first: a job writes its last note before it lets go
        with contextlib.suppress(OSError, msgspec.MsgspecError):
            note = msgspec.json.decode(path.read_bytes(), type=Note)
            heard = note.host != socket.gethostname() and time.time() - note.written_at < _SILENCE_S
            if note.point.state == "running" and not (held or heard):
                note.point = Standing(id=note.point.id, label=note.point.label, state="failed", why="it was killed")
            notes.append(note)
    return sorted(notes, key=lambda note: note.began_at)


def is_running(output: str, key: str) -> bool:
    notes = (note for invocation in invocations(output) for note in read_notes(invocation))
    return any(note.key == key and note.point.state == "running" for note in notes)


def is_held(lock: Path) -> bool:
    """Only for a lock whose holder waits for it, and so is not turned away by this look."""
    try:
        with lock.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def time_left(points: list[Standing], *, side_by_side: bool = False) -> tuple[float, bool]:
    """The seconds for all that run or wait, and whether that is only a minimum."""
    due = [point for point in points if point.state in ("running", "waiting")]
    seconds = [point.left_s or 0.0 for point in due]
    is_minimum = any(point.left_is_minimum or point.left_s is None for point in due)
    if side_by_side:  # the cluster's queue decides
        return max(seconds, default=0.0), is_minimum or any(point.state == "waiting" for point in due)
    return sum(seconds), is_minimum
