"""The plan: everything that one invocation will do, frozen when the workflow is read.

Jobs get the plan and never read `sut.yaml`, so editing that file during a run changes nothing.
"""

from typing import Any

from pydantic import BaseModel

from paretopack.config.benchmark import Dataset
from paretopack.config.seeds import SeedSet
from paretopack.config.sut import Sut
from paretopack.plan.regions import Region, Regions, regions_for


class DatasetFacts(BaseModel):
    sha256: str  # of the file
    samples: int | None = None  # these two are unknown until a URL has been fetched
    prompts_sha256: str | None = None  # of the rendered prompts


class ServerSettings(BaseModel):
    """One point's server. Every variable is filled in; `PORT` stands for the port, which is chosen later."""

    start: str
    env: dict[str, str]
    vars: dict[str, str | list[str]]
    files: dict[str, str]  # digests, by the name in the config


class Point(BaseModel):
    concurrency: int
    region: Region | None
    attempt: int
    min_duration_s: float
    min_passes: int
    warmup_requests: int
    server: ServerSettings | None
    facts: dict[str, Any] = {}  # what the key hashes
    key: str = ""
    accuracy: bool = False
    run: str | None = None  # the stored run that serves, as `<key>/<try>`
    why: str = ""  # why the point is kept, or measured
    unused_tries: list[dict[str, Any]] = []
    receipt: str = ""  # stands for the run in the names of all derived files

    @property
    def label(self) -> str:
        return f"concurrency {self.concurrency}"


class Plan(BaseModel):
    config: Sut
    config_file: str
    seeds: SeedSet
    performance: DatasetFacts
    accuracy: list[DatasetFacts]
    c_max: int
    points: list[Point]
    notes: list[str] = []
    # Digests of what else goes into the results. `paretopack plan` does without them.
    inputs: dict[str, str] = {}
    invocation: str = ""

    @property
    def regions(self) -> Regions | None:
        return regions_for([point.concurrency for point in self.points], self.c_max)

    @property
    def pending(self) -> list[Point]:
        return [point for point in self.points if point.run is None]

    @property
    def datasets(self) -> list[tuple[Dataset, DatasetFacts]]:
        """The performance dataset, then those for accuracy."""
        benchmark = self.config.benchmark
        return [
            (benchmark.performance, self.performance),
            *zip(benchmark.accuracy, self.accuracy, strict=True),
        ]
