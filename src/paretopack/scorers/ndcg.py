"""nDCG at `k` of a ranking, by a reranker's scores or by the cosine of embeddings. The gain is the grade itself."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import numpy as np

from paretopack.base.results import Result
from paretopack.scorers import Case, Grades, NotGraded, Options, Scorer
from paretopack.scorers._structured import Floats, described, directions, numbers, parsed


@dataclass(frozen=True)
class _Corpus:
    rows: dict[str, int]  # of each distinct document
    vectors: Floats


def _grade(cases: list[Case], options: Options) -> Grades:
    if (k := options["k"]) < 1:
        raise NotGraded(f"The option `k` is {k}. Give 1 or more.")
    grades = [_grades_of(case) for case in cases]
    corpus = _corpus_of(cases) if options["among"] == "corpus" else None
    marks = [
        0.0 if case.output is None else _ndcg(*_ranking(case, own, corpus), k)
        for case, own in zip(cases, grades, strict=True)
    ]
    return Grades(sum(marks) / len(marks), marks)


def _grades_of(case: Case) -> Floats:
    grades = msgspec.json.decode(case.answers[0], type=list[float])
    if len(grades) != len(case.texts):
        raise NotGraded(
            f"Sample {case.sample} has {len(case.texts)} documents and {len(grades)} grades. "
            "Give one grade for each document."
        )
    return np.array(grades)


def _corpus_of(cases: list[Case]) -> _Corpus | None:
    """None for a reranker, which scores only the documents that it is sent."""
    found: dict[str, Floats] = {}
    for case, vectors in _embedded(cases):
        for text, vector in zip(case.texts, vectors[1:], strict=True):
            if text not in found:
                found[text] = vector.copy()  # a view would keep the whole reply
    if not found:
        return None
    return _Corpus({text: row for row, text in enumerate(found)}, np.stack(list(found.values())))


def _embedded(cases: list[Case]) -> Iterator[tuple[Case, Floats]]:
    width = None
    for case in cases:
        if case.output is None or "scores" in (arrays := case.arrays()):
            continue
        vectors = directions(arrays, 1 + len(case.texts))
        if (width := width or vectors.shape[1]) != vectors.shape[1]:
            raise NotGraded(f"The model gave vectors of both {width} and {vectors.shape[1]} numbers.")
        yield case, vectors


def _ranking(case: Case, grades: Floats, corpus: _Corpus | None) -> tuple[Floats, Floats]:
    """The score and the grade of each document that is ranked."""
    if "scores" in (arrays := case.arrays()):
        if arrays["scores"].shape != grades.shape:
            raise NotGraded(f"The model gave {described(arrays)} for {len(grades)} documents.")
        return numbers(arrays["scores"], "scores"), grades
    vectors = directions(arrays, 1 + len(grades))
    own = _cosines(vectors[1:], vectors[0])
    if corpus is None:
        return own, grades
    rows = [corpus.rows[text] for text in case.texts]
    scores, all_grades = _cosines(corpus.vectors, vectors[0]), np.zeros(len(corpus.rows))
    scores[rows], all_grades[rows] = own, grades
    if (all_grades[rows] != grades).any():
        raise NotGraded(f"Sample {case.sample} lists one document twice, with different grades. Remove one.")
    return scores, all_grades


def _cosines(documents: Floats, query: Floats) -> Floats:
    """Rounded, so that equal vectors tie whatever the order in which the processor adds."""
    return np.round(documents @ query, 12)


def _ndcg(scores: Floats, grades: Floats, k: int) -> float:
    """Documents that tie share their ranks, which gives the mean over all their orders."""
    discounts = 1 / np.log2(np.arange(min(k, len(scores))) + 2)
    _, tie, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    gains = np.repeat(np.bincount(tie, grades) / sizes, sizes)
    best = np.sort(grades)[::-1]
    return min(float(gains[:k] @ discounts / (best[:k] @ discounts)), 1.0)


def _can_use(answer: str, options: Options) -> bool:
    grades = parsed(answer, list[float])
    return bool(grades and min(grades) >= 0 and max(grades) > 0)


SCORER = Scorer(
    _grade,
    _can_use,
    options={"k": 10, "among": "corpus"},
    choices={"among": ("corpus", "row")},
    needs="It needs a list with a grade for each document, such as [2, 0, 1]: none below 0, and at least one above.",
    reads=(Result.VECTORS, Result.RELEVANCE),
    structured=True,
)
