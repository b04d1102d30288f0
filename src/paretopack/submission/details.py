"""`details.json`: what the report shows beyond `summary.json`. Unlike that, its fields are not public."""

from typing import Any

import msgspec
from msgspec import Struct

from paretopack.analysis.curve import Curve, MeasuredPoint
from paretopack.analysis.figures import DISTRIBUTIONS, Histogram, Timeline
from paretopack.analysis.tries import Try
from paretopack.submission.tree import point_files, system_desc, warmup


class Spread(Struct):
    """In the units of the table's column."""

    percentiles: dict[str, float | None] = {}
    avg: float | None = None
    min: float | None = None
    max: float | None = None
    histogram: Histogram | None = None


class PointDetails(Struct):
    server: dict[str, Any] = {}
    nodes_used: dict[int, int] = {}  # by node type; empty where all are
    accelerators: int | None = None  # in use, where the deployment tells
    warmup: dict[str, Any] = {}
    spreads: dict[str, Spread] = {}
    timeline: Timeline | None = None


class Details(Struct):
    workload: dict[str, Any] = {}
    prompts_sha256: str | None = None
    c_min_override: int | None = None
    points: list[PointDetails] = []  # in the order of the summary's, and then a search's trials
    tries: list[Try] = []


def make_details(curve: Curve) -> Details:
    plan, config = curve.plan, curve.plan.config
    workload: dict[str, Any] = {
        "precision": config.submission.model.precision,
        "weights": config.submission.model.link,
        "dataset_source": point_files.dataset_link(config.benchmark.performance, plan.performance),
        "API": config.endpoint.api,
        "sampling": config.benchmark.sampling.model_dump(exclude_none=True),
    }
    if licences := [f"{dataset.name}: {dataset.licence}" for dataset, _ in plan.datasets if dataset.licence]:
        workload["licences"] = list(dict.fromkeys(licences))
    if config.work:
        workload |= {"API": config.endpoint.spoken, "batch_size": config.benchmark.performance.batch_size}
        workload |= {"request": config.endpoint.extra_body}
    prompts = min((measured.stored.performance.prompts_sha256 for measured in curve.results), key=lambda one: not one)
    return Details(workload, prompts or None, config.sweep.c_min_override, [_point(curve, one) for one in curve.firsts])


def _point(curve: Curve, measured: MeasuredPoint) -> PointDetails:
    figures, launched, deployment = measured.figures, measured.stored.run.server or {}, measured.spec.deployment
    block = warmup.warmup_block(measured)
    return PointDetails(
        server={name: launched[name] for name in ("start", "vars", "env", "port") if name in launched}
        | deployment.model_dump(mode="json", exclude_defaults=True),
        nodes_used=system_desc.nodes_used(curve, measured),
        accelerators=deployment.accelerators,
        warmup=warmup_counts(block),
        spreads={
            name: Spread(known.percentiles, known.avg, known.min, known.max, figures.histograms.get(name))
            for name in DISTRIBUTIONS
            if (known := getattr(figures, name))
        },
        timeline=figures.timeline,
    )


def warmup_counts(block: Any) -> dict[str, Any]:
    names = ("duration_s", "requests_issued", "requests_completed")
    return {name: block.get(name) for name in names} if isinstance(block, dict) else {}


def details_bytes(curve: Curve, tries: list[Try]) -> bytes:
    return msgspec.json.encode(msgspec.structs.replace(make_details(curve), tries=tries)) + b"\n"
