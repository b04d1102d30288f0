"""One try of paretopack's own, `runs/<key>/<try>`, however it ended. No config is at hand, so nothing is scored."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec
import zstandard
from msgspec import UNSET
from msgspec.structs import asdict, replace

from paretopack.analysis.figures import Figures, Published, Requests
from paretopack.analysis.metrics import analyze
from paretopack.analysis.point import measured_records
from paretopack.analysis.steady.steady_state import steady_state
from paretopack.analysis.table import Table
from paretopack.analysis.tokens import TokenCounter, counter_for
from paretopack.audit.inspect.point import inspect_point
from paretopack.audit.verify.opened import TOKENIZER_FOLDER
from paretopack.base import files
from paretopack.base.text import one_line
from paretopack.datasets.tokenizer import takes_servers_counts
from paretopack.loadgen.loads import ClosedLoop, Conversations
from paretopack.loadgen.records import Record, read_batches
from paretopack.plan.spec import Role
from paretopack.report.model import Inspected
from paretopack.runs.client import documents
from paretopack.runs.client.account import Account
from paretopack.runs.client.events import EVENTS_FILE
from paretopack.runs.run import CLIENT_FOLDER, RUN_FILE, Run
from paretopack.runs.store import is_partial
from paretopack.runs.stored import StoredRun, load_run

_RECORDS_FILE = "performance.jsonl.zst"
_KEY = re.compile(
    r"(?:c(?P<concurrency>\d+)|r(?P<rate>N)(?:cv(?P<gap_cv>N))?|x(?P<speed>N)|(?P<aside>audit|fingerprint))".replace(
        "N", r"\d+(?:p\d+)?"
    )
    + r"(?:_(?P<repeat>\d{1,3}))?-[0-9a-f]{16}\b"
)
_UNSEALED = "This try was killed, or is still running. Its figures are of the requests that it had written."


def is_try(folder: Path) -> bool:
    if (folder / RUN_FILE).is_file() and not documents.summary_path(folder):
        return True
    return bool(re.fullmatch(r"\d+\.partial", folder.resolve().name))


def inspect_try(folder: Path, counter: TokenCounter | None) -> Inspected:
    folder = folder.resolve()
    stored = load_run(folder) if (folder / RUN_FILE).is_file() else None
    point = _described(folder, stored.run if stored else None)
    damaged = _damaged_files(stored) if stored else []
    point.problems += [f"{name} is not as it was sealed." for name in damaged]
    point.problems += _why_it_failed(stored.run) if stored and not is_partial(folder) else [_UNSEALED]
    counter = counter or _its_tokenizer(folder, point)
    if (client := folder / CLIENT_FOLDER).is_dir() and (
        documents.summary_path(client) or (client / EVENTS_FILE).is_file()
    ):
        point = _of_the_client(point, Account(client), counter)
    elif (records := folder / _records_file(stored)).is_file() and records.name not in damaged:
        point = _of_records(point, records, stored, counter)
    elif stored and stored.run.performance:
        outcome = stored.run.performance.outcome
        point.requests, point.failures = Requests(outcome.issued, outcome.succeeded, outcome.failed), outcome.failures
        point.notes.append("Its records are not at hand, so it has only the counts in run.json.")
    else:
        point.notes.append("It holds no measured request.")
    if stored and stored.run.accuracy and not point.accuracy:
        point.notes.append("Its accuracy answers were not scored: that takes the config's datasets.")
    point.valid, point.run_sha256 = not point.problems, stored.sha256 if stored else None
    point.identify(point.role)
    return point


def _described(folder: Path, run: Run | None) -> Inspected:
    """A try that was killed has no `run.json`, but its key names its load."""
    point = Inspected(requests=Requests(), simulated=False, valid=False, problems=[], notes=[])
    point.run = f"{folder.parent.name}/{folder.name}"
    if named := _KEY.match(run.key if run else folder.parent.name):
        point.concurrency = int(named["concurrency"]) if named["concurrency"] else None
        rate, gap_cv, speed = (float((named[name] or "0").replace("p", ".")) for name in ("rate", "gap_cv", "speed"))
        point.rate, point.gap_cv, point.speed = rate or None, gap_cv or UNSET, speed or UNSET
        point.role = Role(named["aside"]) if named["aside"] else Role.EXTRA if rate or speed else Role.CURVE
        point.kind = "trace" if speed else "rate" if rate else "concurrency"
        point.repeat = int(named["repeat"]) if named["repeat"] else UNSET
        point.id = named[0].partition("-")[0] if speed or gap_cv or point.repeat else point.id
    if run is None or run.system is None:
        point.notes.append("It does not record its system, so it may have been simulated.")
    if run:
        load, dataset = (value if isinstance(value := run.facts.get(n), dict) else {} for n in ("load", "dataset"))
        if load.get("offline") or load.get("kind") == "offline":
            point.role, point.kind = Role.OFFLINE, "offline"
        point.agentic, point.simulated = bool(dataset.get("agentic")), bool(run.system and run.system.simulated)
        point.started_at = run.performance.outcome.started_at if run.performance else None
    return point


def _damaged_files(stored: StoredRun) -> list[str]:
    """A bundle may leave the texts out."""
    paths = {name: stored.folder / name for name in stored.run.files}
    return [
        name
        for name, path in paths.items()
        if (files.sha256_file(path) != stored.run.files[name].sha256 if path.is_file() else name not in stored.texts)
    ]


def _why_it_failed(run: Run) -> list[str]:
    outcome = run.performance.outcome if run.performance else None
    why = run.error or (outcome.aborted if outcome else "it never reached the measurement")
    problems = [f"This try failed: {one_line(why).rstrip('.')}."] if why else []
    for what, phase in [("requests", run.performance), *(("accuracy requests", one) for one in run.accuracy)]:
        if phase and (
            failed := phase.outcome.failed - (what != "requests") * phase.outcome.failures.get("no_output", 0)
        ):
            example = one_line(next(iter(phase.outcome.examples.values()), "no message was kept"))
            problems.append(f"{failed:,} of {phase.outcome.issued:,} {what} failed, such as with: {example}")
    if run.reference and run.reference.fell_short:
        problems.append("This try was shorter than its config asked, so another was made.")
    return problems


def _its_tokenizer(folder: Path, point: Inspected) -> TokenCounter | None:
    """That of the output folder or the unpacked bundle around it, where there is just one."""
    top = folder.parent.parent.parent
    found = [path for path in (top / TOKENIZER_FOLDER, *top.glob("work/tokenizers/[!.]*")) if path.is_dir()]
    if len(found) == 1 and (counter := counter_for(found[0])):
        by = "by the server" if takes_servers_counts(found[0]) else f"with {found[0]}"
        point.notes.append(f"Tokens were counted {by}.")
        return counter
    return None


def _of_the_client(point: Inspected, own: Account, counter: TokenCounter | None) -> Inspected:
    theirs = inspect_point(own, counter)
    shown = {name: getattr(theirs, name) for name in (*Published.__struct_fields__, "failures", "accuracy")}
    told = tuple(problem.partition(",")[0] for problem in point.problems)
    return replace(
        point,
        **shown,
        engine="reference",
        agentic=point.agentic or theirs.agentic,
        problems=point.problems + [problem for problem in theirs.problems if problem.rstrip(".") not in told],
        notes=point.notes + theirs.notes,
    )


def _records_file(stored: StoredRun | None) -> str:
    phase = stored.run.performance if stored else None
    return phase.file if stored and phase and phase.file in stored.run.files else _RECORDS_FILE


def _of_records(point: Inspected, records: Path, stored: StoredRun | None, counter: TokenCounter | None) -> Inspected:
    phase = stored.run.performance if stored else None
    with tempfile.TemporaryDirectory() as folder:
        measured = measured_records(_readable(records, point), phase.outcome.in_window if phase else None)
        figures = analyze(measured, counter, table := Path(folder, "requests.parquet"))
        if figures and counter and phase and point.concurrency and point.role is Role.CURVE and not point.problems:
            load = (Conversations if point.agentic else ClosedLoop)(point.concurrency)
            figures.steady_state = steady_state(Table(table), phase.samples, load)
    if figures is None:
        point.notes.append("It holds no measured request.")
        return point
    if phase and figures.issued != (issued := phase.outcome.in_window or phase.outcome.issued):
        point.problems.append(f"It has {figures.issued:,} records, but run.json counts {issued:,} requests.")
    if not counter:
        point.notes.append("There are no token figures. --tokenizer makes them from the records.")
    shown = figures.published() if counter else _without_tokens(figures)
    return replace(point, **asdict(shown), failures=figures.failures, engine="builtin")


def _readable(records: Path, point: Inspected) -> Iterator[list[Record]]:
    try:
        yield from read_batches(records)
    except (zstandard.ZstdError, msgspec.DecodeError):
        point.problems.append(f"{records.name} breaks off, and was read up to there.")


def _without_tokens(figures: Figures) -> Published:
    total = replace(figures.metrics(), system_tps=None)
    return replace(figures.published(), system_tps=None, output_tokens=None, total=total)
