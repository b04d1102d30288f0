"""Writes the official tree."""

import shutil
from pathlib import Path

import yaml
from msgspec.structs import asdict

from paretopack.analysis.curve import IMPLEMENTATION, Curve, MeasuredPoint
from paretopack.base import files
from paretopack.base.errors import ParetopackError
from paretopack.config.datasets import INLINE
from paretopack.runs.client.documents import ACCURACY_FILE, CONFIG_FILE, SUMMARY_FILE
from paretopack.runs.client.scores import read_scores
from paretopack.runs.run import SERVER_FILES
from paretopack.submission.instances import on_instance
from paretopack.submission.tree import documents, implementation, point_files, power
from paretopack.submission.tree.system_desc import system_desc

OWN_README = "README.paretopack.md"  # where the submitter's source has a README.md


def yaml_bytes(value: object) -> bytes:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=120).encode()


def write_tree(curve: Curve, folder: Path, *, with_source: bool = True) -> None:
    with files.staged(folder) as scratch:
        root = scratch / curve.root
        files.write_bytes(root / "docs" / "README.md", documents.method_readme(curve).encode())
        files.write_bytes(root / "docs" / "software_disclosure.md", documents.software_disclosure(curve).encode())
        _write_source(curve, root / IMPLEMENTATION, with_source=with_source)
        if curve.plan.config.work:  # the tree's figures are tokens, so it has only the method and the source
            return
        if (descriptor := power.system_power(curve)) is not None:
            files.write_json(root / "results" / curve.system_id / power.POWER_FILE, descriptor)
        for measured in curve.points:
            _write_point(curve, measured, scratch / curve.folder_of(measured.spec))


def _write_source(curve: Curve, folder: Path, *, with_source: bool) -> None:
    copies = {}
    if with_source:
        implementation.refuse_secrets(curve.plan)
        copies = {name: _copy(path, folder / name) for name, path in implementation.submitted_files(curve.plan).items()}
        if files.sha256_json(files.digests(copies)) != curve.plan.inputs["src"]:
            raise ParetopackError(
                "submission.src changed while the pipeline ran. Run again; nothing is measured twice."
            )
    name = OWN_README if "README.md" in copies else "README.md"
    files.write_bytes(folder / name, documents.implementation_readme(curve).encode())


def has_clients_scores(curve: Curve, measured: MeasuredPoint) -> bool:
    """Whether the reference client's accuracy file says just what the point publishes, and so can stand."""
    if not measured.own or curve.placeholder:
        return False
    theirs = {score.dataset: score.given for score in read_scores(measured.own.folder)}
    ours, answers = {score.dataset: score.score for score in measured.scores}, measured.answers(curve.plan)
    published = {phase.name for _, phase in answers} | ({INLINE} if measured.spec.is_agentic else set())
    alike = all(d.client_scores or theirs.get(phase.name or "") == ours[d.name] for d, phase in answers)
    return alike and published == set(theirs)


def _write_point(curve: Curve, measured: MeasuredPoint, folder: Path) -> None:
    files.write_bytes(folder / "point.yaml", yaml_bytes(point_files.point_yaml(curve, measured)))
    files.write_json(folder / "system_desc.json", system_desc(curve, measured))
    if (own := measured.own) and not curve.placeholder:
        _copy(own.folder / CONFIG_FILE, folder / "config.yaml")
        _copy(own.folder / SUMMARY_FILE, folder / "result_summary.json")
    else:
        files.write_bytes(folder / "config.yaml", yaml_bytes(point_files.config_yaml(curve, measured)))
        files.write_json(folder / "result_summary.json", point_files.result_summary(curve, measured))
    if own and measured.scores and has_clients_scores(curve, measured):
        _copy(own.folder / ACCURACY_FILE, folder / "accuracy_results.json")
    elif measured.scores:
        files.write_json(folder / "accuracy_results.json", point_files.accuracy_results(curve, measured))
    stored = measured.stored
    if stored.run.server:
        shared = {"instance": asdict(place)} if (place := on_instance(stored.run)) else {}
        files.write_bytes(folder / "server_configs" / "server.yaml", yaml_bytes(stored.run.server | shared))
    if declared := measured.spec.deployment.command:
        files.write_bytes(folder / "server_configs" / "declared.yaml", yaml_bytes({"start": declared}))
    for name in stored.run.files:
        if name.startswith(f"{SERVER_FILES}/"):
            _copy(stored.checked(name), folder / "server_configs" / name)


def _copy(source: Path, destination: Path) -> Path:
    destination.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, destination))
