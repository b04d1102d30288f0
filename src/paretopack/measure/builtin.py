"""The `Engine` that is paretopack's own load generator."""

import math
import shutil
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from paretopack.datasets.facts import TraceFacts
from paretopack.datasets.prompts import SCRIPT_FILE, TRACE_FILE, saved_facts
from paretopack.loadgen.arrivals import arrival_times_s
from paretopack.loadgen.loads import Arrivals, ClosedLoop, Conversations, Trace
from paretopack.loadgen.spec import Phase
from paretopack.measure.instance import Supplies
from paretopack.measure.tries import Decoder, Try
from paretopack.plan import keys, passes
from paretopack.plan.keys import request_body
from paretopack.plan.model import Plan

_LIKELY_LATENCY_S = 4  # at an arrival rate, this sizes the workers and the connections that are opened ahead


def rehearse(plan: Plan, supplies: Supplies, decode: Decoder | None) -> None:
    if plan.audit:
        shutil.copyfile(supplies.prompts(0), supplies.pilot)


def measure(current: Try) -> None:
    body = request_body(current.plan.config, current.instance.model)
    current.warm_up(body)
    current.run.performance = current.send(_performance(current, body), "performance", "measuring")
    current.go_on_after(current.run.performance)
    if current.point.accuracy:
        _collect_answers(current)


def _performance(current: Try, body: dict[str, Any]) -> Phase:
    spec, folder, seeds = current.spec, current.supplies.datasets[0], current.plan.seeds.seeds
    samples = saved_facts(folder).samples or 1
    phase = Phase(
        str(current.supplies.prompts(0)),
        body,
        spec.load,
        min_passes=passes.fewest_passes(spec, samples),
        min_duration_s=passes.wanted_duration_s(spec),
        order_seed=str(seeds["sample_index_rng_seed"]),
        salt_seed=current.salts("performance"),
    )
    match spec.load:
        case ClosedLoop():
            return phase
        case Conversations():
            salts = phase.salt_seed if current.plan.config.client.fresh_salts else None
            return replace(phase, prompts_file=str(folder / SCRIPT_FILE), order_seed=None, salt_seed=salts)
        case Arrivals(rate=rate, gap_cv=gap_cv):
            seed = str(seeds["scheduler_rng_seed"])
            times_s = arrival_times_s(rate, seed, gap_cv)
            within = sum(1 for _ in takewhile(lambda at_s: at_s < phase.min_duration_s, times_s))
            requests = samples * max(phase.min_passes, math.ceil((within + 1) / samples))
            load = Arrivals(math.ceil(rate * _LIKELY_LATENCY_S), rate, gap_cv)
            return replace(phase, load=load, requests=requests, arrival_seed=seed)
        case Trace(speed=speed):
            trace = saved_facts(folder).trace
            assert trace
            return replace(
                phase,
                prompts_file=str(folder / TRACE_FILE),
                load=Trace(likely_in_flight(trace, speed), speed),
                requests=trace.requests,
                order_seed=None,
            )


def likely_in_flight(trace: TraceFacts, speed: float) -> int:
    mean_rate = trace.requests / max(trace.span_s / speed, _LIKELY_LATENCY_S)
    return min(math.ceil(max(mean_rate * _LIKELY_LATENCY_S, trace.peak_per_s)), trace.requests)


def _collect_answers(current: Try) -> None:
    config, run, supplies = current.plan.config, current.run, current.supplies
    for index, dataset in enumerate(config.benchmark.accuracy):
        ids = keys.answer_ids(config, index, saved_facts(supplies.datasets[index + 1]))
        # Two datasets may ask the same questions and only score them differently.
        answers = next((phase for phase in run.accuracy if set(ids) & set(phase.answer_ids)), None)
        if answers is None:
            body = request_body(config, current.instance.model, dataset.sampling)
            phase = Phase(
                str(supplies.prompts(index + 1)),
                body,
                ClosedLoop(current.spec.concurrency),
                min_passes=dataset.repeats,
            )
            answers = current.send(phase, f"accuracy-{index + 1}", f"asking {dataset.name}", index)
            run.accuracy.append(answers)
        answers.answer_ids = sorted({*answers.answer_ids, *ids})
        current.go_on_after(answers)
