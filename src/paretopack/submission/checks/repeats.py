"""A repeat is of the same system as its point's first run."""

from collections.abc import Iterator

from paretopack.analysis.curve import Curve, MeasuredPoint
from paretopack.plan.config_secrets import only_secrets_moved
from paretopack.submission.findings import Audience, Checks, Stage

REPEAT_DIFFERS = "repeat-differs"
OF_REPEAT = Checks[[Curve, MeasuredPoint]](Stage.RESULT, Audience.READER)


@OF_REPEAT.add("warning", REPEAT_DIFFERS, "`diff` leaves it out. Raise the point's `attempt` to measure all anew.")
def _other_system(curve: Curve, measured: MeasuredPoint) -> Iterator[str]:
    """An extension keeps a first run whatever has changed since, and an endpoint can change under its address."""
    first = next((one for one in curve.results if one.spec.id == measured.spec.first_id), measured)
    then, now = (one.stored.run.facts.get("server") for one in (first, measured))
    software = {tuple(end.framework for end in one.stored.system.endpoints) for one in (first, measured)}
    if then != now and not only_secrets_moved(then, now):
        yield "Its server was started otherwise than for the point's first run."
    elif len(software) > 1 and not first.stored.by_hand:
        yield "Its server named other software than for the point's first run."
