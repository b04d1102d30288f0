"""A point's figures, as the analysis hands them on, and the published metrics that follow from them."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType, field
from msgspec.structs import asdict

from paretopack.analysis.groups.figures import Gap, Interval, ScoreGroup, Tasks
from paretopack.analysis.sampled.figures import Energy, Sampled, ServerFigures
from paretopack.analysis.traffic import Arrived
from paretopack.runs.diagnosis.evidence import Diagnosis

DISTRIBUTIONS = ("ttft_ns", "tpot_ns", "latency_ns", "output_tokens")  # fields of `Figures`, and columns of the table

# These bounds hold a stranger's summary, as it is read.
Count = Annotated[int, Meta(ge=0, le=2**53)]
Amount = Annotated[float, Meta(ge=0)]
Percentiles = dict[str, float | None]


class Distribution(Struct):
    count: int
    total: float
    min: float
    max: float
    avg: float
    std_dev: float
    percentiles: dict[str, float]


class Usage(Struct):
    """Output tokens by both counts, over the successes for which the server gave its own."""

    requests: int
    server_tokens: int
    our_tokens: int


class Counted(Struct):
    """The server's own counts, summed over the measured requests that had them."""

    requests: int
    input_tokens: int
    cached_input_tokens: int
    output_tokens: int


class Excess(Struct):
    """Of the server's count over ours, for all the counted requests."""

    tokens: int
    share: float  # of ours
    checked: int  # requests. Where that is only some of them, `tokens` is scaled up


class Billing(Struct):
    counted: Counted | None = None
    input: Excess | None = None  # None: the counts agree, or could not be compared
    output: Excess | None = None
    models: dict[str, int] = {}  # how many replies named each


class Rates(Struct, kw_only=True):
    """The six figures of a run, or of its steady window."""

    system_tps: Amount | None = None
    tps_per_user: Amount | None = None
    qps: Amount | None = None
    ttft_ms: Percentiles = {}
    tpot_ms: Percentiles = {}
    latency_ms: Percentiles = {}


class Requests(Struct):
    issued: Count = 0
    succeeded: Count = 0
    failed: Count = 0


class Window(Struct):
    """Passes count from 0, and both ends belong to the window."""

    super_pass_start: int
    super_pass_end: int
    super_pass_size: int
    n_samples: int
    duration_s: float  # from its first issue to its last


class Drift(Struct):
    state: str
    min_ms: float
    max_ms: float
    slope_ms_per_pass: float


class Shift(Struct):
    """Of TPOT P50."""

    super_pass: int  # the first at the new level
    direction: str
    from_ms: float
    to_ms: float
    change: float
    pettitt_p: float


class SteadyState(Struct, omit_defaults=True):
    """The block `steady_state` of `point.yaml`, in the rules' words."""

    status: str
    verdict: str
    min_duration_s: float | None = None
    window: Window | None = None
    state: dict[str, str] = {}  # of the gating metrics: within the window, or in the run where there is none
    drift: dict[str, Drift] = {}  # from the window's start to the run's end
    anomaly: Shift | None = None
    metrics: Rates | None = None
    ci95: dict[str, list[float]] | None = None
    e2e_avg_interactivity: float | None = None
    tokens_over_issue_span: float | None = None  # MLCommons' detector gives this as the window's throughput


class FirstFragments(Struct):
    """Of the requests whose first fragment holds no letter or digit."""

    share: float  # of the successes
    ttft_ms: float  # these are means
    step_ms: float  # from one token to the next
    pause_ms: float | None  # after the first fragment, beyond a step. None: the lengths vary too little to tell
    pause_error_ms: float = 0.0


class Answers(Struct):
    """How one sample was answered in one phase."""

    count: int = 0
    chars: int = 0
    openings: list[list[int]] = []  # of the first two answers: a checksum of each of their first words


class Texts(Struct):
    """What the audit tests need of a run's responses."""

    read: int = 0
    doubled: int = 0  # those with the same text in two fields
    padded: int = 0
    looping: int = 0
    unsalted_warmup: int = 0
    performance: dict[int, Answers] = {}  # by sample
    accuracy: list[dict[int, Answers]] = []  # for each accuracy phase of the run


class Goodput(Struct):
    """The requests that kept to every limit of the SLO."""

    met: bool
    share: float
    qps: float
    system_tps: float | None
    within: dict[str, float]  # the share that kept to each limit
    samples_per_s: float | UnsetType = UNSET


class Polling(Struct):
    """The most by which polling can have made the latencies of jobs too long. It cannot shorten one."""

    jobs: Count
    mean_error_ms: Amount
    max_error_ms: Amount
    share: Amount  # of their summed latency

    def __str__(self) -> str:
        said = f"by up to {self.mean_error_ms:,.1f} ms on average ({self.share:.1%})"
        return f"polling makes latency read too high {said}, and by {self.max_error_ms:,.1f} ms at most"


class Worked(Struct):
    """By the successes of a run without tokens."""

    samples: int
    audio_s: float | None
    polling: Polling | None


class Published(Rates, kw_only=True):
    """The rates are those of the steady window, where the rules make that the result."""

    basis: str = "total"
    requests: Requests
    output_tokens: Count | None = None
    duration_s: Amount | None = None
    mean_in_flight: Amount | None = None
    e2e_avg_interactivity: Amount | None = None
    total: Rates | None = None
    steady_state: SteadyState | None = None
    goodput: Goodput | None = None
    arrivals: Arrived | UnsetType = UNSET
    energy: Energy | None = None
    server: ServerFigures | None = None
    groups: list[Tasks] | UnsetType = UNSET
    samples: Count | UnsetType = UNSET  # these four only where there are no tokens
    samples_per_s: Amount | UnsetType = UNSET
    audio_s_per_s: Amount | UnsetType | None = UNSET
    polling: Polling | UnsetType | None = UNSET

    @property
    def throughput(self) -> float | None:
        """In the run's own unit."""
        return self.system_tps if self.samples_per_s is UNSET else self.samples_per_s


class Histogram(Struct):
    edges: list[float]
    counts: list[int]


class Track(Struct, omit_defaults=True):
    """A signal of the server or its devices, on a timeline's steps. None: it was not read."""

    signal: str
    parts: int  # replicas or devices
    mean: list[float | None]
    low: list[float | None] = []  # these two where there are several parts
    high: list[float | None] = []


class Timeline(Struct):
    """Seconds count from the first issue. The series have one value for each of equal steps up to the last end."""

    duration_s: float
    last_issue_s: float
    window_s: tuple[float, float] | None  # the steady window, where that is the result
    tokens_per_s: list[float] | None
    in_flight: list[float]
    failed: list[int]
    tracks: list[Track] = []
    samples_per_s: list[float] | UnsetType = UNSET


class Departure(Struct):
    """Of lengths, from those that were asked for."""

    what: str  # "answers" or "prompts"
    way: str  # "shorter" or "longer"
    count: int = 0
    tokens: int = 0  # these two are sums
    asked_tokens: int = 0


class Consistency(Struct):
    """How a run's records agree with its plan, and with themselves."""

    contradictions: list[str] = []
    past_limit: str | None = None  # these two are no contradictions
    slow_client: str | None = None
    marks: dict[str, list[int]] = {}  # by phase. They show where records are used twice


class Figures(Struct):
    issued: int
    succeeded: int
    failures: dict[str, int]
    finish_reasons: dict[str, int]
    duration_ns: int  # from the first issue to the last end
    mean_in_flight: float | None
    ttft_ns: Distribution | None
    tpot_ns: Distribution | None
    latency_ns: Distribution | None
    output_tokens: Distribution | None
    usage: Usage
    counted_plain: int
    backwards: int = 0  # requests whose first fragment was stamped after their end, by a client that lagged
    counted_by_client: bool = False
    steady_state: SteadyState | None = None
    first_fragments: FirstFragments | None = None
    texts: Texts | None = None
    lengths: list[Departure] = []
    goodput: Goodput | None = None
    latency_growth: float | None = None  # at an arrival rate
    arrivals: Arrived | None = None  # where they are uneven
    sampled: Sampled | None = None
    timeline: Timeline | None = None
    diagnoses: list[Diagnosis] = []
    histograms: dict[str, Histogram] = {}  # by the table's column
    consistency: Consistency = field(default_factory=Consistency)
    billing: Billing = field(default_factory=Billing)
    worked: Worked | None = None  # None where the work is tokens
    groups: list[Tasks] | UnsetType = UNSET

    @property
    def total_tokens(self) -> int:
        return int(self.output_tokens.total) if self.output_tokens else 0

    @property
    def duration_s(self) -> float:
        return self.duration_ns / 1e9

    @property
    def system_tps(self) -> float:
        return self.total_tokens / self.duration_s

    @property
    def e2e_avg_interactivity(self) -> float | None:
        turn_time_ns = self.latency_ns.total if self.latency_ns else 0
        return self.total_tokens / turn_time_ns * 1e9 if turn_time_ns and self.total_tokens else None

    def metrics(self) -> Rates:
        """Over the whole run."""
        qps = self.succeeded / self.duration_s
        return six_figures(None if self.worked else self.system_tps, qps, self.ttft_ns, self.tpot_ns, self.latency_ns)

    @property
    def failed(self) -> int:
        return self.issued - self.succeeded

    def published(self) -> Published:
        shown = self._in_tokens()
        if not (worked := self.worked):
            return shown
        shown.output_tokens, shown.samples, shown.polling = None, worked.samples, worked.polling
        shown.samples_per_s = worked.samples / self.duration_s
        shown.audio_s_per_s = worked.audio_s and worked.audio_s / self.duration_s
        return shown

    def _in_tokens(self) -> Published:
        steady = self.steady_state if self.steady_state and self.steady_state.status == "windowable" else None
        return Published(
            **asdict((steady and steady.metrics) or self.metrics()),
            basis="steady_state" if steady else "total",
            requests=Requests(self.issued, self.succeeded, self.failed),
            output_tokens=self.total_tokens,
            duration_s=self.duration_s,
            mean_in_flight=self.mean_in_flight,
            e2e_avg_interactivity=(steady or self).e2e_avg_interactivity,
            total=self.metrics(),
            steady_state=self.steady_state,
            goodput=self.goodput,
            arrivals=self.arrivals or UNSET,
            energy=self.sampled.energy if self.sampled else None,
            server=self.sampled.server if self.sampled else None,
            groups=self.groups,
        )


def six_figures(system_tps: float | None, qps: float, *times_ns: Distribution | None) -> Rates:
    """The times are TTFT, TPOT and latency."""
    ttft, tpot, latency = map(_milliseconds, times_ns)
    per_user = tpot["p90"] and 1000 / tpot["p90"]
    return Rates(system_tps=system_tps, tps_per_user=per_user, qps=qps, ttft_ms=ttft, tpot_ms=tpot, latency_ms=latency)


def _milliseconds(times_ns: Distribution | None) -> dict[str, float | None]:
    known = times_ns.percentiles if times_ns else {}
    return {f"p{p}": known[f"{p}.0"] / 1e6 if f"{p}.0" in known else None for p in (50, 90, 99)}


class Gate(Struct):
    """A target, and how it was met."""

    metric: str
    datasets: list[str]
    value: float | None  # None where the scores lack the metric
    min: float | None
    max: float | None
    passed: bool

    def __str__(self) -> str:
        what = f"{'accuracy' if self.metric == 'score' else self.metric} on {', '.join(self.datasets)}"
        if self.value is None:
            return f"{what} was not reported, so its target is not met"
        if self.min is not None and self.value < self.min and not self.passed:
            return f"{what} is {self.value:.7g}, below the target of {self.min:.7g}"
        return f"{what} is {self.value:.7g}" + ("" if self.passed else f", above the limit of {self.max:.7g}")


class Judged(Struct, kw_only=True):
    """A judge's verdicts on one dataset. The four counts are of the answers that it was asked about."""

    model: str
    answered_as: list[str]  # the models that its replies named
    simulated: bool
    passed: Count
    failed: Count
    unreadable: Count
    no_reply: Count
    rules_sha256: str  # two scores can be compared where this is the same
    verdicts_sha256: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]  # it names their file

    @property
    def ungraded(self) -> int:
        return self.unreadable + self.no_reply


class Score(Struct, kw_only=True):
    dataset: str
    scorer: str | None = None  # None where the score is on its publisher's own scale
    scorer_version: int | None = None  # of paretopack's scorers. None for another's, and before they had versions
    samples: int = 0  # different questions
    repeats: int = 1
    correct: int | None = None  # where each answer is right or wrong, and the scorer tells
    unanswered: int | None = None  # failed requests, which count as wrong
    no_answer: int | None = None  # outputs in which the scorer found none. None, here and below: it is not known
    cut_off: int | None = None  # outputs that ended at `max_tokens`
    score: float | None = None  # a fraction; None for a scorer with several metrics
    metrics: dict[str, float] = {}
    not_graded: str | None = None  # why, where the scorer broke
    target: float | None = None  # the dataset's own
    passed: bool | None = None  # None without any target
    gates: list[Gate] = []
    duration_s: float = 0.0
    judge: Judged | UnsetType = UNSET
    interval_of: str | UnsetType = UNSET  # `score`, or the metric that the next three are about
    interval: Interval | UnsetType | None = UNSET
    groups: list[ScoreGroup] | UnsetType = UNSET
    gap: Gap | UnsetType = UNSET

    @property
    def gaps(self) -> str:
        """In words, the two counts that are known."""
        counts = {"with no answer": self.no_answer, "cut off by max_tokens": self.cut_off}
        return ", ".join(f"{number:,} {words}" for words, number in counts.items() if number is not None)

    def value(self, metric: str) -> float | None:
        known = {name.lower(): value for name, value in self.metrics.items()} | {"score": self.score}
        return known.get(metric.lower())
