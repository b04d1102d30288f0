"""The bundle's `sut.yaml`, and the files that it names."""

from pathlib import Path
from typing import Any

from paretopack.analysis.curve import IMPLEMENTATION, Curve
from paretopack.analysis.scoring.grader import grader_files
from paretopack.base import files
from paretopack.bundle.archive import Contents
from paretopack.bundle.own_servers import SHARED_FOLDER
from paretopack.bundle.rerun_config import datasets_in, for_bundle
from paretopack.config.accuracy import AccuracyDataset
from paretopack.config.datasets import Dataset
from paretopack.config.slips import config_bytes
from paretopack.datasets import hub
from paretopack.datasets.facts import DatasetFacts
from paretopack.runs.run import SERVER_FILES
from paretopack.submission.tree.point_files import dataset_link
from paretopack.system.settings import kept_name

_HEADER = b"# yaml-language-server: $schema=schemas/sut.schema.json\n"


def is_bundled(dataset: Dataset) -> bool:
    return bool(dataset.source) and not dataset.is_remote and not dataset.gated


def rerun_files(
    curve: Curve,
    tokenizer: Path,
    dataset_files: list[Path],
    images: list[dict[str, Path]],
    dataset_facts: list[DatasetFacts],
) -> Contents:
    """`sut.yaml` and `inputs/`, by their names in the bundle's `workflow/`."""
    plan, config = curve.plan, curve.plan.config
    data = for_bundle(curve)
    contents: Contents = {
        f"inputs/tokenizer/{name}": path for name, path in files.files_under(tokenizer).items() if name[0] != "."
    }

    def carry(block: dict[str, Any], key: str, name: str, source: Path | None = None) -> None:
        if block.get(key):
            contents[f"inputs/{name}"] = source or Path(block[key])
            block[key] = f"inputs/{name}"

    listed = zip(datasets_in(data), plan.datasets, dataset_facts, dataset_files, images, strict=True)
    for number, (block, (dataset, _), facts, path, beside) in enumerate(listed):
        block |= {"sha256": facts.sha256 or None, "samples": facts.samples, "link": dataset_link(dataset, facts)}
        if dataset.is_on_hub:
            block["revision"] = hub.commit_of(dataset)
        elif dataset.source:
            block["format"] = dataset.file_format
        if not dataset.is_remote:
            folder = f"data/{facts.sha256[:8]}{(facts.images_sha256 or '')[:8]}"
            carry(block, "source", name := f"{folder}/{dataset.file_name}", path)
            if dataset.gated:  # its place is named, for an auditor to fill
                contents.pop(f"inputs/{name}", None)
            else:
                contents |= {f"inputs/{folder}/{image}": file for image, file in beside.items()}
        carry(block.get("judge") or {}, "ca_file", f"judge-{number}-ca.pem")
        if isinstance(dataset, AccuracyDataset) and dataset.program:
            (block.get("command") or block["judge"]["start"])["workdir"] = place = f"inputs/grader-{number}"
            contents[f"{place}/README.md"] = b"The grader's command runs in this folder.\n"
            contents |= {f"{place}/{name}": file for name, file in grader_files(dataset.program).items()}
    carry(data["benchmark"].get("seeds", {}), "file", "seed_sets.yaml")
    carry(data.get("power", {}), "file", "system_power.json")
    carry(data, "tuned", "tuning.json")
    carry(data["endpoint"], "ca_file", "ca.pem")
    if config.submission.src:
        data["submission"]["src"] = f"../submission/{curve.root}/{IMPLEMENTATION}"
    if config.server:
        data["server"]["workdir"] = SHARED_FOLDER
        data["server"]["files"] = [kept_name(name) for name in config.server.files]
        contents["inputs/server/README.md"] = b"The server's start command runs in this folder.\n"
        # Where runs had different versions of a file, the one that was measured last is the config's.
        for measured in sorted(curve.results, key=lambda one: one.stored.sha256 not in plan.inherited):
            for name in measured.stored.run.files:
                if name.startswith(prefix := f"{SERVER_FILES}/"):
                    contents[f"inputs/server/{name.removeprefix(prefix)}"] = measured.stored.checked(name)
    contents["sut.yaml"] = _HEADER + config_bytes(data)
    return contents
