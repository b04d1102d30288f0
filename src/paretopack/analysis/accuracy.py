"""Scores a run's answers. No request is sent for it."""

from pathlib import Path

from paretopack.analysis.figures import Score
from paretopack.analysis.scorers import SCORERS
from paretopack.config.benchmark import AccuracyDataset
from paretopack.errors import InputError
from paretopack.loadgen.records import read_batches
from paretopack.text import one_line

_EXAMPLES = 3


def check_scorable(dataset: AccuracyDataset, answers: list[str], places: list[str]) -> None:
    """A right answer that its own scorer refuses could never be matched."""
    for answer, place in zip(answers, places, strict=True):
        if not SCORERS[dataset.scorer](answer, answer):
            raise InputError(
                f"{place}: the scorer '{dataset.scorer}' cannot use the answer '{one_line(answer, 60)}'. "
                "Mend the answer, or choose another scorer."
            )


def score_answers(
    dataset: AccuracyDataset, answers: list[str], evidence: Path, duration_s: float
) -> tuple[Score, list[str]]:
    """The score, and a few of the wrong answers in words."""
    scorer = SCORERS[dataset.scorer]
    correct, answered = 0, 0
    wrong: list[str] = []
    for records in read_batches(evidence):
        for record in records:
            # Reasoning is not the answer, also where the server leaves it in the text.
            output = record.text.rpartition("</think>")[2]
            answered += record.failure is None
            if record.failure is None and scorer(output, answers[record.sample]):
                correct += 1
            elif len(wrong) < _EXAMPLES:
                got = record.message or f"'{one_line(output, 80)}'"
                wrong.append(
                    f"sample {record.sample + 1}: expected '{one_line(answers[record.sample], 60)}', got {got}"
                )
    score = correct / len(answers)
    passed = None if dataset.target is None else score >= dataset.target
    unanswered = len(answers) - answered
    result = Score(
        dataset.name, dataset.scorer, len(answers), correct, unanswered, score, dataset.target, passed, duration_s
    )
    return result, wrong
