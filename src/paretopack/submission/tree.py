"""Writes the official tree."""

import shutil
from pathlib import Path

import yaml

from paretopack import files
from paretopack.errors import ParetopackError
from paretopack.measure import store
from paretopack.submission import documents, implementation, point_files
from paretopack.submission.curve import IMPLEMENTATION, Curve, MeasuredPoint
from paretopack.submission.system_desc import system_desc
from paretopack.text import slug


def yaml_bytes(value: object) -> bytes:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=120).encode()


def write_tree(curve: Curve, folder: Path) -> None:
    with files.staged(folder) as scratch:
        root = scratch / curve.root
        files.write_bytes(root / "docs" / "README.md", documents.method_readme(curve).encode())
        _write_source(curve, root / IMPLEMENTATION)
        results = root / "results" / slug(curve.plan.config.name) / curve.model_name
        for measured in curve.points:
            _write_point(curve, measured, results / f"r{measured.point.concurrency}")


def _write_source(curve: Curve, folder: Path) -> None:
    implementation.refuse_secrets(curve.plan)
    copies = {name: _copy(path, folder / name) for name, path in implementation.submitted_files(curve.plan).items()}
    if files.sha256_json(files.digests(copies)) != curve.plan.inputs["src"]:
        raise ParetopackError("submission.src changed while the pipeline ran. Run again; nothing is measured twice.")
    name = "REPRODUCE.md" if "README.md" in copies else "README.md"
    files.write_bytes(folder / name, documents.implementation_readme(curve).encode())


def _write_point(curve: Curve, measured: MeasuredPoint, folder: Path) -> None:
    files.write_bytes(folder / "point.yaml", yaml_bytes(point_files.point_yaml(curve, measured)))
    files.write_bytes(folder / "config.yaml", yaml_bytes(point_files.config_yaml(curve, measured)))
    files.write_json(folder / "system_desc.json", system_desc(curve, measured))
    files.write_json(folder / "result_summary.json", point_files.result_summary(curve, measured))
    if measured.scores:
        files.write_json(folder / "accuracy_results.json", point_files.accuracy_results(curve, measured))
    stored = measured.stored
    if stored.run.server:
        files.write_bytes(folder / "server_configs" / "server.yaml", yaml_bytes(stored.run.server))
    for name in stored.run.files:
        if name.startswith(f"{store.SERVER_FILES}/"):
            _copy(stored.checked(name), folder / "server_configs" / name)


def _copy(source: Path, destination: Path) -> Path:
    destination.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, destination))
