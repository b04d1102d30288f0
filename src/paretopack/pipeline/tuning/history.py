"""From the stored trials to the results that the strategy reads. Each is judged under today's config."""

import contextlib
import functools
import re
from statistics import fmean

import msgspec
from msgspec import Struct

from paretopack.analysis.chat_template import opening_of_a_reply
from paretopack.analysis.scoring.accuracy import score_answers
from paretopack.analysis.scoring.grader import run_grader
from paretopack.analysis.scoring.screen import Screened, why_wrong
from paretopack.analysis.tokens import TokenCounter, counter_in
from paretopack.analysis.trial import STOPPED, TrialFigures, trial_figures
from paretopack.base import files, text
from paretopack.base.errors import ParetopackError
from paretopack.base.watched import log_tail
from paretopack.loadgen.apis import api_named
from paretopack.loadgen.records import Record
from paretopack.pipeline.paths import Paths
from paretopack.pipeline.tuning.questions import Questions, questions_of
from paretopack.pipeline.tuning.shortening import with_shortening
from paretopack.plan.config_secrets import without_secrets
from paretopack.plan.tuning.problem import Outcome, Result
from paretopack.plan.tuning_space import Space, StoredTrial
from paretopack.runs.run import SERVER_LOG, PhaseRun
from paretopack.runs.trial import DOMINATED

_OUT_OF_MEMORY = re.compile(
    r"out ?of ?memory|bad_alloc|(failed|unable) to allocate|cannot allocate memory|MemoryError|oom[-_ ]kill|SIGKILL"
    r"|no available memory|not enough memory|available KV cache memory \(",
    re.IGNORECASE,
)
_LOG_TAIL_BYTES = 1 << 15  # a traceback through several processes may follow the cause


class _Read(Struct):
    """What takes a tokenizer or a scorer to find."""

    figures: TrialFigures | None = None
    screened: Screened | None = None


class Trials:
    def __init__(self, space: Space, paths: Paths) -> None:
        self.space, self._plan, self._paths = space, space.plan, paths
        config, inputs = self._plan.config, self._plan.inputs
        self._slo = space.tune.slo or config.slo
        judging = [inputs["source"], inputs["tokenizer"], inputs["graders"], paths.dataset_ids, repr(self._slo)]
        self._cache = paths.work / "analysis" / f"trials-{files.sha256_json([judging, repr(config.benchmark)])[:16]}"
        self._read: dict[str, _Read] = {}

    @functools.cached_property
    def questions(self) -> list[Questions]:
        listed = zip(self._plan.config.benchmark.accuracy, self._paths.datasets[1:], strict=True)
        return [questions_of(self._plan, dataset, folder) for dataset, folder in listed]

    def results(self) -> list[tuple[StoredTrial, Result]]:
        stored = self.space.stored()
        read = [self._read_once(one) for one in stored]
        screens = [one.screened for one in read if one.screened]
        results = [self._result(one, found, screens) for one, found in zip(stored, read, strict=True)]
        lengths = [found.lengths if (found := one.figures or one.screened) else [] for one in read]
        return list(zip(stored, with_shortening(results, lengths, self.space.problem.baseline), strict=True))

    def _result(self, one: StoredTrial, read: _Read, screens: list[Screened]) -> Result:
        run, place = one.stored.run, one.stored.run.place
        start_s = (place.start_s or one.note.seconds) if place and place.number == 1 else None
        result = functools.partial(Result, one.step, seconds=one.note.seconds, start_s=start_s)
        if problem := run.error or self._failures(run.performance):
            outcome, detail = self._breakage(one, problem)
            return result(outcome, at_start=not (place and place.start_s), detail=detail)
        if screened := read.screened:
            wrong = why_wrong(screened, screens, self._plan.config.benchmark.all_targets)
            return result(Outcome.WRONG if wrong else Outcome.OK, score=screened.score, detail=wrong or "")
        if not (figures := read.figures):
            return result(Outcome.CRASHED, detail="no answer had two fragments in time. Raise tune.trial_s.")
        outcome = Outcome.CUT_SHORT if one.note.stopped == DOMINATED else Outcome.OK
        return result(
            Outcome.MISSED_SLO if figures.missed else outcome,
            interactivity=figures.end_to_end if self._plan.config.benchmark.is_agentic else figures.tps_per_user,
            system_tps=figures.system_tps,
            answer_tokens=fmean(figures.lengths) if figures.lengths else None,
            detail=figures.missed or "",
        )

    def _failures(self, phase: PhaseRun | None) -> str | None:
        failures = {cause: n for cause, n in phase.outcome.failures.items() if cause not in STOPPED} if phase else {}
        if phase and sum(failures.values()) > self._plan.config.client.max_error_rate * phase.outcome.issued:
            return f"{text.count(sum(failures.values()), 'request')} failed: {phase.outcome.examples[min(failures)]}"
        return None

    def _breakage(self, one: StoredTrial, problem: str) -> tuple[Outcome, str]:
        log, lines = one.stored.folder / SERVER_LOG, [problem]
        if SERVER_LOG in one.stored.run.files:
            lines += log.read_bytes()[-_LOG_TAIL_BYTES:].decode(errors="replace").splitlines()
        outcome, words = Outcome.CRASHED, log_tail(log)[-1:] if "exited" in problem or "died" in problem else []
        if memory := [line for line in lines if _OUT_OF_MEMORY.search(line)]:
            outcome, words = Outcome.OUT_OF_MEMORY, [line for line in memory[-1:] if line != problem]
        elif "ready_timeout_s" in problem:
            outcome = Outcome.NEVER_READY
        said = (text.one_line(without_secrets(line, self._plan.config), 200) for line in (problem, *words))
        return outcome, " Its log says: ".join(said)

    def _read_once(self, one: StoredTrial) -> _Read:
        path, name = self._cache / f"{one.stored.sha256[:16]}.json", one.stored.sha256
        if name not in self._read:
            with contextlib.suppress(OSError, msgspec.MsgspecError):
                self._read[name] = msgspec.json.decode(path.read_bytes(), type=_Read)
        if name not in self._read:
            self._read[name] = _Read() if one.stored.run.error else self._analyzed(one)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(msgspec.json.encode(self._read[name]))
        return self._read[name]

    def _analyzed(self, one: StoredTrial) -> _Read:
        stored = one.stored
        if not one.note.is_screen:
            records = _records(one, stored.performance)
            return _Read(figures=trial_figures(records, self._counter, one.note.concurrency, self._slo))
        config, found = self._plan.config, Screened([], {}, {}, [])
        asked = [pair for pair in zip(config.benchmark.accuracy, self.questions, strict=True) if pair[1].numbers]
        for (dataset, questions), phase in zip(asked, stored.run.accuracy, strict=True):
            records = sorted(_records(one, phase), key=lambda record: record.sample)
            found.lengths += self._counter.count_records(records)[0]
            found.sizes[dataset.name] = questions.size
            found.slack[dataset.name] = questions.slack
            if questions.scored_as:
                flags = phase.request.get("chat_template_kwargs") or {}
                is_templated = api_named(config.endpoint.api).dialogue
                opening = opening_of_a_reply(self._paths.tokenizer, flags) if is_templated else None
                helpers = {"run": functools.partial(run_grader, config, dataset.command)} if dataset.command else {}
                score, _ = score_answers(
                    questions.scored_as,
                    questions.samples,
                    [records],
                    phase.outcome.duration_s,
                    templated=lambda prompt, opening=opening: prompt if opening is None else opening,  # type: ignore[misc]
                    **helpers,  # type: ignore[arg-type]
                )
                if score.not_graded:
                    raise ParetopackError(f"{dataset.name} was not graded: {score.not_graded}. The answers are kept.")
                found.scores.append(score)
        return _Read(screened=found)

    @functools.cached_property
    def _counter(self) -> TokenCounter:
        return counter_in(self._paths.tokenizer)


def _records(one: StoredTrial, phase: PhaseRun) -> list[Record]:
    return [record for batch in one.stored.records(phase) for record in batch]
