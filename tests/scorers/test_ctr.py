"""`ctr` against torchrec's figures for the same predictions, and against SciPy."""

import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import mannwhitneyu
from support.cases import can_use, case, grade

from paretopack.scorers import NotGraded

# For `requests(seed)`, by the functions of torchrec 1.3.0 that DLRMv3's NE, accuracy and GAUC are made of.
TORCHREC = {
    0: {"ne": 0.91060723, "accuracy": 0.6873065, "auc": 0.66374008},
    1: {"ne": 0.81095841, "accuracy": 0.70621469, "auc": 0.78344117},
    2: {"ne": 0.85892162, "accuracy": 0.66115702, "auc": 0.76780318},
}


def requests(seed):
    """Some have only one kind of label, and the last has equal predictions."""
    random = np.random.RandomState(seed)
    chances = [random.beta(2, 3, random.randint(1, 12)).astype(np.float32) for _ in range(60)]
    return [*((p, (random.uniform(size=len(p)) < p).astype(int)) for p in chances), (np.full(2, 0.5), np.array([1, 0]))]


def cases_of(pairs, change=lambda predictions: predictions):
    return [case(labels.tolist(), {"p": change(predictions)[None]}) for predictions, labels in pairs]


@pytest.mark.parametrize("seed", TORCHREC)
def test_the_metrics_are_torchrecs(seed):
    grades = grade("ctr", cases_of(requests(seed)))
    assert grades.metrics == pytest.approx(TORCHREC[seed])
    assert grades.score == grades.metrics["auc"]
    assert grade("ctr", cases_of(requests(seed), logit), values="logits").metrics == pytest.approx(TORCHREC[seed])


@pytest.mark.parametrize("seed", range(3))
def test_pooled_auc_is_the_mann_whitney_statistic_even_with_ties(seed):
    predictions, labels = map(np.concatenate, zip(*requests(seed), strict=True))
    predictions = predictions.round(1)
    ones, zeros = predictions[labels == 1], predictions[labels == 0]
    cases = [case(int(label), {"p": [prediction]}) for prediction, label in zip(predictions, labels, strict=True)]
    expected = mannwhitneyu(ones, zeros).statistic / len(ones) / len(zeros)
    assert grade("ctr", cases, auc="pooled").score == pytest.approx(expected)


@pytest.mark.parametrize("auc", ["per_request", "pooled"])
def test_any_failed_request_makes_every_metric_worse(auc):
    cases = cases_of(pairs := requests(0))
    whole = grade("ctr", cases, auc=auc).metrics
    for at, (predictions, labels) in enumerate(pairs):
        if ((predictions >= 0.5) == labels).any():
            less = grade("ctr", [*cases[:at], case(labels.tolist(), None), *cases[at + 1 :]], auc=auc).metrics
            assert less["ne"] > whole["ne"]
            assert less["accuracy"] < whole["accuracy"]
            assert less["auc"] <= whole["auc"]


def test_with_every_request_failed_nothing_is_right():
    grades = grade("ctr", [case([0, 1], None)])
    assert grades.metrics == pytest.approx({"ne": -np.log2(1e-12), "accuracy": 0, "auc": 0}, rel=1e-5)


@pytest.mark.parametrize(
    ("metric", "factor", "share"), [("ne", 0.99, 0.99), ("ne", 1.01, 1), ("accuracy", 1.25, 0.8), ("auc", 1.25, 0.8)]
)
def test_the_share_of_the_reference_is_the_worst_of_three_and_a_lower_entropy_is_better(metric, factor, share):
    reference = TORCHREC[0] | {metric: TORCHREC[0][metric] * factor}
    grades = grade("ctr", cases_of(requests(0)), reference=reference)
    assert grades.metrics["share_of_reference"] == pytest.approx(share)


@pytest.mark.parametrize(
    ("labels", "arrays", "options", "message"),
    [
        ([0, 1], {"a": [0.1, 0.9], "b": [0.1]}, {}, r"'a' \[2\], 'b' \[1\]. Set the option `output`"),
        ([0, 1], {"a": [0.1, 0.9]}, {"output": "p"}, "and no 'p'"),
        ([0, 1], {"p": [0.1, 0.9, 0.2]}, {}, r"shape \[3\], and sample 0 has 2 labels"),
        ([0, 1] * 2, {"p": np.full((2, 2), 0.5)}, {}, r"shape \[2, 2\]"),
        ([0, 1], {"p": [0, 1]}, {}, "int64"),
        ([0, 1], {"p": [-2.0, 0.5]}, {}, "`values` to `logits`"),
        ([0, 1] * 10, {"p": [0.1, 0.9] * 10}, {"values": "logits"}, "`values` to `probabilities`"),
        ([1, 1], {"p": [0.1, 0.9]}, {}, "Every label is 1"),
        ([0, 1], {"p": [0.1, 0.9]}, {"reference": {"ne": 86.7, "accuracy": 69.7, "auc": 78.7}}, "three fractions"),
        ([0, 1], {"p": [0.1, 0.9]}, {"reference": 0.78}, "three fractions"),
    ],
)
def test_predictions_that_do_not_fit_are_not_graded(labels, arrays, options, message):
    with pytest.raises(NotGraded, match=message):
        grade("ctr", [case(labels, arrays)], **options)


def test_requests_of_one_candidate_need_the_pooled_auc():
    with pytest.raises(NotGraded, match="`auc` to `pooled`"):
        grade("ctr", [case(0, {"p": [0.1]}), case(1, {"p": [0.9]})])


def test_only_zeros_and_ones_are_labels():
    assert all(can_use("ctr", answer) for answer in ["0", "1.0", "[0, 1]", "[true, false]"])
    assert not any(can_use("ctr", answer) for answer in ["[]", "2", "[0.5]", "[-1, 1]", '["1"]', "[[1]]", "null", ""])
