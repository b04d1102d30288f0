"""The record of a search for settings: `sut.tuned.json`, what `tune --json` prints, and its part of a summary."""

from pathlib import Path
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from paretopack.analysis.curve import Curve
from paretopack.analysis.figures import Amount, Count
from paretopack.base.jsonfile import read_json
from paretopack.config.sut import Sut
from paretopack.config.tuned_file import as_typed
from paretopack.plan.spec import PointSpec, Role
from paretopack.plan.tuning.effects import Effect
from paretopack.runs.client.documents import convert


class TuningTrial(Struct, kw_only=True):
    setting: str
    concurrency: Count
    vars: dict[str, Any]  # the numbers of `deployment` too
    accelerators: Count = 1
    outcome: str
    detail: str = ""
    system_tps: Amount | None = None
    tps_per_user: Amount | None = None
    answer_tokens: Amount | None = None
    score: float | None = None  # of a screen
    seconds: Amount
    start_s: Amount | None = None  # None where the server was up already
    run: str


class TunedPoint(Struct, kw_only=True):
    """The figures are those that the trials promise."""

    concurrency: Count
    setting: str
    vars: dict[str, Any]
    accelerators: Count
    system_tps: Amount
    tps_per_user: Amount
    trials: Count


class TuningRecord(Struct, kw_only=True):
    simulated: bool
    trial_s: Amount
    sampling: dict[str, Any] | None = None
    budget: dict[str, Amount | Count]
    settings: Count
    starts: Count
    hours: Amount
    node_hours: Amount
    area: Amount
    points: list[TunedPoint]
    trials: list[TuningTrial]
    screens: list[TuningTrial]
    rejected: dict[str, str]
    variables: list[Effect] = []
    gaps: list[str]
    warnings: list[str] = []
    notes: list[str]
    tuned_sha256: str | None = None  # of the tuned file as it was written, so that an edit shows


class Kept(Struct):
    """A promise, beside what the full run measured with the same values."""

    point_id: str
    concurrency: Count
    setting: str
    promised_system_tps: Amount
    system_tps: Amount | None
    promised_tps_per_user: Amount
    tps_per_user: Amount | None


class TuningSummary(Struct):
    points: list[Kept]
    search: TuningRecord
    not_chosen: list[Count] = []  # the concurrencies whose settings are not those that the search chose
    other_sampling: bool = False


def read_record(path: Path) -> TuningRecord:
    return convert(read_json(path), TuningRecord, str(path))


def sampling_of(config: Sut) -> dict[str, Any]:
    return config.benchmark.sampling.model_dump(mode="json", exclude_none=True)


def tuning_of(curve: Curve) -> TuningSummary | UnsetType:
    """A point that was added or changed since has no promise."""
    if not curve.plan.config.tuned:
        return UNSET
    record = read_record(Path(curve.plan.config.tuned))
    promises, kept = {point.concurrency: point for point in record.points}, []
    for measured in curve.having(Role.CURVE):
        spec, shown = measured.spec, measured.figures.published()
        if (one := promises.get(spec.concurrency)) and _has_values(spec, one.vars):
            figures = one.system_tps, shown.system_tps, one.tps_per_user, shown.tps_per_user
            kept.append(Kept(spec.id, spec.concurrency, one.setting, *figures))
    others = sorted({one.spec.concurrency for one in curve.having(Role.CURVE)} - {one.concurrency for one in kept})
    return TuningSummary(kept, record, others, record.sampling not in (None, sampling_of(curve.plan.config)))


def _has_values(spec: PointSpec, values: dict[str, Any]) -> bool:
    own = {name: as_typed(value) for name, value in spec.server.vars.items()} if spec.server else {}
    return all(own.get(name.removesuffix("_shared") if name not in own else name) == values[name] for name in values)
