"""The plan: everything that one invocation will do, made once, before Snakemake starts a job.

Jobs get the plan and never read `sut.yaml`, so editing that file during a run changes nothing.
"""

import os
from dataclasses import dataclass, field, replace

from pydantic import BaseModel

from paretopack.base.text import count
from paretopack.config.datasets import Dataset
from paretopack.config.deployment import Deployment
from paretopack.config.layers import Layers
from paretopack.config.seeds import SeedSet
from paretopack.config.sut import Sut
from paretopack.datasets.facts import DatasetFacts
from paretopack.plan.regions import Regions, regions_for
from paretopack.plan.spec import Decision, Role
from paretopack.runs.store import Store


class Inherited(BaseModel):
    """A run that came with an earlier bundle, as that disclosed it."""

    bundle: str  # the digest of the first that held it
    software: dict[str, str]
    deployment: Deployment | None  # None once the config's is known to hold for it too


class EarlierRun(BaseModel):
    sha256: str
    figures: dict[str, float | None] | None


class Ancestor(BaseModel):
    """A bundle that was extended."""

    sha256: str
    signer: str
    runs: dict[int, str]  # their digests, by concurrency
    figures: dict[int, dict[str, float | None]] = {}  # of those runs, in brief. An older bundle lists none
    extra_runs: dict[str, EarlierRun] | None = None  # its rates and trials, by id. None: an older bundle does not say


@dataclass(frozen=True)
class TuneOrder:
    """The tuned file is made from the config's own text, which may hold a password, and so is read again."""

    layers: Layers
    digests: list[str]  # of its files
    as_json: bool = False


@dataclass(frozen=True, kw_only=True)
class Plan:
    config: Sut
    config_file: str
    seeds: SeedSet
    performance: DatasetFacts
    accuracy: list[DatasetFacts]
    c_max: int
    target_cohort: str
    workdir: str  # the server's, in a form that a copy of the project shares
    tree_format: int = 2  # an older bundle's tree is rebuilt in its own. 1 had no parts of a node, and no CPU systems
    decisions: list[Decision] = field(default_factory=list)  # in the order of `Role`, with repeats before the asides
    search: Decision | None = None  # the first trial of a search that has not ended
    lineage: list[Ancestor] = field(default_factory=list)  # oldest first
    inherited: dict[str, Inherited] = field(default_factory=dict)  # by the run's digest
    kept_choices: list[str] = field(default_factory=list)  # in words; see choices.py
    # The rest is known only to a command that runs the graph.
    inputs: dict[str, str] = field(default_factory=dict)  # digests of what else goes into the results
    invocation: str = ""
    signs: bool = False
    on_cluster: bool = False
    quick: bool = False  # it only tries the starts, and measures no point
    tunes: bool = False  # it runs trials, and is `quick` too
    tuning: TuneOrder | None = None  # where the config has `tune`

    def point(self, receipt: str) -> Decision:
        return next(point for point in (*self.decisions, self.search) if point and point.receipt == receipt)

    def having(self, *roles: Role) -> list[Decision]:
        """Without the repeats."""
        return [point for point in self.decisions if point.spec.role in roles and not point.spec.is_repeat]

    @property
    def repeats(self) -> list[Decision]:
        return [point for point in self.decisions if point.spec.is_repeat]

    @property
    def points(self) -> list[Decision]:
        """Those of the official tree."""
        return self.having(Role.CURVE, Role.OFFLINE)

    @property
    def results(self) -> list[Decision]:
        return [point for point in self.decisions if not point.spec.role.is_aside]

    @property
    def asides(self) -> list[Decision]:
        return [point for point in self.decisions if point.spec.role.is_aside]

    @property
    def audit(self) -> Decision | None:
        return next(iter(self.having(Role.AUDIT)), None)

    @property
    def to_measure(self) -> list[Decision]:
        return [point for point in (*self.decisions, self.search) if point and point.needs_load and not point.postponed]

    @property
    def postponed(self) -> list[Decision]:
        return [point for point in (*self.decisions, self.search) if point and point.needs_load and point.postponed]

    @property
    def work_in_words(self) -> str:
        others = [point.spec.label for point in self.to_measure if point.spec.role.is_aside]
        others += ["the search"] * (self.search in self.to_measure)
        repeats = sum(point.spec.is_repeat for point in self.to_measure)
        points = count(len(self.to_measure) - len(others) - repeats, "point")
        return " and ".join([points, *[count(repeats, "repeat")] * bool(repeats), *others])

    @property
    def store(self) -> Store:
        return Store(self.config.output)

    @property
    def commands_folder(self) -> str:
        return self.config.server.workdir if self.config.server else os.path.dirname(self.config_file)

    @property
    def levels(self) -> list[int]:
        return [point.spec.concurrency for point in self.having(Role.CURVE)]

    @property
    def regions(self) -> Regions | None:
        if self.config.work:  # the rules know only tokens
            return None
        return regions_for(self.levels, self.c_max, self.config.sweep.c_min_override)

    @property
    def elected(self) -> int | None:
        """The concurrency of the point that also stands as the Offline result."""
        elects = self.regions and not self.having(Role.OFFLINE) and not self.config.benchmark.is_agentic
        return self.c_max if elects else None

    @property
    def offline_pair(self) -> list[Decision]:
        """The point at C_max and the dedicated Offline run, where there are both."""
        pair = [
            point for point in self.points if point.spec.role is Role.OFFLINE or point.spec.concurrency == self.c_max
        ]
        return pair if len(pair) == 2 else []

    @property
    def datasets(self) -> list[tuple[Dataset, DatasetFacts]]:
        """The performance dataset, then those for accuracy."""
        benchmark = self.config.benchmark
        return [(benchmark.performance, self.performance), *zip(benchmark.accuracy, self.accuracy, strict=True)]

    def with_trials(self, trials: list[Decision]) -> "Plan":
        firsts = [point for point in self.results if not point.spec.is_repeat]
        return replace(self, decisions=[*firsts, *trials, *self.repeats, *self.asides], search=None)
