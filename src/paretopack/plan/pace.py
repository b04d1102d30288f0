"""How fast the system was in the stored runs and the quick ones, and how fast it is likely to be at another load."""

import contextlib
import math
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

from paretopack.base.errors import ParetopackError
from paretopack.loadgen.records import Record
from paretopack.loadgen.spec import Outcome
from paretopack.plan import keys
from paretopack.plan.model import Plan
from paretopack.plan.spec import PointSpec
from paretopack.runs.quick import QuickRun, quick_runs
from paretopack.runs.run import RUN_FILE, PhaseRun
from paretopack.runs.store import is_partial
from paretopack.runs.stored import StoredRun, load_run

_SAME_LENGTHS = ("temperature", "top_p", "top_k", "seed", "stream_options")  # fields that leave replies about as long
_MOST_FAILED = 0.05
_MOST_BATCHES = 64  # of a megabyte each


def waves(requests: float, concurrency: int) -> float:
    """A last wave that is not full takes between its share of the time and all of it, as the server batches."""
    share = requests / min(concurrency, requests) if requests else 0
    return (share + math.ceil(share)) / 2


def reply_tokens(record: Record) -> int:
    """Near enough for an estimate: where the server does not count, a fragment has a token or four characters."""
    if record.done:
        return 0
    return record.server_tokens or (record.events if record.events > 1 else math.ceil(len(record.text) / 4))


@dataclass(frozen=True)
class Tokens:
    """Of one request, as means."""

    output: float
    input: float | None


@dataclass(frozen=True)
class Sighting:
    """One run's pace."""

    concurrency: int
    latency_s: float
    facts: dict[str, Any]
    source: StoredRun | QuickRun
    drain_s: float = 0.0
    warmup_share: float | None = None  # a warm-up request's latency, over `latency_s`
    asked: dict[str, tuple[int, float]] = field(default_factory=dict)  # concurrency and latency, by the answers' id

    @property
    def is_quick(self) -> bool:
        return isinstance(self.source, QuickRun)

    @property
    def simulated(self) -> bool:
        source = self.source
        return source.simulated if isinstance(source, QuickRun) else source.system.simulated


@dataclass(frozen=True)
class Latency:
    """Beyond the loads that were seen, a server may keep its throughput, or each stream its speed. So it is a range."""

    least_s: float
    most_s: float
    seen: list[Sighting]  # the nearest first


class Pace:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def latency(self, spec: PointSpec, concurrency: int) -> Latency | None:
        """A batch's step and a queue both grow in a straight line with the concurrency."""
        ranked = sorted(self.sightings, key=lambda one: (not same_system(one.facts, spec.facts), one.is_quick))
        best = {one.concurrency: one for one in reversed(ranked)}
        below = max((level for level in best if level <= concurrency), default=None)
        above = min((level for level in best if level >= concurrency), default=None)
        if below and above and below < above:
            low, high, share = best[below], best[above], (concurrency - below) / (above - below)
            latency_s = low.latency_s + share * (high.latency_s - low.latency_s)
            return Latency(latency_s, latency_s, [low, high] if share < 0.5 else [high, low])
        if (level := below or above) is None:
            return None
        both = best[level].latency_s, best[level].latency_s * concurrency / level
        return Latency(min(both), max(both), [best[level]])

    def question_share(self, spec: PointSpec, index: int) -> float | None:
        """An accuracy question's latency, over that of a performance request."""
        ids = keys.answer_ids(self._plan.config, index, self._plan.accuracy[index])
        asked = [(one, one.asked[name]) for one in self.sightings for name in ids if name in one.asked]
        if not asked:
            return None
        one, (level, latency_s) = min(asked, key=lambda a: (a[0].is_quick, abs(math.log(a[1][0] / spec.concurrency))))
        beside = self.latency(spec, level)
        return latency_s / (beside.most_s if beside and level != one.concurrency else one.latency_s)

    def start_s(self, spec: PointSpec) -> float | None:
        """To start the server and stop it: with the point's own settings where those were tried."""
        own = [seconds for facts, seconds in self._starts if facts.get("server") == spec.facts.get("server")]
        known = own or [seconds for _, seconds in self._starts]
        return fmean(known) if known else None

    @property
    def client_s(self) -> float:
        return max((run.client_s for run in self._quick), default=0.0) if self._plan.config.engine == "reference" else 0

    def tokens(self, index: int | None = None) -> Tokens | None:
        """Of the performance dataset, or one for accuracy. It reads some of a run's records."""
        plan = self._plan
        ids = set() if index is None else set(keys.answer_ids(plan.config, index, plan.accuracy[index]))
        for stored in (one.source for one in self.sightings if isinstance(one.source, StoredRun)):
            phases = [stored.performance] if index is None else stored.run.accuracy
            for phase in (phase for phase in phases if index is None or ids & set(phase.answer_ids)):
                with contextlib.suppress(ParetopackError):
                    if found := _tokens_in(stored, phase):
                        return found
        runs = [run for run in self._quick if self._has_workload(run.facts)]
        replies = [run.performance for run in runs if run.performance and index is None]
        replies += [one for run in runs for name, one in run.accuracy.items() if name in ids]
        if not replies:
            return None
        most = max(replies, key=lambda one: one.requests)
        return Tokens(most.output_tokens, most.input_tokens)

    @cached_property
    def sightings(self) -> list[Sighting]:
        """Of this workload, newest first."""
        stored = [_of_stored(self._plan, one) for one in self._stored if self._has_workload(one.run.facts, one)]
        return [*filter(None, stored), *_of_quick([run for run in self._quick if self._has_workload(run.facts)])]

    def _has_workload(self, facts: dict[str, Any], stored: StoredRun | None = None) -> bool:
        """Other prompts, another model or another limit can change the pace many times over."""
        plan, phase = self._plan, stored and stored.run.performance
        if stored and stored.by_hand:
            return any(point.run == stored.name for point in plan.decisions)
        now = keys.dataset_identity(plan.config.benchmark.performance, plan.performance)
        same_file = now.get("sha256") and now["sha256"] == facts.get("dataset", {}).get("sha256")
        same_prompts = phase and phase.prompts_sha256 == plan.performance.prompts_sha256
        changed = keys.differing(facts.get("request", {}), keys.request_fields(plan.config))
        same_model = facts.get("model") in (plan.config.endpoint.model, None) or not plan.config.endpoint.model
        same_data = facts.get("dataset") == now or same_file or same_prompts
        return bool(same_data and same_model and set(changed) <= set(_SAME_LENGTHS))

    @cached_property
    def _quick(self) -> list[QuickRun]:
        return quick_runs(self._plan.config.output)

    @cached_property
    def _stored(self) -> list[StoredRun]:
        found = []
        for path in self._plan.store.folder.glob(f"*/*/{RUN_FILE}"):
            with contextlib.suppress(ParetopackError, OSError):  # the plan reports damage to the runs that it needs
                found += [] if is_partial(path.parent) else [(path.stat().st_mtime_ns, load_run(path.parent))]
        return [stored for _, stored in sorted(found, key=lambda pair: -pair[0])]

    @cached_property
    def _starts(self) -> list[tuple[dict[str, Any], float]]:
        starts = [(run.facts, run.start_s + (run.stop_s or 0)) for run in self._quick if run.start_s]
        for stored in self._stored:
            if (place := stored.run.place) and place.start_s:
                starts.append((stored.run.facts, place.start_s + (self._plan.store.stop_s(stored) or 0)))
        return starts


def same_system(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return "adopted" in one or all(one.get(name) == other.get(name) for name in ("server", "system"))


def _is_sound(outcome: Outcome) -> bool:
    """Failures are fast, and would flatter the pace."""
    return outcome.duration_s > 0 and not outcome.aborted and outcome.failed < _MOST_FAILED * outcome.issued


def _of_stored(plan: Plan, stored: StoredRun) -> Sighting | None:
    run, phase, load = stored.run, stored.run.performance, stored.run.facts.get("load", {})
    if not (phase and run.system and _is_sound(phase.outcome)) or run.controls or {"rate", "speed"} & set(load):
        return None
    level, data = load["concurrency"], plan.performance
    turns = (data.turns or 1) / (data.samples or 1) if data.turns else 1
    plays = max(round(stored.sent / turns), 1)  # requests, or conversations
    play_s = phase.outcome.duration_s / waves(max(round(phase.outcome.issued / turns), 1), level)
    latency_s = max(play_s - data.delay_s / (data.samples or 1), play_s / 100) / turns

    def seen(outcome: Outcome) -> tuple[int, float]:
        return min(level, outcome.issued), outcome.duration_s / waves(outcome.issued, level)

    asked = {name: seen(one.outcome) for one in run.accuracy if _is_sound(one.outcome) for name in one.answer_ids}
    share = seen(run.warmup.outcome)[1] / latency_s if run.warmup and _is_sound(run.warmup.outcome) else None
    return Sighting(min(level, plays), latency_s, run.facts, stored, warmup_share=share, asked=asked)


def _of_quick(runs: list[QuickRun]) -> list[Sighting]:
    """A few replies tell the speed, but not the usual length. That is taken from all the loads together."""
    tried = [(run, run.performance) for run in runs if run.performance and run.performance.latency_s > 0]
    if not tried:
        return []
    usual = fmean([one.output_tokens for _, one in tried], [one.requests for _, one in tried])
    return [
        Sighting(
            one.concurrency,
            one.ttft_s + (one.latency_s - one.ttft_s) * (usual / one.output_tokens if one.output_tokens else 1),
            run.facts,
            run,
            one.drain_s,
            asked={name: (asked.concurrency, asked.latency_s) for name, asked in run.accuracy.items()},
        )
        for run, one in tried
    ]


def _tokens_in(stored: StoredRun, phase: PhaseRun) -> Tokens | None:
    """Over the first pass. Short replies end first, so the first records alone would be too short."""
    own = stored.own_account
    if own and phase is stored.run.performance and own.summary and own.summary.output_tokens:
        return Tokens(own.summary.output_tokens / max(phase.outcome.succeeded, 1), None)
    counts: list[tuple[int, int | None]] = []
    for number, batch in enumerate(stored.records(phase)):
        first_pass = (record for record in batch if record.index < phase.samples and not record.failure)
        counts += [(reply_tokens(record), record.server_prompt_tokens) for record in first_pass]
        if len(counts) >= phase.samples or number == _MOST_BATCHES:
            break
    return mean_tokens(counts) if counts else None


def mean_tokens(counts: list[tuple[int, int | None]]) -> Tokens:
    prompts = [prompt for _, prompt in counts if prompt is not None]
    return Tokens(fmean(output for output, _ in counts), fmean(prompts) if prompts else None)
