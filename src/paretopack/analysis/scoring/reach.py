"""The best that accuracy can still come to, while its questions are being asked."""

from collections.abc import Sequence

from paretopack.analysis.scoring.reasoning import outputs_of
from paretopack.config.accuracy import AccuracyDataset
from paretopack.config.benchmark import Target
from paretopack.datasets.prompts import Samples
from paretopack.loadgen.records import Record
from paretopack.scorers import Case, scorer_named

_ROUNDING = 1e-12


def is_followed(dataset: AccuracyDataset) -> bool:
    """Whether its score is the share of right answers, by a rule of paretopack's own."""
    return dataset.metrics == ("score",) and not (dataset.command or dataset.judge or dataset.has_structured_answers)


def count_wrong(dataset: AccuracyDataset, samples: Samples, records: Sequence[Record], *, surely: bool) -> int:
    """A scorer may learn from all the right answers, such as their decimal mark. Only `surely` shows it them all."""
    scorer, outputs = scorer_named(dataset.scorer), outputs_of(list(records), lambda record: "")
    given = [(record.sample, output) for record, output in zip(records, outputs, strict=True)]
    rest = [(sample, None) for sample in range(len(samples.prompts))] if surely else []
    cases = [Case(n, samples.prompts[n].text, output, samples.answers[n]) for n, output in given + rest]
    return sum(mark < 1 for mark in scorer.grade(cases, {**scorer.options, **dataset.options}).marks[: len(given)])


def best_if_missed(target: Target, best: dict[str, float], samples: dict[str, int], points: int) -> float | None:
    """`best` is by dataset. One that it lacks, and each other point of a mean over `points`, may still be all right."""
    if target.metric != "score" or target.min is None or not set(target.datasets) <= set(samples):
        return None
    weights = [samples[name] for name in target.datasets]
    value = sum(best.get(name, 1.0) * samples[name] for name in target.datasets) / sum(weights)
    if target.mean_of_points:
        value = (value + points - 1) / points
    return value if value < target.min - _ROUNDING else None
