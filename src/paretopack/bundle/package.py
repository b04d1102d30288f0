"""What goes into a bundle."""

import hashlib
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from paretopack import __version__
from paretopack.analysis.curve import Curve
from paretopack.analysis.scoring.judging import sheets_of
from paretopack.analysis.tries import State
from paretopack.base import files
from paretopack.base.errors import ParetopackError
from paretopack.base.text import slug
from paretopack.bundle.archive import SUMS_FILE, Contents, write_archive
from paretopack.bundle.croissant import CROISSANT_FILE, POINTS_FILE, REQUESTS_FILE, croissant
from paretopack.bundle.dependencies import pinned_requirements
from paretopack.bundle.inputs import is_bundled, rerun_files
from paretopack.bundle.manifest import (
    DETAILS_FILE,
    MANIFEST_FILE,
    REPORT_FILE,
    SUMMARY_FILE,
    DatasetEntry,
    Manifest,
    RunEntry,
    ServerFile,
)
from paretopack.config import urls
from paretopack.datasets.facts import DatasetFacts
from paretopack.datasets.tokenizer import vocabulary_file
from paretopack.plan.spec import Role
from paretopack.runs import verdicts
from paretopack.runs.run import RUN_FILE
from paretopack.runs.stored import StoredRun
from paretopack.submission.details import Details
from paretopack.submission.tree import documents
from paretopack.system.settings import kept_name
from paretopack.system.source import source_files

README_FILE = "README.md"
README_TEXT = Path(__file__).with_name("bundle_readme.md")
SHOWN = (SUMMARY_FILE, DETAILS_FILE, REPORT_FILE, POINTS_FILE, REQUESTS_FILE)  # copied from the build
TOP_FILES = (*SHOWN, CROISSANT_FILE, README_FILE, MANIFEST_FILE, SUMS_FILE)  # `verify` remarks on any other


@dataclass(frozen=True)
class Parts:
    build: Path  # the folder with the files that are shown
    tree: Path
    tokenizer: Path
    dataset_files: list[Path]
    dataset_images: list[dict[str, Path]]
    dataset_facts: list[DatasetFacts]
    tables: list[Path]  # of the points


def package_bundle(curve: Curve, parts: Parts, bundle: Path) -> dict[str, Any]:
    """Write the bundle, and return its manifest."""
    source: Contents = dict(source_files())
    if files.sha256_json(files.digests(source_files())) != curve.plan.inputs["source"]:
        raise ParetopackError("paretopack's own files changed while it ran. Run again; nothing is measured twice.")
    rerun = rerun_files(curve, parts.tokenizer, parts.dataset_files, parts.dataset_images, parts.dataset_facts)
    workflow = source | rerun | {"requirements.txt": pinned_requirements().encode()}
    manifest = _manifest(curve, parts, rerun)
    contents: Contents = {
        README_FILE: readme(curve),
        MANIFEST_FILE: files.json_bytes(manifest.model_dump(mode="json")),
        CROISSANT_FILE: files.json_bytes(croissant(curve, parts.dataset_facts, parts.build)),
        **{name: parts.build / name for name in SHOWN},
        **{f"workflow/{name}": content for name, content in workflow.items()},
        **{f"submission/{name}": path for name, path in files.files_under(parts.tree).items() if name[0] != "."},
    }
    for stored in curve.runs:
        names = [name for name in stored.run.files if manifest.responses or name not in stored.texts]
        contents[f"runs/{stored.name}/{RUN_FILE}"] = stored.folder / RUN_FILE
        contents |= {f"runs/{stored.name}/{name}": stored.checked(name) for name in names}
    for sha256 in (one for measured in curve.results for one in sheets_of(measured.scores).values()):
        sheet = verdicts.checked_sheet(curve.plan.store.folder, sha256)
        contents |= {f"{verdicts.FOLDER}/{sheet.name}": sheet} if manifest.responses else {}
    if not manifest.responses:
        contents |= {entry.table: table for entry, table in zip(manifest.results, parts.tables, strict=True)}
    write_archive(bundle, slug(curve.plan.config.name), contents)
    return manifest.model_dump(mode="json")


def readme(curve: Curve) -> bytes:
    return "\n".join([*documents.heading(curve, curve.plan.config.name), README_TEXT.read_text("utf-8")]).encode()


def _manifest(curve: Curve, parts: Parts, rerun: Contents) -> Manifest:
    plan, config_yaml = curve.plan, rerun["sut.yaml"]
    assert isinstance(config_yaml, bytes)
    server_files = {name: digest for p in plan.results if p.spec.server for name, digest in p.spec.server.files.items()}

    tries = msgspec.json.decode((parts.build / DETAILS_FILE).read_bytes(), type=Details).tries
    loads = {one.spec.id: {one.spec.load.unit: one.spec.load.level} for one in curve.results}

    def listed(state: State) -> list[dict[str, Any]]:
        return [
            {"point_id": one.point_id, **loads[one.point_id], "run": one.run, "why": one.why, "figures": one.figures}
            for one in tries
            if one.state == state
        ]

    def entry(concurrency: int, stored: StoredRun) -> RunEntry:
        inherited = plan.inherited.get(stored.sha256)
        return RunEntry(concurrency=concurrency, run=stored.name, sha256=stored.sha256, inherited=inherited)

    asides = {one.spec.role: entry(one.spec.concurrency, curve.asides[one.spec.role]) for one in plan.asides}
    return Manifest(
        tree_format=plan.tree_format,
        simulated=curve.simulated,
        paretopack=__version__,
        python=platform.python_version(),
        source_sha256=plan.inputs["source"],
        config_sha256=hashlib.sha256(config_yaml).hexdigest(),
        requirements_sha256=hashlib.sha256(pinned_requirements().encode()).hexdigest(),
        tokenizer_sha256=files.sha256_file(vocabulary_file(parts.tokenizer)),
        responses=plan.config.bundles_responses,
        datasets=[
            DatasetEntry(
                **facts.model_dump(),
                name=dataset.name,
                size=file.stat().st_size if dataset.source else None,
                included=is_bundled(dataset),
                predefined=dataset.predefined,
                url=urls.public(dataset.source or "") if dataset.is_remote else None,
            )
            for (dataset, _), facts, file in zip(plan.datasets, parts.dataset_facts, parts.dataset_files, strict=True)
        ],
        server_files=[_server_file(kept_name(name), digest, rerun) for name, digest in server_files.items()],
        runs=[entry(measured.spec.concurrency, measured.stored) for measured in curve.points],
        extra_runs=[
            entry(measured.spec.concurrency, measured.stored) for measured in curve.results if not measured.spec.in_tree
        ],
        audit_run=asides.get(Role.AUDIT),
        fingerprint_run=asides.get(Role.FINGERPRINT),
        unused_tries=listed("unused"),
        other_tries=listed("other settings"),
        lineage=plan.lineage,
    )


def _server_file(name: str, sha256: str, rerun: Contents) -> ServerFile:
    copy = rerun.get(f"inputs/server/{name}")
    masked = isinstance(copy, Path) and files.sha256_file(copy) != sha256
    return ServerFile(name=name, sha256=sha256, included=copy is not None, secrets_masked=masked)
