"""A dedicated Offline run against the point at C_max, whose throughput it must match."""

from collections.abc import Iterator

from paretopack.analysis.figures import Figures
from paretopack.submission.findings import Audience, Checks, Remark, Stage

_LEAST_SHARE = 0.98
OF_OFFLINE = Checks[[int, Figures, Figures]](Stage.RESULT, Audience.AUDITOR)


@OF_OFFLINE.add(
    "error", "offline-ordering", "Run more passes, so that the drain weighs less, or set sweep.offline to `elected`."
)
def _ordering(c_max: int, at_c_max: Figures, offline: Figures) -> Iterator[Remark]:
    """The checker compares whole runs, and only warns. A steady window, where there is one, is a higher bar."""
    if offline.worked:  # the rules know only tokens
        return
    whole = offline.system_tps < _LEAST_SHARE * at_c_max.system_tps
    if offline.system_tps < _LEAST_SHARE * (
        bar := at_c_max.system_tps if whole else at_c_max.published().system_tps or 0
    ):
        reached = f"Offline reached {offline.system_tps:,.1f} tokens a second, {offline.system_tps / bar:.1%} of the"
        where = f"{bar:,.1f} of concurrency {c_max}{'' if whole else ' in its steady window'}"
        yield Remark(f"{reached} {where}. The rules ask for {_LEAST_SHARE:.0%}.", excused=not whole)
