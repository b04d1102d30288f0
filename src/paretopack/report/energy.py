"""Measured energy as a table of its own, apart from the provisioned power."""

from collections.abc import Sequence

from paretopack.report import samples, table
from paretopack.submission.summary import PointSummary


def columns(points: Sequence[PointSummary]) -> list[str]:
    unit = "sample" if samples.are_samples(points) else "output token"
    return ["Load", "Mean power (W)", "Energy (kJ)", f"J per {unit}", "Metered"]


def rows(points: Sequence[PointSummary]) -> list[list[str]]:
    """No rows where no point's energy is known."""
    return [_row(point) for point in points] if any(point.energy for point in points) else []


def _row(point: PointSummary) -> list[str]:
    load = "Offline" if point.kind == "offline" else table.point_load(point)
    if not (energy := point.energy):
        return [load, "-", "-", "-", "-"]
    each = energy.joules_per_sample or energy.joules_per_output_token
    per_token = f"{each:.3g}" if each and each < 1 else table.figure(each)
    return [load, table.figure(energy.mean_watts), table.figure(energy.joules / 1000), per_token, energy.metered]
