"""What a result says of itself while it is unfinished. A whole one cannot have these findings."""

from collections.abc import Iterator

from paretopack.analysis.curve import Curve, MeasuredPoint
from paretopack.plan.spec import PointSpec
from paretopack.submission.findings import Audience, Checks, Stage

OF_PARTIAL = Checks[[Curve]](Stage.RESULT, Audience.READER)
OF_TARGETS = Checks[[MeasuredPoint]](Stage.RESULT, Audience.READER)


def missing(curve: Curve) -> list[PointSpec]:
    done = {measured.spec.id for measured in curve.results}
    return [point.spec for point in curve.plan.results if point.spec.id not in done]


@OF_PARTIAL.add("error", "partial")
def _partial(curve: Curve) -> Iterator[str]:
    lacking = ", ".join(spec.label for spec in missing(curve))
    done = f"{len(curve.results)} of {len(curve.plan.results)} points are measured"
    yield f"PARTIAL, and not signed: {done}" + (
        f". Missing: {lacking}." if lacking else ", but the run has not finished."
    )


@OF_TARGETS.add("error", "accuracy-target", "After you fix the server, raise `attempt`.")
def _missed(measured: MeasuredPoint) -> Iterator[str]:
    return (f"{gate}." for score in measured.scores for gate in score.gates if not gate.passed)
