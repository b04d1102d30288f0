"""The run that asks the fingerprint's probes: one at a time, and again side by side, to show what batching changes."""

from typing import Any

from paretopack.base import console, files
from paretopack.base.errors import ParetopackError
from paretopack.datasets.probes import probes
from paretopack.datasets.prompts import encode_prompts
from paretopack.loadgen.apis import api_named
from paretopack.loadgen.loads import ClosedLoop
from paretopack.loadgen.records import read_batches
from paretopack.loadgen.spec import Phase
from paretopack.measure.tries import Try
from paretopack.plan.keys import probe_fields, with_usage
from paretopack.runs.run import PROBES_FILE, PhaseRun

_MORE_TOKENS = "For a model that hides its reasoning, raise `fingerprint.max_tokens`."


def measure(current: Try) -> None:
    config, run, path = current.plan.config, current.run, current.folder / PROBES_FILE
    assert config.fingerprint
    asked = probes(config.fingerprint.seed, config.fingerprint.probes)
    files.write_bytes(path, encode_prompts(asked))

    def send(name: str, body: dict[str, Any], level: int, requests: int) -> PhaseRun:
        phase = current.send(Phase(str(path), body, ClosedLoop(level), requests), name, f"asking {name}")
        current.go_on_after(phase)
        return phase

    fields = {"model": current.instance.model, **probe_fields(config)}
    body = with_usage(config, fields | {"stream": config.endpoint.stream})
    if config.fingerprint.logprobs and (asks := api_named(config.endpoint.api).asks_logprobs):
        run.pilot = send("first", detailed := fields | {"stream": False} | asks, 1, 1)
        reply = next(read_batches(current.folder / run.pilot.file))[0]
        if reply.failure == "no_output" and reply.finish_reason == "length":
            raise ParetopackError(f"the first probe met its limit before any word. {_MORE_TOKENS}")
        if reply.logprobs and not reply.failure:
            body = detailed
        else:
            why = f" ({reply.message})" if reply.failure else ""
            console.say(f"{current.label()}: the first probe got no log-probabilities{why}. Going on without.")
    run.controls = [send("alone", body, 1, len(asked))]
    if (silent := run.controls[0].outcome.failures.get("no_output", 0)) > len(asked) / 2:
        raise ParetopackError(f"{silent:,} of {len(asked):,} probes got no word. {_MORE_TOKENS}")
    run.performance = send("together", body, current.spec.concurrency, len(asked))
