"""When figures were measured."""

import contextlib
from collections.abc import Iterable
from datetime import UTC, datetime

from paretopack.base import text
from paretopack.submission.summary import PointSummary

_DAY_S = 86_400


def times_of(points: Iterable[PointSummary]) -> list[datetime]:
    """Oldest first. A run made by hand may state none, and a stranger's may state anything."""
    times = []
    for point in points:
        with contextlib.suppress(ValueError, OverflowError):
            time = datetime.fromisoformat(point.started_at or "")
            times.append(time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC))
    return sorted(times)


def span(times: list[datetime]) -> str:
    return " to ".join(dict.fromkeys(f"{time:%Y-%m-%d %H:%M}" for time in (times[0], times[-1]))) + " UTC"


def ago(time: datetime) -> str:
    seconds = max((datetime.now(UTC) - time).total_seconds(), 0)
    return f"{text.duration(round(seconds)) if seconds < 2 * _DAY_S else text.count(int(seconds / _DAY_S), 'day')} ago"


def nothing_measured(points: Iterable[PointSummary]) -> str:
    times = times_of(points)
    age = f" They were measured {span(times)}, the oldest {ago(times[0])}." if times else ""
    return f"Nothing was measured now: these figures are of stored runs.{age} Raise sweep.attempt to measure again."
