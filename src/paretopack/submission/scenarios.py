"""MLPerf Inference's three scenarios, each as the point of a result without tokens that stands for it."""

from msgspec import Struct

from paretopack.analysis.figures import Amount, Percentiles, Published
from paretopack.plan.spec import PointSpec, Role


class Scenario(Struct):
    point_id: str
    samples_per_s: Amount
    latency_ms: Percentiles


class Scenarios(Struct):
    """None where no point stands for it."""

    single_stream: Scenario | None = None  # one request at a time
    server: Scenario | None = None  # the highest throughput at an arrival rate that met the SLO
    offline: Scenario | None = None


def scenarios_of(points: list[tuple[PointSpec, Published]]) -> Scenarios:
    def best(chosen: list[tuple[PointSpec, Published]]) -> Scenario | None:
        found = [Scenario(spec.id, one.throughput or 0, one.latency_ms) for spec, one in chosen]
        return max(found, key=lambda scenario: scenario.samples_per_s, default=None)

    return Scenarios(
        best([(spec, one) for spec, one in points if spec.role is Role.CURVE and spec.concurrency == 1]),
        best([(spec, one) for spec, one in points if spec.load.rate and one.goodput and one.goodput.met]),
        best([(spec, one) for spec, one in points if spec.role is Role.OFFLINE]),
    )
