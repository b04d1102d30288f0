"""Where energy was metered, and is not known or not exact."""

from collections.abc import Iterator

from paretopack.analysis.curve import MeasuredPoint
from paretopack.submission.findings import Audience, Checks, Stage

OF_ENERGY = Checks[[MeasuredPoint]](Stage.RESULT, Audience.READER)
_REMEDY = (
    "The other figures stand. Fix the meter, and raise the point's `attempt` to measure it again. If it is only slow, "
    "raise monitor.interval_s for a command, or start a dcgm-exporter with --collect-interval 1000."
)


@OF_ENERGY.add("warning", "energy-unknown", _REMEDY)
def _unknown(measured: MeasuredPoint) -> Iterator[str]:
    if (sampled := measured.figures.sampled) and sampled.no_energy:
        yield f"The energy is not known, since {sampled.no_energy.rstrip('.')}."


@OF_ENERGY.add("warning", "energy-inexact", _REMEDY)
def _inexact(measured: MeasuredPoint) -> Iterator[str]:
    yield from measured.figures.sampled.doubts if measured.figures.sampled else ()
