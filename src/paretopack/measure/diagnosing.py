"""The monitor that says what limits a point while it runs. It names each cause once, and stops nothing."""

import itertools
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from paretopack.base import console, files
from paretopack.loadgen.spec import Prompt
from paretopack.measure.monitor import Monitor, Pulse, Step
from paretopack.measure.tries import Try
from paretopack.plan.spec import PointSpec, Role
from paretopack.runs.diagnosis import diagnose
from paretopack.runs.diagnosis.evidence import SALTED_FILE, Cause, Diagnosis, Salted, Traffic
from paretopack.runs.diagnosis.streams import client_behind
from paretopack.runs.series import Series, Signal

_FIRST_S = 1.5
_SHORTEST_PAUSE_S = 0.5
_MOST_CPU = 0.02
_COUNT_LAG_S = 1.2  # the reference client's progress bar is up to a second old
_SAMPLED_PROMPTS = 256


class Diagnosing(Monitor):
    def __init__(
        self, spec: PointSpec, label: str, series: Callable[[], list[Series]], folder: Path, salted: Path | None
    ) -> None:
        """`salted` is the prompts file, where the engine salts each request."""
        self._spec, self._label, self._series, self._folder = spec, label, series, folder
        self._salted = salted_bounds(salted) if salted else None
        self._due_s = _FIRST_S
        self._suspected: set[Cause] = set()
        self._named: set[Cause] = set()

    def observe(self, pulse: Pulse) -> None:
        if pulse.step is not Step.PERFORMANCE or pulse.elapsed_s < self._due_s:
            return
        began_s, found = time.thread_time(), self._diagnose(pulse)
        for one in found:  # what shows twice in a row is no accident of the first readings
            if one.cause in self._suspected - self._named:
                self._named.add(one.cause)
                console.say(f"{self._label}: warning after {pulse.elapsed_s:,.1f} s [{one.cause}]: {one.message}")
        self._suspected = {one.cause for one in found}
        cost_s = time.thread_time() - began_s
        self._due_s = pulse.elapsed_s + max(_SHORTEST_PAUSE_S, min(pulse.elapsed_s / 50, 30), cost_s / _MOST_CPU)

    def _diagnose(self, pulse: Pulse) -> list[Diagnosis]:
        offline = self._spec.role is Role.OFFLINE
        # The client hears of a reply after the server has counted it, so the newest readings are left for later.
        until_s = pulse.elapsed_s - (0.2 if pulse.workers else _COUNT_LAG_S)
        traffic = Traffic(
            loaded_s=until_s,
            end_s=until_s,
            ended=pulse.succeeded + pulse.failed,
            failed=pulse.failed,
            in_flight=pulse.most_requests if offline else self._spec.load.held,
            queues_by_design=offline,
            salted=self._salted,
            workers=pulse.workers,
        )
        behind = client_behind(traffic)
        return diagnose(self._series(), traffic) + ([Diagnosis(Cause.CLIENT, behind)] if behind else [])

    def end(self, step: Step) -> None:
        matters = step is Step.PERFORMANCE and self._salted
        if matters and any(one.signal in (Signal.PREFIX_HITS, Signal.PREFIX_HIT_RATE) for one in self._series()):
            files.write_bytes(self._folder / SALTED_FILE, msgspec.json.encode(self._salted))


def diagnosing(current: Try, series: Callable[[], list[Series]]) -> Diagnosing:
    """The reference client sends no salt, and conversations and shared prefixes are meant to meet the cache."""
    synthetic = current.plan.config.benchmark.performance.synthetic
    shares = current.spec.is_agentic or current.spec.load.speed or (synthetic and synthetic.prefixes)
    is_salted = current.plan.config.engine == "builtin" and not shares
    prompts = current.supplies.prompts(0) if is_salted else None
    return Diagnosing(current.spec, current.label(), series, current.folder, prompts)


def salted_bounds(prompts_file: Path) -> Salted:
    """A word is at least one token, and a token at least a byte. A run may have met only the shorter prompts."""
    with prompts_file.open("rb") as file:
        prompts = [msgspec.json.decode(line, type=Prompt) for line in itertools.islice(file, _SAMPLED_PROMPTS)]
    # Messages may hold instructions, which come ahead of the salt.
    ahead = max(len((prompt.system or "").encode()) + len(prompt.messages or "") for prompt in prompts)
    words = sorted(1 if prompt.messages else 1 + len(prompt.text.split()) for prompt in prompts)
    shorter = words[: len(words) // 2 + 1]
    return Salted(ahead, sum(shorter) / len(shorter))
