"""The judges of one job: tried in preflight, and asked for the verdicts that the store lacks."""

import contextlib
import re
from collections.abc import Callable, Iterator

from paretopack.analysis.scoring import judging
from paretopack.base import console
from paretopack.base.errors import Interrupted, ParetopackError
from paretopack.base.flock import file_lock
from paretopack.base.text import count, one_line
from paretopack.config.accuracy import AccuracyDataset
from paretopack.config.judge import Judge
from paretopack.measure.judge.asking import ask_all
from paretopack.measure.judge.serving import Served, served
from paretopack.pipeline.job import Job
from paretopack.runs.verdicts import Asked, Journal, Verdict, keep_sheet
from paretopack.system.target import known_secrets

_HARMLESS = ("What is the capital of France?", "The capital of France is Paris.", ["Paris"])


class Judges:
    """One judge is up at a time, since two may not fit the machine. A plain dataset and its twin share one start."""

    def __init__(self, job: Job) -> None:
        self._job, self._stack = job, contextlib.ExitStack()
        self._served: Served | None = None

    def close(self) -> None:
        self._served = None
        self._stack.close()

    def verdicts(self, dataset: AccuracyDataset, questions: list[Asked]) -> list[Verdict]:
        """The caller holds the lock. A judge that fails is no error here: its verdicts are then missing."""
        assert dataset.judge
        store, name = self._job.plan.store.folder, judging.judge_id(dataset.judge)
        journal = Journal(store, name)
        if new := [one for one in questions if one not in journal.replies]:
            console.say(f"Asking the judge {dataset.judge.model} about {count(len(new), 'answer')} to {dataset.name}.")
            if why := self.ask(dataset.judge, new, journal.add):
                console.say(f"Warning: the judge of {dataset.name} failed. {why}")
        keep_sheet(store, sheet := journal.sheet(questions))
        if unread := next((v for v in sheet if not v.failure and judging.passes(dataset.judge, v) is None), None):
            console.say(f"Warning: on {dataset.name}, the judge {_no_verdict(dataset.judge, unread)}")
        return sheet

    def ask(self, judge: Judge, questions: list[Asked], keep: Callable[[list[Verdict]], None]) -> str | None:
        """Returns why some got no reply."""
        try:
            with self._job.orderly() as should_stop:
                if not self._served or self._served.judge != judge:
                    self.close()
                    hidden, log = known_secrets(self._job.plan.config), self._job.paths.log("judge")
                    self._served = self._stack.enter_context(served(judge, hidden, log, should_stop))
                why = ask_all(self._served, judging.judge_id(judge), questions, keep, should_stop)
        except Interrupted:
            raise
        except ParetopackError as error:
            return re.sub(r"\bendpoint\.(?=model|api|headers|ca_file|proxy)", "judge.", str(error))
        return why and f"A request failed: {why.rstrip('.')}."


@contextlib.contextmanager
def asking_judges(job: Job) -> Iterator[judging.Sources]:
    """Jobs take turns, so that two points with the same answer do not both ask about it."""
    if not (names := [dataset.name for dataset in job.plan.config.benchmark.accuracy if dataset.judge]):
        yield {}
        return
    with file_lock(job.paths.work / "judges.lock"), contextlib.closing(Judges(job)) as judges:
        yield dict.fromkeys(names, judges.verdicts)


def judge_problems(job: Job) -> list[str]:
    """For preflight. Each judge must give a verdict that can be read, whichever it is. `tune` asks no judge."""
    if job.plan.tunes or not any(point.accuracy for point in job.plan.to_measure):
        return []
    problems, tried = [], []
    with contextlib.closing(Judges(job)) as judges:
        for dataset in job.plan.config.benchmark.accuracy:
            if (judge := dataset.judge) and judge not in tried:
                tried.append(judge)
                replies: list[Verdict] = []
                if why := judges.ask(judge, [judging.question(judge, *_HARMLESS)], replies.extend):
                    problems.append(f"The judge of {dataset.name} cannot be asked. {why}")
                elif judging.passes(judge, replies[0]) is None:
                    problems.append(f"The judge of {dataset.name} {_no_verdict(judge, replies[0])}")
    return problems


def _no_verdict(judge: Judge, verdict: Verdict) -> str:
    words = ", ".join([*judge.passing, *judge.failing])
    return (
        f"replied {one_line(verdict.reply, 120)!r} and finished with {verdict.finish_reason!r}, which is no verdict. "
        f"It must end by itself, and its first line must be one of: {words}. "
        "Check judge.template, judge.passing, judge.failing and judge.sampling.max_tokens."
    )
