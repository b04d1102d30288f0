"""The summary on a terminal."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from paretopack.analysis.curve import SIMULATED
from paretopack.base.console import printable
from paretopack.report import energy, groups, promise, repeats, samples, spend, table, traffic
from paretopack.report.interactivity import curve_table
from paretopack.submission.findings import Finding
from paretopack.submission.summary import PointSummary, Summary

_COLOURS = ("blue", "red", "green", "magenta", "default", "yellow", "cyan", "bright_magenta")  # as in the report
_WIDTH_IN_A_LOG = 120
_BURSTS_SHOWN = 5
_WIDTH_FOR_REGIONS = 96  # with their whole names


def _width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _WIDTH_IN_A_LOG


class _Column(NamedTuple):
    name: str
    cells: list[str]
    is_left: bool

    @property
    def narrowest(self) -> int:
        return max((cell_len(word) for cell in (self.name, *self.cells) for word in cell.split()), default=1)


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[str], coloured: Sequence[str] = ()
) -> None:
    """Lines break only between words. Columns that do not fit go into a further table, which repeats the first.

    A cell that holds one of `coloured` gets the colour of its place there.
    """
    texts = [[printable(cell) for cell in cells] for cells in rows]
    first, *others = (_Column(name, cells, name in left) for name, *cells in zip(columns, *texts, strict=True))
    parts = [[first]]
    for column in others:
        if len(parts[-1]) > 1 and sum(one.narrowest + 1 for one in parts[-1]) + column.narrowest > _width():
            parts.append([first])
        parts[-1].append(column)
    for part in parts:
        print()
        _print_columns(part, {cell: _COLOURS[place % len(_COLOURS)] for place, cell in enumerate(coloured)})
    print()


def _print_columns(columns: list[_Column], colours: dict[str, str]) -> None:
    widths, gaps = [column.narrowest for column in columns], len(columns) - 1
    gap = 2 if sum(widths) + 2 * gaps <= _width() else 1
    # The room that is left keeps cells on one line, and then names. The smallest wish is met first.
    for of_names in (False, True):
        wishes = [max(map(cell_len, [one.name] if of_names else one.cells), default=0) for one in columns]
        for index in sorted(range(len(columns)), key=lambda index: wishes[index] - widths[index]):
            wanted, room = wishes[index] - widths[index], _width() - sum(widths) - gap * gaps
            if wanted <= room or not of_names:
                widths[index] += max(min(wanted, room), 0)
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, gap - 1, 0, 0))
    for column, width in zip(columns, widths, strict=True):
        grid.add_column(Text(column.name), justify="left" if column.is_left else "right", width=width)
    for cells in zip(*(column.cells for column in columns), strict=True):
        grid.add_row(*(Text(cell, colours.get(cell, "")) for cell in cells))
    Console(width=sum(widths) + 2 * len(columns), highlight=False).print(grid)


def print_curve(points: Sequence[PointSummary], agentic: bool) -> None:
    columns, rows = curve_table(points, agentic)
    if _width() < _WIDTH_FOR_REGIONS and "Region" in columns:
        at = columns.index("Region")
        for cells in rows:
            cells[at] = cells[at].removesuffix("_concurrency")
    print_table(columns, rows, left=["Region"])


def print_item(text: str, lead: str = "  - ") -> None:
    """A path or a URL stays whole, so that it can be copied."""
    indent = " " * len(lead)
    print(
        textwrap.fill(
            printable(text),
            _width(),
            initial_indent=lead,
            subsequent_indent=indent,
            break_on_hyphens=False,
            break_long_words=False,
        )
    )


def print_summary(summary: Summary) -> None:
    """With every finding, for someone who checks or signs it."""
    print_figures(summary)
    print_findings([finding for finding in summary.findings if finding.rule != "simulated"])


def print_findings(findings: Sequence[Finding]) -> None:
    for severity, title in (("error", "Unofficial, because:"), ("warning", "Warnings:")):
        chosen = [finding for finding in findings if finding.severity == severity]
        if chosen:
            print(title)
        for finding in chosen:
            about = "; ".join(filter(None, [f"{finding.source}: {finding.shown_rule}", table.where(finding)]))
            print_item(f"{finding.message} [{about}]")
            if finding.remedy:
                print_item(finding.remedy, "    ")


def print_what_matters(summary: Summary) -> None:
    """Someone who did not ask for an official result is spared MLPerf's objections."""
    print()
    if summary.status == "official":
        return print_findings(summary.findings)
    print_findings([one for one in summary.findings if not one.is_paperwork and one.rule != "simulated"])
    print("This result is unofficial. The reasons are in the report, under Findings.")


def print_figures(summary: Summary) -> None:
    status = f"{summary.status}, SIMULATED" if summary.simulated else summary.status
    print(printable(f"\n{summary.name}: {summary.model} on {summary.dataset} ({status})"))
    if summary.simulated:
        print(SIMULATED)
    for line in filter(None, [*table.gaps(summary.every_point), table.legend(summary.points)]):
        print_item(line, "")
    if metered := energy.rows(summary.points):
        print_table(energy.columns(summary.points), metered, left=["Metered"])
    if priced := spend.rows(summary):
        print_table(spend.COLUMNS, priced, left=[])
    if summary.rate_limits:
        print_item(str(summary.rate_limits), "")
    if summary.tuning:
        print_item(promise.heading(summary.tuning), "")
        print_table(promise.COLUMNS, promise.rows(summary.tuning), left=["Setting"])
    if varying := repeats.rows(summary):
        print_item(repeats.HEADING, "")
        print_table(repeats.columns(summary), varying, left=[])
    print_groups(summary)
    print_latencies(summary)
    print_traffic(summary)
    if summary.points:
        print_curve(summary.points, summary.agentic)
    if summary.sample:
        print_scenarios(summary)


def print_scenarios(summary: Summary) -> None:
    for line in samples.remarks(summary):
        print_item(line, "")
    columns, rows = samples.scenario_table(summary)
    if rows:
        print_table(columns, rows, left=["Scenario"])


def print_groups(summary: Summary) -> None:
    """Each at the first point that has it."""
    for first, *others in groups.breakdowns(summary):
        more = "The report has the other points." if others else ""
        print_item(" ".join(filter(None, [f"{first.subject} at {first.point}.", first.note, more])), "")
        print_table(first.columns, first.rows, left=groups.LEFT)


def print_latencies(summary: Summary) -> None:
    """Where they are the point of the run."""
    points, search = [point for point in summary.points if point.kind != "offline"], summary.search
    if summary.slo:
        print(f"SLO: {table.slo_in_words(summary.slo)}")
    is_plain = summary.sample or not any(point.rate or point.speed or point.ttft_ms["p90"] is None for point in points)
    if summary.slo or not is_plain:
        trials = sorted(
            search.trials if search else [], key=lambda trial: trial.rate or trial.speed or trial.concurrency or 0
        )
        at = next((p for p in (50, 90) if summary.slo and summary.slo.percentile <= p), 99)
        shown = None if summary.slo else -3
        lines = [cells[:shown] for cells in (table.slo_columns(at), *(table.slo_row(p, at) for p in points + trials))]
        columns, *rows = ([*cells[:2], *cells[4:]] if summary.sample else cells for cells in lines)  # no TTFT or TPOT
        print_table(columns, rows, left=["SLO"])
    if search:
        print(table.search_in_words(search))


def print_traffic(summary: Summary) -> None:
    if summary.traffic:
        print_item(" ".join(traffic.sentences(summary)), "")
        print_table(traffic.COLUMNS, traffic.rows(summary), left=["Load", "SLO"])
    if point := traffic.first_to_break(summary):
        bursts = traffic.burst_rows(summary, point, _BURSTS_SHOWN)
        print_item(traffic.burst_heading(point, len(bursts)), "")
        print_table(traffic.BURST_COLUMNS, bursts, left=["Load"])
