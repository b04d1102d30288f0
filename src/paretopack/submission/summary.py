"""`summary.json`, as it is written and read. It may be a stranger's, so reading holds every field to its type."""

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType, field

from paretopack.analysis.figures import Amount, Count, Published, Score, Usage
from paretopack.analysis.traffic import Traffic
from paretopack.base.errors import InputError
from paretopack.base.jsonfile import parse_json
from paretopack.config.audit import AuditTest
from paretopack.config.benchmark import Counting
from paretopack.loadgen.loads import Arrivals, ClosedLoop
from paretopack.plan.refusals import RateLimits
from paretopack.plan.spec import Role
from paretopack.runs.client.documents import convert
from paretopack.runs.waiting import Waiting
from paretopack.submission.findings import Finding
from paretopack.submission.instances import OnInstance
from paretopack.submission.scenarios import Scenarios
from paretopack.submission.spend import Spend
from paretopack.submission.tuning import TuningSummary

FORMAT = 1
AuditStatus = Literal["passed", "doubtful", "failed", "not tested"]


class PointSummary(Published, kw_only=True):
    id: str = ""
    role: Role = Role.CURVE
    repeat: Count | UnsetType = UNSET  # these two only under `repeats`. It counts from 2
    repeat_of: str | UnsetType = UNSET  # the id of the point
    kind: Literal["concurrency", "offline", "rate", "trace"] = "concurrency"
    concurrency: Count | None = None
    rate: Amount | None = None
    gap_cv: Amount | UnsetType = UNSET
    speed: Amount | UnsetType = UNSET
    region: str | None = None
    power_kw: Amount | None = None
    power_estimated: bool | None = None
    system_tps_per_kw: Amount | None = None
    accuracy: list[Score] = field(default_factory=list)
    offline: str | None = None
    engine: str | None = None
    adopted: bool | None = None
    inherited_from: str | None = None
    failures: dict[str, Count] = field(default_factory=dict)
    tail_requests: int | None = None
    server_usage: Usage | None = None
    spend: Spend | None = None
    models: dict[str, Count] = field(default_factory=dict)  # how many replies named each
    waiting: Waiting | UnsetType = UNSET
    client: dict[str, Any] | None = None
    baseline_latency_ms: float | None = None
    instance: OnInstance | UnsetType = UNSET
    started_at: str | None = None
    run: str | None = None
    run_sha256: str | None = None

    def identify(self, role: Role | None = None) -> None:
        """For a point of an older summary, or of a tree, which has no id."""
        if not self.id:
            self.role = role or {"offline": Role.OFFLINE, "rate": Role.EXTRA}.get(self.kind, Role.CURVE)
            self.id = self.role.point_id(Arrivals(0, self.rate) if self.rate else ClosedLoop(self.concurrency or 0))


class SystemSummary(Struct):
    size: str | None = None
    framework: str | None = None
    network: str | None = None
    node_types: list[dict[str, Any]] = []
    unknown: list[str] = []


class SearchSummary(Struct):
    over: str
    best: float | None
    missed: float | None
    complete: bool
    trials: list[PointSummary]


class Limits(Struct):
    ttft_s: float | None = None
    tpot_s: float | None = None
    latency_s: float | None = None
    percentile: float = 99.0


class Price(Struct):
    currency: str
    per_hour: Amount | UnsetType = UNSET
    per_million_input: Amount | UnsetType = UNSET
    per_million_cached_input: Amount | UnsetType = UNSET
    per_million_output: Amount | UnsetType = UNSET


class FingerprintSummary(Struct):
    run: str
    probes: Count
    logprobs: bool


class AuditResult(Struct):
    test: AuditTest
    status: AuditStatus
    detail: str
    points: list[int] = []  # these two as in a finding
    point_ids: list[str] = []

    @property
    def rule(self) -> str:
        return f"audit-{self.test}"


class Summary(Struct, kw_only=True):
    format: int = FORMAT
    status: Literal["official", "unofficial", "as submitted"]  # the last is for somebody's tree
    simulated: bool
    partial: bool = False  # true only in the folder `partial`, which is never signed
    missing: list[str] = []  # the ids of the points that such a result lacks
    reasons: list[str] = []
    name: str = "unnamed"
    organization: str = "unnamed"
    division: str | None = None
    model: str = "unknown model"
    served_model: str | None = None
    dataset: str = "unknown dataset"
    agentic: bool = False
    sample: str | UnsetType = UNSET  # these two only where there are no tokens: what a sample is, such as a video
    scenarios: Scenarios | UnsetType = UNSET
    target_cohort: str | None = None
    tokenizer: str | None = None
    token_counts: Counting | UnsetType = UNSET  # absent for the model's own tokenizer
    max_concurrency: Count | None = None
    slo: Limits | None = None
    cost: Price | None = None
    rate_limits: RateLimits | UnsetType = UNSET
    system: SystemSummary = field(default_factory=SystemSummary)
    points: list[PointSummary]
    search: SearchSummary | None = None
    repeats: list[PointSummary] | UnsetType = UNSET  # the points' later runs
    tuning: TuningSummary | UnsetType = UNSET
    traffic: Traffic | UnsetType = UNSET
    fingerprint: FingerprintSummary | UnsetType = UNSET
    audit: list[AuditResult] = []
    extends: list[str] = []
    findings: list[Finding] = []

    def __post_init__(self) -> None:
        for place, point in enumerate(self.every_point):
            point.identify(Role.TRIAL if place >= len(self.points) else None)

    @property
    def every_point(self) -> list[PointSummary]:
        """A search's trials too."""
        return [*self.points, *(self.search.trials if self.search else [])]

    @property
    def every_run(self) -> list[PointSummary]:
        """The repeats too: one for each of the plan's results."""
        return [*self.every_point, *(self.repeats or [])]


def read_summary(content: bytes, source: object) -> Summary:
    data = parse_json(content, str(source))
    if (found := data.get("format") if isinstance(data, dict) else None) not in (None, FORMAT):
        raise InputError(f"{source} has format {found}, which needs a newer paretopack.")
    return convert(data, Summary, str(source))
