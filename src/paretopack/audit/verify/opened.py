"""An unpacked bundle, read as the plan and the runs that made it. Its config may name nothing outside its folder."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from paretopack.audit.verify.first_release import with_its_readers
from paretopack.base import files
from paretopack.base.errors import InputError, ParetopackError
from paretopack.bundle.manifest import CONFIG_FILE, DatasetEntry, Manifest, RunEntry, read_manifest
from paretopack.bundle.rerun_config import datasets_in, make_portable
from paretopack.config import urls
from paretopack.config.datasets import HUB, Origin
from paretopack.config.load import check_config, read_document
from paretopack.datasets.croissant.resolve import records_of
from paretopack.datasets.facts import DatasetFacts
from paretopack.datasets.prompts import Samples
from paretopack.datasets.sources import samples_at_hand
from paretopack.plan.choices import as_bundled
from paretopack.plan.from_files import plan_from_files
from paretopack.plan.model import Plan
from paretopack.plan.spec import Decision, Role
from paretopack.runs.stored import StoredRun, load_run

TOKENIZER_FOLDER = "workflow/inputs/tokenizer"


class Supplied:
    """Files that the user gives for what a bundle leaves out. They are found by digest, whatever their names."""

    def __init__(self, paths: Sequence[Path] = ()) -> None:
        if lacking := [path for path in paths if not path.exists()]:
            raise InputError(f"There is no file or folder {lacking[0]}.")
        self._files = [
            Path(os.path.abspath(file))
            for path in paths
            for file in (files.files_under(path).values() if path.is_dir() else [path])
        ]

    def find(self, sha256: str, size: int | None = None) -> Path | None:
        alike = (path for path in self._files if size in (None, path.stat().st_size))
        return next((path for path in alike if files.sha256_file(path) == sha256), None)

    def bundles(self) -> dict[str, Path]:
        return {files.sha256_file(path): path for path in self._files if path.name.endswith((".tar.gz", ".tgz"))}

    def fill(self, place: Path, sha256: str, size: int | None) -> bool:
        if not place.is_file() and (found := self.find(sha256, size)):
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(found, place)
        return place.is_file()


@dataclass(frozen=True)
class Opened:
    folder: Path
    manifest: Manifest
    plan: Plan
    runs: list[StoredRun]  # one for each of the plan's results
    asides: dict[Role, StoredRun]
    samples: list[Samples | None]  # of each dataset; None where it is not at hand
    supplied: Supplied


def open_bundle(folder: Path, supplied: Supplied) -> Opened:
    manifest, path = read_manifest(folder), folder / CONFIG_FILE
    document = read_document(path)
    document.name = CONFIG_FILE
    given = _confine(document.data, manifest, supplied)
    loaded = with_its_readers(check_config(document, path, roots=[folder, *given]), manifest)
    plan = plan_from_files(loaded, path, from_bundle=True)
    listed = len(manifest.runs), [entry.concurrency for entry in manifest.results]
    unended = plan.config.sweep.search and not plan.having(Role.TRIAL)
    if unended or (len(plan.points), [point.spec.concurrency for point in plan.results]) != listed:
        raise ParetopackError(f"its manifest and its {CONFIG_FILE} list different points")
    samples = [samples_at_hand(dataset, checked=False) for dataset, _ in plan.datasets]
    performance, *accuracy = (
        facts if known else DatasetFacts(**entry.model_dump())
        for (_, facts), known, entry in zip(plan.datasets, samples, manifest.datasets, strict=True)
    )
    runs = [_run(folder, entry, supplied) for entry in manifest.results]
    listed_asides = {Role.AUDIT: manifest.audit_run, Role.FINGERPRINT: manifest.fingerprint_run}
    asides = {role: _run(folder, entry, supplied) for role, entry in listed_asides.items() if entry}
    if bool(plan.config.fingerprint) != (Role.FINGERPRINT in asides):
        raise ParetopackError(f"only one of its manifest and its {CONFIG_FILE} has a fingerprint")
    plan = as_bundled(plan, loaded, runs)
    decisions = []
    for point, entry, stored in zip(plan.results, manifest.results, runs, strict=True):
        spec = replace(point.spec, deployment=(entry.inherited and entry.inherited.deployment) or point.spec.deployment)
        answered = spec.id == Role.OFFLINE and bool(accuracy and stored.run.accuracy)  # an adopted one may not be
        decisions.append(Decision(spec, point.accuracy or answered, stored.name))
    inherited = {entry.sha256: entry.inherited for entry in manifest.results if entry.inherited}
    plan = replace(plan, decisions=decisions + plan.asides, lineage=manifest.lineage, inherited=inherited)
    plan = replace(plan, tree_format=manifest.tree_format)
    plan = replace(plan, performance=performance, accuracy=accuracy)
    return Opened(folder, manifest, plan, runs, asides, samples, supplied)


def _confine(config: Any, manifest: Manifest, supplied: Supplied) -> list[Path]:
    """Take out what no bundle's config has. Returns the user's files that it now names, for datasets left out."""
    make_portable(config)
    given: list[Path] = []
    for block, entry in zip(datasets_in(config), manifest.datasets, strict=True):
        if source := block.get("source"):
            block["sha256"] = entry.sha256  # without which a dataset on Hugging Face would be fetched
        if source and not entry.included:
            given += filter(None, [found := supplied.find(entry.sha256, entry.size) or _records(block, supplied)])
            kept = {"format": "trace"} if block.get("format") == "trace" else {}
            block |= _left_out(source, entry, found, (block.get("origin") or {}).get("sha256")) | kept
    return given


def _records(block: dict[str, Any], supplied: Supplied) -> Path | None:
    """Those of the user's own copy of the Croissant file that the dataset came from."""
    origin = Origin.model_validate(block["origin"]) if block.get("origin") else None
    return records_of(found, origin) if origin and (found := supplied.find(origin.sha256)) else None


def _left_out(source: str, entry: DatasetEntry, found: Path | None, origin: str | None) -> dict[str, Any]:
    if found:
        from_hub = {"format": "shards", "revision": None, "subset": None, "split": None}
        return {"source": str(found)} | (from_hub if source.startswith(HUB) else {})
    # A URL that asks for one of the user's variables is never used.
    if source.startswith(HUB) or (urls.is_url(source) and "$" not in source):
        return {}
    wanted = f"Croissant file whose SHA-256 is {origin}" if origin else f"file whose SHA-256 is {entry.sha256}"
    return {"source": None, "obtain": f"Give the {wanted} with --data."}


def _run(folder: Path, entry: RunEntry, supplied: Supplied) -> StoredRun:
    stored = load_run(folder / "runs" / entry.run)
    if stored.sha256 != entry.sha256:
        raise ParetopackError(f"runs/{entry.run} is not the run that its manifest names")
    for name in stored.texts:
        supplied.fill(stored.folder / name, stored.run.files[name].sha256, stored.run.files[name].size)
    return stored
