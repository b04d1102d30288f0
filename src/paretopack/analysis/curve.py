"""A measured curve: the plan, with each point's run and what was derived from it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from paretopack.analysis.figures import Figures, Score
from paretopack.base.text import ascii_slug, slug
from paretopack.config.accuracy import AccuracyDataset
from paretopack.loadgen.spec import Prompt
from paretopack.plan.model import Inherited, Plan
from paretopack.plan.serving import answers_in
from paretopack.plan.spec import Decision, PointSpec, Role
from paretopack.runs.client.account import Account
from paretopack.runs.run import PhaseRun
from paretopack.runs.stored import StoredRun
from paretopack.system.facts import SystemFacts
from paretopack.system.nodes import widest
from paretopack.system.whole import as_part_of, system_of

SUBMISSION_ID = "pending-submission-id"  # MLCommons assigns the real one; this is its tools' placeholder
IMPLEMENTATION = "src/implementation"
SIMULATED = "SIMULATED: no model ran, so these figures describe no real system."


@dataclass(frozen=True)
class MeasuredPoint:
    point: Decision
    stored: StoredRun
    figures: Figures
    scores: list[Score]

    @property
    def spec(self) -> PointSpec:
        return self.point.spec

    @property
    def own(self) -> Account | None:
        return self.stored.own_account

    @property
    def model(self) -> str:
        return self.stored.system.endpoints[0].model

    def answers(self, plan: Plan) -> list[tuple[AccuracyDataset, PhaseRun]]:
        """Those that the point publishes."""
        datasets = plan.config.benchmark.accuracy if self.point.accuracy else []
        return [(d, phase) for n, d in enumerate(datasets) if (phase := answers_in(self.stored.run, plan, n))]


@dataclass(frozen=True)
class Curve:
    plan: Plan
    results: list[MeasuredPoint]
    tokenizer: str  # described in words
    prompts: list[list[Prompt]] = field(default_factory=list)  # of each dataset, as far as they are at hand
    asides: dict[Role, StoredRun] = field(default_factory=dict)
    placeholder: bool = False  # a plan's, with figures that nothing measured
    ascii_names: bool = False  # in the folders' names, as in a bundle of the first release

    @property
    def audit(self) -> StoredRun | None:
        return self.asides.get(Role.AUDIT)

    @property
    def runs(self) -> list[StoredRun]:
        return [*(measured.stored for measured in self.results), *self.asides.values()]

    @property
    def points(self) -> list[MeasuredPoint]:
        """Those of the official tree."""
        return self.having(Role.CURVE, Role.OFFLINE)

    def having(self, *roles: Role) -> list[MeasuredPoint]:
        return [measured for measured in self.firsts if measured.spec.role in roles]

    @property
    def firsts(self) -> list[MeasuredPoint]:
        return [measured for measured in self.results if not measured.spec.is_repeat]

    @property
    def repeats(self) -> list[MeasuredPoint]:
        return [measured for measured in self.results if measured.spec.is_repeat]

    @property
    def simulated(self) -> bool:
        return self.plan.config.system.simulated or any(measured.stored.system.simulated for measured in self.results)

    @property
    def model_name(self) -> str:
        name = self.plan.config.submission.model.name or self.results[0].model
        return self._slug(name.rstrip("/").rpartition("/")[2])

    @property
    def root(self) -> str:
        """The submission's folder within the tree."""
        return f"{self._slug(self.plan.config.submission.organization)}/{SUBMISSION_ID}"

    @property
    def system(self) -> SystemFacts:
        """The whole of what the runs sealed. Those that paretopack watched go first, and inherited ones last."""
        runs = sorted(self.results, key=lambda m: (m.stored.by_hand, self.inherited(m) is not None))
        if self.plan.tree_format > 1:
            return system_of([measured.stored.system for measured in runs])
        first = runs[0].stored.system
        nodes = widest(node for measured in self.results for node in measured.stored.system.server_nodes)
        return replace(first, server_nodes=nodes, why_not_captured=None) if nodes else first

    def inherited(self, measured: MeasuredPoint) -> Inherited | None:
        return self.plan.inherited.get(measured.stored.sha256)

    def system_at(self, measured: MeasuredPoint) -> SystemFacts:
        """The checker wants one description. It stands for runs made by hand, inherited, or on some of the nodes."""
        shared = measured.stored.by_hand or self.inherited(measured) or self.system.server_nodes
        if shared:
            return self.system
        return as_part_of(self.system, measured.stored.system) if self.plan.tree_format > 1 else measured.stored.system

    @property
    def system_id(self) -> str:
        return self._slug(self.plan.config.name)

    def _slug(self, name: str) -> str:
        return ascii_slug(name) if self.ascii_names else slug(name)

    @property
    def by_reference_client(self) -> bool:
        return all(measured.own for measured in self.results)

    def folder_of(self, spec: PointSpec) -> Path:
        """Within the tree."""
        return Path(self.root, "results", self.system_id, self.model_name, f"r{spec.concurrency}")

    def mark(self) -> dict[str, Any]:
        """What every file with simulated figures carries."""
        return {"simulated": True} if self.simulated or self.placeholder else {}

    def offline(self, spec: PointSpec) -> str | None:
        """How the point stands as the Offline result, if it does."""
        if spec.is_repeat:
            return None
        elected = spec.role is Role.CURVE and spec.concurrency == self.plan.elected
        return "dedicated" if spec.role is Role.OFFLINE else "elected" if elected else None
