"""Whether two sets of greedy answers come from one model. Each side gave each answer twice, which shows its own noise.

A measure is a ratio of sums over the probes. Its interval comes from resampling whole probes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import product
from statistics import fmean

import numpy as np
from msgspec import Struct

from paretopack.loadgen.records import Record
from paretopack.runs.stored import StoredRun

FEWEST_PROBES = 20
_RESAMPLES = 2000
_TAIL = 0.0125  # two measures, each with two ends
_NOISE_FACTOR = 1.5  # two servers differ by somewhat more than one does from itself
_IMPOSSIBLE = -100.0  # a server that applies the temperature first gives this or less to all but one token

Twice = tuple[Record, Record]
Sums = tuple[float, float]  # of a ratio's numerator and denominator


class Sameness(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    UNCLEAR = "unclear"


class Distance(Struct):
    measure: str
    probes: int
    between: float
    interval: tuple[float, float]
    within_a: float
    within_b: float
    same_below: float
    different_above: float
    is_noisy: bool  # a side differs from itself by so much that it could hide another model
    verdict: Sameness


@dataclass(frozen=True)
class Measure:
    name: str
    of: Callable[[Record, Record], Sums]
    batching: float  # what batching may add to the noise that was seen
    rounding: float  # what another engine, or another format of 16 bits, may add
    most_noise: float


def answers_in(stored: StoredRun) -> dict[int, Twice]:
    """By probe, where both askings succeeded."""
    alone, together = (
        {record.sample: record for batch in stored.records(phase) for record in batch if not record.failure}
        for phase in (*stored.run.controls, stored.performance)
    )
    return {probe: (alone[probe], together[probe]) for probe in sorted(alone.keys() & together.keys())}


def _partings(one: Record, other: Record) -> Sums:
    """Whether two answers part, and how many words were at risk. Past a parting they have different contexts."""
    (shorter, ended), (longer, _) = sorted(
        ((" ".join(f"{record.reasoning} {record.text}".split()), record.finish_reason) for record in (one, other)),
        key=lambda answer: len(answer[0]),
    )
    shared = shorter[: next((n for n, letter in enumerate(shorter) if letter != longer[n]), None)]
    parts = shared != longer and (shared != shorter or ended == "stop")  # two limits may fall at different places
    return parts, max(len(shared.split()), parts)


def _shifts(one: Record, other: Record) -> Sums:
    """How far the likeliest tokens' log-probabilities lie apart. Their mean shift is only a normalisation."""
    total, places = 0.0, 0
    for ours, theirs in zip(one.logprobs or [], other.logprobs or [], strict=False):
        both = [(value, theirs.top.get(token, _IMPOSSIBLE)) for token, value in ours.top.items()]
        shifts = [a - b for a, b in both if min(a, b) > _IMPOSSIBLE]
        if len(shifts) > 1:
            centre = fmean(shifts)
            total, places = total + fmean(abs(shift - centre) for shift in shifts), places + 1
        if ours.token != theirs.token:
            break
    return total, places


WORDS = Measure("words", _partings, batching=0.005, rounding=0.03, most_noise=0.03)
LOGPROBS = Measure("logprobs", _shifts, batching=0.01, rounding=0.06, most_noise=0.06)


def distance(measure: Measure, answers: Sequence[tuple[Twice, Twice]]) -> Distance | None:
    """`answers` has A's two and B's two for each probe. None where too few of them can be measured."""
    sums = np.array(
        [
            [np.mean([measure.of(*pair) for pair in product(a, b)], axis=0), measure.of(*a), measure.of(*b)]
            for a, b in answers
        ],
        dtype=float,
    ).reshape(-1, 3, 2)
    sums = sums[(sums[:, :, 1] > 0).all(axis=1)]
    if (count := len(sums)) < FEWEST_PROBES:
        return None
    between, within_a, within_b = map(float, np.divide(*sums.sum(axis=0).T))
    weights = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    resampled = (weights @ sums[:, :, 0]) / (weights @ sums[:, :, 1])
    least, most = np.quantile(resampled[:, 0] - _NOISE_FACTOR * resampled[:, 1:].max(axis=1), [_TAIL, 1 - _TAIL])
    if not between:  # resampling cannot show what was never seen, so the rule of three stands in
        most = max(most, 3 / sums[:, 0, 1].sum() * (measure is WORDS))
    noise = max(within_a, within_b)
    is_same = most <= measure.batching and noise <= measure.most_noise
    low, high = map(float, np.quantile(resampled[:, 0], [0.025, 0.975]))
    return Distance(
        measure.name,
        count,
        between,
        (low, high),
        within_a,
        within_b,
        measure.batching + _NOISE_FACTOR * noise,
        measure.rounding + _NOISE_FACTOR * noise,
        noise > measure.most_noise,
        Sameness.DIFFERENT if least > measure.rounding else Sameness.SAME if is_same else Sameness.UNCLEAR,
    )


def judge(answers: Sequence[tuple[Twice, Twice]]) -> tuple[Sameness, list[Distance]]:
    """Either measure can show a difference. Otherwise the log-probabilities decide, since they see more."""
    found = [one for measure in (WORDS, LOGPROBS) if (one := distance(measure, answers))]
    if any(one.verdict is Sameness.DIFFERENT for one in found):
        return Sameness.DIFFERENT, found
    if not found or any(one.is_noisy for one in found):
        return Sameness.UNCLEAR, found
    return found[-1].verdict, found
