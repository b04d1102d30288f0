"""The plan, as far as the config and its datasets settle it."""

import functools
import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

from paretopack.base import files
from paretopack.base.errors import InputError
from paretopack.base.extras import MissingExtra
from paretopack.config.conflicts import Problem
from paretopack.config.datasets import Dataset
from paretopack.config.load import Loaded, refuse
from paretopack.config.seeds import resolve_seeds
from paretopack.config.sut import Sut
from paretopack.config.types import absolute
from paretopack.config.yaml_reader import Location
from paretopack.datasets.facts import DatasetFacts
from paretopack.datasets.prompts import Samples
from paretopack.datasets.sources import dataset_facts, fetched_file, file_at_hand
from paretopack.datasets.synthetic import synthetic_prompts
from paretopack.plan import adoption, keys
from paretopack.plan.cohorts import next_cohort
from paretopack.plan.croissants import with_records
from paretopack.plan.model import Plan
from paretopack.plan.points import Specs, aside_specs, point_settings
from paretopack.plan.search import SloSearch
from paretopack.plan.setup import setup_of
from paretopack.plan.spec import Decision, PointSpec, Role


def plan_from_files(loaded: Loaded, config_file: Path, *, from_bundle: bool = False) -> Plan:
    """With each point's key, but none of what the run store adds. For a bundle, no server's file is read."""
    loaded = loaded if from_bundle else with_records(loaded)
    config, benchmark = loaded.config, loaded.config.benchmark
    problems: list[Problem] = []

    def facts(dataset: Dataset, location: Location) -> DatasetFacts:
        try:
            return _dataset_facts(dataset, from_bundle)
        except MissingExtra:
            raise
        except InputError as error:
            problems.append((("benchmark", *location), str(error)))
            return DatasetFacts(sha256="")

    @functools.cache
    def digest_of(name: str) -> str:
        if from_bundle:
            return ""
        try:
            return _server_file_digest(config, name)
        except InputError as error:
            problems.append((("server", "files"), str(error)))
            return ""

    performance = facts(benchmark.performance, ("performance",))
    accuracy = [facts(dataset, ("accuracy", index)) for index, dataset in enumerate(benchmark.accuracy)]
    make, search = Specs(config, digest_of), config.sweep.search
    in_tree = make.of_tree(performance.samples)
    specs = in_tree + make.extras()
    repeats = make.repeats(specs)
    specs += [make.trial(tried.at, tried.accuracy, tried) for tried in (search.replay if search else ())]
    specs += repeats
    first_trial = [make.trial(search.start, False)] if search else []  # also to hear of a missing file now
    specs += aside_specs(config, [spec for spec in specs if spec.role is not Role.TRIAL] + first_trial)
    problems += [] if problems else _point_problems(config, in_tree)
    try:
        seeds = resolve_seeds(benchmark.seeds)
    except InputError as error:
        problems.append((("benchmark", "seeds"), str(error)))
    refuse(loaded.document, problems)
    upcoming = next_cohort(date.today())
    plan = Plan(
        config=config,
        config_file=str(absolute(str(config_file), Path.cwd())),
        seeds=seeds,
        performance=performance,
        accuracy=accuracy,
        c_max=point_settings(config)[1],
        target_cohort=config.submission.target_cohort or (upcoming if config.submission.official else seeds.cohort),
        workdir=_workdir(loaded, config_file),
    )
    plan = replace(plan, decisions=[undecided(plan, _keyed(plan, spec, not from_bundle)) for spec in specs])
    if search and not search.replay and not from_bundle:
        return replace(plan, search=undecided(plan, strategy_for(plan).at(search.start, [])))
    return plan


def undecided(plan: Plan, spec: PointSpec) -> Decision:
    """On the curve, the regions and the stored runs may still move the accuracy."""
    return Decision(spec, bool(plan.accuracy and spec.wants_accuracy))


def strategy_for(plan: Plan) -> SloSearch:
    assert plan.config.sweep.search
    make = Specs(plan.config, functools.cache(functools.partial(_server_file_digest, plan.config)))
    alone = not plan.having(Role.CURVE, Role.EXTRA)
    return SloSearch(plan.config.sweep.search, lambda level, accuracy: _keyed(plan, make.trial(level, accuracy)), alone)


def _keyed(plan: Plan, spec: PointSpec, with_setup: bool = True) -> PointSpec:
    if spec.adopted:
        return replace(spec, facts=keys.adoption_facts(plan, spec, adoption.folder_identity(Path(spec.adopted))))
    setup = setup_of(plan.config, spec, plan.workdir) if with_setup else {}
    return replace(spec, facts=keys.run_facts(plan.config, spec, plan.seeds, plan.performance), setup=setup)


def _workdir(loaded: Loaded, config_file: Path) -> str:
    """From the config's folder, unless it was written as a whole path to some other place."""
    if (server := loaded.config.server) is None:
        return "."
    relative = os.path.relpath(server.workdir, config_file.absolute().parent)
    whole = str(loaded.document.data["server"].get("workdir")).startswith(("/", "~"))
    return server.workdir if whole and relative.startswith("..") else relative


def _server_file_digest(config: Sut, name: str) -> str:
    assert config.server
    if not (path := absolute(name, Path(config.server.workdir))).is_file():
        raise InputError(f"There is no file {path}. Supply it, or remove it from the list.")
    return files.sha256_file(path)


def _point_problems(config: Sut, points: list[PointSpec]) -> Iterator[Problem]:
    places = {settings.concurrency: index for index, settings in enumerate(config.sweep.points)}
    if config.sweep.offline and points[-1].role is not Role.OFFLINE:
        yield ("sweep", "offline"), "Its concurrency is the dataset's size. Add benchmark.performance.samples."
    for point in points:
        at: Location = ("offline",) if point.role is Role.OFFLINE else ("points", places.get(point.concurrency, 0))
        if point.role is Role.OFFLINE and point.concurrency in [other.concurrency for other in points[:-1]]:
            message = (
                f"Its concurrency is the dataset's size, {point.concurrency} requests, which a point has too. "
                "Give that point another concurrency, or use a larger dataset."
            )
            yield ("sweep", *at), message
        try:
            if point.adopted:
                adoption.check_folder(config, point, Path(point.adopted))
        except InputError as error:
            yield ("sweep", *at, "run"), str(error)


def _dataset_facts(dataset: Dataset, from_bundle: bool) -> DatasetFacts:
    if dataset.synthetic:
        return Samples(synthetic_prompts(dataset)).facts("")
    # Only the file tells which rows are left out, and the result must say so.
    path = (
        fetched_file(dataset) if dataset.selects_rows and dataset.source and not from_bundle else file_at_hand(dataset)
    )
    if not path:
        return DatasetFacts(sha256=dataset.sha256 or "", samples=dataset.samples)
    facts = dataset_facts(dataset, path, checked=not from_bundle)
    if dataset.sha256 not in (None, facts.sha256):
        raise InputError(f"{dataset.file_name} has the SHA-256 {facts.sha256}. Restore the file, or update `sha256`.")
    return facts
