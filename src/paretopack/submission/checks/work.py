"""What a reader must know of a result without tokens."""

import math
from collections.abc import Iterator

from paretopack.analysis.curve import Curve, MeasuredPoint
from paretopack.base.text import count
from paretopack.loadgen.apis._samples import ON_THE_SERVER
from paretopack.submission.findings import Audience, Checks, Stage
from paretopack.submission.scenarios import scenarios_of

_MOST_POLLING = 0.05  # of the latency
_DOUBT = 0.01  # LoadGen's too
OF_WORK = Checks[[Curve]](Stage.PLAN, Audience.READER)
OF_WORK_AT = Checks[[MeasuredPoint]](Stage.RESULT, Audience.READER)


@OF_WORK.add("error", "no-benchmark", audience=Audience.SUBMITTER)
def _no_benchmark(curve: Curve) -> Iterator[str]:
    if curve.plan.config.work:
        yield (
            f"MLPerf Endpoints has no benchmark for the {curve.plan.config.endpoint.api} API, and this is no result of "
            "MLPerf Inference."
        )


@OF_WORK.add("warning", "inputs-repeat", "Turn any cache of responses off, such as Triton's `response_cache`.")
def _inputs_repeat(curve: Curve) -> Iterator[str]:
    if not curve.plan.config.is_salted:
        yield "These inputs cannot be salted. Each pass and the warm-up send the same ones, so a cache could answer."


@OF_WORK.add("warning", "few-requests", "Raise min_duration_s or min_passes.")
def _few_requests(curve: Curve) -> Iterator[str]:
    """So many requests could all keep to a limit by luck, where too many of an endless run would not."""
    slo, points = curve.plan.config.slo, [(one.spec, one.figures.published()) for one in curve.firsts]
    if curve.plan.config.work and slo and slo.percentile < 100 and (server := scenarios_of(points).server):
        sent = next(one.requests.issued for spec, one in points if spec.id == server.point_id)
        if sent < (needed := math.ceil(math.log(_DOUBT) / math.log(slo.percentile / 100))):
            yield f"Server rests on {count(sent, 'request')}. To show a P{slo.percentile:g} takes {needed:,}."


@OF_WORK_AT.add("warning", "polling", "A route that answers when the work is done, such as /v1/videos/sync, has none.")
def _polling(measured: MeasuredPoint) -> Iterator[str]:
    if (worked := measured.figures.worked) and worked.polling and worked.polling.share > _MOST_POLLING:
        yield f"The jobs are short or many, so {worked.polling}."


@OF_WORK_AT.add("warning", "not-downloaded", "Only those that are scored are downloaded.")
def _not_downloaded(measured: MeasuredPoint) -> Iterator[str]:
    if measured.figures.worked and measured.figures.finish_reasons.get(ON_THE_SERVER):
        yield "The replies only named files on the server. Those were not checked, and no transfer is in the latency."
