"""Preflight: everything that can be tried before the first measurement, with all complaints at once."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from paretopack import console, files
from paretopack.analysis.tokens import TokenCounter
from paretopack.bundle import keys
from paretopack.errors import Interrupted, ParetopackError
from paretopack.measure import locks, server, trial
from paretopack.measure import preflight as machine
from paretopack.measure.target import make_target
from paretopack.pipeline.job import Job
from paretopack.plan.model import Plan
from paretopack.submission.implementation import refuse_secrets


def preflight(job: Job) -> None:
    plan = job.plan
    problems = list(machine.check_variables(plan))
    can_call = not problems
    problems += [*machine.check_disk(plan), *machine.check_sockets(plan), *machine.check_commands(plan)]

    @contextlib.contextmanager
    def noted() -> Iterator[None]:
        try:
            yield
        except Interrupted:
            raise
        except ParetopackError as error:
            problems.append(str(error))

    with noted():
        _try_tokenizer(job.paths.tokenizer)
    with noted():
        keys.load_private_key(keys.signing_key_path(plan.config.submission.signing_key))
    with noted():
        refuse_secrets(plan)
    if can_call:
        with noted(), job.orderly() as should_stop:
            tried = _try_endpoint(plan, should_stop)
    if problems:
        listed = "".join(f"\n  - {problem}" for problem in dict.fromkeys(problems))
        raise ParetopackError(f"preflight failed, so nothing was measured.{listed}")
    files.write_bytes(job.paths.preflight, msgspec.json.encode(tried))
    console.say("Preflight passed.")


def _try_tokenizer(folder: Path) -> None:
    if TokenCounter(folder).count(["The capital of France is Paris."]) == [0]:
        raise ParetopackError("benchmark.tokenizer finds no token in a sentence. Use the model's own tokenizer.")


def _try_endpoint(plan: Plan, should_stop: Callable[[], bool]) -> trial.Trial:
    """A server that paretopack starts is tried as it comes up, before its warm-up: a start can cost a rack minutes."""
    with locks.endpoint_lock(plan.config, should_stop):
        target = make_target(plan.config, server.free_port())
        if plan.config.server:
            server.refuse_if_up(target)
            return trial.Trial()
        model = trial.describe_endpoints(plan, target)[0].model
        return trial.try_requests(plan.config, target, model, should_stop)
