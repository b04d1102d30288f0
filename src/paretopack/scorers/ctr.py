"""Normalized entropy, accuracy and AUC of predicted clicks, by torchrec's definitions, which DLRMv3 uses."""

from typing import Any

import msgspec
import numpy as np

from paretopack.base.results import Result
from paretopack.scorers import Case, Grades, NotGraded, Options, Scorer
from paretopack.scorers._structured import Floats, is_number, named, numbers

_LEAST_PROBABILITY = 1e-12  # torchrec's, which keeps the entropy finite
_ENOUGH_TO_TELL = 20  # so many logits would not all lie between 0 and 1
_METRICS = ("ne", "accuracy", "auc")


def _grade(cases: list[Case], options: Options) -> Grades:
    labels = [np.array(_labels(case.answers[0]), np.float64) for case in cases]
    predictions = _predictions(cases, labels, options)
    right = [(given >= 0.5) == true for given, true in zip(predictions, labels, strict=True)]
    all_predictions, all_labels = np.concatenate(predictions), np.concatenate(labels)
    if not _has_both(all_labels):
        raise NotGraded(f"Every label is {all_labels[0]:.0f}. Normalized entropy and AUC need both 0 and 1.")
    metrics = {
        "ne": _entropy(all_predictions, all_labels) / _entropy(np.full_like(all_labels, all_labels.mean()), all_labels),
        "accuracy": float(np.concatenate(right).mean()),
    }
    if options["auc"] == "pooled":
        metrics["auc"] = _auc(all_predictions, all_labels)
    else:
        metrics["auc"] = _grouped_auc(cases, predictions, labels)
    if options["reference"] is not None:
        metrics["share_of_reference"] = _least_share(metrics, options["reference"])
    return Grades(metrics["auc"], [float(one.mean()) for one in right], metrics)


def _labels(answer: str) -> list[float]:
    """Empty where the answer has another form."""
    try:
        value = msgspec.json.decode(answer, type=list[float | bool] | float | bool)
    except msgspec.DecodeError:
        return []
    labels = value if isinstance(value, list) else [value]
    return labels if all(label in (0, 1) for label in labels) else []


def _predictions(cases: list[Case], labels: list[Floats], options: Options) -> list[Floats]:
    """As probabilities. A failed request is sure of the wrong label, so that no reply could have done worse."""
    given = {at: _given(case, len(labels[at]), options) for at, case in enumerate(cases) if case.output is not None}
    every = np.concatenate([np.empty(0), *given.values()])
    are_fractions = ((every >= 0) & (every <= 1)).all()
    if options["values"] == "logits":
        if are_fractions and len(every) >= _ENOUGH_TO_TELL:
            raise NotGraded("The model gave only values from 0 to 1. Set the option `values` to `probabilities`.")
        given = {at: np.exp(-np.logaddexp(0, -logits)) for at, logits in given.items()}
    elif not are_fractions:
        raise NotGraded(
            f"The model gave values from {every.min():.4g} to {every.max():.4g}, which are not probabilities. "
            "Set the option `values` to `logits`, or `output` to another tensor."
        )
    return [given.get(at, 1 - true) for at, true in enumerate(labels)]


def _given(case: Case, count: int, options: Options) -> Floats:
    tensor = named(case.arrays(), options["output"], "output")
    if tensor.size != count or tensor.squeeze().ndim > 1:
        raise NotGraded(
            f"The model gave a tensor of the shape {list(tensor.shape)}, and sample {case.sample} has {count} labels. "
            "Set the option `output` to a tensor with one number for each label."
        )
    if tensor.dtype.kind in "biu":
        raise NotGraded(f"The model gave {tensor.dtype.name} values. Set the option `output` to its probabilities.")
    return numbers(tensor, "predictions").ravel()


def _has_both(labels: Floats) -> bool:
    return bool(labels.min() < labels.max())


def _entropy(predictions: Floats, labels: Floats) -> float:
    kept = predictions.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    return float(-np.log2(np.where(labels, kept, 1 - kept)).sum())


def _auc(predictions: Floats, labels: Floats) -> float:
    """The share of pairs of a 1 and a 0 that are in the right order. A tie counts half."""
    zeros, ones = np.sort(predictions[labels == 0]), predictions[labels == 1]
    below = zeros.searchsorted(ones, "left").sum() + zeros.searchsorted(ones, "right").sum()
    return float(below / (2 * len(zeros) * len(ones)))


def _grouped_auc(cases: list[Case], predictions: list[Floats], labels: list[Floats]) -> float:
    """The mean over requests. As in torchrec, one whose labels or predictions are all the same is left out."""
    if not any(map(_has_both, labels)):
        raise NotGraded("No request has both a 0 and a 1 among its labels. Set the option `auc` to `pooled`.")
    areas = []
    for case, given, true in zip(cases, predictions, labels, strict=True):
        if case.output is None:
            areas.append(0.0)
        elif _has_both(true) and given.min() < given.max():
            areas.append(_auc(given, true))
    return sum(areas) / len(areas) if areas else 0.5


def _least_share(metrics: dict[str, float], reference: Any) -> float:
    """A lower entropy is better, so its share is the reference's divided by the model's."""
    if not (
        isinstance(reference, dict)
        and set(reference) == set(_METRICS)
        and all(is_number(value) and 0 < value <= (2 if name == "ne" else 1) for name, value in reference.items())
    ):
        raise NotGraded("Give the option `reference` three fractions, as {ne: 0.867, accuracy: 0.697, auc: 0.787}.")
    shares = [metrics[name] / reference[name] for name in ("accuracy", "auc")]
    return float(min(reference["ne"] / metrics["ne"], *shares))


SCORER = Scorer(
    _grade,
    lambda answer, options: bool(_labels(answer)),
    options={"output": None, "values": "probabilities", "auc": "per_request", "reference": None},
    choices={"values": ("probabilities", "logits"), "auc": ("per_request", "pooled")},
    metrics=("score", *_METRICS, "share_of_reference"),
    losses=("ne",),
    needs="It needs a label of 0 or 1, or a list with one for each candidate.",
    reads=(Result.TENSORS,),
    structured=True,
    pooled=True,
)
