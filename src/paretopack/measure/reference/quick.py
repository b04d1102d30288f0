"""What `run --quick` needs of the reference client."""

import time
from pathlib import Path

from paretopack.base import console
from paretopack.base.errors import Interrupted, ParetopackError
from paretopack.config.accuracy import AccuracyDataset
from paretopack.datasets import for_client
from paretopack.loadgen.spec import Prompt
from paretopack.measure.reference import evidence
from paretopack.measure.reference.process import Launcher
from paretopack.measure.tries import Try
from paretopack.plan import client_settings
from paretopack.plan.model import Plan
from paretopack.runs.client import outcomes
from paretopack.runs.client.events import PERFORMANCE
from paretopack.runs.run import CLIENT_FOLDER, CLIENT_SETTINGS, ReferenceRun

_REQUESTS = 2  # the client has no salts, so these stay in a prefix cache


def try_client(current: Try) -> float:
    """Send a few requests with the client itself. Returns the seconds that it took beyond them."""
    plan, supplies, target, client = (
        current.plan,
        current.supplies,
        current.instance.target,
        current.supplies.probed.client,
    )
    assert client, "preflight has asked the client what it is"
    launcher, folder = (
        Launcher(plan.config, supplies.should_stop, current.instance.locks),
        current.folder / CLIENT_FOLDER,
    )
    order = client_settings.Order(
        pattern=client_settings.CONCURRENCY,
        concurrency=min(_REQUESTS, current.spec.concurrency),
        samples=_REQUESTS,
        model=current.instance.model,
        urls=[address.url for address in target.addresses],
        workers=1,
        pin_cpus=False,
        report_dir=launcher.relative(folder),
        tokenizer=launcher.relative(supplies.tokenizer),
        dataset_folders=list(map(launcher.relative, supplies.datasets)),
        accuracy=[],
        reuse_connections=target.reuse_connections,
    )
    content = client_settings.client_settings(plan, order, client.dialect, None)
    content["settings"].pop("profiling", None)
    content["settings"]["warmup"]["enabled"] = False
    content.pop("audit", None)
    console.say(f"{current.label('reference client')}: {_REQUESTS} requests.")
    began = time.monotonic()
    ending = launcher.benchmark(content, current.folder / CLIENT_SETTINGS, "perf")
    took_s = time.monotonic() - began
    evidence.mask_secrets(current.folder, ReferenceRun(client, None, None), target.secrets)
    if supplies.should_stop():
        raise Interrupted
    if ending.status:
        raise ParetopackError(f"the reference client exited with status {ending.status}.", ending.last_words)
    outcome = outcomes.read_phases(folder, lambda *_: None).of(PERFORMANCE)
    if outcome.failed or not outcome.issued:
        why = next(iter(outcome.examples.values()), "it sent none")
        raise ParetopackError(f"the reference client's requests failed: {why}")
    return max(took_s - outcome.duration_s, 0.0)


def rehearsed_questions(plan: Plan, dataset: AccuracyDataset) -> list[Prompt]:
    """Those of a dataset that only the client can fetch, as it sent them to the simulator in preflight."""
    prompts: dict[int, Prompt] = {}

    def learn(phase: str, sample: int, prompt: str) -> None:
        if phase == for_client.client_name(dataset):
            prompts[sample] = Prompt(prompt, tokens=plan.config.endpoint.api == "completions")

    outcomes.read_phases(Path(plan.config.output, "work", "logs", "rehearsal", "client"), learn)
    return [prompts[sample] for sample in sorted(prompts)]
