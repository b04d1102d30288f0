"""`ndcg` against trec_eval, and `likeness` against SciPy."""

import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cosine
from support.cases import can_use, case, grade
from support.trec import by_trec_eval

from paretopack.scorers import NotGraded


def judged(random, documents):
    """Some of the documents, with their grades."""
    own = random.choice(documents, random.integers(1, 15), replace=False).tolist()
    return dict(zip(own, [int(random.integers(1, 4)), *random.integers(0, 4, len(own) - 1).tolist()], strict=True))


@pytest.mark.parametrize("k", [1, 3, 10, 100])
def test_a_rerankers_ndcg_is_trec_evals(k):
    random = np.random.default_rng(k)
    rows = [judged(random, list("abcdefghijklmnopqrst")) for _ in range(40)]
    scores = [{text: random.normal() for text in row} for row in rows]
    cases = [
        case(list(row.values()), {"scores": list(own.values())}, texts=tuple(row))
        for row, own in zip(rows, scores, strict=True)
    ]
    grades, expected = grade("ndcg", cases, k=k), by_trec_eval(rows, scores, k)
    assert grades.marks == pytest.approx(expected)
    assert grades.score == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("among", ["corpus", "row"])
@pytest.mark.parametrize("seed", range(3))
def test_the_ndcg_of_embeddings_is_trec_evals_by_cosine(seed, among):
    random = np.random.default_rng(seed)
    vectors = {f"text {at}": random.normal(size=8) * random.uniform(0.1, 10) for at in range(60)}
    rows, queries = [judged(random, list(vectors)) for _ in range(12)], random.normal(size=(12, 8))
    cases, scores = [], []
    for row, query in zip(rows, queries, strict=True):
        cases.append(case(list(row.values()), {"embeddings": [query, *map(vectors.get, row)]}, texts=tuple(row)))
        ranked = row if among == "row" else itertools.chain(*rows)
        scores.append({text: 1 - cosine(query, vectors[text]) for text in ranked})
    assert grade("ndcg", cases, among=among).marks == pytest.approx(by_trec_eval(rows, scores, 10))


def test_a_tie_gives_the_mean_over_its_orders():
    row = {"top": 0, "a": 3, "b": 1, "c": 0, "last": 2}
    orders = [dict(zip(["top", *tied, "last"], range(5, 0, -1), strict=True)) for tied in itertools.permutations("abc")]
    tied = case(list(row.values()), {"scores": [9.0, 5, 5, 5, 1]}, texts=tuple(row))
    assert grade("ndcg", [tied], k=3).score == pytest.approx(np.mean(by_trec_eval([row] * 6, orders, 3)))


@pytest.mark.parametrize("arrays", [{"scores": [1.0, 0]}, {"embeddings": [[1.0, 0], [1, 0], [0, 1]]}])
def test_a_failed_query_counts_as_zero(arrays):
    cases = [case([1, 0], None, texts=("c", "d")), case([1, 0], arrays, texts=("a", "b"))]
    assert grade("ndcg", cases).marks == [0, 1]
    assert grade("ndcg", cases[:1]).score == 0


@pytest.mark.parametrize(
    ("answer", "texts", "arrays", "message"),
    [
        ([1, 0, 0], "ab", {"scores": [1.0, 0]}, "2 documents and 3 grades"),
        ([1, 0, 0], "ab", None, "2 documents and 3 grades"),
        ([1, 0], "ab", {"scores": [1.0]}, r"'scores' \[1\] for 2 documents"),
        ([1, 0], "ab", {"scores": [1.0, np.nan]}, "NaN"),
        ([1, 0], "ab", {"embeddings": np.ones((2, 4))}, r"'embeddings' \[2, 4\] for 3 texts"),
        ([1, 0], "aa", {"embeddings": np.ones((3, 4))}, "one document twice"),
    ],
)
def test_a_ranking_that_does_not_fit_is_not_graded(answer, texts, arrays, message):
    with pytest.raises(NotGraded, match=message):
        grade("ndcg", [case(answer, arrays, texts=tuple(texts))])


def test_likeness_is_the_mean_cosine_over_texts_and_not_over_batches():
    random = np.random.default_rng(0)
    references = random.normal(size=(5, 16))
    given = 3 * (references + random.normal(0, 0.4, references.shape))
    cases = [
        case(None, {"embeddings": given[:4]}, answers=references[:4].tolist(), texts=("b", "c", "d")),
        case(references[4].tolist(), {"embeddings": given[4:]}),
    ]
    cosines = [1 - cosine(*pair) for pair in zip(given, references, strict=True)]
    grades = grade("likeness", cases)
    assert (grades.score, grades.metrics["worst"]) == pytest.approx((np.mean(cosines), min(cosines)))


def test_each_text_of_a_failed_batch_has_no_likeness():
    cases = [case([2, 0], {"embeddings": [[1.0, 0]]}), case(None, None, answers=[[1, 0]] * 3, texts=("b", "c"))]
    grades = grade("likeness", cases)
    assert (grades.score, grades.metrics["worst"]) == (0.25, 0)


def test_an_opposite_vector_counts_as_zero_and_shows_as_the_worst():
    grades = grade("likeness", [case([2, 0], {"embeddings": [[-1.0, 0]]})])
    assert (grades.score, grades.metrics["worst"]) == (0, -1)


def test_a_vector_of_another_length_is_not_graded():
    with pytest.raises(NotGraded, match=r"vectors of 2 numbers, .* has 3"):
        grade("likeness", [case([1, 0, 0], {"embeddings": [[1.0, 0]]})])


@pytest.mark.parametrize("name", ["ndcg", "likeness"])
def test_only_a_list_of_numbers_that_are_not_all_zero_is_an_answer(name):
    assert can_use(name, "[2, 0, 0.5]")
    for answer in ["[]", "[0, 0]", "3", '["1"]', "[[1]]", "[true]", "[1, null]", "[1e999]", "yes"]:
        assert not can_use(name, answer), answer
    assert can_use(name, "[1, -1]") == (name == "likeness")
