"""`manifest.json`: what a bundle was made from, and what it names by digest alone."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from pydantic import BaseModel, Field, ValidationError

from paretopack.analysis.tries import State, Try, brief, number_of
from paretopack.base.errors import ParetopackError
from paretopack.base.jsonfile import read_json
from paretopack.datasets.facts import DatasetFacts
from paretopack.plan.model import Ancestor, EarlierRun, Inherited
from paretopack.plan.spec import PointSpec
from paretopack.submission.summary import Summary

FORMAT = 1
MANIFEST_FILE = "manifest.json"
SUMMARY_FILE = "summary.json"
DETAILS_FILE = "details.json"
REPORT_FILE = "report.html"
CONFIG_FILE = "workflow/sut.yaml"
REQUIREMENTS_FILE = "workflow/requirements.txt"


class DatasetEntry(DatasetFacts):
    name: str
    size: int | None  # None for a dataset that only the reference client has
    included: bool
    predefined: str | None
    url: str | None


class RunEntry(BaseModel):
    concurrency: int
    run: Annotated[str, Field(pattern=r"^\w[\w-]*/\d+$")]
    sha256: str
    inherited: Inherited | None = None

    @property
    def table(self) -> str:
        """Its timings and token counts, which a bundle without the responses has in their place."""
        return f"tables/{self.run.replace('/', '.')}.parquet"


class ServerFile(BaseModel):
    name: str
    sha256: str
    included: bool
    secrets_masked: bool


class Manifest(BaseModel):
    format: int = FORMAT
    tree_format: int = 1  # see Plan
    simulated: bool
    paretopack: str
    python: str
    source_sha256: str
    config_sha256: str
    requirements_sha256: str | None = None
    tokenizer_sha256: str
    responses: bool
    datasets: list[DatasetEntry]  # for performance, then for accuracy
    server_files: list[ServerFile]
    runs: list[RunEntry]
    extra_runs: list[RunEntry] = []  # at arrival rates, then a search's trials, and then the repeats
    audit_run: RunEntry | None
    fingerprint_run: RunEntry | None = None
    unused_tries: list[dict[str, Any]]
    other_tries: list[dict[str, Any]] = []  # at the same loads, under other settings
    lineage: list[Ancestor]  # oldest first

    @property
    def results(self) -> list[RunEntry]:
        return [*self.runs, *self.extra_runs]

    def left_out(self, specs: list[PointSpec]) -> list[Try]:
        """An older entry names no point, but its run's name starts with the point's series."""
        ids = {spec.series: spec.id for spec in reversed(specs)}
        listed: dict[State, list[dict[str, Any]]] = {"unused": self.unused_tries, "other settings": self.other_tries}
        return [
            msgspec.convert(
                {"point_id": ids.get(series := entry["run"].partition("-")[0], series)}
                | entry
                | {"state": state, "number": number_of(entry["run"])},
                Try,
            )
            for state, entries in listed.items()
            for entry in entries
        ]

    def changes(self) -> list[dict[str, Any]]:
        """For each bundle that was extended, what the next did to its points."""
        steps = [ancestor.runs for ancestor in self.lineage] + [{run.concurrency: run.sha256 for run in self.runs}]
        return [
            {
                "sha256": ancestor.sha256,
                "signer": ancestor.signer,
                "kept": sorted(level for level in after if before.get(level) == after[level]),
                "added": sorted(set(after) - set(before)),
                "replaced": sorted(level for level in after if before.get(level, after[level]) != after[level]),
                "withdrawn": sorted(set(before) - set(after)),
            }
            for ancestor, before, after in zip(self.lineage, steps, steps[1:], strict=False)
        ]


def as_ancestor(sha256: str, signer: str, manifest: Manifest, summary: Summary) -> Ancestor:
    """What a later bundle lists of this one."""
    points = summary.every_point
    extras = zip(
        [*(p for p in points if not p.role.in_tree), *(summary.repeats or [])], manifest.extra_runs, strict=False
    )
    return Ancestor(
        sha256=sha256,
        signer=signer,
        runs={entry.concurrency: entry.sha256 for entry in manifest.runs},
        figures={point.concurrency: brief(point) for point in points if point.concurrency and point.role.in_tree},
        extra_runs={point.id: EarlierRun(sha256=entry.sha256, figures=brief(point)) for point, entry in extras},
    )


def read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate(read_json(folder / MANIFEST_FILE))
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise ParetopackError(f"its {MANIFEST_FILE} is malformed at {where}") from None
