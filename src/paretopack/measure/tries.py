"""One try at a point, as every engine sees it. It also sends the load that paretopack generates itself."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import msgspec
from msgspec.structs import replace

from paretopack.base import console, files
from paretopack.base.errors import INTERRUPTED, Interrupted, ParetopackError
from paretopack.datasets.prompts import saved_inputs
from paretopack.datasets.tokenizer import salt_vocabulary
from paretopack.loadgen.coordinator import run_phase
from paretopack.loadgen.loads import ClosedLoop, Conversations, Trace
from paretopack.loadgen.outputs import OUTPUTS
from paretopack.loadgen.script import read_index
from paretopack.loadgen.spec import Outcome, Phase, Prompt
from paretopack.loadgen.terms.model import raise_if_out_of_budget
from paretopack.measure.extent import Extent
from paretopack.measure.instance import Instance, Supplies
from paretopack.measure.machine import workers_for
from paretopack.measure.monitor import Monitors, Step
from paretopack.measure.pulses import Pulses
from paretopack.plan.model import Plan
from paretopack.plan.spec import Decision, PointSpec, Role
from paretopack.runs.run import WARMUP_PROMPTS_FILE, PhaseRun, ReferenceClient, Run

Decoder = Callable[[list[int]], str]  # the tokenizer's
_CAUSED_BY_A_STOP = ("abandoned", "lost")


@dataclass(frozen=True)
class Try:
    plan: Plan
    point: Decision
    supplies: Supplies
    instance: Instance
    folder: Path
    run: Run
    monitors: Monitors = field(default_factory=Monitors)

    @property
    def spec(self) -> PointSpec:
        return self.point.spec

    def label(self, doing: str = "") -> str:
        simulated = self.plan.config.system.simulated or (self.run.system and self.run.system.simulated)
        return f"{self.spec.label}{' (simulated)' if simulated else ''}{doing and ', '}{doing}"

    def salts(self, phase: str) -> str:
        number = self.spec.replay.try_number if self.spec.replay else self.run.try_number
        return f"{self.plan.seeds.seeds['model_seed']}:{self.spec.series}:try{number}:{phase}"

    def warm_up(self, body: dict[str, Any]) -> None:
        if requests := self.spec.warmup_requests:
            prompts = shutil.copyfile(self.supplies.warmup, self.folder / WARMUP_PROMPTS_FILE)
            phase = Phase(
                str(prompts), body, ClosedLoop(self.spec.concurrency), requests, salt_seed=self.salts("warmup")
            )
            self.run.warmup = self.send(phase, "warmup", "warming up")
            outcome = self.run.warmup.outcome
            if outcome.failed and not outcome.aborted:
                example = next(iter(outcome.examples.values()))
                console.say(f"{self.label('warming up')}: {outcome.failed} failed: {example}")
            self.go_on_after(self.run.warmup)

    def send(self, phase: Phase, name: str, doing: str, dataset: int | None = None) -> PhaseRun:
        prompts, evidence = Path(phase.prompts_file), self.folder / f"{name}.jsonl.zst"
        if isinstance(phase.load, Conversations):
            samples = sum(len(conversation.turns) for conversation in read_index(prompts))
        elif isinstance(phase.load, Trace):
            samples = phase.requests or 0
        else:
            samples = (content := prompts.read_bytes()).count(b"\n")
            if phase.salt_seed and msgspec.json.decode(content[: content.index(b"\n")], type=Prompt).tokens:
                phase = replace(phase, vocabulary=salt_vocabulary(self.supplies.tokenizer))
        if self.plan.config.work:
            phase = self._with_files(phase, name, dataset)
        target = replace(self.instance.target, may_shed_load=self.spec.role is Role.TRIAL)
        if self.instance.launched:
            self.instance.launched.refuse_late_urls()
        digest = files.sha256_file(prompts)
        workers = workers_for(self.plan.config, phase.load.concurrency)
        step = Step.AUDIT if self.spec.role.is_aside and name != "warmup" else Step(name.partition("-")[0])
        pulses = Pulses(self.monitors, step, doing, Extent.of(phase, samples), dataset)
        with self.monitors.during(step):
            outcome = run_phase(
                target,
                phase,
                evidence,
                workers=workers,
                on_progress=pulses.on_progress,
                on_report=pulses.on_report,
                should_stop=self.supplies.should_stop,
            )
        if outcome.aborted and outcome.aborted == self.monitors.reason:
            self.mark_stopped(outcome)
        return PhaseRun(evidence.name, phase.body, digest, samples, phase.order_seed, phase.salt_seed, outcome)

    def _with_files(self, phase: Phase, name: str, dataset: int | None) -> Phase:
        """Only the answers to an accuracy dataset are kept whole."""
        inputs = saved_inputs(self.supplies.datasets[0 if dataset is None else dataset + 1])
        outputs = None if dataset is None else str(self.folder / OUTPUTS / name)
        salts = phase.salt_seed if self.plan.config.is_salted else None
        return replace(phase, inputs_file=inputs, outputs_folder=outputs, salt_seed=salts)

    def mark_stopped(self, outcome: Outcome) -> None:
        """Record a monitor's reason, with the errors that came before the stop."""
        failures = {cause: count for cause, count in outcome.failures.items() if cause not in _CAUSED_BY_A_STOP}
        errors = "; ".join(f"{count} x {outcome.examples[cause]}" for cause, count in failures.items())
        outcome.aborted = f"{self.monitors.reason} ({errors})" if errors else self.monitors.reason

    def go_on_after(self, phase: PhaseRun) -> None:
        if phase.outcome.aborted == INTERRUPTED:
            raise Interrupted
        raise_if_out_of_budget(phase.outcome.aborted)
        if phase.outcome.aborted:
            launched = self.instance.launched
            raise ParetopackError(f"{phase.outcome.aborted}.", launched.last_words("The server's") if launched else "")


class Engine(Protocol):
    """A load generator. Whatever files it leaves, `StoredRun` reads them as one kind of record."""

    def rehearse(self, plan: Plan, supplies: Supplies, decode: Decoder | None) -> ReferenceClient | None:
        """Try all that needs no server, and write `supplies.pilot` if the plan needs it."""

    def measure(self, current: Try) -> None:
        """Warm up, measure, and ask the accuracy questions."""
