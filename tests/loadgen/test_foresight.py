"""Streams are left unread only while they are all but sure to go on."""

import random

import pytest

from paretopack.loadgen.http.foresight import Foresight

S = 10**9


@pytest.mark.parametrize(
    ("draw_s", "least_safe_s"),
    [
        (lambda draw: 2.5, 2.4),
        (lambda draw: draw.gauss(2.5, 0.02), 2.3),
        (lambda draw: draw.uniform(1.3, 3.8), 1.1),
        (lambda draw: draw.lognormvariate(2, 0.5), 0.1),
        (lambda draw: draw.expovariate(0.1), -10),
        (lambda draw: 0.5 if draw.random() < 0.002 else 30, -10),
    ],
    ids=["equal", "nearly equal", "uniform", "log-normal", "exponential", "a rare short one"],
)
def test_under_one_answer_in_a_thousand_ends_while_it_is_thought_safe(draw_s, least_safe_s):
    draw, foresight, surprises = random.Random(0), Foresight(slots=64), 0
    for _ in range(50_000):
        lasted_ns = int(draw_s(draw) * S)
        surprises += foresight.trusted and lasted_ns < foresight.safe_ns
        foresight.note(lasted_ns)
    assert surprises < 50
    assert foresight.safe_ns > least_safe_s * S


def test_one_early_end_lowers_the_bound_at_once_and_is_forgotten_in_time():
    foresight = Foresight(slots=64)
    assert not foresight.trusted
    for _ in range(100):
        foresight.note(10 * S)
    assert foresight.trusted
    foresight.note(S)
    assert foresight.safe_ns < S
    assert not foresight.trusted
    for _ in range(2048):
        foresight.note(10 * S)
    assert foresight.safe_ns > 9 * S
    assert foresight.trusted
