"""The tokenizer and the data of an official benchmark, against the digests that their publishers give."""

import hashlib
from pathlib import Path

from paretopack.analysis.curve import Curve
from paretopack.audit.verify.opened import TOKENIZER_FOLDER, Opened
from paretopack.bundle.verdict import Verdict
from paretopack.config import presets
from paretopack.config.datasets import Dataset
from paretopack.datasets.facts import DatasetFacts
from paretopack.datasets.sources import file_at_hand
from paretopack.datasets.tokenizer import takes_servers_counts, vocabulary_file


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def check_known_digests(opened: Opened, curve: Curve, verdict: Verdict) -> None:
    if not (name := presets.preset_name(curve.model_name) or opened.plan.config.benchmark.preset):
        return
    _check_tokenizer(name, vocabulary_file(opened.folder / TOKENIZER_FOLDER), curve.tokenizer, verdict)
    official, (performance, *accuracy) = presets.official_benchmark(name), opened.plan.datasets
    _check_data(name, *performance, official.performance, verdict)
    for dataset, facts in accuracy:
        for right in (one for one in official.accuracy if one.name == dataset.name):
            _check_data(name, dataset, facts, right, verdict)


def _check_tokenizer(name: str, path: Path, described: str, verdict: Verdict) -> None:
    model, known = presets.official_benchmark(name).tokenizer.name, presets.published_md5(name, "tokenizer")
    if takes_servers_counts(path.parent):
        verdict.notes.append(f"The tokenizer of {name} was not used.")
    elif not known:
        verdict.not_checked.append(
            f"The tokenizer of {name}: no digest of it is known here. Compare the bundle's with that of {model}."
        )
    elif (found := _md5(path)) in known:
        verdict.passed.append(f"tokenizer: {path.name} has the MD5 that MLCommons publishes for {model}")
    else:
        line = (
            f"The tokenizer is not the known one of {name}: {path.name} has the MD5 {found}, and MLCommons publishes "
            f"{known[0]} for {model}. It sets every token figure, so compare the two files."
        )
        # Another revision, or a copy that was saved again, may count alike. So this is no failure.
        admitted = not described.startswith(f"{model} at ") and verdict.summary and verdict.summary.reasons
        (verdict.notes if admitted else verdict.not_checked).append(line)


def _check_data(name: str, dataset: Dataset, facts: DatasetFacts, official: Dataset, verdict: Verdict) -> None:
    known, kind, found = [official.sha256] if official.sha256 else [], "SHA-256", facts.sha256
    if not known and (known := presets.published_md5(name, official.name)):
        kind, found = "MD5", _md5(path) if (path := file_at_hand(dataset)) else ""
    what = f"The data {official.name} of {name}"
    if not known:
        line, lines = f"{what}: no digest of it is known here.", verdict.not_checked
    elif not found and facts.sha256:
        line, lines = f"{what}: give its file with --data.", verdict.not_checked
    elif found in known:
        line, lines = f"data: {official.name} has the {kind} of the benchmark's file", verdict.passed
    else:
        line = f"{what} is not the benchmark's file: it has the {kind} {found or 'of no file'}, and not {known[0]}."
        is_official = verdict.summary and not verdict.summary.reasons
        lines = verdict.not_checked if is_official else verdict.notes
    if line not in lines:
        lines.append(line)
