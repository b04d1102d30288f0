"""How far a config's points have come. It takes no lock that a run could be refused, and sends no request."""

import contextlib
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from paretopack.base import text
from paretopack.base.errors import INTERRUPTED
from paretopack.config.layers import Layers
from paretopack.config.load import load_config
from paretopack.pipeline.watching.standings import SEARCH, planned
from paretopack.plan.model import Plan
from paretopack.plan.serving import history, why_unfit
from paretopack.plan.spec import Decision
from paretopack.runs import live
from paretopack.runs.live import Standing
from paretopack.runs.store import is_partial


class Status(Struct):
    name: str
    running: bool
    simulated: bool
    left_s: float
    left_is_minimum: bool
    points: list[Standing]


def status_of(layers: Path | Layers) -> Status:
    """A run that is under way is told by its own notes, so no dataset is read, and an edit since does not show."""
    config = load_config(layers).config
    running, notes = False, list[live.Note]()
    for invocation in live.invocations(config.output):
        notes = live.read_notes(invocation)
        running = live.is_held(invocation / "lifeline") or any(note.point.state == "running" for note in notes)
        if running:
            break
    simulated = bool(config.system.simulated) or any(note.simulated for note in notes)
    if running and notes:
        points = _with_failures(_by_notes(notes), invocation)
    else:
        from paretopack.pipeline.startup import make_plan  # slow to import

        points = _by_store(plan := make_plan(layers), running=running)
        for invocation in live.invocations(config.output):
            points = _with_failures(
                points, invocation, since_ns=max(path.stat().st_mtime_ns for path in Layers.of(layers).files)
            )
        systems = (plan.store.load(point.run).run.system for point in plan.decisions if point.run)
        simulated = bool(config.system.simulated) or any(system and system.simulated for system in systems)
    # The next run measures a failed point again.
    due = points if running else [replace(point, state="waiting") for point in points if point.state != "done"]
    left_s, is_minimum = live.time_left(due, side_by_side=running and any(note.side_by_side for note in notes))
    return Status(config.name or "", running, simulated, round(left_s, 1), is_minimum, points)


def _by_notes(notes: list[live.Note]) -> list[Standing]:
    """The newest note has the best estimates. A search's trials follow it."""
    points = {point.id: point for point in notes[-1].sweep}
    trials = [note.point for note in notes if note.point.id not in points]
    if trials and SEARCH in points:
        points[SEARCH].state = "failed" if trials[-1].state == "failed" else "running"
    return list((points | {note.point.id: note.point for note in notes}).values())


def _with_failures(points: list[Standing], invocation: Path, since_ns: int = 0) -> list[Standing]:
    """Those of other jobs than the measuring one, such as a missed accuracy target. A later edit may have fixed one."""
    whys = {}
    for path in (invocation / "failures").glob("*"):
        with contextlib.suppress(OSError):
            label, _, why = path.read_text("utf-8", "replace").partition(": ")
            if path.stat().st_mtime_ns > since_ns:
                whys[label] = why
    return [
        replace(point, state="failed", why=point.why or whys[point.label]) if point.label in whys else point
        for point in points
    ]


def _by_store(plan: Plan, *, running: bool) -> list[Standing]:
    points = planned(plan)
    for standing, point in zip(points, plan.decisions, strict=False):
        if why := None if running else _why_failed(plan, point):
            standing.state, standing.why = "failed", text.one_line(why)
    return points


def _why_failed(plan: Plan, point: Decision) -> str | None:
    """By the point's last try. One that the user interrupted has not failed."""
    if point.run:
        return None
    same = {stored.folder: stored.run for stored in history(plan, point.spec).same}
    for folder in plan.store.tries(point.spec.key):
        if is_partial(folder) and folder.parent.name == point.spec.key:
            return "it was killed"
        if run := same.get(folder):
            if run.error == INTERRUPTED:
                return None
            # The error names the cause, such as a dead server, where the run shows only the failed requests.
            return run.error or why_unfit(run, plan, point.spec, point.accuracy and bool(run.accuracy))
    return None
