"""One tuning trial or accuracy screen, on a borrowed server. Whatever goes wrong with the server is its result."""

import contextlib
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from paretopack.base import files
from paretopack.base.errors import BudgetReached, InputError, Interrupted, ParetopackError
from paretopack.datasets.prompts import SCRIPT_FILE, encode_prompts
from paretopack.loadgen.loads import ClosedLoop
from paretopack.loadgen.requests import read_prompts
from paretopack.loadgen.spec import Phase, Prompt
from paretopack.measure.death import DeathWatch
from paretopack.measure.instance import Supplies
from paretopack.measure.lender import Lender
from paretopack.measure.monitor import Monitor, Pulse, Step
from paretopack.measure.progress import Progress
from paretopack.measure.quick import body_as_measured
from paretopack.measure.tries import Try
from paretopack.plan.model import Plan
from paretopack.plan.spec import Decision
from paretopack.plan.tuning_space import TrialSpec
from paretopack.runs.run import SERVER_LOG, Run
from paretopack.runs.trial import DOMINATED, FAILING, TIME_IS_UP, TRIAL_FILE, TrialNote

_SAMPLE = 1024  # prompts. A longer trial goes round again, with other salts
_WAVES = 2  # of answers. The first is the ramp
_LONGEST = 2  # times `trial_s`, where the answers are too slow for that many waves
_FIRST_ANSWER_S = 30  # even the shortest trial waits so long for one
_EARLIEST_CUT = 0.3  # of `trial_s`
_CLIENT_FAULTS = ("load worker", "cannot write the evidence")  # as `run_phase` tells of them

Dominated = Callable[[float, float], bool]  # from the tokens/s for each user, and those of the system


@dataclass(frozen=True)
class Material:
    """What every trial of one job sends."""

    prompts: Path
    questions: list[
        tuple[list[int], list[Prompt]]
    ]  # for each accuracy dataset: the samples' numbers, and their prompts


def drawn(size: int, most: int, seed: str) -> list[int]:
    """It draws on `random()` alone, which Python keeps from version to version."""
    draw = random.Random(seed).random
    return sorted(sorted(range(size), key=lambda _: draw())[:most])


def write_sample(plan: Plan, supplies: Supplies, path: Path) -> Path:
    """Where only the reference client can fetch the prompts, they are those that it sent in preflight."""
    if plan.config.benchmark.is_agentic:
        return supplies.datasets[0] / SCRIPT_FILE
    prompts = read_prompts(supplies.prompts(0)) or read_prompts(supplies.pilot)
    chosen = drawn(len(prompts), _SAMPLE, str(plan.seeds.seeds["sample_index_rng_seed"]))
    files.write_bytes(path, encode_prompts([prompts[number] for number in chosen]))
    return path


def run_trial(
    plan: Plan, spec: TrialSpec, supplies: Supplies, lender: Lender, material: Material, dominated: Dominated
) -> None:
    """Seals a run. It raises only for an interrupt, and for a mistake that no other setting would cure."""
    with lender.turn(spec, supplies):
        folder, number = plan.store.begin(spec.key)
        run, began = Run(key=spec.key, try_number=number, facts=spec.facts), time.monotonic()
        note = TrialNote(spec.setting, spec.concurrency, spec.is_screen, plan.invocation, time.time(), is_void=True)
        assert plan.config.tune
        assert plan.config.server
        note.start_attempt, note.ready_timeout_s = plan.config.tune.start_attempt, plan.config.server.ready_timeout_s
        try:
            with lender.instance(spec, supplies) as instance:
                _on_instance(Try(plan, Decision(spec), supplies, instance, folder, run), note, material, dominated)
            note.is_void = False
        except ParetopackError as error:
            run.error = error.message
            if supplies.should_stop():
                raise Interrupted from None
            if isinstance(error, InputError | Interrupted | BudgetReached) or error.message.startswith(_CLIENT_FAULTS):
                raise
            note.is_void = False
        finally:
            note.seconds = time.monotonic() - began
            (folder / TRIAL_FILE).write_bytes(msgspec.json.encode(note))
            plan.store.seal(folder, run)


def _on_instance(current: Try, note: TrialNote, material: Material, dominated: Dominated) -> None:
    instance = current.instance
    try:
        instance.lend(current.spec, current.run, current.folder)
        current.monitors.each.append(DeathWatch(instance))
        with contextlib.closing(current.monitors):
            if note.is_screen:
                _ask(current, note, material)
            else:
                _load(current, note, material.prompts, dominated)
    except ParetopackError:
        if not current.supplies.should_stop() and (death := instance.why_dead()):
            raise ParetopackError(f"{death}.") from None
        raise
    finally:
        if instance.launched:
            with contextlib.suppress(OSError):
                instance.launched.copy_log(current.folder / SERVER_LOG)


def _load(current: Try, note: TrialNote, prompts: Path, dominated: Dominated) -> None:
    spec, seeds = current.spec, current.plan.seeds.seeds
    order = None if spec.is_agentic else str(seeds["sample_index_rng_seed"])
    phase = Phase(
        str(prompts),
        body_as_measured(current),
        spec.load,
        min_duration_s=_LONGEST * spec.min_duration_s + 2 * _FIRST_ANSWER_S,  # the clock stops it well before
        order_seed=order,
        salt_seed=current.salts("performance"),
    )
    current.monitors.each.append(_Clock(current, dominated))
    current.run.performance = sent = current.send(phase, "performance", "trying")
    reason = current.monitors.reason
    if reason in (TIME_IS_UP, DOMINATED, FAILING) and (sent.outcome.aborted or "").startswith(reason):
        note.stopped = reason
    if note.stopped not in (TIME_IS_UP, DOMINATED):
        current.go_on_after(sent)


def _ask(current: Try, note: TrialNote, material: Material) -> None:
    """At the trial's own concurrency, since some faults show only in a large batch."""
    current.monitors.each.append(Progress(current.label()))
    for index, (numbers, prompts) in enumerate(material.questions):
        dataset = current.plan.config.benchmark.accuracy[index]
        note.questions = [*note.questions, numbers]
        if not prompts:
            continue
        files.write_bytes(path := current.folder / f"questions-{index + 1}.jsonl", encode_prompts(prompts))
        load = ClosedLoop(min(current.spec.concurrency, len(prompts)))
        phase = Phase(str(path), body_as_measured(current, dataset.sampling), load)
        current.run.accuracy.append(
            sent := current.send(phase, f"accuracy-{index + 1}", f"asking {dataset.name}", index)
        )
        current.go_on_after(sent)
        causes = [cause for cause in sent.outcome.failures if cause != "no_output"]  # silence is a wrong answer
        if sum(sent.outcome.failures[c] for c in causes) > current.plan.config.client.max_error_rate * len(prompts):
            raise ParetopackError(f"{FAILING}: {sent.outcome.examples[causes[0]]}")


class _Clock(Monitor):
    """Ends a trial, and shows how far it has come."""

    def __init__(self, current: Try, dominated: Dominated) -> None:
        self._slots, self._trial_s = current.spec.concurrency, current.spec.min_duration_s
        self._max_error_rate, self._dominated = current.plan.config.client.max_error_rate, dominated
        self._progress, self._monitors = Progress(current.label()), current.monitors
        self._next_look_s = _EARLIEST_CUT * self._trial_s

    def begin(self, step: Step) -> None:
        self._progress.begin(step)

    def end(self, step: Step) -> None:
        self._progress.end(step)

    def observe(self, pulse: Pulse) -> str | None:
        if self._monitors.reason:  # what fails from now on was in flight at the stop
            return None
        self._progress.observe(replace(pulse, left_s=max(self._trial_s - pulse.elapsed_s, 0)))
        if pulse.failed > self._max_error_rate * (pulse.succeeded + pulse.failed + self._slots):
            return FAILING
        has_waves = pulse.succeeded >= _WAVES * self._slots
        if pulse.elapsed_s >= self._trial_s * (1 if has_waves else _LONGEST):
            return TIME_IS_UP if pulse.succeeded or pulse.elapsed_s >= _FIRST_ANSWER_S else None
        if has_waves and pulse.elapsed_s >= self._next_look_s and pulse.output_tokens:
            self._next_look_s = pulse.elapsed_s + _EARLIEST_CUT * self._trial_s
            return DOMINATED if self._dominated(*self._at_best(pulse, pulse.output_tokens)) else None
        return None

    def _at_best(self, pulse: Pulse, tokens: int) -> tuple[float, float]:
        """As if the requests in flight were about to end. By Little's law, that also gives their latency."""
        per_s, each = (pulse.succeeded + self._slots) / pulse.elapsed_s, tokens / pulse.succeeded
        decoding_s = self._slots / per_s - (pulse.ttft_s or 0) / pulse.succeeded
        return each / max(decoding_s, 1e-9), per_s * each
