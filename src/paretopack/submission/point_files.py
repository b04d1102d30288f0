"""The files of one point in the official tree. Each value comes from the config or from the evidence."""

from typing import Any

import msgspec

from paretopack.analysis.figures import Distribution
from paretopack.config import urls
from paretopack.config.benchmark import Dataset
from paretopack.plan.model import DatasetFacts
from paretopack.submission.curve import IMPLEMENTATION, Curve, MeasuredPoint


def dataset_link(dataset: Dataset, facts: DatasetFacts) -> str:
    if dataset.link:
        return dataset.link
    if dataset.is_remote:
        return urls.public(dataset.source)
    return f"{dataset.file_name} in the paretopack bundle, SHA-256 {facts.sha256}"


def point_yaml(curve: Curve, measured: MeasuredPoint) -> dict[str, Any]:
    plan, point, run = curve.plan, measured.point, measured.stored.run
    submission, dataset = plan.config.submission, plan.config.benchmark.performance
    also_accuracy = any(facts.sha256 == plan.performance.sha256 for facts in plan.accuracy)
    return {
        **curve.mark(),
        "concurrency": point.concurrency,
        "region": point.region,
        "offline": "elected" if curve.is_offline(point) else "none",
        "dataset": dataset.name,
        "runtime_settings": {
            "load_pattern": "concurrency",
            "min_duration_ms": round(point.min_duration_s * 1000),
            "min_sample_count": point.min_passes * measured.stored.performance.samples,
            "stream_all_chunks": True,
            "runtime": run.facts["seeds"],
        },
        "warmup": _warmup(measured),
        "division": submission.division,
        "max_supported_concurrency": plan.c_max,
        "model_name": curve.model_name,
        "model_precision": submission.model.precision,
        "link_to_model": submission.model.link,
        "link_to_model_transformation": submission.model.transformation_link,
        "model_notes": submission.model.notes,
        "dataset_name": dataset.name,
        "dataset_type": "Accuracy + Performance" if also_accuracy else "Performance",
        "dataset_link": dataset_link(dataset, plan.performance),
        "seed_set": plan.seeds.id,
        "target_cohort": submission.target_cohort or plan.seeds.cohort,
        "shared_docs": "docs",
        "shared_src": IMPLEMENTATION,
    }


def _warmup(measured: MeasuredPoint) -> dict[str, Any]:
    run = measured.stored.run
    steps = [f"started the server and sent {run.probes} trial request(s)"] if run.server else []
    if run.warmup is None:
        counts = dict.fromkeys(("duration_s", "requests_issued", "requests_completed", "concurrency"), 0)
        return {**counts, "data_source": "none", "initialization_steps": steps}
    outcome = run.warmup.outcome
    return {
        "duration_s": outcome.duration_s,
        "requests_issued": outcome.issued,
        "requests_completed": outcome.succeeded,
        "concurrency": min(measured.point.concurrency, outcome.issued),
        "data_source": "prompts generated for this point, each with a salt; none is a performance sample",
        "initialization_steps": steps,
        "logs_retained": True,
        "link_logs": f"runs/{measured.stored.name}/{run.warmup.file} in the paretopack bundle",
    }


def config_yaml(curve: Curve, measured: MeasuredPoint) -> dict[str, Any]:
    """What the load generator ran. It is not a file for the reference client."""
    stored, phase = measured.stored, measured.stored.performance
    return {
        **curve.mark(),
        "client": f"paretopack {stored.system.client.version}, built-in engine",
        "run": stored.name,
        "api": stored.run.facts["api"],
        "request": phase.request,
        "load": stored.run.facts["load"],
        "workers": len(phase.outcome.workers),
        "prompts_sha256": phase.prompts_sha256,
        "samples": phase.samples,
        "passes": phase.outcome.issued // phase.samples,
        "order_seed": phase.order_seed,
        "salt_seed": phase.salt_seed,
    }


def result_summary(curve: Curve, measured: MeasuredPoint) -> dict[str, Any]:
    figures = measured.figures
    metrics = figures.metrics()
    return {
        **curve.mark(),
        "n_samples_issued": figures.issued,
        "n_samples_completed": figures.succeeded,
        "n_samples_failed": figures.issued - figures.succeeded,
        "duration_ns": figures.duration_ns,
        "state": "complete",
        "complete": True,
        "ttft": _statistics(figures.ttft_ns),
        "tpot": _statistics(figures.tpot_ns),
        "latency": _statistics(figures.latency_ns),
        "output_sequence_lengths": _statistics(figures.output_tokens),
        "qps": metrics["qps"],
        "tps": metrics["system_tps"],
        "system_tps": metrics["system_tps"],
        "tps_per_user": metrics["tps_per_user"],
        "finish_reason_counts": figures.finish_reasons,
    }


def _statistics(distribution: Distribution | None) -> dict[str, Any]:
    return msgspec.structs.asdict(distribution) | {"median": distribution.percentiles["50.0"]} if distribution else {}


def accuracy_results(curve: Curve, measured: MeasuredPoint) -> dict[str, Any]:
    entries = [
        {
            "dataset_name": score.dataset,
            "dataset_type": "accuracy",
            "scorer": score.scorer,
            "score": score.score,
            "target": score.target,
            "unit_samples": score.samples,
            "num_repeats": 1,
            "total_samples": score.samples,
            "duration_s": score.duration_s,
            "complete": score.unanswered == 0,
            "response_counts": {
                "issued": score.samples,
                "scored": score.samples - score.unanswered,
                "missing": score.unanswered,
            },
        }
        for score in measured.scores
    ]
    return {**curve.mark(), "accuracy_scores": entries}
