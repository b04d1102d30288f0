"""`wer` against jiwer over a whole corpus, and against the counts of MLPerf's Whisper script."""

import random
import subprocess
import sys

import jiwer
import pytest
from support.cases import can_use, grade
from whisper_normalizer.english import EnglishTextNormalizer

from paretopack.base.extras import MissingExtra
from paretopack.scorers import Case, NotGraded

WORDS = ["The", "colour", "color", "twenty", "five", "25", "won't", "Mr.", "cat,", "sat", "on", "a", "mat."]


def cases_of(pairs):
    return [Case(at, "", heard, [said]) for at, (said, heard) in enumerate(pairs)]


@pytest.mark.parametrize(("name", "normalize"), [("english", EnglishTextNormalizer()), ("none", str)])
@pytest.mark.parametrize("seed", range(3))
def test_the_rate_is_jiwers_over_all_clips_together(seed, name, normalize):
    draw = random.Random(seed)
    said = [draw.choices(WORDS, k=draw.randint(1, 20)) for _ in range(30)]
    heard = [[new for word in one for new in draw.choice([[word]] * 6 + [[], draw.sample(WORDS, 2)])] for one in said]
    said, heard = ([" ".join(words) for words in each] for each in (said, heard))
    expected = jiwer.wer(list(map(normalize, said)), list(map(normalize, heard)))
    grades = grade("wer", cases_of(zip(said, heard, strict=True)), normalizer=name)
    assert (grades.metrics["wer"], grades.score) == pytest.approx((expected, 1 - expected))


@pytest.mark.parametrize(
    ("said", "heard", "edits", "words"),
    [
        ("see you to day", "See you today.", 0, 4),
        ("the lighthouse keeper", "the light house keeper", 0, 3),
        ("never the less we left", "Nevertheless, we left", 0, 5),
        ("we went up stairs", "we all went upstairs", 3, 4),
        ("what so ever more", "whatsoevermore", 4, 4),
        ("it costs three point five", "It costs 3.5", 1, 3),
        ("a cafe [noise] in town", "a café in town", 2, 5),
        ("mister grey won't pay", "Mr. Gray will not play", 1, 5),
        ("some one came", "", 3, 3),
    ],
)
def test_mlperfs_rules_give_the_counts_of_its_script(said, heard, edits, words):
    assert grade("wer", cases_of([(said, heard)]), normalizer="mlperf").metrics["wer"] == edits / words


@pytest.mark.parametrize(
    ("normalizer", "said", "heard", "rate"),
    [
        ("english", "Mister Smith won't pay twenty five dollars", " Mr. Smith will not pay $25.", 0),
        ("english", "see you to day", "see you today", 2 / 4),
        ("basic", "Où est la gare ?", "où est la mare", 1 / 4),
        ("basic", "यह किताब है", "यह कताब है", 1 / 3),
        ("characters", "今天天气好。", "今天天汽好", 1 / 5),
        ("none", "Good\tmorning", "good\nmorning", 1 / 2),
    ],
)
def test_each_normalizer_counts_its_own_units(normalizer, said, heard, rate):
    assert grade("wer", cases_of([(said, heard)]), normalizer=normalizer).metrics["wer"] == rate


def test_a_failed_request_loses_all_its_words():
    grades = grade("wer", cases_of([("good morning to you", None), ("hello", "Hello!")]))
    assert (grades.metrics["wer"], grades.marks) == (0.8, [0, 1])


def test_the_rate_may_pass_one_but_the_score_stops_at_zero():
    grades = grade("wer", cases_of([("hello", "thank you for watching")]))
    assert (grades.metrics["wer"], grades.score) == (4, 0)


def test_the_nearest_of_several_answers_counts():
    assert grade("wer", [Case(0, "", "a red car", ["the blue bus", "a red cart"])]).metrics["wer"] == 1 / 3


def test_answers_that_the_normalizer_empties_are_not_graded():
    with pytest.raises(NotGraded, match="leaves no word"):
        grade("wer", cases_of([("[music]", "hello")]))


def test_an_answer_needs_a_normalizer_for_its_script():
    def fitting(answer):
        return [
            name for name in ("english", "mlperf", "basic", "characters") if can_use("wer", answer, normalizer=name)
        ]

    assert fitting("a café") == fitting("42") == ["english", "mlperf", "basic", "characters"]
    assert fitting("доброе утро") == ["basic", "characters"]
    assert fitting("今天天气好") == ["characters"]
    assert fitting(" ... ") == []


def test_without_its_extra_the_scorer_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "jiwer", None)
    with pytest.raises(MissingExtra, match=r"\[speech\]"):
        grade("wer", cases_of([("hello", "hello")]))


def test_answers_are_checked_without_any_extra():
    code = """
import sys
sys.modules.update(dict.fromkeys(["jiwer", "whisper_normalizer", "pycocotools", "PIL"]))
from paretopack.scorers import scorer_named
for name, answer in ("wer", "hello"), ("coco_map", "[]"):
    assert scorer_named(name).can_use(answer, scorer_named(name).options)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
