"""One point's life: start the server, warm up, measure, collect the accuracy answers, stop.

Only evidence is recorded here. However the try ends, it is sealed into the store.
"""

import contextlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from paretopack import console, files
from paretopack.errors import Interrupted, ParetopackError
from paretopack.loadgen.coordinator import INTERRUPTED, run_phase
from paretopack.loadgen.spec import Phase, Target
from paretopack.measure import locks, server, store, trial, validity
from paretopack.measure.preflight import workers_for
from paretopack.measure.progress import Progress
from paretopack.measure.store import PhaseRun, Run, Store, StoredRun
from paretopack.measure.target import make_target
from paretopack.plan import keys
from paretopack.plan.model import Plan, Point
from paretopack.system.facts import Client, SystemFacts
from paretopack.system.locality import why_not_local


@dataclass(frozen=True)
class Supplies:
    """What the earlier stages made. Each path is a prompts file."""

    client: Client
    trial: trial.Trial  # of a standing server
    warmup: Path
    performance: Path
    accuracy: list[Path]
    server_log: Path  # where a launched server writes while it runs


def measure_point(plan: Plan, point: Point, supplies: Supplies, should_stop: Callable[[], bool]) -> StoredRun:
    """Return a run that serves the point, or raise."""
    with locks.endpoint_lock(plan.config, should_stop) as held, contextlib.ExitStack() as cleanup:
        if stored := validity.history(plan, point).serving(point):
            return stored  # another invocation measured it while this one waited
        runs = Store(plan.config.output)
        folder, number = runs.begin(point.key, point.concurrency)
        run = Run(key=point.key, try_number=number, facts=point.facts)
        attempt = _Try(plan, point, supplies, folder, run, should_stop)
        failure: ParetopackError | None = None
        try:
            attempt.carry_out(cleanup, held)
        except ParetopackError as error:
            failure, run.error = error, str(error).partition(" Its log ")[0]
        finally:
            # Sealed before the server is stopped, which can take minutes and may be interrupted.
            if attempt.server:
                with contextlib.suppress(OSError):
                    shutil.copyfile(attempt.server.log, folder / store.SERVER_LOG)
            stored = runs.seal(folder, run)
        problem = validity.why_invalid(run, plan.config.client.max_error_rate)
        problem = problem or (validity.why_no_answers(run, plan) if point.accuracy else None)
        if problem is None:
            return stored
        if should_stop():
            raise Interrupted
        if failure:
            failure.args = (f"{failure}\n  The evidence is in {stored.folder}",)
            raise failure
        raise ParetopackError(f"the run is invalid: {problem}.\n  The evidence is in {stored.folder}")


@dataclass
class _Try:
    plan: Plan
    point: Point
    supplies: Supplies
    folder: Path
    run: Run
    should_stop: Callable[[], bool]
    server: "server.LaunchedServer | None" = None
    simulated: bool = False

    def carry_out(self, cleanup: contextlib.ExitStack, held_locks: list[int]) -> None:
        config, point, run = self.plan.config, self.point, self.run
        target = self._launch(cleanup, held_locks) if point.server else make_target(config)
        run.system = self._describe(target)
        model = run.system.endpoints[0].model
        tried = self.supplies.trial
        if point.server:
            tried = trial.try_requests(config, target, model, self.should_stop)
            run.probes = tried.requests
        target = replace(target, reuse_connections=tried.reuse_connections)
        body, seeds = trial.request_body(config, model), self.plan.seeds.seeds
        salts = f"{seeds['model_seed']}:c{point.concurrency}:try{run.try_number}"

        if point.warmup_requests:
            prompts = shutil.copyfile(self.supplies.warmup, self.folder / store.WARMUP_PROMPTS_FILE)
            phase = Phase(str(prompts), body, point.concurrency, point.warmup_requests, salt_seed=f"{salts}:warmup")
            run.warmup = self._send(target, phase, "warmup", "warming up")
            self._go_on_after(run.warmup)

        phase = Phase(
            str(self.supplies.performance),
            body,
            point.concurrency,
            min_passes=point.min_passes,
            min_duration_s=point.min_duration_s,
            order_seed=str(seeds["sample_index_rng_seed"]),
            salt_seed=f"{salts}:performance",
        )
        run.performance = self._send(target, phase, "performance", "measuring")
        self._go_on_after(run.performance)
        if point.accuracy:
            self._collect_answers(target, model)

    def _launch(self, cleanup: contextlib.ExitStack, held_locks: list[int]) -> Target:
        config, point = self.plan.config, self.point
        assert point.server
        port = server.free_port()
        target = make_target(config, port)
        self.run.server = point.server.model_dump() | {"port": port}
        hidden = server.keep_server_files(config, point, self.folder / store.SERVER_FILES, target.secrets)
        target = replace(target, secrets=hidden)
        server.refuse_if_up(target)
        self.server = server.LaunchedServer(config, point, port, target, self.supplies.server_log, held_locks)
        cleanup.callback(self.server.stop)
        self.server.wait_until_ready(self.should_stop)
        return target

    def _describe(self, target: Target) -> SystemFacts:
        system, client = self.plan.config.system, self.supplies.client
        endpoints = trial.describe_endpoints(self.plan, target)
        self.simulated = system.simulated or any(endpoint.simulated for endpoint in endpoints)
        if system.capture == "auto":
            doubt = why_not_local(target.addresses)
        else:
            doubt = "system.capture is none" if system.capture == "none" else None
        return SystemFacts(client, endpoints, None if doubt else client.hardware, doubt)

    def _collect_answers(self, target: Target, model: str) -> None:
        config = self.plan.config
        for index, dataset in enumerate(config.benchmark.accuracy):
            prompts = self.supplies.accuracy[index]
            facts = self.plan.accuracy[index].model_copy(update={"prompts_sha256": files.sha256_file(prompts)})
            ids = keys.answer_ids(config, index, facts)
            # Two datasets may ask the same questions and only score them differently.
            answers = next((phase for phase in self.run.accuracy if set(ids) & set(phase.answer_ids)), None)
            if answers is None:
                phase = Phase(str(prompts), trial.request_body(config, model, dataset.sampling), self.point.concurrency)
                answers = self._send(target, phase, f"accuracy-{index + 1}", f"asking {dataset.name}")
                self.run.accuracy.append(answers)
            answers.answer_ids = sorted({*answers.answer_ids, *ids})
            self._go_on_after(answers)

    def _send(self, target: Target, phase: Phase, name: str, doing: str) -> PhaseRun:
        prompts, evidence = Path(phase.prompts_file), self.folder / f"{name}.jsonl.zst"
        samples, digest = prompts.read_bytes().count(b"\n"), files.sha256_file(prompts)
        label = f"{self.point.label}{' (simulated)' if self.simulated else ''}, {doing}"
        progress = Progress(label, phase, samples)
        workers = workers_for(self.plan.config, phase.concurrency)
        outcome = run_phase(
            target, phase, evidence, workers=workers, on_progress=progress, should_stop=self.should_stop
        )
        progress.line.clear()
        if name == "warmup" and outcome.failed and not outcome.aborted:
            console.say(f"{label}: {outcome.failed} failed: {next(iter(outcome.examples.values()))}")
        return PhaseRun(evidence.name, phase.body, digest, samples, phase.order_seed, phase.salt_seed, outcome)

    def _go_on_after(self, phase: PhaseRun) -> None:
        if phase.outcome.aborted == INTERRUPTED:
            raise Interrupted
        if phase.outcome.aborted:
            last_words = self.server.last_words() if self.server else ""
            raise ParetopackError(f"{phase.outcome.aborted}.{last_words}")
