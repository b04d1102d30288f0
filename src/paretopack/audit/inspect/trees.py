"""Official trees and the reference client's run folders, as results for the report."""

import itertools
from pathlib import Path
from typing import Any

import msgspec

from paretopack.analysis.curve import SIMULATED
from paretopack.analysis.figures import DISTRIBUTIONS, Histogram
from paretopack.audit.inspect.point import inspect_point
from paretopack.base.jsonfile import read_json
from paretopack.config.deployment import PARALLELISM
from paretopack.config.load import read_document
from paretopack.config.types import plain_numbers
from paretopack.report.model import Inspected, Result, Signature
from paretopack.runs.client import documents
from paretopack.runs.client.account import Account
from paretopack.submission.checks.official import point_power
from paretopack.submission.details import Details, PointDetails, Spread, warmup_counts
from paretopack.submission.findings import Finding
from paretopack.submission.summary import Summary, SystemSummary

INVALID_RUN = "inspect"  # the rule of such a finding
_AS_SUBMITTED = "These are the submitter's own files. paretopack cannot tell whether MLCommons accepted them."
_SERVER = (*PARALLELISM, "disaggregated", "config_summary", "config_summary_notes")
_LEVELS_ABOVE = 5  # from a point to an older layout's `systems`


class _Folder:
    """One point, with what its files disclose."""

    def __init__(self, path: Path) -> None:
        self.path, self.own = path, Account(path)
        self.disclosed = _mapping(_first([path / "point.yaml", path.parent.parent / "points" / f"{path.name}.yaml"]))
        self.system = _mapping(_description(path.absolute()))
        self.found = inspect_point(self.own, None)

    def said(self, *names: str) -> Any:
        values = (source.get(name) for name in names for source in (self.disclosed, self.system))
        return next((value for value in values if value not in (None, "")), None)

    @property
    def notes(self) -> list[str]:
        nodes = self.system.get("node_types")
        sources = [self.disclosed, self.system, *(nodes if isinstance(nodes, list) else [])]
        fields = (field for source in sources if isinstance(source, dict) for field in source.items())
        return [
            note for name, value in fields if str(name).endswith("notes") and (note := (_text(value) or "").strip())
        ]

    @property
    def curve(self) -> tuple[Path, str, str, bool]:
        model = self.said("model_name") or self.own.ran.model_params.get("name") or self.path.absolute().parent.name
        dataset = self.said("dataset", "dataset_name") or self.own.ran.performance.name or "unknown dataset"
        return self.path.parent, str(model), str(dataset), self.found.agentic


def tree_results(points: list[Path]) -> list[Result]:
    """One for each curve."""
    folders = sorted(map(_Folder, points), key=lambda folder: (folder.curve, folder.found.concurrency or 0))
    return [_result(list(curve)) for _, curve in itertools.groupby(folders, lambda folder: folder.curve)]


def _result(folders: list[_Folder]) -> Result:
    first, points = folders[0], list(map(_point, folders))
    parent, model, dataset, agentic = first.curve
    notes = tuple(dict.fromkeys(note for folder in folders for note in folder.notes))
    simulated = any(folder.found.simulated for folder in folders) or any(SIMULATED in note for note in notes)
    own_engine = any("salt_seed" in _mapping(folder.path / documents.CONFIG_FILE) for folder in folders)
    reasons = [SIMULATED] * simulated + ["It was not measured by MLCommons' reference client."] * own_engine
    reasons += ["These are run folders, with no disclosures."] * (not first.disclosed)
    invalid = [str(point.concurrency) for point in points if point.problems]
    nodes = first.system.get("node_types") or [first.system] * bool(first.system)
    described = {
        "status": "unofficial" if reasons else "as submitted",
        "simulated": simulated,
        "reasons": (reasons or [_AS_SUBMITTED])
        + [f"Invalid runs, at concurrency {', '.join(invalid)}."] * bool(invalid),
        "name": _text(first.said("system_name")) or parent.absolute().parent.name,
        "organization": _text(first.said("submitter_org_names", "submitter")) or "unnamed",
        "division": _text(first.said("division")),
        "model": model,
        "dataset": dataset,
        "agentic": agentic,
        "max_concurrency": first.said("max_supported_concurrency"),
        "points": [],
    }
    summary = documents.convert(described, Summary, f"The description of {parent}")
    summary.points = [*points]
    summary.system = SystemSummary(
        _text(first.said("system_size")),
        _text(first.said("serving_framework", "framework")),
        node_types=documents.convert(nodes, list[dict[str, Any]], f"The node types of {parent}"),
    )
    summary.findings = [
        Finding("error", problem, "paretopack", INVALID_RUN, points=[point.concurrency or 0], point_ids=[point.id])
        for point in points
        for problem in point.problems
    ]
    workload = {"precision": "model_precision", "weights": "link_to_model", "dataset_source": "dataset_link"}
    details = Details(
        {name: _text(first.said(key)) for name, key in workload.items()}, points=list(map(_details, folders))
    )
    details.workload["sampling"] = {name: _text(v) for name, v in first.own.ran.model_params.items() if name != "name"}
    if (tokenizer := Path(details.workload["sampling"].get("tokenizer_name") or "")).is_absolute():
        details.workload["sampling"]["tokenizer_name"] = tokenizer.name  # a comparison gets passed on
    signature = Signature("not signed", "This form of result has no signature.")
    return Result(summary, details, str(parent), signature, notes=notes, tells_if_simulated=False)


def _point(folder: _Folder) -> Inspected:
    found = msgspec.to_builtins(folder.found) | {"offline": _text(folder.disclosed.get("offline"))}
    try:
        power = point_power(folder.path.absolute())
    except Exception:  # the checker's own, on a stranger's file; power is then not known
        power = {}
    found |= {"power_kw": power.get("point_power_kw"), "power_estimated": power.get("mlc_estimated_power")}
    if isinstance(share := folder.system.get("tps_utilization"), int | float) and 0 < share <= 1:
        found["tps_utilization"] = share
    return documents.convert(found, Inspected, f"The point {folder.path}")


def _details(folder: _Folder) -> PointDetails:
    summary, spreads = folder.own.summary, {}
    if summary:
        listed = (summary.ttft, summary.tpot, summary.latency, summary.output_sequence_lengths)
        spreads = {
            name: _spread(one) for name, one in zip(DISTRIBUTIONS, listed, strict=True) if one and one.percentiles
        }
    used = documents.convert(
        folder.disclosed.get("nodes_used") or [], list[dict[str, Any]], f"{folder.path}: nodes_used"
    )
    ids = [node.get("system_node_ensemble_id") for node in folder.system.get("node_types") or []]
    counts = {ids.index(key): n.get("nodes") for n in used if (key := n.get("system_node_ensemble_id")) in ids}
    server = {name: folder.said(name) for name in (*_SERVER, "speculative_decoding")}
    return PointDetails(
        server=server | {"config_summary": None} if isinstance(server["config_summary"], dict) else server,
        nodes_used=documents.convert(counts, dict[int, int], f"{folder.path}: nodes_used"),
        warmup=warmup_counts(folder.disclosed.get("warmup")),
        spreads=spreads,
    )


def _spread(known: documents.Statistics) -> Spread:
    try:
        buckets = msgspec.convert(known.histogram["buckets"], list[tuple[float, float]])
        bars = Histogram(
            [low for low, _ in buckets] + [buckets[-1][1]], msgspec.convert(known.histogram["counts"], list[int])
        )
    except (msgspec.ValidationError, LookupError, TypeError):
        bars = None
    return Spread(known.percentiles, known.avg, known.min, known.max, bars)


def _description(point: Path) -> Path | None:
    """An older layout has it beside the points, or in `systems` under the name of a folder above them."""
    above = list(point.parents)[:_LEVELS_ABOVE]
    own = [path for folder in (point, *above[:2]) for path in sorted(folder.glob("system_desc*.json"))]
    return _first(own + [folder / "systems" / f"{named.name}.json" for folder in above for named in above])


def _first(paths: list[Path]) -> Path | None:
    return next((path for path in paths if path.is_file()), None)


def _mapping(path: Path | None) -> dict[str, Any]:
    if path is None or not path.is_file():
        return {}
    data = read_json(path) if path.suffix == ".json" else plain_numbers(read_document(path).data)
    return data if isinstance(data, dict) else {}


def _text(value: Any) -> str | None:
    return ", ".join(map(str, value)) if isinstance(value, list) else None if value is None else str(value)
