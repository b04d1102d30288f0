"""Results of other tools, on a terminal."""

from collections.abc import Sequence

from paretopack.report import table, terminal
from paretopack.report.model import Result

DEFINITION, LEFT_OUT, REMARK = "imported-definition", "imported-left-out", "imported"  # the rules of their warnings


def print_remarks(result: Result, source: str) -> None:
    for finding in (one for one in result.summary.findings if one.rule not in (DEFINITION, LEFT_OUT)):
        at = f"At {table.where(finding)}: " if finding.points else ""
        terminal.print_item(source + at + finding.message, "Invalid: " if finding.severity == "error" else "Note: ")
    if repeats := result.summary.repeats:
        again = ", ".join(dict.fromkeys(str(point.repeat_of) for point in repeats))
        terminal.print_item(f"{source}The earliest run of {again} is shown. `diff` uses the repeats too.", "Note: ")


def print_definitions(results: Sequence[Result]) -> None:
    """Once for each tool."""
    for tool, definitions in {one.imported.tool: one.imported.definitions for one in results if one.imported}.items():
        print(f"The imported figures follow the definitions of {tool}:")
        for subject, difference in definitions.items():
            terminal.print_item(f"{subject}: {difference}")


def left_out(results: Sequence[Result]) -> list[str]:
    findings = (finding for result in results if result.imported for finding in result.summary.findings)
    return list(dict.fromkeys(finding.message for finding in findings if finding.rule == LEFT_OUT))
