"""`croissant.json`: the bundle's two tables as a Croissant 1.1 dataset, and in PROV-O what they came from."""

import csv
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from paretopack.analysis.curve import SIMULATED, Curve, MeasuredPoint
from paretopack.base import files
from paretopack.bundle.columns import MEANINGS, TEXT_COLUMNS
from paretopack.config import urls
from paretopack.config.datasets import Dataset
from paretopack.datasets.facts import DatasetFacts
from paretopack.submission.tree.point_files import dataset_link

CROISSANT_FILE, POINTS_FILE, REQUESTS_FILE = "croissant.json", "points.csv", "requests.parquet"
Node = dict[str, Any]
_OWN_TERMS = """arrayShape citeAs column containedIn equivalentProperty extract field fileObject fileProperty fileSet
format includes isArray isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated replace
samplingRate separator source subField transform"""
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "prov": "http://www.w3.org/ns/prov#",
    "conformsTo": "dct:conformsTo",
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{name: {"@id": f"cr:{name}", "@type": "@json"} for name in ("data", "examples")},
    **{name: {"@container": "@language"} for name in ("name", "description")},
    **{name: f"cr:{name}" for name in _OWN_TERMS.split()},
}
_ABOUT = "The figures and the requests of an endpoint's benchmark. MLCommons has not reviewed or approved them."


def croissant(curve: Curve, facts: list[DatasetFacts], folder: Path) -> Node:
    """`folder` holds the two tables. A link is a digest, so it names the same thing wherever that lies."""
    config, plan = curve.plan.config, curve.plan
    datasets = [_dataset(dataset, known) for (dataset, _), known in zip(plan.datasets, facts, strict=True)]
    runs = list({one.stored.sha256: one for one in reversed(curve.results)}.values())[::-1]
    started = [at for one in runs if (at := one.stored.performance.outcome.started_at)]
    with (folder / POINTS_FILE).open(encoding="utf-8-sig", newline="") as file:
        columns = {name: _type_named(name) for name in next(csv.reader(file))}
    fields = {field.name: _type_of(field.type) for field in pq.read_schema(folder / REQUESTS_FILE)}
    earlier = [_entity(ancestor.sha256, "An earlier bundle") for ancestor in plan.lineage]
    described = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.1",
        "name": config.name,
        "description": f"{SIMULATED} {_ABOUT}" if curve.simulated else _ABOUT,
        "creator": {"@type": "sc:Organization", "name": config.submission.organization},
        "dateCreated": max(started, default="")[:10],
        "version": f"{len(plan.lineage) + 1}.0.0",
        "prov:wasDerivedFrom": [
            *{one["@id"]: one for one in datasets}.values(),
            *(_run(one, datasets) for one in runs),
        ],
        "prov:wasRevisionOf": earlier,
        "distribution": [
            _file(folder / POINTS_FILE, "text/csv"),
            _file(folder / REQUESTS_FILE, "application/x-parquet"),
        ],
        "recordSet": [
            _records("points", POINTS_FILE, "A row for each point, trial and repeat.", columns),
            _records(
                "requests", REQUESTS_FILE, "A row for each measured request. `point` is an id of `points`.", fields
            ),
        ],
    }
    return {name: value for name, value in described.items() if value}


def _entity(sha256: str, label: str) -> Node:
    return {"@id": f"urn:sha256:{sha256}", "@type": "prov:Entity", "prov:label": label}


def _dataset(dataset: Dataset, facts: DatasetFacts) -> Node:
    """One that has no file is named by the digest of its prompts, or else of its name."""
    link, sha256 = dataset_link(dataset, facts), facts.sha256 or facts.prompts_sha256 or files.sha256_json(dataset.name)
    node = _entity(sha256, dataset.name)
    node |= {"prov:atLocation": link} if urls.is_url(link) else {}
    node |= {"dct:license": dataset.licence} if dataset.licence else {}
    return node | (
        {"prov:wasDerivedFrom": _entity(dataset.origin.sha256, "Its Croissant file")} if dataset.origin else {}
    )


def _run(measured: MeasuredPoint, datasets: list[Node]) -> Node:
    stored, used = measured.stored, datasets if measured.point.accuracy else datasets[:1]
    activity: Node = {"@type": "prov:Activity", "prov:label": f"Measuring {measured.spec.id}"}
    activity["prov:used"] = [{"@id": name} for name in dict.fromkeys(one["@id"] for one in used)]
    if at := stored.performance.outcome.started_at:
        activity["prov:startedAtTime"] = {"@value": at, "@type": "http://www.w3.org/2001/XMLSchema#dateTime"}
    return _entity(stored.sha256, f"runs/{stored.name}/run.json") | {"prov:wasGeneratedBy": activity}


def _file(path: Path, media_type: str) -> Node:
    described = {"@type": "cr:FileObject", "@id": path.name, "name": path.name, "contentUrl": path.name}
    return described | {"encodingFormat": media_type, "sha256": files.sha256_file(path)}


def _records(name: str, file: str, about: str, types: dict[str, str]) -> Node:
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"{name}/{column}",
            "name": column,
            **({"description": MEANINGS[column]} if column in MEANINGS else {}),
            "dataType": kind,
            "source": {"fileObject": {"@id": file}, "extract": {"column": column}},
        }
        for column, kind in types.items()
    ]
    return {"@type": "cr:RecordSet", "@id": name, "name": name, "description": about, "field": fields}


def _type_named(column: str) -> str:
    return "sc:Text" if column in TEXT_COLUMNS else "sc:Boolean" if column == "simulated" else "sc:Float"


def _type_of(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind):
        return "sc:Integer"
    return "sc:Float" if pa.types.is_floating(kind) else "sc:Boolean" if pa.types.is_boolean(kind) else "sc:Text"
