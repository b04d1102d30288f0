"""`paretopack compare`."""

from pathlib import Path

from paretopack.audit.inspect.find import missing_in, partial_in_words, passed_over
from paretopack.audit.inspect.results import results_in
from paretopack.audit.inspect.trees import INVALID_RUN
from paretopack.base import files
from paretopack.base.console import printable
from paretopack.base.errors import InputError
from paretopack.bundle.signing.signers import load_signers
from paretopack.report import html, imported, table, terminal
from paretopack.report.model import Result
from paretopack.report.page_data import labels
from paretopack.submission.checks.records import CONTRADICTION

_MOST_POINTS = 20_000
_UNCHECKED = (
    "Figures and status are as each result states them. They were not recomputed, and a signature shows only who "
    "packed them. `paretopack verify` checks a bundle against its evidence."
)


def compare(paths: list[Path], signers: list[Path], output: Path) -> int:
    """Returns the exit status."""
    if output.suffix.lower() not in (".html", ".htm") or output.is_dir():
        raise InputError(f"--output names the report, so that no result is overwritten. {output} is no .html file.")
    trusted = [one for path in signers for one in load_signers(path)]
    results = [result for path in dict.fromkeys(paths) for result in results_in(path, trusted)]
    if sum(len(result.summary.points) for result in results) > _MOST_POINTS:
        raise InputError(f"That is more than {_MOST_POINTS:,} points. Compare fewer results.")
    files.write_bytes(output, html.render_results(results))

    columns = ("System", "Model", "Dataset", "Points", "Failed", "Status", "Signature", "From")
    rows = map(_row, results, labels(results))
    terminal.print_table(columns, rows, left=[name for name in columns if name not in ("Points", "Failed")])
    failed = [(r.source, r.signature.detail) for r in results if r.signature and r.signature.state == "failed"]
    for source, detail in failed:
        terminal.print_item(f"{source}: {detail}", "FAILED: ")
    for result in results:
        if result.imported:
            imported.print_remarks(result, f"{result.source}: ")
            continue
        for finding in (one for one in result.summary.findings if one.rule == INVALID_RUN):
            terminal.print_item(f"{result.source}, at {table.where(finding)}: {finding.message}", "Invalid: ")
        if admitted := _contradictions(result):
            more = f" It lists {len(admitted) - 1} more." if admitted[1:] else ""
            terminal.print_item(f"{result.source} contradicts itself: {admitted[0]}{more}", "INVALID: ")
        if (missing := missing_in(Path(result.source))) is not None:
            terminal.print_item(f"{result.source}: {partial_in_words(missing)}", "PARTIAL: ")
        for note in passed_over(Path(result.source)):
            terminal.print_item(note, "Note: ")
    imported.print_definitions(results)
    for note in imported.left_out(results):
        terminal.print_item(note, "Note: ")
    terminal.print_item(_UNCHECKED, "")
    print(printable(f"Wrote {output}."))
    return int(bool(failed))


def _contradictions(result: Result) -> list[str]:
    return [finding.message for finding in result.summary.findings if finding.rule == CONTRADICTION]


def _row(result: Result, label: str) -> list[str]:
    summary = result.summary
    counts = [str(len(summary.points)), f"{sum(point.requests.failed for point in summary.points):,}"]
    signature = result.signature.state if result.signature else ""
    return [
        label,
        summary.model,
        summary.dataset,
        *counts,
        "INVALID" if _contradictions(result) else result.status,
        signature,
        result.source,
    ]
