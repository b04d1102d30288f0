"""Makes the plan: the config, the datasets and the run store together."""

import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paretopack import files, text
from paretopack.analysis.accuracy import check_scorable
from paretopack.config.benchmark import AccuracyDataset, Dataset
from paretopack.config.load import Loaded, Problem, load_config, refuse
from paretopack.config.seeds import resolve_seeds
from paretopack.config.types import absolute
from paretopack.config.yaml_reader import Location
from paretopack.datasets import download
from paretopack.datasets.prompts import Samples, read_samples
from paretopack.errors import InputError
from paretopack.measure import validity
from paretopack.measure.store import Store, StoredRun, is_partial
from paretopack.pipeline.paths import receipt_path
from paretopack.plan import keys
from paretopack.plan.accuracy import Candidate, choose_carriers
from paretopack.plan.model import DatasetFacts, Plan, Point
from paretopack.plan.points import make_points, point_settings
from paretopack.plan.regions import curve_gaps, rules_duration_s


def make_plan(config_file: Path) -> Plan:
    """Reads files, but writes none and sends nothing."""
    loaded = load_config(config_file)
    plan = _plan_from_files(loaded, config_file)
    for point in plan.points:
        point.facts = keys.run_facts(plan.config, point, plan.seeds, plan.performance)
        point.key = keys.run_key(point.facts)
    histories = [validity.history(plan, point) for point in plan.points]
    if plan.accuracy:
        candidates = [
            Candidate(settings.concurrency, settings.accuracy, bool(past.valid), bool(past.with_answers))
            for settings, past in zip(point_settings(plan.config)[0], histories, strict=True)
        ]
        carriers = choose_carriers(candidates, plan.regions, plan.c_max)
        for point in plan.points:
            point.accuracy = point.concurrency in carriers
    for point, past in zip(plan.points, histories, strict=True):
        serving = past.serving(point)
        if serving:
            serving.check_sizes()
        point.run = serving.name if serving else None
        point.why = f"measured {serving.performance.outcome.started_at}" if serving else _why(plan, point, past)
        point.unused_tries = _unused_tries(plan, point, past, serving)
        point.receipt = _receipt(plan, point, serving)
    plan.notes = list(_notes(plan))
    return plan


def read_dataset(dataset: Dataset, path: Path) -> Samples:
    samples = read_samples(dataset, path)
    if isinstance(dataset, AccuracyDataset):
        check_scorable(dataset, samples.answers, samples.places)
    return samples


def _plan_from_files(loaded: Loaded, config_file: Path) -> Plan:
    config, benchmark = loaded.config, loaded.config.benchmark
    problems: list[Problem] = []

    def facts(dataset: Dataset, location: Location) -> DatasetFacts:
        try:
            return _dataset_facts(dataset)
        except InputError as error:
            problems.append((("benchmark", *location), str(error)))
            return DatasetFacts(sha256="")

    @functools.cache
    def digest_of(name: str) -> str:
        assert config.server
        if (path := absolute(name, Path(config.server.workdir))).is_file():
            return files.sha256_file(path)
        problems.append((("server", "files"), f"There is no file {path}. Supply it, or remove it from the list."))
        return ""

    performance = facts(benchmark.performance, ("performance",))
    accuracy = [facts(dataset, ("accuracy", index)) for index, dataset in enumerate(benchmark.accuracy)]
    points = make_points(config, digest_of)
    try:
        seeds = resolve_seeds(benchmark.seeds)
    except InputError as error:
        problems.append((("benchmark", "seeds"), str(error)))
    refuse(loaded.document, problems)
    return Plan(
        config=config,
        config_file=str(absolute(str(config_file), Path.cwd())),
        seeds=seeds,
        performance=performance,
        accuracy=accuracy,
        c_max=point_settings(config)[1],
        points=points,
    )


def _dataset_facts(dataset: Dataset) -> DatasetFacts:
    path = download.cached(dataset.sha256 or "") if dataset.is_remote else Path(dataset.source)
    if path is None:
        return DatasetFacts(sha256=dataset.sha256)
    samples, sha256 = read_dataset(dataset, path), files.sha256_file(path)
    if dataset.sha256 not in (None, sha256):
        raise InputError(f"{dataset.file_name} has the SHA-256 {sha256}. Restore the file, or update `sha256`.")
    return DatasetFacts(sha256=sha256, samples=len(samples.prompts), prompts_sha256=samples.digest())


def _why(plan: Plan, point: Point, past: validity.History) -> str:
    if past.valid:
        return f"it carries accuracy, and {validity.why_no_answers(past.valid[0].run, plan)}"
    if past.same:
        problem = validity.why_invalid(past.same[0].run, plan.config.client.max_error_rate)
        return f"its last try is invalid: {text.one_line(problem or '', 160)}"
    if any(folder.parent.name == point.key for folder in Store(plan.config.output).tries(point.concurrency)):
        return "its last try never ended"
    changes = [validity.changes_since(stored.run, plan, point) for stored in past.other]
    return f"{keys.in_words(min(changes, key=len))} changed" if changes else "no run is stored"


def _unused_tries(plan: Plan, point: Point, past: validity.History, used: StoredRun | None) -> list[dict[str, Any]]:
    """The other tries at the same measurement, other attempts included: an auditor should know of them."""
    attempts = [stored for stored in past.other if validity.changes_since(stored.run, plan, point) == ["attempt"]]
    unused: dict[str, str] = {}
    for stored in past.same + attempts:
        if stored != used:
            problem = validity.why_invalid(stored.run, plan.config.client.max_error_rate)
            problem = problem or (validity.why_no_answers(stored.run, plan) if point.accuracy else None)
            unused[stored.name] = problem or "another try or attempt is used"
    related = {point.key, *(stored.run.key for stored in past.same + attempts)}
    for folder in Store(plan.config.output).tries(point.concurrency):
        if is_partial(folder) and folder.parent.name in related:
            unused[f"{folder.parent.name}/{folder.name}"] = "it was killed"
    return [{"concurrency": point.concurrency, "run": name, "why": why} for name, why in sorted(unused.items())]


def _receipt(plan: Plan, point: Point, serving: StoredRun | None) -> str:
    """The first name that is free, or that stands for the serving run already.

    A run's digest cannot name files before the run is made. This can, and it never comes to mean
    another run, even where the store was emptied and the same key and try were measured again.
    """
    for number in itertools.count(1):
        path = receipt_path(plan.config.output, f"{point.key}.{number}")
        if not path.exists() or (serving and serving.sha256.encode() in path.read_bytes()):
            break
    return path.stem


def _notes(plan: Plan) -> Iterator[str]:
    yield from curve_gaps([point.concurrency for point in plan.points], plan.c_max)
    if not plan.accuracy:
        yield "No accuracy dataset is given, so nothing checks the answers."
    if any(point.min_duration_s < rules_duration_s(point.concurrency) for point in plan.points):
        yield "Points are shorter than the rules ask: 600 s up to concurrency 32, else 1,200 s."
    samples = plan.performance.samples
    for point in plan.pending:
        if samples and not point.min_duration_s and samples * point.min_passes < point.concurrency:
            yield f"{samples * point.min_passes} requests cannot reach {point.label}. Raise min_passes."
    if not {"max_tokens", "max_completion_tokens"} & set(keys.request_fields(plan.config)):
        yield "benchmark.sampling.max_tokens is not set, so the server's own limit applies."
