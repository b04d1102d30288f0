"""A bundle of the first release is checked as that release read its datasets and named its folders."""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from paretopack.analysis.curve import Curve
from paretopack.base.errors import InputError
from paretopack.bundle.manifest import DatasetEntry, Manifest
from paretopack.config.datasets import Dataset
from paretopack.config.load import Loaded
from paretopack.datasets.prompts import read_facts
from paretopack.datasets.sources import file_at_hand

AnyDataset = TypeVar("AnyDataset", bound=Dataset)


def with_its_readers(loaded: Loaded, manifest: Manifest) -> Loaded:
    """With `reader: 1` for each dataset of which only that gives the prompts that the manifest names."""
    benchmark, (performance, *accuracy) = loaded.config.benchmark, manifest.datasets
    datasets = {
        "performance": _as_it_was_read(benchmark.performance, performance),
        "accuracy": [_as_it_was_read(*pair) for pair in zip(benchmark.accuracy, accuracy, strict=True)],
    }
    return replace(loaded, config=loaded.config.model_copy(update={"benchmark": benchmark.model_copy(update=datasets)}))


def _as_it_was_read(dataset: AnyDataset, entry: DatasetEntry) -> AnyDataset:
    if dataset.is_agentic or dataset.is_trace or not (path := file_at_hand(dataset)) or _gives(dataset, path, entry):
        return dataset
    earlier = dataset.model_copy(update={"reader": 1})
    return earlier if _gives(earlier, path, entry) else dataset


def _gives(dataset: Dataset, path: Path, entry: DatasetEntry) -> bool:
    try:
        return read_facts(dataset, path).prompts_sha256 == entry.prompts_sha256
    except InputError:
        return False


def named_as_in(tree: Path, model: str, curve: Curve) -> Curve:
    """The first release kept only ASCII in a folder's name. Both spell a name alike that has nothing else."""
    folders = (path.relative_to(tree) for pattern in ("*", "*/*/results/*/*") for path in tree.glob(pattern))
    return replace(curve, ascii_names=model.isascii() and all(str(folder).isascii() for folder in folders))
