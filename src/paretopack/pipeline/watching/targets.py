"""Announces an accuracy target that can no longer be met. It stops nothing, since the answers show what is wrong."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from paretopack.analysis.scoring import reach
from paretopack.base import text
from paretopack.config.benchmark import Target
from paretopack.datasets.prompts import saved_facts, saved_samples
from paretopack.loadgen.records import Record
from paretopack.measure.monitor import Monitor, Pulse
from paretopack.plan import keys
from paretopack.plan.model import Plan


class TargetWatch(Monitor):
    def __init__(self, plan: Plan, folders: list[Path], warn: Callable[[str], None]) -> None:
        """`folders` are those of the accuracy datasets."""
        self._config, self._datasets, self._warn = plan.config, plan.config.benchmark.accuracy, warn
        self._facts = list(map(saved_facts, folders))
        self._samples = functools.cache(lambda index: saved_samples(folders[index]))
        self._points = max(sum(point.accuracy for point in plan.points), 1)
        self._targets = plan.config.benchmark.all_targets
        self._answers: dict[int, list[Record]] = defaultdict(list)
        self._wrong: Counter[int] = Counter()
        self._scorer = ThreadPoolExecutor(1)
        self._scoring: list[Future[None]] = []

    def observe(self, pulse: Pulse) -> None:
        # Such a run is invalid whatever its answers are, and the blame is not the model's.
        is_invalid = pulse.errors > self._config.client.max_error_rate * (pulse.most_requests or 0)
        if pulse.dataset is not None and pulse.answers and self._targets and not is_invalid:
            self._scoring.append(self._scorer.submit(self._score, pulse.dataset, list(pulse.answers)))

    def close(self) -> None:
        self._scorer.shutdown(cancel_futures=True)
        for scoring in self._scoring:
            if not scoring.cancelled():
                scoring.result()

    def _score(self, asked: int, answers: list[Record]) -> None:
        for index in filter(lambda index: reach.is_followed(self._datasets[index]), self._answered_with(asked)):
            self._answers[index] += answers
            self._wrong[index] += reach.count_wrong(self._datasets[index], self._samples(index), answers, surely=False)
        if not self._missed():
            return
        for index, so_far in self._answers.items():
            self._wrong[index] = reach.count_wrong(self._datasets[index], self._samples(index), so_far, surely=True)
        for target, best in self._missed():
            self._targets = [other for other in self._targets if other is not target]
            own = [index for index in self._answers if self._datasets[index].name in target.datasets]
            wrong, seen = sum(self._wrong[index] for index in own), sum(len(self._answers[index]) for index in own)
            self._warn(
                f"the accuracy target of {target.min:g} on {', '.join(target.datasets)} can no longer be met: "
                f"with {wrong:,} wrong in {text.count(seen, 'answer')}, the score is at most {best:.4g}. "
                "The other questions are still asked."
            )

    def _answered_with(self, asked: int) -> list[int]:
        """The built-in engine asks once for all datasets that have the same questions."""
        if self._config.engine != "builtin":
            return [asked]
        ids = [set(keys.answer_ids(self._config, index, facts)) for index, facts in enumerate(self._facts)]
        return [index for index, own in enumerate(ids) if own & ids[asked]]

    def _missed(self) -> list[tuple[Target, float]]:
        samples = {one.name: facts.samples or 1 for one, facts in zip(self._datasets, self._facts, strict=True)}
        datasets = {self._datasets[index].name: (self._datasets[index], wrong) for index, wrong in self._wrong.items()}
        best = {name: 1 - wrong / (samples[name] * one.repeats) for name, (one, wrong) in datasets.items()}
        values = [(target, reach.best_if_missed(target, best, samples, self._points)) for target in self._targets]
        return [(target, value) for target, value in values if value is not None]
