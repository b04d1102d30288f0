"""Preflight: everything that can be tried before the first measurement, with all complaints at once."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from paretopack.analysis.tokens import TokenCounter, counter_for
from paretopack.base import console, files
from paretopack.base.errors import Interrupted, ParetopackError
from paretopack.bundle.signing import keys
from paretopack.config.benchmark import Counting
from paretopack.datasets.labels import twins_without_pairs
from paretopack.datasets.prompts import PROMPTS_FILE, saved_labels
from paretopack.loadgen.requests import read_prompts
from paretopack.measure import locks, machine, probe_requests
from paretopack.measure.point import engine_of
from paretopack.measure.probe_requests import Probed
from paretopack.pipeline.job import Job
from paretopack.pipeline.jobs.judges import judge_problems
from paretopack.pipeline.jobs.measuring import supplies_for
from paretopack.pipeline.jobs.screening import refuse_secrets_in_server_files
from paretopack.plan.model import Plan
from paretopack.plan.notes import missing_data
from paretopack.plan.terms import terms_of
from paretopack.submission.checks.reference import OF_CLIENT
from paretopack.submission.compliance import refuse_errors
from paretopack.submission.tree.implementation import refuse_secrets
from paretopack.system import server
from paretopack.system.facts import Client
from paretopack.system.remote import capture_nodes
from paretopack.system.target import make_target

_GENERATED_PROMPTS = 64
_SYNTHETIC_TOLERANCE = 0.02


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

    problems += [missing_data(dataset) for dataset, _ in plan.datasets if dataset.is_missing]
    problems += twins_without_pairs(plan.config.benchmark.accuracy, lambda n: saved_labels(job.paths.datasets[n + 1]))
    counter, probed = None, Probed()
    with noted():
        counter = _tried_tokenizer(job)
    can_rehearse = not problems
    if plan.config.submission.official:
        with noted():
            from paretopack.submission.checks.planned import planned_findings  # the checker is slow to import

            refuse_errors(planned_findings(plan, msgspec.json.decode(job.paths.system.read_bytes(), type=Client)))
    if plan.signs:
        with noted():
            keys.load_private_key(keys.signing_key_path(plan.config.submission.signing_key))
    with noted():
        refuse_secrets(plan)
    with noted():
        refuse_secrets_in_server_files(plan)
    if can_call:
        with noted(), job.orderly() as should_stop:
            probed = _probe_endpoint(plan, job.paths.datasets, should_stop)
        problems += judge_problems(job)
    if plan.config.system.capture_via and not plan.config.server:
        with noted(), job.orderly() as should_stop:
            capture_nodes(plan.config, plan.commands_folder, None, should_stop)
    if can_rehearse:
        with noted(), job.orderly() as should_stop:
            supplies = supplies_for(job, plan.to_measure[0].spec, should_stop)
            probed.client = engine_of(plan).rehearse(plan, supplies, counter.decode if counter else None)
            if probed.client and plan.config.submission.official:
                refuse_errors(OF_CLIENT.run(None, probed.client))
    if problems:
        listed = "".join("\n  - " + problem.replace("\n  - ", "\n      - ") for problem in dict.fromkeys(problems))
        raise ParetopackError(f"preflight failed, so nothing was measured.{listed}")
    files.write_bytes(job.paths.preflight, msgspec.json.encode(probed))
    console.say("Preflight passed.")


def _tried_tokenizer(job: Job) -> TokenCounter | None:
    if job.plan.config.benchmark.tokenizer.counting is Counting.SERVER:
        return None
    counter = (counter_for if job.plan.config.engine == "reference" else TokenCounter)(job.paths.tokenizer)
    if counter and counter.count(["The capital of France is Paris."]) == [0]:
        raise ParetopackError("benchmark.tokenizer finds no token in a sentence. Use the model's own tokenizer.")
    if counter and job.plan.config.benchmark.performance.is_generated:
        texts = [prompt.text for prompt in read_prompts(job.paths.datasets[0] / PROMPTS_FILE)[:_GENERATED_PROMPTS]]
        words, tokens = sum(len(one.split()) for one in texts), sum(counter.count(texts))
        if not 0 <= tokens - words <= _SYNTHETIC_TOLERANCE * words + len(texts):  # a first word may split
            raise ParetopackError(
                f"benchmark.tokenizer makes {tokens / words:.2f} tokens of a synthetic word, so the prompts would not "
                "have their length. Use a dataset."
            )
    return counter


def _probe_endpoint(plan: Plan, datasets: list[Path], should_stop: Callable[[], bool]) -> Probed:
    """A server that paretopack starts is probed as it comes up, before its warm-up: a start can cost a rack minutes."""
    with locks.for_endpoint(plan.config, should_stop):
        target = msgspec.structs.replace(make_target(plan.config, server.free_port()), terms=terms_of(plan))
        if plan.config.server:
            server.refuse_if_up(target)
            return Probed()
        model = probe_requests.describe_endpoints(plan, target)[0].model
        return probe_requests.send_probes(plan.config, target, model, datasets, should_stop)
