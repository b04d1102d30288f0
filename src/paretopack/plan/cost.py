"""What measuring will take: at the least by the config, and as estimated from the stored runs and the quick ones."""

import math
from dataclasses import dataclass, field, replace

from paretopack.datasets import probes
from paretopack.plan import keys, passes, sharing
from paretopack.plan.model import Plan
from paretopack.plan.pace import Latency, Pace, Tokens, same_system, waves
from paretopack.plan.spec import Decision, PointSpec, Role
from paretopack.plan.trace_work import replayed

EXAMPLE_TOKENS_PER_S = 50  # where no pace is known, an example shows what whole passes can mean
_EXAMPLE_TOKENS = 2000
_SLACK_S = 3600  # for the warm-up, the drain, and passes that outlast the minimum
_ACCURACY_S = 4 * 3600
_LIKELY_TRIALS = 12
_AUDIT_PHASES, _FEWEST_AUDIT_REQUESTS = 3, 16
_FEWEST_PILOT_REQUESTS = 8  # these two are as the reference engine sends them
_WARMUP_MAX_TOKENS = 256


@dataclass(frozen=True)
class Work:
    """One point, at one latency."""

    passes: int
    measured: int  # requests of the measured run
    preparing: int  # those of the warm-up, and those that find the rate
    questions: list[int]  # for each accuracy dataset
    seconds: dict[str, float]  # by stage
    tokens: Tokens | None = None  # of each request, where it sends no dataset's prompts

    @property
    def requests(self) -> int:
        return self.measured + self.preparing + sum(self.questions)

    @property
    def total_s(self) -> float:
        return sum(self.seconds.values())


@dataclass(frozen=True)
class Estimate:
    point: Decision
    work: Work  # of a range, the most time and the most requests. With no pace, only what the config demands
    least_s: float  # the shorter end
    nodes: int
    basis: str | None  # what the pace rests on, in words. None: nothing
    doubts: list[str] = field(default_factory=list)  # what had to be guessed, or left out

    @property
    def seconds(self) -> float | None:
        return self.work.total_s if self.basis else None


def estimates(plan: Plan, pace: Pace | None = None) -> list[Estimate]:
    """For each point that is to be measured, in the plan's order. Of a search, only its first trial."""
    pace, first = pace or Pace(plan), {group[0].spec.id for group in sharing.groups(plan)}
    return [estimate(plan, point, pace, starts=point.spec.id in first) for point in plan.to_measure]


def estimate(plan: Plan, point: Decision, pace: Pace, *, starts: bool = True) -> Estimate:
    spec, nodes = point.spec, nodes_in_use(plan, point.spec)
    start_s = pace.start_s(spec) if starts and spec.server else 0.0
    doubts = ["No start of the server has been timed, so starts are left out."] if start_s is None else []
    if (latency := pace.latency(spec, _held(plan, spec))) is None:
        floor = work_at(plan, point, 0.0, start_s=start_s or 0)
        return Estimate(point, floor, floor.total_s, nodes, None, doubts)
    shares = [pace.question_share(spec, index) for index in range(len(plan.accuracy) * point.accuracy)]
    for dataset, share in zip(plan.config.benchmark.accuracy, shares, strict=False):
        if share is None:
            doubts.append(f"No question of {dataset.name} has been timed. Each counts as a performance request.")
    if spec.is_agentic and latency.seen[0].is_quick:
        doubts.append("A quick run plays only the first turns. Later ones have longer histories, and may be slower.")
    if any(not same_system(one.facts, spec.facts) for one in latency.seen):
        doubts.append("Some of these times rest on runs with other settings, and may be far off. Try `run --quick`.")
    nearest = latency.seen[0]

    def below_load(requests: int) -> float:
        """A phase of fewer requests than the concurrency is served faster."""
        lighter = pace.latency(spec, requests) if 0 < requests < _held(plan, spec) else None
        return min(lighter.most_s / latency.most_s, 1.0) if lighter and latency.most_s else 1.0

    warmup_share = nearest.warmup_share or _warmup_share(plan, pace) * below_load(spec.warmup_requests)
    asked = [(share or 1) * below_load(count) for share, count in zip(shares, _questions(plan, point), strict=True)]
    known = Known(asked, warmup_share, nearest.drain_s, pace.client_s)
    ends = [work_at(plan, point, one, known, start_s or 0) for one in (latency.least_s, latency.most_s)]
    least, most = sorted(ends, key=lambda work: work.total_s)
    busiest = max(ends, key=lambda work: work.requests)  # a faster server is sent more in the same time
    return Estimate(
        point, replace(busiest, seconds=most.seconds), least.total_s, nodes, _in_words(plan, latency, spec), doubts
    )


@dataclass(frozen=True)
class Known:
    """Beside the latency. The shares are of that."""

    question_shares: list[float] = field(default_factory=list)
    warmup_share: float = 1.0
    drain_s: float = 0.0
    client_s: float = 0.0


def work_at(plan: Plan, point: Decision, latency_s: float, known: Known | None = None, start_s: float = 0) -> Work:
    """With a latency of 0, only what the config demands."""
    spec, data, known = point.spec, plan.performance, known or Known()
    if spec.role is Role.FINGERPRINT:
        return _fingerprint_work(plan, latency_s, start_s)
    samples, level = data.samples or 1, spec.concurrency
    turns = data.turns or samples
    play_s = (turns * latency_s + data.delay_s) / samples  # one request, or one conversation
    wanted_s, count = passes.wanted_duration_s(spec), passes.fewest_passes(spec, samples)
    replay = replayed(plan, spec)
    by_client = plan.config.engine == "reference" and spec.role is not Role.AUDIT
    if spec.role is Role.AUDIT:
        count, samples = _AUDIT_PHASES, max(2 * level, _FEWEST_AUDIT_REQUESTS)
        turns = samples
    elif replay:
        turns = replay.requests
    elif spec.load.rate:
        count = max(count, math.ceil(spec.load.rate * wanted_s / samples))
    elif latency_s and by_client:
        count = passes.passes_at(spec, samples, level / play_s)
    elif latency_s and wanted_s:
        begun = level * math.ceil(wanted_s / play_s - 1e-9)  # before the time is up
        count = max(count, math.ceil(begun / samples))
    if replay:
        measuring_s = replay.seconds + latency_s
    elif spec.load.rate:
        measuring_s = count * samples / spec.load.rate + latency_s
    else:
        measuring_s = waves(count * samples, level) * play_s + known.drain_s
    questions = _questions(plan, point)
    shares = known.question_shares or [1.0] * len(questions)
    piloted = min(level, 2 * plan.c_max)
    pilot = piloted + max(piloted, _FEWEST_PILOT_REQUESTS) if by_client and spec.min_duration_s else 0
    preparing = waves(spec.warmup_requests, level) * known.warmup_share + waves(pilot, level)
    seconds = {
        "start": start_s + known.client_s,
        "warmup": preparing * latency_s,
        "performance": max(measuring_s, wanted_s),
        "accuracy": sum(waves(n, level) * share * latency_s for n, share in zip(questions, shares, strict=True)),
    }
    return Work(count, count * turns, spec.warmup_requests + pilot, questions, seconds)


def _fingerprint_work(plan: Plan, latency_s: float, start_s: float) -> Work:
    """A probe is taken to be quicker than a performance request by as much as its limit is lower."""
    given, limit = plan.config.fingerprint, keys.request_fields(plan.config).get("max_tokens")
    assert given
    share = min(given.max_tokens / limit, 1.0) if isinstance(limit, int) and limit > 0 else 1.0
    asking_s = (given.probes + waves(given.probes, given.concurrency)) * share * latency_s
    seconds = {"start": start_s, "warmup": 0.0, "performance": asking_s, "accuracy": 0.0}
    return Work(2, given.requests, 0, [], seconds, Tokens(given.max_tokens, probes.TOKENS_EACH))


def _questions(plan: Plan, point: Decision) -> list[int]:
    asked = zip(plan.config.benchmark.accuracy, plan.accuracy, strict=True) if point.accuracy else ()
    return [(facts.samples or 0) * dataset.repeats for dataset, facts in asked]


def example_latency_s(plan: Plan) -> float:
    if plan.config.work:
        return 1.0
    if (trace := plan.performance.trace) and trace.output_tokens:
        return round(trace.output_tokens / trace.requests) / EXAMPLE_TOKENS_PER_S
    limit = keys.request_fields(plan.config).get("max_tokens")
    return min(limit if isinstance(limit, int) else _EXAMPLE_TOKENS, _EXAMPLE_TOKENS) / EXAMPLE_TOKENS_PER_S


def nodes_in_use(plan: Plan, spec: PointSpec) -> int:
    """Of the system under test, whoever started it."""
    declared = sum(node.number_of_nodes or 1 for node in plan.config.system.node_types)
    return sum(spec.deployment.nodes_by_type().values()) or declared or 1


def least_s(plan: Plan, spec: PointSpec, pace: Pace) -> float:
    """Of the measured run alone: at the fastest likely pace, or else by the config."""
    latency = pace.latency(spec, _held(plan, spec))
    return work_at(plan, Decision(spec), latency.least_s if latency else 0.0).seconds["performance"]


def time_limit_min(plan: Plan, point: Decision) -> int:
    """A guess errs on the long side: a job that ends early costs nothing, and one that is cut off costs the point."""
    starting_s = plan.config.server.ready_timeout_s if plan.config.server else 0
    seconds = estimate(plan, point, Pace(plan)).work.seconds
    asking_s = max(_ACCURACY_S, 3 * seconds["accuracy"]) * point.accuracy
    guess_s = starting_s + 3 * seconds["performance"] + _SLACK_S + asking_s
    return math.ceil((point.spec.time_limit_s or guess_s * (_LIKELY_TRIALS if point is plan.search else 1)) / 60)


def quick_limit_min(plan: Plan) -> int:
    return math.ceil(((plan.config.server.ready_timeout_s if plan.config.server else 0) + 2 * _SLACK_S) / 60)


def _held(plan: Plan, spec: PointSpec) -> int:
    """A run of few requests never reaches its concurrency."""
    samples = plan.performance.samples
    if passes.wanted_duration_s(spec) or not samples:
        return spec.concurrency
    return min(spec.concurrency, samples * passes.fewest_passes(spec, samples))


def _warmup_share(plan: Plan, pace: Pace) -> float:
    limit = keys.request_fields(plan.config).get("max_tokens")
    short = plan.config.engine == "reference" and (not limit or limit > _WARMUP_MAX_TOKENS)
    quick = [one for one in pace.sightings if one.is_quick]
    tokens = pace.tokens() if short and len(quick) == len(pace.sightings) else None  # it then reads no records
    return min(_WARMUP_MAX_TOKENS / tokens.output, 1.0) if tokens and tokens.output else 1.0


def _in_words(plan: Plan, latency: Latency, spec: PointSpec) -> str:
    seen = sorted(latency.seen, key=lambda one: one.concurrency)
    said = " and ".join(f"{'a quick run' if one.is_quick else 'a run'} at {one.concurrency:,}" for one in seen)
    said += ", with other settings" * any(not same_system(one.facts, spec.facts) for one in seen)
    return said + " (simulated)" * (plan.config.system.simulated or any(one.simulated for one in seen))
