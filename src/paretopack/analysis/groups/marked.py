"""A dataset's graded cases, and the score of any part of them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from paretopack.analysis.groups import intervals
from paretopack.analysis.groups.figures import Interval
from paretopack.config.accuracy import AccuracyDataset
from paretopack.datasets.labels import Labels
from paretopack.scorers import Case, Grades, NotGraded, scorer_named

Question = list[int]  # the places of its cases: its repeats, and the rows that share its id
Estimate = tuple[float | None, Interval | None]
_BLOCKS = 10  # a pooled scorer grades each group once more for each


@dataclass(frozen=True)
class Marked:
    dataset: AccuracyDataset
    labels: list[Labels]  # by sample
    cases: list[Case]
    grades: Grades
    grade: Callable[[list[Case]], Grades]

    @property
    def is_pooled(self) -> bool:
        return scorer_named(self.dataset.scorer).pooled

    @cached_property
    def metric(self) -> str:
        """What a group's score is. Of a scorer that has only metrics, it is the one that its marks give."""
        if self.grades.score is not None:
            return "score"
        mean = None if self.is_pooled else fmean(self.grades.marks)
        fitting = (name for name, value in self.grades.metrics.items() if mean is None or math.isclose(value, mean))
        return next(fitting, "mean mark")

    @property
    def everything(self) -> range:
        return range(len(self.cases))

    def groups(self, column: str) -> dict[str, list[int]]:
        """The places of each value's cases, in the order of the values."""
        return dict(sorted(self._by(self.everything, lambda sample: self.labels[sample][column]).items()))

    def questions(self, places: Iterable[int]) -> dict[str, Question]:
        column = self.dataset.id
        return self._by(places, lambda sample: self.labels[sample][column] if column else str(sample))

    def samples(self, places: Iterable[int]) -> int:
        return len({self.cases[place].sample for place in places})

    def value(self, places: Iterable[int]) -> float | None:
        if not self.is_pooled:
            return fmean(self.grades.marks[place] for place in places)
        try:
            grades = self.grade([self.cases[place] for place in sorted(places)])
        except (NotGraded, ArithmeticError, ValueError):  # such as an AUC of a group that has one class
            return None
        value = grades.score if self.metric == "score" else grades.metrics.get(self.metric)
        return value if value is not None and math.isfinite(value) else None

    def estimate(self, places: Sequence[int]) -> Estimate:
        questions = list(self.questions(places).values())
        if self.is_pooled:
            bounds = (0.0, 1.0) if self.metric == "score" else None
            return by_jackknife(lambda kept: self.value(p for n in kept for p in questions[n]), len(questions), bounds)
        return self.value(places), intervals.of_marks([[self.grades.marks[p] for p in one] for one in questions])

    def _by(self, places: Iterable[int], name_of: Callable[[int], str]) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for place in places:
            found.setdefault(name_of(self.cases[place].sample), []).append(place)
        return found


def by_jackknife(value_of: Callable[[list[int]], float | None], questions: int, bounds: Interval | None) -> Estimate:
    """`value_of` takes the numbers of some of the questions."""
    value, blocks = value_of(list(range(questions))), min(questions, _BLOCKS)
    if value is None or blocks < 2:
        return value, None
    found = [value_of([n for n in range(questions) if n % blocks != block]) for block in range(blocks)]
    known = [one for one in found if one is not None]
    return value, intervals.jackknife(value, known, questions, bounds) if len(known) == blocks else None
