"""Cases for the scorers of vectors and tensors."""

import json

import numpy as np

from paretopack.base.arrays import to_json
from paretopack.scorers import Case, scorer_named


def case(answer, arrays, *, answers=None, **fields):
    """`arrays` is None for a request that failed."""
    output = None if arrays is None else to_json({name: np.asarray(one) for name, one in arrays.items()}).decode()
    return Case(0, "query", output, [json.dumps(one) for one in answers or [answer]], **fields)


def grade(name, cases, **options):
    scorer = scorer_named(name)
    assert options.keys() <= scorer.options.keys()
    grades = scorer.grade(cases, {**scorer.options, **options})
    assert len(grades.marks) == len(cases)
    assert all(0 <= mark <= 1 for mark in [*grades.marks, grades.score])
    assert grades.metrics.keys() <= set(scorer.metrics)
    return grades


def can_use(name, answer, **options):
    scorer = scorer_named(name)
    return scorer.can_use(answer, {**scorer.options, **options})
