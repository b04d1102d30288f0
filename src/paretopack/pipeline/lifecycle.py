"""What happens in Snakemake's own process: getting the plan, and the hooks around the jobs."""

import contextlib
import fcntl
import json
import logging
import os
import pickle
import re
import signal
import socket
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import FrameType
from typing import Any, cast

from paretopack.base import console, interrupts, streams
from paretopack.base.errors import InputError, ParetopackError, in_words
from paretopack.base.flock import file_lock
from paretopack.bundle.signing.sshsig import is_signed_with
from paretopack.config.layers import Layers
from paretopack.pipeline import environment, forks, slurm_jobs
from paretopack.pipeline.cluster import Cluster
from paretopack.pipeline.command import HANDED_PLAN
from paretopack.pipeline.derived import Damage
from paretopack.pipeline.folders import refuse_unwritable
from paretopack.pipeline.paths import Paths
from paretopack.pipeline.startup import begin, plan_to_run
from paretopack.plan.bill import spent_in_words
from paretopack.plan.model import Plan
from paretopack.plan.quick import as_quick
from paretopack.plan.sharing import group_of
from paretopack.plan.tuning_space import as_tuning

PLAN_VARIABLE = "PARETOPACK_PLAN"  # names the frozen plan, for a cluster's jobs
MODULE_KEY = "sut"
_NOT_SIGNED = "The run failed, and nothing was signed."


def _outlive_the_reader() -> None:
    """Snakemake would end, in mid-measurement, at the first message that it cannot write."""
    before = sys.stderr
    streams.tolerate_failures()
    for handler in logging.getLogger("snakemake.logging").handlers:
        if isinstance(handler, logging.StreamHandler) and handler.stream is before:
            handler.setStream(sys.stderr)


def _as_typed(value: object) -> str:
    """Within a block or a list, Snakemake leaves every value of `--config` as text."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)}: {_as_typed(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_typed, value))}]"
    is_bare = isinstance(value, str) and re.fullmatch(r"[\w.+~-]+", value)
    return str(value) if is_bare else json.dumps(value, ensure_ascii=False)


class Pipeline:
    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self._workflow, self._is_module = workflow, not workflow.modifier.is_main_snakefile()
        self._started, self._interrupted = not workflow.is_main_process, False
        self._held = contextlib.ExitStack()  # until the process ends
        self._handed = os.environ.pop(HANDED_PLAN, None)
        self._is_own = workflow.is_main_process and not self._is_module  # another's process is left as it is
        if self._is_own:
            self._take_interrupts()
            _outlive_the_reader()
        with self._plain_errors(), interrupts.ending_plainly() if self._is_own else contextlib.nullcontext():
            self.plan = self._get_plan(config)
        if not self._is_module:
            config.clear()  # Snakemake would pickle it into every job's script, with any password typed into it
        self.paths = Paths(self.plan)
        self.cluster = Cluster(self.plan, workflow)
        if workflow.is_main_process:
            self._force_damaged()
            if self._is_own and not workflow.output_settings.verbose:
                self._quieten()
        else:
            forks.leave()

    def _take_interrupts(self) -> None:
        """Until the run starts, there is nothing to stop in order."""
        interrupts.end_at_once()
        # A job that is still starting would answer with a traceback. It stops by the lifeline instead.
        self._workflow.globals["shell"].prefix("set -euo pipefail; trap '' INT; ")

    def _force_damaged(self) -> None:
        """Snakemake goes by names and times. Forcing, unlike deleting, needs no lock and shows in a dry run."""
        workflow, build_dag = self._workflow, self._workflow._build_dag

        def build_with_damage() -> None:
            damage = Damage.find(self.paths)
            workflow.dag.forcefiles.update(map(str, damage.outputs))
            if workflow.dryrun and damage.broken:
                console.say(damage.in_words("a run would make them again"))
            build_dag()

        workflow._build_dag = build_with_damage

    @contextlib.contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (ParetopackError, OSError) as error:
            console.say(in_words(error))
            sys.exit(getattr(error, "exit_code", 1) if self._handed else 1)

    def _get_plan(self, config: dict[str, Any]) -> Plan:
        settings = self._workflow.config_settings
        if not self._workflow.is_main_process and PLAN_VARIABLE in os.environ:
            # A cluster's job reads the workflow again, hours later. The lock keeps a later run from tidying up.
            if not (path := Path(os.environ[PLAN_VARIABLE])).is_file():
                raise ParetopackError("A later run has replaced the one that submitted this job.")
            fcntl.flock(self._held.enter_context(path.open("rb")), fcntl.LOCK_SH)
            return cast(Plan, pickle.loads(path.read_bytes())[0])
        if self._is_module and MODULE_KEY in config:
            return plan_to_run(Path(config[MODULE_KEY]))
        if settings.configfiles:
            typed = [f"{key}={_as_typed(value)}" for key, value in settings.config.items()]
            return plan_to_run(Layers(list(map(Path, settings.configfiles)), typed))
        if settings.config or not self._handed:
            how = f'config: {{"{MODULE_KEY}": "sut.yaml"}}' if self._is_module else "snakemake --configfile sut.yaml"
            raise InputError(f"Give a config file: {how}")
        with open(int(self._handed), "rb") as file:
            return cast(Plan, pickle.load(file))

    def frozen_plan(self, wildcards: object) -> str:
        """The file from which a job reads the plan. A module's hooks are never called, so this also starts the run."""
        workflow = self._workflow
        if (
            workflow.executor_plugin
            and not workflow.dryrun
            and (self._is_module or workflow.execution_settings.no_hooks)
        ):
            self.start()
        return str(self.paths.frozen_plan)

    def receipts(self, *, measured: bool) -> str:
        """A pattern for those of the points that need nodes, or for those of the others."""
        return "|".join(re.escape(p.receipt) for p in self.plan.decisions if p.needs_load == measured) or "none"

    def measuring_inputs(self, wildcards: Any) -> list[Path]:
        """A point that a stored run serves needs nothing, and so no live endpoint."""
        paths, point = self.paths, self.plan.point(wildcards.receipt)
        if point.needs_load:
            return [paths.preflight, paths.system, paths.warmup, *paths.datasets]
        return [] if point.run else [paths.system, *paths.datasets]

    def measuring_priority(self, wildcards: Any) -> int:
        """Points that cost nothing first, then from the lowest concurrency up, and Offline last."""
        point, every = self.plan.point(wildcards.receipt), self.plan.decisions
        within_round = len(every) - every.index(point) if point.needs_load else len(every) + 1
        return self._round_priority(point.spec.repeat if point.needs_load else 1) + within_round

    def group_priority(self, wildcards: Any) -> int:
        return self._round_priority(group_of(self.plan, wildcards.group)[0].spec.repeat)

    def _round_priority(self, repeat: int) -> int:
        """One round of repeats ends before the next begins."""
        every = self.plan.decisions
        return (max((point.spec.repeat for point in every), default=1) - repeat) * (len(every) + 2)

    def signing_inputs(self, wildcards: object) -> list[Path]:
        """A signature by another key is made again, since it then gets an input that is new in each run."""
        return (
            [] if is_signed_with(self.paths.signature, self.plan.config.submission.signing_key) else [self.paths.system]
        )

    def start(self) -> None:
        if self._started:
            return
        paths, workflow, self._started = self.paths, self._workflow, True
        signs = any(str(paths.signature) in job.output for job in workflow.dag.jobs)
        with self._plain_errors():
            refuse_unwritable(paths.work, "in the config's `output`", "Choose a folder of yours.")
            busy = f"Another run is using {paths.output}. Wait for it, or stop it."
            self._held.enter_context(file_lock(paths.work / "pipeline.lock", busy))
            slurm_jobs.take_over(paths.work, self.cluster.job_name())
            if any(str(paths.log("quick")) in job.log for job in workflow.dag.jobs):
                self.plan = as_quick(self.plan)
            if any(str(paths.log("tune")) in job.log for job in workflow.dag.jobs):
                self.plan = as_tuning(self.plan)
            begin(replace(self.plan, signs=signs, on_cluster=bool(workflow.non_local_exec)), paths)
            os.environ[PLAN_VARIABLE] = str(paths.frozen_plan)
            self._hold_lifeline()
        environment.remember()
        if not workflow.deployment_settings.deployment_method:
            forks.start()

    def _quieten(self) -> None:
        for handler in logging.getLogger("snakemake.logging").handlers:
            if isinstance(handler, logging.StreamHandler) and not isinstance(handler, logging.FileHandler):
                handler.addFilter(self._worth_showing)

    def _worth_showing(self, record: logging.LogRecord) -> bool:
        """Snakemake's log file keeps its account of each job. A job that fails has said why, in plain words."""
        workflow = self._workflow
        if getattr(record, "event", None) == "workflow_started" or "shared filesystem usage" in record.getMessage():
            return False
        if not workflow.executor_plugin or workflow.dryrun:  # its account is then what was asked for
            return True
        if record.levelno >= logging.ERROR:
            return not (self._started and (self._interrupted or any(self.paths.failures.iterdir())))
        return record.levelno >= logging.WARNING or "snakemake_executor_plugin" in record.pathname

    def _hold_lifeline(self) -> None:
        """Jobs stop when this lock is released: by a signal to Snakemake alone, or by its death.

        Left to itself, Snakemake answers SIGTERM by waiting for the running job, which can take hours.
        """
        lifeline = os.open(self.paths.lifeline, os.O_RDWR | os.O_CREAT, 0o666)
        fcntl.flock(lifeline, fcntl.LOCK_EX)
        os.write(lifeline, socket.gethostname().encode())
        for number in (signal.SIGTERM, signal.SIGINT):
            previous = signal.getsignal(number)
            if previous is interrupts.end_now or (number == signal.SIGTERM and self._workflow.non_local_exec):
                # It cancels a cluster's jobs only on KeyboardInterrupt, and one in the queue follows no lock yet.
                # SIGINT's own handler will not do: a script's background job ignores that signal.
                previous = signal.default_int_handler
            if callable(previous):

                def release(received: int, frame: FrameType | None, previous: Any = previous) -> None:
                    if self._interrupted:  # a second exception would break off the stopping
                        with contextlib.suppress(OSError):
                            os.write(2, b"\nStill stopping. A server may take up to its stop_timeout_s.\n")
                        return
                    self._interrupted = True
                    fcntl.flock(lifeline, fcntl.LOCK_UN)
                    previous(received, frame)

                signal.signal(number, release)

    def tell_spending(self) -> None:
        if self._started and (said := spent_in_words(self.plan)):
            console.say(said)

    def failed(self, log: list[str]) -> None:
        if self.plan.quick and self.paths.tried("table").exists():
            return  # that has said what failed
        if self.plan.tunes:
            stopped = "Interrupted" if self._interrupted else f"Tuning failed. Its logs: {self.paths.log('').parent}"
            return console.say(f"\n{stopped}\nFinished trials are kept. Run the same command to go on.")
        failures = sorted(self.paths.failures.iterdir(), key=lambda path: path.stat().st_mtime_ns)
        signed = self.paths.signature.exists()
        failed = f"The run failed, though {self.paths.bundle} is signed." if signed else _NOT_SIGNED
        console.say("\nInterrupted." if self._interrupted else f"\n{failed}")
        for path in failures:
            console.say(f"  - {path.read_text('utf-8')}")
        then = "Run" if self._interrupted else "After you fix it, run"
        unfinished = [
            p.spec.label for p in self.plan.decisions if not (p.run or self.paths.receipt(p.receipt).exists())
        ]
        if self._workflow.non_local_exec and unfinished and self.paths.preflight.exists():
            console.say(f"  - Not measured: {', '.join(unfinished)}. The jobs' logs: {self.paths.log('').parent}")
            console.say("    Where a job was cancelled or ran out of time, its log in .snakemake/slurm_logs says so.")
        elif not failures and not self._interrupted:
            console.say(f"  - A job ended without saying why. Snakemake's log: {', '.join(log)}")
        for what, folder in (
            ("The result so far", self.paths.partial),
            ("The last whole result", self.paths.last_good),
        ):
            if (report := folder / self.paths.report.name).exists():
                console.say(f"{what}: {report}")
        console.say(f"Finished points are kept. {then} the same command to go on.")
