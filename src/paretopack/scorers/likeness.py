"""The cosine between each embedding and a reference vector, such as the same model gave at full precision."""

import msgspec
import numpy as np

from paretopack.base.results import Result
from paretopack.scorers import Case, Grades, NotGraded, Options, Scorer
from paretopack.scorers._structured import Floats, directions, of_unit_length, parsed


def _grade(cases: list[Case], options: Options) -> Grades:
    """Each text counts the same, whatever the size of its batch."""
    cosines = [_cosines(case) for case in cases]
    marks = [float(batch.clip(0).mean()) for batch in cosines]
    every = np.concatenate(cosines)
    return Grades(float(every.clip(0).mean()), marks, {"worst": float(every.min())})


def _cosines(case: Case) -> Floats:
    if (count := 1 + len(case.texts)) != len(case.answers):
        raise NotGraded(
            f"Sample {case.sample} has {count} texts and {len(case.answers)} reference vectors. Give one for each text."
        )
    if case.output is None:
        return np.zeros(count)
    given = directions(case.arrays(), count)
    references = [msgspec.json.decode(answer, type=list[float]) for answer in case.answers]
    if other := next((len(vector) for vector in references if len(vector) != given.shape[1]), None):
        raise NotGraded(
            f"The model gave vectors of {given.shape[1]} numbers, and a reference vector of sample {case.sample} has "
            f"{other}. Use references from the same model, with the same `dimensions`."
        )
    cosines: Floats = (given * of_unit_length(np.array(references))).sum(axis=1).clip(-1, 1)
    return cosines


SCORER = Scorer(
    _grade,
    lambda answer, options: any(parsed(answer, list[float]) or ()),
    metrics=("score", "worst"),
    needs="It needs a vector, such as [0.12, -0.4, 0.07], that is not all zeros.",
    reads=(Result.VECTORS,),
    structured=True,
    pooled=True,
)
