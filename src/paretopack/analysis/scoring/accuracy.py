"""Scores a run's answers. No request is sent for it."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from paretopack.analysis.figures import Score
from paretopack.analysis.groups.marked import Marked
from paretopack.analysis.scoring.cut_off import count_cut_off
from paretopack.analysis.scoring.reasoning import outputs_of
from paretopack.base.errors import ParetopackError
from paretopack.base.text import one_line
from paretopack.config.accuracy import AccuracyDataset
from paretopack.datasets.prompts import Samples
from paretopack.loadgen.records import Record
from paretopack.runs.client.scores import Reported
from paretopack.scorers import VERSION, Case, NotGraded, _version1, count_without, scorer_named

_EXAMPLES = 3


def score_answers(
    dataset: AccuracyDataset,
    samples: Samples,
    evidence: Iterable[list[Record]],
    duration_s: float,
    *,
    templated: Callable[[str], str] = str,
    version: int | None = VERSION,
    file_named: Callable[[str], Path] = Path,
    on_graded: Callable[[Marked], None] = lambda marked: None,
    **helpers: object,
) -> tuple[Score, list[str]]:
    """The score, and a few of the worst answers in words. `helpers` reach the scorer among its options.

    `templated` gives a prompt's end as the model saw it. With a `version` of None, the scorers are the first ones.
    """
    records, cases = cases_of(dataset, samples, evidence, templated, version, file_named)
    scorer = (scorer_named if version else _version1.scorer_named)(dataset.scorer)
    score = Score(
        dataset=dataset.name,
        scorer=dataset.scorer,
        scorer_version=version,
        samples=len(samples.prompts),
        repeats=dataset.repeats,
        unanswered=sum(case.output is None for case in cases),
        cut_off=count_cut_off([records]),
        score=None,
        target=dataset.target,
        duration_s=duration_s,
    )
    options = {**scorer.options, **dataset.options, **helpers}
    try:
        grades = scorer.grade(cases, options)
    except NotGraded as error:
        score.not_graded = str(error).removesuffix(".")
        return score, []
    on_graded(Marked(dataset, samples.labels, cases, grades, lambda some: scorer.grade(some, options)))
    score.score, score.metrics = grades.score, grades.metrics
    if version:
        empty = count_without(cases, (case.files or (case.output and case.output.strip()) for case in cases))
        score.no_answer = empty if grades.no_answer is None else grades.no_answer
    if grades.score is not None and not grades.metrics and set(grades.marks) <= {0, 1}:
        score.correct = int(sum(grades.marks))
    worst = sorted((n for n, mark in enumerate(grades.marks) if mark < 1), key=grades.marks.__getitem__)[:_EXAMPLES]
    return score, [_in_words(cases[n], records[n], grades.marks[n]) for n in worst]


def cases_of(
    dataset: AccuracyDataset,
    samples: Samples,
    evidence: Iterable[list[Record]],
    templated: Callable[[str], str],
    version: int | None = VERSION,
    file_named: Callable[[str], Path] = Path,
) -> tuple[list[Record], list[Case]]:
    """Both in the order of the questions."""
    records = sorted(
        (record for batch in evidence for record in batch), key=lambda record: (record.sample, record.index)
    )
    if Counter(record.sample for record in records) != dict.fromkeys(range(len(samples.prompts)), dataset.repeats):
        raise ParetopackError(f"the answers to {dataset.name} are not {dataset.repeats} for each of its questions.")
    if any(record.done for record in records):
        return records, [_case_of(record, samples, file_named) for record in records]
    if version:
        outputs = outputs_of(records, lambda record: templated(samples.prompts[record.sample].text))
    else:
        outputs = [None if record.failure else _version1.without_reasoning(record.text) for record in records]
    cases = [
        Case(record.sample, samples.prompts[record.sample].text, output, samples.answers[record.sample])
        for record, output in zip(records, outputs, strict=True)
    ]
    return records, cases


def _case_of(record: Record, samples: Samples, file_named: Callable[[str], Path]) -> Case:
    """Of an API without tokens."""
    prompt, output = samples.prompts[record.sample], None if record.failure else record.text
    kept = tuple(file_named(one.file) for one in record.done.outputs if one.file) if record.done else ()
    return Case(record.sample, prompt.text, output, samples.answers[record.sample], prompt.texts, prompt.frame, kept)


def _in_words(case: Case, record: Record, mark: float) -> str:
    if record.done and record.done.outputs:
        return f"sample {case.sample + 1}: its mark is {mark:.3g}"
    expected = f"expected '{one_line(', '.join(case.answers), 60)}', " if case.answers else ""
    got = f"'{one_line(case.output, 80)}'" if case.output else "no answer"
    return f"sample {case.sample + 1}: {expected}got {record.message or got}"


def client_score(name: str, reported: Reported, scorer: str | None, unanswered: int = 0) -> Score:
    """What one of the reference client's scorers found. One that could not grade everything has found nothing."""
    metrics = reported.metrics(scorer) if reported.complete else {}
    return Score(
        dataset=name,
        scorer=scorer or "unknown",
        samples=reported.samples or 0,
        repeats=reported.repeats,
        unanswered=unanswered,
        score=metrics.pop("score", None),
        metrics=metrics,
        duration_s=reported.duration_s,
    )
