"""The probes, the reading of log-probabilities, and the verdict on made-up models of known noise."""

import hashlib
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paretopack.audit.diff import sameness
from paretopack.datasets.probes import probes
from paretopack.datasets.prompts import encode_prompts
from paretopack.loadgen.apis._logprobs import read_logprobs
from paretopack.loadgen.records import Alternatives, Record

JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["content", "token", "tokens", "top_logprobs", "logprob"]), inner)
    ),
    max_leaves=12,
)


def said(text, finish_reason="length", logprobs=None):
    return Record(0, 0, "", 0, 0, 0, 0, text, 0, 1, finish_reason, None, None, logprobs=logprobs)


def answer(probe, weights, error, noise, rng, *, logprobs):
    """Greedy, among five words whose logits depend on all the words before."""
    text, steps = "", []
    for _ in range(20):
        true, own = random.Random(f"{probe}{text}"), random.Random(f"{weights}{probe}{text}")
        logits = {word: true.gauss(-5, 2) + own.gauss(0, error) + rng.gauss(0, noise) for word in "abcde"}
        steps.append(Alternatives(max(logits, key=logits.get), logits))
        text += f" {steps[-1].token}"
    return said(text, logprobs=steps if logprobs else None)


def judged(a, b, *, logprobs, count=100):
    rng = random.Random(0)
    sides = (("A", *a), ("B", *b))
    answers = [
        [[answer(probe, *side, rng, logprobs=logprobs) for _ in range(2)] for side in sides] for probe in range(count)
    ]
    return sameness.judge(answers)[0]


@pytest.mark.parametrize(
    ("a", "b", "verdict"),  # the error of each side's weights, and the noise of its batching
    [
        ((0, 0), (0, 0), "same"),
        ((0, 0.002), (0.002, 0.002), "same"),
        ((0, 0.002), (0.5, 0.002), "different"),
        ((0, 0.03), (0.6, 0.03), "different"),
        ((0, 0), (0.05, 0), "unclear"),  # as another format of 16 bits would be
        ((0, 1), (0, 1), "unclear"),  # both sample
        ((0, 0), (0.5, 1), "unclear"),
    ],
)
@pytest.mark.parametrize("logprobs", [True, False])
def test_the_verdict_allows_for_each_sides_own_noise(a, b, verdict, logprobs):
    assert judged(a, b, logprobs=logprobs) == verdict


def test_too_few_answers_or_words_show_no_sameness():
    assert judged((0, 0), (0, 0), logprobs=True, count=19) == "unclear"
    assert sameness.judge([]) == ("unclear", [])
    assert sameness.judge([((said("Yes"),) * 2,) * 2] * 100)[0] == "unclear"


@pytest.mark.parametrize(
    ("one", "other", "sums"),
    [
        (said("a b c"), said(" a b\nc "), (0, 3)),
        (said("a b c"), said("a x c"), (1, 1)),
        (said("a b"), said("a b c"), (0, 2)),
        (said("a b", "stop"), said("a b c"), (1, 2)),
    ],
)
def test_answers_part_by_a_word_or_an_ending_and_not_by_a_limit(one, other, sums):
    assert sameness.WORDS.of(one, other) == sameness.WORDS.of(other, one) == sums


def test_a_shift_leaves_out_normalisation_and_what_follows_a_parting():
    one = said("", logprobs=[Alternatives("a", {"a": -1, "b": -2, "c": -3}), Alternatives("a", {"a": -1, "b": -9})])
    other = said("", logprobs=[Alternatives("b", {"a": -2, "b": -1.5, "d": -3}), Alternatives("a", {"a": -1, "b": -2})])
    assert sameness.LOGPROBS.of(one, other) == (0.75, 1)
    certain = said("", logprobs=[Alternatives("a", {"a": 0, "b": -9999})])
    assert sameness.LOGPROBS.of(certain, certain) == (0, 0)


def test_a_seed_gives_the_same_probes_in_every_release():
    assert probes("0", 30) == probes("0", 149)[:30] != probes("1", 30)
    assert hashlib.sha256(encode_prompts(probes("0", 149))).hexdigest()[:16] == "75c355acec0cbad9"


def test_log_probabilities_read_alike_in_each_shape():
    listed = [
        {"token": "a", "top_logprobs": [{"token": t, "logprob": p} for t, p in (("a", -1), ("?", -2), ("?", -3))]}
    ]
    by_field = {"tokens": ["a"], "top_logprobs": [{"a": -1.0, "b": float("-inf")}]}
    for shape in (listed, {"content": listed}, by_field):
        assert read_logprobs(shape) == [Alternatives("a", {"a": -1})]


@given(JSON)
def test_any_log_probabilities_are_read_as_finite_numbers(value):
    assert all(abs(number) < 1e10 for one in read_logprobs(value) or [] for number in one.top.values())
