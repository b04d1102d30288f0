"""A curve's table, with the interactivity that the rules publish for its kind."""

from collections.abc import Sequence

from msgspec.structs import replace

from paretopack.report import samples, table
from paretopack.submission.summary import PointSummary


def curve_table(points: Sequence[PointSummary], agentic: bool) -> tuple[list[str], list[list[str]]]:
    """The columns and the rows. For conversations it is `e2e_avg_interactivity`, as in the report's charts."""
    if samples.are_samples(points):
        return samples.curve_table(points)
    names = {"Tokens/s per user": "End-to-end tokens/s per user"} if agentic else {}
    shown = [replace(point, tps_per_user=point.e2e_avg_interactivity) if agentic else point for point in points]
    return [names.get(name, name) for name in table.COLUMNS], list(map(table.row, shown))
