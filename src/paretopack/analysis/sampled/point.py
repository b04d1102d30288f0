"""Energy and the server's metrics, over the same window as a point's figures."""

import contextlib

from paretopack.analysis.figures import Figures
from paretopack.analysis.sampled.energy import Meters, plain
from paretopack.analysis.sampled.figures import Sampled
from paretopack.analysis.sampled.integral import Span, Unknown
from paretopack.analysis.sampled.server import server_figures
from paretopack.analysis.table import Table
from paretopack.runs.readings import Readings, readings_of
from paretopack.runs.stored import StoredRun


def sampled_of(stored: StoredRun, figures: Figures, table: Table) -> Sampled | None:
    readings = readings_of(stored)
    if not readings or readings.sources.origin_s is None:
        return None
    first_issue_s = float(min(values.min() for values in table.values("issued_ns") if len(values))) / 1e9
    start_s = first_issue_s if stored.began_ns is None else stored.began_ns / 1e9
    steady = figures.timeline.window_s if figures.timeline else None
    return over(
        readings,
        figures,
        (start_s, start_s + figures.duration_s),
        (first_issue_s + steady[0], first_issue_s + steady[1]) if steady else None,
    )


def over(
    readings: Readings, figures: Figures, whole: tuple[float, float], steady: tuple[float, float] | None
) -> Sampled:
    """The windows are on the requests' clock."""

    def span(window: tuple[float, float]) -> Span:
        origin_s = readings.sources.origin_s or 0.0
        return Span(origin_s + window[0], origin_s + window[1], readings.sources.interval_s)

    found, meters = Sampled(server=server_figures(readings, span(steady or whole))), Meters(readings)
    if meters.were_used:
        try:
            found.energy = meters.energy(span(steady or whole), figures.published().system_tps or 0)
        except Unknown as why:
            found.no_energy = str(why)
            return found
        if figures.worked and figures.worked.samples:
            found.energy.joules_per_sample = found.energy.joules / figures.worked.samples
        found.doubts = list(meters.doubts)
        with contextlib.suppress(Unknown):
            found.energy.total = plain(meters.energy(span(whole), figures.system_tps)) if steady else None
    return found
