"""Finds the points in whatever a path holds."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict, replace

from paretopack.analysis.tokens import TokenCounter
from paretopack.audit.inspect.checker import TreeFinding, official_findings, submissions
from paretopack.audit.inspect.imported import tools
from paretopack.audit.inspect.imported.results import imported_results
from paretopack.audit.inspect.point import inspect_point
from paretopack.audit.inspect.run import inspect_try, is_try
from paretopack.base.errors import InputError, ParetopackError
from paretopack.base.files import sha256_file
from paretopack.base.jsonfile import read_json, read_limited
from paretopack.base.text import count
from paretopack.bundle.archive import SUMS_FILE
from paretopack.bundle.manifest import DETAILS_FILE, SUMMARY_FILE
from paretopack.bundle.unpack import MAX_INDEX_BYTES, check_contents
from paretopack.bundle.verdict import Verdict
from paretopack.config.types import as_list
from paretopack.plan.spec import Role
from paretopack.report.model import Inspected, Result
from paretopack.runs.client import documents
from paretopack.runs.client.account import Account
from paretopack.runs.client.events import EVENTS_FILE
from paretopack.submission.checks.records import CONTRADICTION
from paretopack.submission.findings import Finding
from paretopack.submission.summary import PointSummary, Summary, read_summary

PARTIAL = "partial"
_BY_VERIFY = "the figures and the status, which `paretopack verify` recomputes from a bundle's evidence"


class Inspection(NamedTuple):
    points: list[Inspected]
    summary: Summary | None  # where the path is one result of paretopack's
    checked: list[str]
    not_checked: list[str]
    findings: Sequence[TreeFinding] = ()  # the official checker's
    notes: Sequence[str] = ()
    missing: list[str] | None = None  # None unless the result is partial
    imported: Sequence[Result] = ()  # their points are not among `points`


def inspect_path(path: Path, counter: TokenCounter | None) -> Inspection:
    if not (imported := imported_in(path)):
        return _inspect_ours(path, counter)
    has_ours = path.is_dir() and any(_folders(path, lambda folder: _is_result(folder) or is_try(folder)))
    if counter and not has_ours:
        raise InputError("--tokenizer cannot count an imported run's tokens again. Leave it out.")
    found = _inspect_ours(path, counter) if has_ours else Inspection([], None, [], [])
    checked = [*found.checked, "that each imported run ended, had no failure, and has its percentiles in order"]
    not_checked = [*found.not_checked, "the imported figures, which are the other tool's own"]
    return found._replace(checked=checked, not_checked=not_checked, imported=imported)


def imported_in(path: Path) -> list[Result]:
    """The results of other tools, in a file or under a folder."""
    if path.is_file():
        return imported_results(path, [path] if tools.is_json(path) or tools.is_theirs(path) else [])
    paths: list[Path] = []
    for name, children, names in os.walk(path):
        folder = Path(name)
        if _is_result(folder) or _is_output(folder) or is_try(folder):
            children.clear()
            continue
        children[:] = sorted(child for child in children if not child.startswith("."))
        paths += [file for file in map(folder.joinpath, sorted(names)) if tools.is_a_run(file)]
    return imported_results(path, paths)


def _inspect_ours(path: Path, counter: TokenCounter | None) -> Inspection:
    if path.is_file():
        if SUMMARY_FILE not in (kept := check_contents(path, verdict := Verdict())):
            raise InputError(f"{path} is no paretopack bundle. For any other result, give its folder.")
        summary = read_summary(kept[SUMMARY_FILE], f"The summary in {path}")
        checked = ["the bundle's files against its own list of digests"]
        return Inspection(_summary_points(summary, verdict.failed), summary, checked, ["the signature", _BY_VERIFY])
    if not path.is_dir():
        raise InputError(f"There is no file or folder {path}.")
    if not (folder := output_in(path)):
        return _inspect_folders(path, counter)
    summary = read_summary(read_limited(folder / SUMMARY_FILE), f"The summary in {folder}")
    checked = [f"{SUMMARY_FILE} and {DETAILS_FILE} against the list of digests"] * (folder / SUMS_FILE).is_file()
    points = _summary_points(summary, changed_since_packing(folder))
    notes, missing = list(passed_over(folder)), missing_in(folder)
    return Inspection(points, summary, checked, ["any signature", _BY_VERIFY], notes=notes, missing=missing)


def _inspect_folders(top: Path, counter: TokenCounter | None) -> Inspection:
    folders = list(_folders(top, lambda folder: _is_result(folder) or is_try(folder)))
    tries = [folder for folder in folders if is_try(folder)]
    others = [folder for folder in folders if folder not in tries and not output_in(folder)]
    found = {folder: inspect_try(folder, counter) for folder in tries}
    found |= {folder: inspect_point(Account(folder), counter) for folder in others}
    if not found:
        raise InputError(
            f"{top} holds no result. Give a bundle, an output folder, an official tree, a point, a run, "
            f"or the JSON of {tools.NAMES}."
        )
    points = [replace(point, path=folder.relative_to(top).as_posix()) for folder, point in found.items()]
    points.sort(key=lambda point: (os.path.dirname(point.path), point.concurrency or 0))
    checked = ["each run's files against their digests, and how it ended"] * bool(tries)
    checked += ["each summary's figures against each other, its config and its disclosure"] * bool(others)
    if any((folder / EVENTS_FILE).is_file() for folder in others):
        checked.append("a summary against its events, where they are there")
    not_checked = ["that these files come from real runs"]
    roots = submissions(top, others)
    if others and not roots:
        not_checked.append("MLPerf's rules for a submission, which take a whole tree")
    findings = [finding for root in roots for finding in official_findings(top, root)]
    checked += [f"{count(len(roots), 'submission')} with the official checker"] * bool(roots)
    notes = [f"{top} holds no result yet, so these are its tries.{_older_result(top)}"] * _is_output(top)
    return Inspection(points, None, checked, not_checked, findings, notes)


def _is_output(path: Path) -> bool:
    return (path / "runs").is_dir() and (path / "work").is_dir()


def output_in(path: Path) -> Path | None:
    """The folder with the summary, where `path` is an output folder, its `latest` or an unpacked bundle.

    A whole result removes `partial`, so one that is there is newer than `latest`.
    """
    return next((one for one in (path, path / PARTIAL, path / "latest") if _has_our_summary(one)), None)


def _has_our_summary(folder: Path) -> bool:
    """vLLM's sweeps write a file of the same name."""
    return (folder / SUMMARY_FILE).is_file() and not tools.is_theirs(folder / SUMMARY_FILE)


def missing_in(folder: Path) -> list[str] | None:
    """What a partial result lacks. None for any other folder."""
    data = read_json(folder / SUMMARY_FILE) if _has_our_summary(folder) else None
    if not isinstance(data, dict) or data.get("partial") is not True:
        return None
    return [str(one).rstrip(".") for one in as_list(data.get("missing") or [])]


def partial_in_words(missing: list[str]) -> str:
    return "This result is unfinished and unsigned." + f" Missing: {'; '.join(missing)}." * bool(missing)


def passed_over(folder: Path) -> Iterator[str]:
    if folder.name == PARTIAL and (older := _older_result(folder.parent)):
        yield f"{folder} is shown, since it is the newest.{older}"


def _older_result(output: Path) -> str:
    """A sentence to add, or none."""
    found = [output / name for name in ("latest", "last-good") if (output / name / SUMMARY_FILE).is_file()]
    return f" An older, whole result is in {found[0]}." if found else ""


def changed_since_packing(folder: Path) -> list[str]:
    """Of the files that are shown, where the folder is an unpacked bundle."""
    if not (folder / SUMS_FILE).is_file():
        return []
    with (folder / SUMS_FILE).open("rb") as file:
        listed = file.read(MAX_INDEX_BYTES).decode(errors="replace").splitlines()
    present = [name for name in (SUMMARY_FILE, DETAILS_FILE) if (folder / name).is_file()]
    return [f"digests: {name} was changed" for name in present if f"{sha256_file(folder / name)}  {name}" not in listed]


def result_folders(top: Path) -> list[Path]:
    """Points, and output folders."""
    found = list(_folders(top, lambda folder: _is_result(folder) or _is_output(folder)))
    if empty := [folder for folder in found if _is_output(folder) and not output_in(folder)]:
        older = _older_result(empty[0])
        raise ParetopackError(f"{empty[0]} holds no result yet. `paretopack inspect` shows its tries.{older}")
    return found


def _is_result(folder: Path) -> bool:
    # A published point may lack its summary, and that must not make it vanish from the curve.
    is_point = (folder / "point.yaml").is_file() and folder.parent.parent.parent.name == "results"
    return bool(is_point or documents.summary_path(folder) or (folder / EVENTS_FILE).is_file() or output_in(folder))


def _folders(top: Path, wanted: Callable[[Path], bool]) -> Iterator[Path]:
    for name, children, _ in os.walk(top):
        children.sort()
        if wanted(folder := Path(name)):
            yield folder
            children.clear()
        elif _is_output(folder):
            children[:] = ["runs"]
        elif "upload" in children and "submission" in children:
            children.remove("upload")  # the same points again
        elif "results" in children:
            children[:] = [child for child in children if child not in ("src", "docs")]


def _summary_points(summary: Summary, problems: list[str]) -> list[Inspected]:
    def concerns(finding: Finding, point: PointSummary) -> bool:
        if finding.audience:
            return point.id in finding.point_ids
        # An older summary names only the points of its tree. Of the others it speaks in the message.
        return (
            point.concurrency in finding.points
            if point.role.in_tree
            else finding.severity == "warning" and not finding.points
        )

    points = []
    for point in summary.every_run:
        found = [one for one in summary.findings if one.source == "paretopack" and concerns(one, point)]
        told_below = [CONTRADICTION] if point.role is Role.TRIAL else [CONTRADICTION, "accuracy-target"]
        notes = [one.message for one in found if one.rule not in told_below]
        if point.requests.failed and point.role is not Role.TRIAL:
            notes.append("The submitter's max_error_rate allowed the failures.")
        missed = dict.fromkeys(str(gate) for score in point.accuracy for gate in score.gates if not gate.passed)
        own = problems + [one.message for one in found if one.rule == CONTRADICTION]
        own += [f"It misses a target: {gate}." for gate in missed if point.role is not Role.TRIAL]
        shown = Inspected(**asdict(point), simulated=summary.simulated, valid=not own, problems=own, notes=notes)
        points.append(replace(shown, agentic=summary.agentic))
    return points
