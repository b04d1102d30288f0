"""The one place where a config is rebuilt to measure the same again: for a bundle, or for an auditor.

A new key goes into every bundle unless it is in `_PRIVATE`, and reaches an auditor's run only if it is in `_REPEATED`.
"""

import json
import math
from typing import Any, TypeVar

from paretopack.analysis.curve import Curve, MeasuredPoint
from paretopack.bundle.own_servers import own_servers, write_into
from paretopack.config import presets
from paretopack.config.accuracy import AccuracyDataset
from paretopack.config.benchmark import Counting
from paretopack.config.sweep import RunSettings, Sweep
from paretopack.config.types import as_list, merged
from paretopack.plan import keys
from paretopack.plan.model import Plan
from paretopack.plan.points import point_settings
from paretopack.plan.spec import Role
from paretopack.runs.stored import StoredRun

Data = dict[str, Any]
_Run = TypeVar("_Run", bound=RunSettings)
# The submitter's keys and paths. A stranger's bundle must not bring them either.
_PRIVATE = (
    "output submission.signing_key submission.extends submission.extends_signer system.description client.command tune"
    " budget"
)
_TOKENIZER = "./inputs/tokenizer"
_REPEATED = """benchmark sweep slo warmup bundle submission.model audit.cached_responses endpoint.url endpoint.model
endpoint.api endpoint.dialect endpoint.stream endpoint.extra_body client.engine client.stall_timeout_s
client.max_error_rate client.fresh_salts rate_limit cost fingerprint"""
# All that a scorer may be told by a bundle that is not trusted. Other options name programs and addresses.
HARMLESS_OPTIONS = ("num_instances", "subset", "split", "swebench_template", "lcb_version")


def runs_in(data: Data) -> list[Data]:
    sweep = data["sweep"]
    return [
        *sweep.get("points", []),
        *sweep.get("rates", []),
        *sweep.get("speeds", []),
        *filter(None, [sweep.get("offline")]),
    ]


def datasets_in(data: Data) -> list[Data]:
    return [data["benchmark"]["performance"], *as_list(data["benchmark"].get("accuracy") or [])]


def make_portable(data: Data) -> None:
    for block, _, key in (name.rpartition(".") for name in _PRIVATE.split()):
        (data.get(block, {}) if block else data).pop(key, None)
    for run in runs_in(data):
        run.pop("run", None)
    data["benchmark"]["tokenizer"] = _bundled(data["benchmark"].get("tokenizer"))


def _bundled(tokenizer: Any) -> Data | str:
    given = tokenizer if isinstance(tokenizer, dict) else {"name": tokenizer}
    if given.get("name") in (None, Counting.SERVER):
        return Counting.SERVER.value
    return {"name": _TOKENIZER, "stand_in": True} if given.get("stand_in") else _TOKENIZER


def for_bundle(curve: Curve) -> Data:
    """Every point is written out, since which of them carry accuracy depended on the submitter's earlier runs."""
    config = curve.plan.config
    data = config.model_dump(mode="json", exclude_defaults=True)
    if config.benchmark.preset:
        data["benchmark"] = presets.written_out(config.benchmark)
        data["endpoint"]["api"] = config.endpoint.api
    data["client"] = data.get("client", {}) | {"engine": config.engine}
    if config.submission.official:
        data["submission"]["target_cohort"] = curve.plan.target_cohort
    sweep = data["sweep"]
    sweep["points"] = [point.model_dump(exclude_defaults=True) for point in point_settings(config)[0]]
    extras = [(name, sweep[name][place]) for name, place in config.sweep.extras]
    for listed in dict(extras):
        sweep[listed] = [run for name, run in extras if name == listed]
    for run, measured in zip(
        [*sweep["points"], *(run for _, run in extras)], curve.having(Role.CURVE, Role.EXTRA), strict=True
    ):
        run |= _replays(curve, measured) | {"accuracy": measured.point.accuracy}
    for measured in curve.having(Role.OFFLINE):
        sweep["offline"] |= _replays(curve, measured)
    if trials := curve.having(Role.TRIAL):
        sweep["search"]["replay"] = [
            {"at": m.spec.load.level, "accuracy": m.point.accuracy, **replay_of(m.stored)} for m in trials
        ]
    write_into(sweep, curve.plan, own_servers(curve.plan, [measured.stored for measured in curve.results]))
    make_portable(data)
    return data


def _replays(curve: Curve, measured: MeasuredPoint) -> Data:
    """An adopted run has no repeats, and the bundle's config no longer says that it was adopted."""
    data: Data = {"replay": replay_of(measured.stored)}
    if later := [replay_of(one.stored) for one in curve.repeats if one.spec.first_id == measured.spec.id]:
        return data | {"replay_repeats": later}
    return data | ({"repeats": 1} if curve.plan.config.sweep.repeats > 1 else {})


def replay_of(stored: StoredRun) -> dict[str, int]:
    """What makes a rerun send the same requests."""
    run, passes = stored.run, math.ceil(stored.sent / stored.performance.samples)
    return run.facts.get("replay") or {"try_number": run.try_number, "passes": passes}


def without_replays(sweep: Sweep) -> Sweep:
    """The bundle's own config may be the start of the next. A point that is then measured again is no rerun."""

    def plain(run: _Run) -> _Run:
        return run.model_copy(update={"replay": None, "replay_repeats": [], "server": None}) if run.replay else run

    return sweep.model_copy(
        update={
            "points": list(map(plain, sweep.points)),
            "rates": list(map(plain, sweep.rates)),
            "speeds": list(map(plain, sweep.speeds)),
            "offline": sweep.offline and plain(sweep.offline),
            "search": sweep.search and sweep.search.model_copy(update={"replay": []}),
        }
    )


def for_auditor(plan: Plan, levels: list[int], servers: dict[str, Data], *, launches: bool, trust: bool) -> Data:
    """`plan` is a bundle's. With `levels`, only those points. What could run code or reach for secrets stays behind.

    `servers` are the points' own, which the config of an older bundle lacks.
    """
    config, theirs, data = plan.config, plan.config.model_dump(mode="json"), Data()
    theirs["benchmark"] = presets.written_out(config.benchmark)
    for block, _, key in (name.rpartition(".") for name in _REPEATED.split()):
        data = merged(data, {block: {key: theirs[block][key]}} if block else {key: theirs[key]})
    data["endpoint"]["headers"] = without_variables(theirs["endpoint"]["headers"])
    data["client"]["overrides"] = without_variables(theirs["client"]["overrides"]) if trust else {}
    for dataset, block in zip(config.benchmark.accuracy, data["benchmark"]["accuracy"], strict=True):
        block["judge"] = None  # it names an address and variables, so `reproduce` builds the block anew
        harmless = trust or not dataset.client_scores
        block["options"] = {n: v for n, v in scorer_options(dataset).items() if harmless or n in HARMLESS_OPTIONS}
    sweep = data["sweep"]
    for run in [*runs_in(data), *(sweep["search"] or {}).get("replay", [])]:
        run["server"] = None
    if launches:
        write_into(
            sweep, plan, {at: one | {"env": without_variables(one.get("env", {}))} for at, one in servers.items()}
        )
    sweep["max_concurrency"] = plan.c_max if plan.points else None
    if levels:
        sweep |= {
            "points": [run for run in sweep["points"] if run["concurrency"] in levels],
            "rates": [],
            "speeds": [],
            "search": None,
        }
        sweep["c_min_override"] = sweep["c_min_override"] if sweep["c_min_override"] in levels else None
        sweep["offline"] = sweep["offline"] if plan.points[-1].spec.concurrency in levels else None
    if launches:
        data |= {"deployment": theirs["deployment"], "system": {"node_types": [{}] * len(config.system.node_types)}}
        data["server"] = theirs["server"] | {"env": without_variables(theirs["server"]["env"])}
    for run in [] if launches else [*runs_in(data), sweep["search"] or {}]:
        run.pop("vars", None)
        run.pop("deployment", None)
    return data


def without_variables(value: Any) -> Any:
    """Less every entry that names an environment variable, in any spelling."""
    if not isinstance(value, dict):
        return value
    return {
        name: without_variables(item)
        for name, item in value.items()
        if isinstance(item, dict) or "$" not in json.dumps(item)
    }


def scorer_options(dataset: AccuracyDataset) -> Data:
    """Less the addresses, paths and tokens of the submitter's site."""
    return keys.essential(without_variables(dataset.options))
