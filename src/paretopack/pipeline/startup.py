"""What a command does first. It makes the plan, once, and hands it to Snakemake and the jobs."""

import contextlib
import itertools
import pickle
import sys
import uuid
from dataclasses import replace
from pathlib import Path

from paretopack.analysis.scoring.grader import graders_identity
from paretopack.base import console, files, text
from paretopack.base.flock import try_lock
from paretopack.bundle.signing.keys import signing_key_path
from paretopack.config.layers import Layers
from paretopack.config.load import load_config
from paretopack.datasets.tokenizer import tokenizer_identity
from paretopack.pipeline import extension
from paretopack.pipeline.derived import Damage
from paretopack.pipeline.paths import FROZEN_PLAN, Paths, not_graded_folder, receipt_path
from paretopack.plan.choices import plan_with_choices
from paretopack.plan.config_secrets import refuse_typed_secrets
from paretopack.plan.make import decided
from paretopack.plan.model import Plan, TuneOrder
from paretopack.plan.notes import loud_warning, notes, unproven_setups, without_setup
from paretopack.plan.quick import quick_starts
from paretopack.plan.selection import SEARCH
from paretopack.plan.spec import Decision, Role
from paretopack.submission.tree.implementation import source_digests
from paretopack.submission.tuning import read_record
from paretopack.system.source import source_files


def make_plan(config: Path | Layers) -> Plan:
    """Sends no load, and writes only a dataset from Hugging Face and the runs of a bundle that is extended."""
    loaded, config_file = load_config(config), Layers.of(config).files[0]
    earlier = extension.bring_in(loaded)
    fixed = earlier.fixed if earlier else None
    plan = plan_with_choices(extension.with_earlier_points(loaded, earlier), config_file, fixed)
    refuse_typed_secrets(loaded, plan)
    return settled(extension.inherit(plan, earlier, loaded) if earlier else plan)


def settled(plan: Plan) -> Plan:
    """By the run store as it is now."""
    plan = decided(plan)
    search = plan.search and replace(plan.search, receipt=SEARCH)
    return replace(plan, decisions=[with_receipt(plan, point) for point in plan.decisions], search=search)


def with_receipt(plan: Plan, point: Decision) -> Decision:
    """Each run gets a unique receipt name before it starts, so Snakemake can name its outputs in advance.

    A name never comes to mean another run, even after the store was emptied.
    """
    sha256, mark = point.run and plan.store.load(point.run).sha256, "trial" * (point.spec.role is Role.TRIAL)
    for number in itertools.count(1):
        path = receipt_path(plan.config.output, f"{point.spec.key}.{mark}{number}")
        if not path.exists() or (sha256 and path.is_file() and sha256.encode() in path.read_bytes()):
            break
    return replace(point, receipt=path.stem)


def plan_to_run(config: Path | Layers) -> Plan:
    plan, layers = make_plan(config), Layers.of(config)
    if plan.config.tune:
        sources = [path.absolute() for path in layers.files]
        plan = replace(plan, tuning=TuneOrder(replace(layers, files=sources), list(map(files.sha256_file, sources))))
    if plan.config.tuned:
        read_record(Path(plan.config.tuned))  # a damaged one must not show only after the last point
    return replace(plan, inputs=_other_inputs(plan), invocation=uuid.uuid4().hex[:12])


def _other_inputs(plan: Plan) -> dict[str, str]:
    config = plan.config
    installed = sorted(path.name for folder in sys.path for path in Path(folder or ".").glob("*.dist-info"))
    marks = sorted(path.name for path in not_graded_folder(config.output).glob("*"))
    named = {"ca": config.endpoint.ca_file, "seeds": config.benchmark.seeds.file, "tuned": config.tuned}
    named["power"] = config.power.file if config.power else None
    return {
        "source": files.sha256_json(files.digests(source_files())),
        "packages": files.sha256_json([sys.version, installed]),
        "tokenizer": tokenizer_identity(config.benchmark.tokenizer),
        "graders": files.sha256_json([graders_identity(config), *marks]),
        **source_digests(plan),
        **{name: files.sha256_file(Path(path)) for name, path in named.items() if path},
    }


def begin(plan: Plan, paths: Paths) -> None:
    """Make the output folder ready for this plan's jobs. The caller holds its lock."""
    if plan.signs:
        signing_key_path(plan.config.submission.signing_key)
    if not plan.quick:
        _retire_latest(plan, paths)
        if not any(point.run for point in plan.results):
            files.remove(paths.partial)
    for earlier in paths.invocation.parent.glob("*"):
        _remove_unless_in_use(earlier)
    paths.failures.mkdir(parents=True)
    files.write_bytes(paths.frozen_plan, pickle.dumps((plan, paths)))
    adopted = [point for point in plan.results if point.spec.adopted and not point.run]
    console.say(f"{plan.config.name}: {_work_in_words(plan, len(adopted))}.")
    if warning := loud_warning(plan):
        console.say(warning)
    if plan.quick:
        return
    damage = Damage.find(paths, note=True)
    if damage.broken:
        console.say(damage.in_words("made again"))
    damage.clear()
    of_rules = plan.config.submission.official or plan.config.engine == "reference"
    for note in notes(plan, of_rules=of_rules) if plan.to_measure or adopted else unproven_setups(plan):
        console.say(f"Note: {note}")
    for point in without_setup(plan):
        plan.store.assume_setup(plan.store.load(point.run or ""), point.spec.setup)


def _work_in_words(plan: Plan, adopted: int) -> str:
    if plan.tunes:
        return "tuning"
    if plan.quick:
        starts = text.count(len(quick_starts(plan)), "start command")
        return f"a quick run of {starts if plan.config.server else 'the endpoint'}"
    adopting = f" {adopted} to adopt," if adopted else ""
    later = f", {len(plan.postponed)} left for later" if plan.postponed else ""
    return f"{plan.work_in_words} to measure,{adopting} {sum(bool(point.run) for point in plan.results)} kept{later}"


def _retire_latest(plan: Plan, paths: Paths) -> None:
    """Until this plan has finished, `latest` must not pass for its result."""
    if paths.latest.is_symlink():
        files.remove(paths.last_good)
        paths.latest.rename(paths.last_good)
    elif paths.latest.exists():  # a copy that followed the link
        paths.build.parent.mkdir(exist_ok=True)
        paths.latest.rename(paths.build.parent / f"former-latest-{plan.invocation}")


def _remove_unless_in_use(invocation: Path) -> None:
    with contextlib.suppress(OSError):  # a killed run's last job may still be leaving
        (plan := invocation / FROZEN_PLAN).touch()
        with plan.open("r+b") as file:
            if not try_lock(file.fileno()):
                return
        files.remove(invocation)
