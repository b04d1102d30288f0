"""The tries in the store that the result does not use, with their figures."""

import contextlib
import tempfile
from pathlib import Path

import msgspec

from paretopack.analysis.curve import Curve
from paretopack.analysis.point import figures_of
from paretopack.analysis.tries import Brief, Try, brief, number_of, tries_of
from paretopack.base import files
from paretopack.base.errors import Interrupted
from paretopack.pipeline.job import Job
from paretopack.plan import keys
from paretopack.plan.serving import history
from paretopack.plan.spec import PointSpec
from paretopack.runs.stored import StoredRun

# A try that differs only in these did the same work on the same system, so its figures can be compared.
_SAME_WORK = {"attempt", "load", "warmup_requests", "seeds", "replay"}


def all_tries(job: Job, curve: Curve) -> list[Try]:
    plan, others = curve.plan, dict[str, Try]()
    used = {measured.stored.name for measured in curve.results}
    pasts = [(measured, history(plan, measured.spec)) for measured in curve.results]
    for measured, past in pasts:
        spec, stored = measured.spec, {one.name: one for one in (*past.same, *(one for one, _ in past.other))}
        for entry in past.unused_tries(measured.stored, measured.point.accuracy):
            if (run := entry["run"]) not in used:
                figures = _figures(job, spec, stored[run]) if run in stored else None
                others[run] = Try(
                    point_id=spec.id, state="unused", number=number_of(run), run=run, why=entry["why"], figures=figures
                )
    for measured, past in pasts:
        for one, changes in past.other:
            if one.name not in used and one.name not in others:
                others[one.name] = Try(
                    point_id=measured.spec.id,
                    state="other settings",
                    number=number_of(one.name),
                    run=one.name,
                    why=f"it differs in {keys.in_words(changes)}",
                    figures=_figures(job, measured.spec, one) if set(changes) <= _SAME_WORK else None,
                )
    return tries_of(curve, sorted(others.values(), key=lambda one: one.state != "unused"))


def _figures(job: Job, spec: PointSpec, stored: StoredRun) -> Brief | None:
    """Counting tokens is slow, so they are kept. A try that was stopped or damaged may have none."""
    kept = job.paths.figures(f"try-{stored.sha256[:16]}")
    with contextlib.suppress(OSError, msgspec.MsgspecError):
        return msgspec.json.decode(kept.read_bytes(), type=Brief)
    if stored.run.performance is None:
        return None
    try:
        with tempfile.TemporaryDirectory(dir=job.paths.work) as folder:
            figures = brief(
                figures_of(job.plan, spec, stored, job.paths.tokenizer, Path(folder, "t.parquet")).published()
            )
    except Interrupted:
        raise
    except Exception:
        return None
    files.write_bytes(kept, content := msgspec.json.encode(figures))
    return msgspec.json.decode(content, type=Brief)
