"""What must hold among the figures of one `accuracy_results.json`."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from paretopack.audit.inspect.quantity import exceeds
from paretopack.base.jsonfile import read_json
from paretopack.runs.client import documents, scores


def accuracy_contradictions(folder: Path) -> Iterator[str]:
    for reported in scores.read_scores(folder):
        score = reported.metrics(None).get("score")
        if score is not None and not 0 <= score <= 1:
            yield f"The score on {reported.dataset} is {score:.2%}, which no share of the questions can be."
    data = read_json(path) if (path := documents.accuracy_path(folder)) else {}
    listed = data.get("accuracy_scores")
    entries = [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []
    scored = [one for one in entries if isinstance(one.get("score"), int | float)]
    for entry in scored:
        yield from _against_its_subsets(entry)
    own = [entry["score"] for entry in scored if entry.get("dataset_type") != "performance"]
    if own and (said := scores.number(data.get("average_accuracy"))) is not None and _differ(said, fmean(own)):
        yield f"average_accuracy is {said:.6g}, but the mean of the scores is {fmean(own):.6g}."


def _differ(one: float, other: float) -> bool:
    return exceeds(max(one, other), min(one, other), 0.001)


def _against_its_subsets(entry: dict[str, Any]) -> Iterator[str]:
    """Subsets are in percent, and the score may be a fraction."""
    subsets = entry["breakdown"].get("subset_scores") if isinstance(entry.get("breakdown"), dict) else None
    known = [scores.number(value) for value in subsets.values()] if isinstance(subsets, dict) else []
    best, score = max((value for value in known if value is not None), default=None), entry["score"]
    if best is not None and None not in known and exceeds(score, best):
        yield f"The score on {entry.get('dataset_name')} is {score:.6g}, above that of its best subset, {best:.6g}."
