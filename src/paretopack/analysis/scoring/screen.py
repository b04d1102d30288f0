"""The accuracy screen of tuning. It asks few questions, so it rejects only what chance cannot explain."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

from msgspec import Struct

from paretopack.analysis.figures import Score
from paretopack.analysis.scoring import targets
from paretopack.config.benchmark import Target

_SIGMAS = 2.5
_SHORTER = 0.8  # answers below this share of the others' length are cut, and not just worded otherwise


class Screened(Struct):
    scores: list[Score]
    sizes: dict[str, int]  # of the whole datasets
    slack: dict[str, float]  # where our scorer stands in for the reference client's: how far the two may differ
    lengths: list[int]  # of all the answers, in the order of the questions

    @property
    def score(self) -> float | None:
        known = [(value, one.samples) for one in self.scores if (value := _headline(one)) is not None]
        return fmean(*zip(*known, strict=True)) if known else None


def why_wrong(one: Screened, others: Sequence[Screened], wanted: list[Target]) -> str | None:
    """Held against its targets. A dataset that no target settles is held against the best of the other settings."""
    gated: set[str] = set()
    for target in wanted:
        if (gate := targets.gate(target, [one.scores])) is None or gate.value is None:
            continue
        slack = max(one.slack.get(name, 0) for name in target.datasets)
        if not gate.passed and not _may_pass(one, target, gate.value, slack):
            return f"{gate}"
        gated |= set() if slack else {*target.datasets}
    for score in (score for score in one.scores if score.dataset not in gated):
        rivals = [_headline(rival) or 0 for other in others for rival in other.scores if rival.dataset == score.dataset]
        if (value := _headline(score)) is not None and (best := max(rivals, default=0)) > value:
            mean = (best + value) / 2
            if best - value > _SIGMAS * math.sqrt(max(2 * mean * (1 - mean), 0) / score.samples):
                return f"it scores {value:.3g} on {score.dataset}, and another setting {best:.3g}"
    return None


def why_shorter(lengths: Sequence[int], usual: Sequence[int]) -> str | None:
    """Both are of the same prompts, in the same order."""
    pairs = list(zip(lengths, usual, strict=False))
    if len(pairs) < 3:
        return None
    ours, theirs = map(fmean, zip(*pairs, strict=True))
    error = stdev(one - other for one, other in pairs) / math.sqrt(len(pairs))
    if ours < _SHORTER * theirs and theirs - ours > (_SIGMAS + 8 / len(pairs)) * error:
        return f"to {round(ours, 1):,g} tokens from {round(theirs, 1):,g}"
    return None


def _may_pass(one: Screened, target: Target, value: float, slack: float) -> bool:
    """Over all the questions. A bound that is no fraction, such as a total length, says nothing of a sample."""
    asked = sum(score.samples for score in one.scores if score.dataset in target.datasets)
    unasked = 1 - asked / sum(one.sizes[name] for name in target.datasets)
    bound = target.min if target.min is not None and value < target.min else target.max or 0
    if bound > 1:
        return unasked > 0 or slack > 0
    return abs(value - bound) < slack + _SIGMAS * math.sqrt(bound * (1 - bound) * unasked / asked)


def _headline(score: Score) -> float | None:
    return next(iter(score.metrics.values()), None) if score.score is None else score.score
