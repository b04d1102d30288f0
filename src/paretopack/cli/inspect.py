"""`paretopack inspect`."""

import itertools
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from paretopack.analysis.tokens import TokenCounter
from paretopack.audit.inspect.checker import TreeFinding
from paretopack.audit.inspect.find import Inspection, inspect_path, partial_in_words
from paretopack.audit.inspect.imported.results import points_of
from paretopack.base.console import printable
from paretopack.base.remedies import for_a_reader
from paretopack.base.text import count
from paretopack.config.benchmark import Tokenizer
from paretopack.datasets.tokenizer import tokenizer_folder
from paretopack.report import imported, table, terminal
from paretopack.report.model import Inspected, Result
from paretopack.submission.summary import Summary


@for_a_reader()
def show_results(path: Path, tokenizer: str | None, *, as_json: bool) -> int:
    """Print the figures, and return the exit status."""
    counter = None
    if tokenizer:
        name = os.path.abspath(tokenizer) if os.path.isdir(tokenizer) else tokenizer
        counter = TokenCounter(tokenizer_folder(Tokenizer(name=name)))
    found = inspect_path(path, counter)
    valid = all(point.valid for point in _every_point(found))
    if as_json:
        print(json.dumps(_as_data(found, valid), indent=2))
        return 0 if valid else 1
    for parent, group in itertools.groupby(found.points, lambda point: os.path.dirname(point.path)):
        _print_curve(path / parent, list(group), found.summary)
    for result in found.imported:
        _print_imported(result)
    imported.print_definitions(found.imported)
    _print_official_findings(path, found.findings)
    if found.missing is not None:
        terminal.print_item(partial_in_words(found.missing), "PARTIAL: ")
    for note in [*found.notes, *imported.left_out(found.imported)]:
        terminal.print_item(note, "Note: ")
    terminal.print_item(f"{'; '.join(found.checked) or 'nothing'}.", "Checked: ")
    terminal.print_item(f"{'; '.join(found.not_checked)}.", "Not checked: ")
    print(_verdict(found, valid))
    return 0 if valid else 1


def _every_point(found: Inspection) -> list[Inspected]:
    return [*found.points, *(point for result in found.imported for point in points_of(result))]


def _as_data(found: Inspection, valid: bool) -> Any:
    return msgspec.to_builtins(
        {
            "valid": valid,
            "simulated": any(point.simulated for point in _every_point(found)) or (None if found.imported else False),
            "partial": found.missing is not None,
            "missing": found.missing or [],
            "checked": found.checked,
            "not_checked": found.not_checked,
            "notes": [*found.notes, *imported.left_out(found.imported)],
            "findings": found.findings,
            "points": _every_point(found),
        }
    )


def _print_curve(folder: Path, curve: list[Inspected], summary: Summary | None) -> None:
    print(printable(f"{folder}{' (SIMULATED)' if any(point.simulated for point in curve) else ''}"))
    if summary and summary.status != "official":
        print("It says that it is unofficial.")
    terminal.print_curve(curve, all(point.agentic for point in curve))
    if legend := table.legend(curve):
        terminal.print_item(legend, "")
    if summary:
        terminal.print_groups(summary)
        terminal.print_latencies(summary)
        if summary.sample:
            terminal.print_scenarios(summary)
    for lead, field in (("Invalid: ", "problems"), ("Note: ", "notes")):
        for line in dict.fromkeys(line for point in curve for line in getattr(point, field)):
            concerned = [point for point in curve if line in getattr(point, field)]
            # In a summary, the finding of a rate or a trial names its point itself.
            names = [_name(point, summary) for point in concerned if point.role.in_tree or not summary]
            terminal.print_item(f"At {', '.join(names)}: {line}" if names and concerned != curve else line, lead)


def _print_imported(result: Result) -> None:
    summary = result.summary
    marks = f"IMPORTED from {result.imported}{', SIMULATED' if summary.simulated else ''}"
    print(printable(f"{result.source} ({marks})"))
    terminal.print_item(f"{summary.model} on {summary.dataset}", "")
    terminal.print_curve(summary.points, agentic=False)
    terminal.print_latencies(summary)
    imported.print_remarks(result, "")


def _name(point: Inspected, summary: Summary | None) -> str:
    return f"try {os.path.basename(point.path)}" if point.run and not summary else str(point.concurrency or point.path)


def _print_official_findings(path: Path, findings: Sequence[TreeFinding]) -> None:
    for place in dict.fromkeys(finding.path for finding in findings):
        print(printable(f"The official checker, on {os.path.normpath(path / place)}:"))
        for finding in (finding for finding in findings if finding.path == place):
            about = "; ".join(filter(None, [finding.rule, table.where(finding)]))
            terminal.print_item(f"{finding.message} [{about}]", f"  {finding.severity}: ")


def _verdict(found: Inspection, valid: bool) -> str:
    """A summary of paretopack's is only shown, so nothing here vouches for it."""
    errors = sum(finding.severity == "error" for finding in found.findings)
    rules = f" The official checker finds {count(errors, 'error')}." * bool(errors)
    if not valid:
        return f"Not valid.{rules}"
    return "The figures are shown as their author gives them." if found.summary else f"No run is found invalid.{rules}"
