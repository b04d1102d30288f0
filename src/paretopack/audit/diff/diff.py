"""B against A."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from paretopack.audit.diff import accuracy, fingerprints, likeness, performance, statistics
from paretopack.audit.diff.evidence import Evidence
from paretopack.audit.diff.model import Diff, Row, Side
from paretopack.audit.diff.sides import Measured, Pending, are_same_runs, label
from paretopack.audit.diff.statistics import Judged, Verdict
from paretopack.audit.verify.opened import Supplied
from paretopack.base.errors import InputError
from paretopack.base.text import one_line
from paretopack.report import ages, table
from paretopack.report.model import Result

_OF_NOISE = {
    "within runs": "With one run each, only the noise within a run is known, and runs differ more than that. "
    "An alarm allows for some of it. Set sweep.repeats to measure it.",
    "guessed": "With one run each, only the noise within a run can be known, and here some runs are too short, or came "
    "without their requests. Those figures have no interval, and only a large change shows.",
    "unpaired questions": "Accuracy is not paired by question, which widens its interval. Pairing needs both bundles' "
    "responses and questions, and one of paretopack's own scorers. Give what a bundle leaves out with --data.",
}


def diff(first: Result, second: Result, margin: float, supplied: Supplied, *, anyway: bool = False) -> Diff:
    with tempfile.TemporaryDirectory(prefix="paretopack-") as folder:
        a, b = (
            Measured(letter, one, Evidence(one, Path(folder), supplied))
            for letter, one in (("A", first), ("B", second))
        )
        ids = [name for name in a.runs if name in b.runs]
        pairs = [(a.runs[name][0], b.runs[name][0]) for name in ids]
        if (unlike := "; ".join(likeness.why_unlike(first, second, pairs))) and not anyway:
            raise InputError(f"These are unlike workloads, so there is no verdict: {unlike}. --anyway judges them.")
        model = fingerprints.compare(a, b)
        if not ids and not (first.summary.fingerprint and second.summary.fingerprint):
            raise InputError(f"They share no point. A has {_listed(a, a.runs)}, and B has {_listed(b, b.runs)}.")
        notes = [f"These are UNLIKE workloads: {unlike}."] * bool(unlike)
        pending = performance.rows(a, b, ids, notes)
        pending += accuracy.rows(a, b, notes)
    invalid = {(side.letter, name): why for side in (a, b) for name in ids if (why := side.why_invalid(name))}
    notes += [f"{letter} is invalid at {name}: {one_line(why)}" for (letter, name), why in invalid.items()]
    for one in pending:
        if one.row.figure != "succeeded" and any(one.row.point_id == name for _, name in invalid):
            one.change, one.row.noise, one.row.note = None, "none", "a run is invalid"
    verdict, rows = statistics.overall(_judge(pending, margin)), [one.row for one in pending]
    is_whole = not (first.summary.partial or second.summary.partial or invalid)
    is_open = verdict is Verdict.SAME and (
        any(one.change is None for one in pending) or performance.has_gaps(a, b, ids)
    )
    same_runs = bool(ids) and all(are_same_runs(a.runs[name], b.runs[name]) for name in ids)
    notes += [*_notes(a, b, rows, same_runs), *likeness.cautions(first, second, pairs)]
    return Diff(
        verdict=verdict if verdict is Verdict.WORSE or (is_whole and not is_open) else Verdict.UNCLEAR,
        margin=margin,
        simulated=bool(first.summary.simulated or second.summary.simulated),
        same_runs=same_runs,
        repeats_needed=max((row.repeats_needed for row in rows if row.repeats_needed), default=None),
        a=_side(a),
        b=_side(b),
        rows=rows,
        model=model,
        differences=likeness.differences(first, second, pairs),
        notes=list(dict.fromkeys(notes)),
    )


def _judge(pending: list[Pending], margin: float) -> list[Judged]:
    """Fills in the rows."""
    found, figures = [], sum(one.change is not None for one in pending)
    for one in pending:
        row = one.row
        if one.change is None:
            row.change = row.b / row.a - 1 if row.a and row.b is not None else None
            continue
        found.append(judged := statistics.judge(one.change, one.higher_is_better, margin, figures))
        row.verdict, row.change, row.repeats_needed = judged.verdict, judged.change, judged.repeats_needed
        row.interval, row.joint_interval = judged.interval, judged.joint_interval
    return found


def _listed(side: Measured, ids: Iterable[str]) -> str:
    return one_line(", ".join(label(side.runs[name][0]) for name in ids)) or "none"


def _notes(a: Measured, b: Measured, rows: list[Row], same_runs: bool) -> Iterator[str]:
    yield from (note for source, note in _OF_NOISE.items() if any(row.noise == source for row in rows))
    if any(row.noise == "repeats" and 1 in row.runs for row in rows):
        yield "Where one side has a single run, it is taken to vary as the other side's repeats do."
    ours, theirs = ({run.run_sha256 for runs in side.runs.values() for run in runs} - {None} for side in (a, b))
    if ours & theirs and not same_runs:
        yield "Some of B's runs are A's own, and were not measured again. They can show no change."
    for side, other in ((a, b), (b, a)):
        summary = side.result.summary
        if alone := [name for name in side.runs if name not in other.runs]:
            yield f"Only {side.letter} was measured at {_listed(side, alone)}, which the verdict leaves out."
        if tool := side.result.imported:
            yield f"{side.letter} was measured by {tool}."
            if not other.result.imported or other.result.imported.tool != tool.tool:
                yield from (f"In {side.letter}, {subject}: {how}" for subject, how in tool.definitions.items())
        limited = {name for one in summary.findings if one.rule == "client-limited" for name in one.point_ids}
        if names := [name for name, runs in side.runs.items() if limited & {run.id for run in runs}]:
            yield f"The client, and not the server, may have limited {side.letter} at {_listed(side, names)}."
        if summary.partial:
            yield f"{side.letter} is a partial result, so the verdict can only be worse or unclear."
        if summary.search:
            yield f"{side.letter}'s search is not judged. {table.search_in_words(summary.search)}"
        for problem in side.evidence.problems[:1]:
            yield f"Some of {side.letter}'s evidence cannot be read: {problem}"


def _side(side: Measured) -> Side:
    result = side.result
    times = [time.isoformat() for time in ages.times_of(result.summary.every_run)]
    return Side(
        result.summary.name,
        result.source,
        result.status,
        bool(result.summary.simulated),
        result.signature.state if result.signature else None,
        *((times[0], times[-1]) if times else (None, None)),
    )
