"""The `Engine` that is the MLCommons reference client.

The client runs a count and not a time, so a short pilot on the live server finds the rate first. That and the
warm-up are paretopack's own load, since the client can warm up only on performance samples, and cannot salt token ids.
"""

import math
import shlex
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from paretopack.base import console, files, text
from paretopack.base.errors import Interrupted, ParetopackError
from paretopack.config.sampling import Sampling
from paretopack.datasets import for_client
from paretopack.datasets.facts import DatasetFacts
from paretopack.datasets.prompts import encode_prompts, saved_facts, token_ids
from paretopack.datasets.warmup import warmup_prompts
from paretopack.loadgen.limits import usable_cores
from paretopack.loadgen.loads import ClosedLoop
from paretopack.loadgen.records import read_batches
from paretopack.loadgen.requests import read_prompts, with_limit
from paretopack.loadgen.spec import Phase, Prompt
from paretopack.measure.instance import Supplies
from paretopack.measure.monitor import Step
from paretopack.measure.reference import evidence
from paretopack.measure.reference.follower import Follower, Window
from paretopack.measure.reference.process import DEFAULT_COMMAND, Launcher, benchmark_arguments
from paretopack.measure.reference.rehearsal import run_on_simulator
from paretopack.measure.tries import Decoder, Try
from paretopack.plan import client_settings, passes
from paretopack.plan.keys import request_body
from paretopack.plan.model import Plan
from paretopack.plan.serving import history
from paretopack.plan.spec import Role
from paretopack.runs.client.events import PERFORMANCE
from paretopack.runs.run import CLIENT_FOLDER, CLIENT_SETTINGS, PhaseRun, ReferenceClient, ReferenceRun, Run
from paretopack.system.locality import is_this_machine

CLIENT_MAX_TOKENS = 1024  # what the client asks for where the config does not say
_WARMUP_MAX_TOKENS = 256  # generated words can send a reasoning model on to its limit
_FEWEST_PILOT_REQUESTS = 8
_SLOWEST_TOKENS_PER_S = 5
_STREAMS_PER_WORKER = 128
_MOST_WORKERS = 24
_GENERATED_PROMPTS = 64


def rehearse(plan: Plan, supplies: Supplies, decode: Decoder | None) -> ReferenceClient:
    """It also leaves the prompts, as text, with which each point finds its rate."""
    files.remove(folder := Path(plan.config.output, "work", "logs", "rehearsal"))
    launcher = Launcher(plan.config, supplies.should_stop, [])
    client, sent = run_on_simulator(plan, launcher, supplies.datasets, supplies.tokenizer, folder)
    prompts = read_prompts(supplies.prompts(0)) or sent
    if plan.config.endpoint.api == "completions" and decode:
        prompts = [Prompt(decode(token_ids(prompt))) for prompt in prompts]
    prompts = [Prompt(prompt.text) for prompt in prompts] or warmup_prompts([], _GENERATED_PROMPTS, "pilot")
    files.write_bytes(supplies.pilot, encode_prompts(prompts))
    console.say(f"The reference client: {client}, {client.dialect} dialect.")
    return client


def measure(current: Try) -> None:
    plan, spec, run, supplies = current.plan, current.spec, current.run, current.supplies
    model, client = current.instance.model, supplies.probed.client
    assert client, "preflight has asked the client what it is"
    limit = plan.config.benchmark.sampling.max_tokens or CLIENT_MAX_TOKENS
    body = request_body(plan.config, model, Sampling(max_tokens=limit))
    current.warm_up(with_limit(body, min(limit, _WARMUP_MAX_TOKENS)))
    facts = saved_facts(supplies.datasets[0])
    assert facts.samples
    short = history(plan, spec).short_run()
    rate = _rate_of(short.run, facts) if short else _pilot(current, body, facts)
    count = passes.passes_at(spec, facts.samples, rate)
    if short and short.run.reference:
        count = max(count, (short.run.reference.passes or 0) + 1)

    launcher = Launcher(plan.config, supplies.should_stop, current.instance.locks)
    order = _order(current, launcher, count * facts.samples)
    ruleset = client_settings.ruleset_name(plan) if client.knows_ruleset else None
    content = client_settings.client_settings(plan, order, client.dialect, ruleset)
    file, mode = current.folder / CLIENT_SETTINGS, "both" if order.accuracy else "perf"
    program = (plan.config.client.command or DEFAULT_COMMAND).replace(f"{Path(plan.config_file).parent}/", "./")
    command = f"{program} {shlex.join(benchmark_arguments(launcher.relative(file), mode))}"
    run.reference = ReferenceRun(client, command, count)
    asked = count * (facts.turns or facts.samples)
    console.say(f"{current.label('reference client')}: {text.count(asked, 'request')} in {count:,} x the dataset.")

    current.monitors.prepare()
    follower = _follower(current, order, asked, _patience_s(plan, facts))
    started_at = datetime.now(UTC).isoformat(timespec="seconds")
    with follower:
        ending = launcher.benchmark(content, file, mode, follower)
        console.clear_progress()
    evidence.mask_secrets(current.folder, run.reference, current.instance.target.secrets)
    names = {index: for_client.client_name(plan.config.benchmark.accuracy[index]) for index in order.accuracy}
    evidence.record(current, names, asked, started_at)
    assert run.performance
    outcome = run.performance.outcome
    run.reference.fell_short = not short and outcome.duration_s < passes.wanted_duration_s(spec)
    if supplies.should_stop():
        raise Interrupted
    if window := follower.stopped_in:
        stopped = next((phase for phase in run.accuracy if phase.name == window.name), run.performance)
        current.mark_stopped(stopped.outcome)
        current.go_on_after(stopped)
    if ending.status is None:
        waited = text.duration(_patience_s(plan, facts))
        raise ParetopackError(f"no request ended for {waited}, so the reference client was stopped.")
    if ending.status:
        raise ParetopackError(f"the reference client exited with status {ending.status}.", ending.last_words)


def _pilot(current: Try, body: dict[str, Any], facts: DatasetFacts) -> float:
    """Samples a second, by Little's law, from salted performance prompts. The first wave meets an idle server."""
    plan, spec = current.plan, current.spec
    if not spec.min_duration_s:
        return 0.0
    level = 2 * plan.c_max if spec.role is Role.OFFLINE else spec.concurrency  # enough to saturate the server
    requests = level + max(level, _FEWEST_PILOT_REQUESTS)
    salts = current.salts("pilot")
    phase = Phase(str(current.supplies.pilot), body, ClosedLoop(level), requests, order_seed=salts, salt_seed=salts)
    current.run.pilot = pilot = current.send(phase, "pilot", "finding the rate")
    current.go_on_after(pilot)
    latencies_s = [
        (record.end_ns - record.issued_ns) / 1e9
        for batch in read_batches(current.folder / pilot.file)
        for record in batch
        if record.index >= level and record.failure in (None, "no_output")
    ]
    if not latencies_s:
        raise ParetopackError(f"the requests that find the rate failed: {next(iter(pilot.outcome.examples.values()))}.")
    assert facts.samples
    pass_s = (facts.turns or facts.samples) * sum(latencies_s) / len(latencies_s) + facts.delay_s
    return level * facts.samples / pass_s


def _rate_of(run: Run, facts: DatasetFacts) -> float:
    assert run.performance
    assert facts.samples
    outcome = run.performance.outcome
    return outcome.issued * facts.samples / (facts.turns or facts.samples) / outcome.duration_s


def _order(current: Try, launcher: Launcher, samples: int) -> client_settings.Order:
    spec, supplies, config = current.spec, current.supplies, current.plan.config
    target = current.instance.target
    fitting = min(math.ceil(spec.concurrency / _STREAMS_PER_WORKER), max(usable_cores() // 2, 1), _MOST_WORKERS)
    return client_settings.Order(
        pattern=client_settings.load_pattern(spec),
        concurrency=spec.concurrency,
        samples=samples,
        model=current.instance.model,
        urls=[address.url for address in target.addresses],
        workers=fitting if config.client.workers == "auto" else config.client.workers,
        # The client would take the fastest cores, which a server on this machine needs too.
        pin_cpus=not any(is_this_machine(address.host) for address in target.addresses),
        report_dir=launcher.relative(Path(current.folder, CLIENT_FOLDER)),
        tokenizer=launcher.relative(supplies.tokenizer),
        dataset_folders=list(map(launcher.relative, supplies.datasets)),
        accuracy=list(range(len(config.benchmark.accuracy))) if current.point.accuracy else [],
        reuse_connections=target.reuse_connections,
    )


def _follower(current: Try, order: client_settings.Order, asked: int, patience_s: float) -> Follower:
    replies, tokens, chars = _output_of(current, current.run.pilot or current.run.warmup)
    tokens_each = tokens / replies if replies and current.run.pilot else None
    windows = [Window(Step.PERFORMANCE, PERFORMANCE, "measuring", asked, tokens_each=tokens_each)]
    for index in order.accuracy:
        dataset = current.plan.config.benchmark.accuracy[index]
        if dataset.scorer != "swe_bench_scorer":  # its questions come from a service
            name, samples = for_client.client_name(dataset), saved_facts(current.supplies.datasets[index + 1]).samples
            questions = (samples or 0) * dataset.repeats
            windows.append(Window(Step.ACCURACY, name, f"asking {dataset.name}", questions, index, samples or 1))
    hidden = current.instance.target.secrets
    return Follower(current.monitors, windows, current.label(), patience_s, hidden, tokens / chars if chars else None)


def _output_of(current: Try, phase: PhaseRun | None) -> tuple[int, int, int]:
    """Replies, tokens and characters."""
    batches = read_batches(current.folder / phase.file) if phase else ()
    sizes = [
        (record.server_tokens or record.events, len(record.text) + len(record.reasoning))
        for batch in batches
        for record in batch
        if not record.failure
    ]
    return len(sizes), sum(tokens for tokens, _ in sizes), sum(chars for _, chars in sizes)


def _patience_s(plan: Plan, facts: DatasetFacts) -> float:
    """Only the end of a request shows from outside, so the longest answer must have time to end."""
    benchmark = plan.config.benchmark
    limits = [benchmark.sampling.max_tokens, *(dataset.sampling.max_tokens for dataset in benchmark.accuracy)]
    longest = max(filter(None, limits), default=CLIENT_MAX_TOKENS)
    return plan.config.client.stall_timeout_s + longest / _SLOWEST_TOKENS_PER_S + facts.delay_s / (facts.samples or 1)
