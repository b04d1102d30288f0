"""Scorers. Each file here defines `SCORER`, and is a value of an accuracy dataset's `scorer`."""

import importlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from paretopack.base import plugins
from paretopack.base.frames import Frame
from paretopack.base.results import Result

if TYPE_CHECKING:
    from paretopack.base.arrays import Arrays

NAMES = plugins.names_in(__path__)
# `verify` must be able to recompute every score that was signed. So before a scorer marks any output differently than
# in the last release, keep a copy of it as in `_version1`, and raise this.
VERSION = 2

Options = Mapping[str, Any]


class NotGraded(Exception):
    """The scorer broke. That says nothing of the answers."""


@dataclass(frozen=True)
class Case:
    """One question, asked once."""

    sample: int
    prompt: str
    output: str | None  # None where the request failed
    answers: list[str]  # any of them is right. For a `structured` scorer: the cell of each row, as JSON
    texts: tuple[str, ...] = ()  # sent after `prompt`: its documents, or the rest of a batch
    frame: Frame | None = None  # of the image that was sent as a tensor
    files: tuple[Path, ...] = ()  # the outputs, where they are too large for `output`, which is then empty

    def arrays(self) -> "Arrays":
        """Of a request that succeeded. They are read anew each time, so that one at a time is in memory."""
        from paretopack.base.arrays import from_json  # NumPy is slow to import

        return from_json(self.files[0].read_bytes() if self.files else self.output or "")


@dataclass(frozen=True)
class Grades:
    score: float | None  # None for a scorer that has only its metrics
    marks: list[float]  # for each case, from 0 to 1
    metrics: dict[str, float] = field(default_factory=dict)
    no_answer: int | None = None  # outputs in which none was found. None for a scorer that takes the whole output


@dataclass(frozen=True)
class Scorer:
    grade: Callable[[list[Case], Options], Grades]
    # Whether any output could match a right answer. One that fails this is a mistake in the dataset.
    can_use: Callable[[str, Options], bool] = lambda answer, options: True
    options: Options = field(default_factory=dict)  # with their defaults
    metrics: tuple[str, ...] | None = ("score",)  # None where they are not known beforehand
    losses: tuple[str, ...] = ()  # the metrics of which less is better
    needs: str = ""  # a sentence for one whose answer it cannot use
    choices: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of the options that take only these
    # The right answers that the dataset's other answers make ambiguous, each with the reason.
    unclear: Callable[[list[str], Options], dict[str, str]] = lambda answers, options: {}
    reads: tuple[Result, ...] = (Result.TEXT,)
    structured: bool = False  # a right answer is a whole cell of any shape, such as a vector or a list of boxes
    pooled: bool = False  # the score is worked out over all cases together, and is not the mean of their marks


def by_rule(is_right: Callable[[str, str], bool]) -> Scorer:
    """The share of outputs that a rule finds right."""

    def grade(cases: list[Case], options: Options) -> Grades:
        return share_of([c.output is not None and any(is_right(c.output, one) for one in c.answers) for c in cases])

    return Scorer(grade, lambda answer, options: is_right(answer, answer))


def share_of(right: list[bool], no_answer: int | None = None) -> Grades:
    return Grades(sum(right) / len(right), list(map(float, right)), no_answer=no_answer)


def count_without(cases: list[Case], found: Iterable[object]) -> int:
    """The outputs in which nothing was `found`. A failed request has no output."""
    return sum(case.output is not None and not answer for case, answer in zip(cases, found, strict=True))


def scorer_named(name: str) -> Scorer:
    scorer: Scorer = importlib.import_module(f"{__name__}.{name}").SCORER
    return scorer
