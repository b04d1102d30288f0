"""Other tools' files as results. Their figures are taken as they are, and nothing is recomputed."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import asdict

from paretopack.analysis.curve import SIMULATED
from paretopack.analysis.figures import Rates
from paretopack.audit.inspect.imported import tools
from paretopack.audit.inspect.imported.curves import Found, curves, dataset_of
from paretopack.audit.inspect.imported.run import TheirRun
from paretopack.audit.inspect.trees import INVALID_RUN
from paretopack.base.errors import InputError
from paretopack.base.text import count
from paretopack.plan.spec import Role
from paretopack.report.imported import DEFINITION, LEFT_OUT, REMARK
from paretopack.report.model import Imported, Inspected, Result, Signature
from paretopack.submission.details import Details, PointDetails, Spread
from paretopack.submission.findings import Finding, merged
from paretopack.submission.summary import Summary

PROMPT_TOKENS = "mean_prompt_tokens"  # in a workload's facts
_SIMULATORS_MODEL = "simulated-model"
_MOST_FILES = 2_000
_ROLES = {"concurrency": Role.CURVE, "offline": Role.OFFLINE, "rate": Role.EXTRA}


class ImportedPoint(Inspected, kw_only=True):
    simulated: bool | None  # type: ignore[assignment]  # None: the file does not say
    imported: Imported


def imported_results(top: Path, paths: Sequence[Path]) -> list[Result]:
    """One for each curve. `top` is the path that the user gave, and `paths` are the tools' files at or under it."""
    if len(paths) > _MOST_FILES:
        raise InputError(f"{top} holds more than {_MOST_FILES:,} files of {tools.NAMES}. Give a folder within it.")
    found: dict[str, Found] = {}
    left_out: list[str] = []
    for path in paths:
        for run in tools.runs_in(path):
            if isinstance(run, str):
                left_out.append(f"{os.path.relpath(path, _folder(top))}: {run}")
            else:  # the tools write some runs twice, and a copy is no repeat
                found.setdefault(repr(run), Found(path, run))
    if paths and not found:
        raise InputError(f"{top} holds no run that can be read. {' '.join(left_out[:1])}".strip())
    groups = curves(list(found.values()))
    notes = [f"Left out, from {why}" for why in left_out]
    return [_result(top, curve, _source(curve) if len(groups) > 1 else top, notes) for curve in groups]


def points_of(result: Result) -> list[ImportedPoint]:
    return [point for point in result.summary.every_run if isinstance(point, ImportedPoint)]


def _folder(top: Path) -> Path:
    return top if top.is_dir() else top.parent


def _source(curve: list[Found]) -> Path:
    return Path(os.path.commonpath([one.path for one in curve]))


def _result(top: Path, curve: list[Found], source: Path, notes: list[str]) -> Result:
    first, runs = curve[0].run, _by_load(top, curve)
    points = [of_a_load[0] for of_a_load in runs]
    repeats = [point for of_a_load in runs for point in of_a_load[1:]]
    simulated = first.model == _SIMULATORS_MODEL
    reason = f"Imported from {first.imported}. Its figures follow that tool's definitions, which differ from ours."
    summary = Summary(
        status="unofficial",
        simulated=simulated,
        reasons=[reason, *([SIMULATED] if simulated else [])],
        name=_name(source),
        model=first.model or "unknown model",
        dataset=dataset_of(curve),
        points=[*points],
        findings=merged(_findings(first.imported, points + repeats, notes)),
    )
    if repeats:
        summary.repeats = [*repeats]
    succeeded = sum(one.run.requests.succeeded for one in curve)
    prompt_tokens = round(sum(one.run.input_tokens or 0 for one in curve) / succeeded) if succeeded else None
    details = Details({PROMPT_TOKENS: prompt_tokens or None}, points=list(map(_details, points)))
    unsigned = Signature("not signed", "This form of result has no signature.")
    return Result(summary, details, str(source), unsigned, first.imported)


def _name(source: Path) -> str:
    """A file with a tool's own name for it says less than its folder."""
    path = Path(os.path.abspath(source))
    if path.is_dir():
        return path.name or "unnamed"
    return (path.parent.name if path.stem in ("profile_export_aiperf", "benchmarks") else path.stem) or "unnamed"


def _by_load(top: Path, curve: list[Found]) -> list[list[ImportedPoint]]:
    """A load's earliest run is its point, and never its best."""
    runs: dict[str, list[ImportedPoint]] = {}
    for path, run in sorted(curve, key=lambda one: one.run.started_at or ""):
        point, earlier = _point(run, path.relative_to(_folder(top)).as_posix()), runs.setdefault(run.load.id, [])
        if earlier:
            point.repeat, point.repeat_of, point.id = len(earlier) + 1, point.id, f"{point.id}_{len(earlier) + 1}"
        earlier.append(point)
    return sorted(runs.values(), key=lambda same: (same[0].kind, same[0].concurrency or 0, same[0].rate or 0))


def _point(run: TheirRun, path: str) -> ImportedPoint:
    load, tpot_p90, problems = run.load, run.tpot_ms["p90"], [*run.problems, *_problems(run)]
    rates = Rates(
        system_tps=run.system_tps,
        tps_per_user=1000 / tpot_p90 if tpot_p90 else None,
        qps=run.qps,
        ttft_ms=run.ttft_ms,
        tpot_ms=run.tpot_ms,
        latency_ms=run.latency_ms,
    )
    point = ImportedPoint(
        **asdict(rates),
        total=rates,
        id=load.id,
        role=_ROLES[load.kind],
        kind=load.kind,
        concurrency=load.concurrency,
        rate=load.rate,
        requests=run.requests,
        failures=run.failures,
        output_tokens=run.output_tokens,
        duration_s=run.duration_s,
        engine=str(run.imported),
        started_at=run.started_at,
        path=path,
        simulated=run.model == _SIMULATORS_MODEL or None,
        valid=not problems,
        problems=problems,
        notes=[*run.notes, *_of_the_load(run)],
        imported=run.imported,
    )
    if load.gap_cv is not None:
        point.gap_cv = load.gap_cv
    return point


def _problems(run: TheirRun) -> Iterator[str]:
    if run.requests.failed:
        yield f"{run.requests.failed:,} of {count(run.requests.issued, 'request')} failed."
    elif not run.requests.succeeded:
        yield "No request succeeded."
    for name, times in (("TTFT", run.ttft_ms), ("TPOT", run.tpot_ms), ("Latency", run.latency_ms)):
        if (known := [value for value in times.values() if value is not None]) != sorted(known):
            yield f"The percentiles of {name} are out of order."


def _of_the_load(run: TheirRun) -> Iterator[str]:
    load = run.load
    if load.concurrency and 0 < run.requests.issued < load.concurrency:
        yield f"It sent only {count(run.requests.issued, 'request')}, so it never reached its concurrency."
    if load.gap_cv == 0:
        yield "Requests left at even gaps. Ours arrive at random, which makes longer queues."
    if load.cap:
        yield f"At most {load.cap:,} requests were in flight. Time spent waiting for a slot is in no latency."


def _findings(imported: Imported, points: list[ImportedPoint], notes: list[str]) -> Iterator[Finding]:
    for point in points:
        for severity, rule, lines in (("error", INVALID_RUN, point.problems), ("warning", REMARK, point.notes)):
            for line in lines:
                levels = [point.concurrency] if point.concurrency and not point.repeat else []
                message = line if levels else f"At {point.id}: {line}"
                yield Finding(severity, message, rule=rule, points=levels, point_ids=[point.id])
    yield from (Finding("warning", note, rule=LEFT_OUT) for note in notes)
    for subject, difference in imported.definitions.items():
        yield Finding("warning", f"{subject} in {imported.tool}: {difference}", rule=DEFINITION)


def _details(point: ImportedPoint) -> PointDetails:
    times = {"ttft_ns": point.ttft_ms, "tpot_ns": point.tpot_ms, "latency_ns": point.latency_ms}
    return PointDetails(
        spreads={
            name: Spread({at[1:]: ms * 1e6 for at, ms in known.items() if ms})
            for name, known in times.items()
            if any(known.values())
        }
    )
