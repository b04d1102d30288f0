"""A point: what is to be measured, and what the plan decides about it."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal

from paretopack.base.files import sha256_json
from paretopack.config.deployment import Deployment
from paretopack.config.sweep import Replay
from paretopack.loadgen.loads import Conversations, Load
from paretopack.plan.regions import Region
from paretopack.system.settings import ServerSettings


class Role(StrEnum):
    CURVE = "curve"
    OFFLINE = "offline"  # a dedicated Offline run
    EXTRA = "extra"  # beside the curve, and never official
    TRIAL = "trial"  # one step of a search
    AUDIT = "audit"  # the test for cached responses
    FINGERPRINT = "fingerprint"  # the probes that tell one model from another

    @property
    def is_aside(self) -> bool:
        """Such a run sends prompts of its own, and has no figures."""
        return self in (Role.AUDIT, Role.FINGERPRINT)

    @property
    def in_tree(self) -> bool:
        return self in (Role.CURVE, Role.OFFLINE)

    def point_id(self, load: Load) -> str:
        return {Role.CURVE: load.name, Role.EXTRA: load.name, Role.TRIAL: f"trial-{load.name}"}.get(self, self.value)


@dataclass(frozen=True, kw_only=True)
class PointSpec:
    load: Load
    role: Role
    region: Region | None = None
    attempt: int
    repeat: int = 1  # only the first is on the curve, and in the official tree
    min_duration_s: float
    min_passes: int
    steady_window: bool
    warmup_requests: int
    server: ServerSettings | None
    deployment: Deployment
    time_limit_s: float | None
    adopted: str | None  # the folder of a run that was made by hand
    replay: Replay | None
    wants_accuracy: bool | None  # by the config
    facts: dict[str, Any] = field(default_factory=dict)  # see keys.py
    setup: dict[str, str] = field(default_factory=dict)  # see setup.py

    @property
    def id(self) -> str:
        return self.first_id + self._suffix

    @property
    def first_id(self) -> str:
        """Of the point's first run."""
        return self.role.point_id(self.load)

    @property
    def is_repeat(self) -> bool:
        return self.repeat > 1

    @property
    def in_tree(self) -> bool:
        return self.role.in_tree and not self.is_repeat

    @property
    def _suffix(self) -> str:
        return f"_{self.repeat}" if self.is_repeat else ""

    def with_repeat(self, name: str) -> str:
        return f"{name} (repeat {self.repeat})" if self.is_repeat else name

    @property
    def label(self) -> str:
        named = {Role.OFFLINE: "Offline", Role.AUDIT: "the audit run", Role.TRIAL: f"the trial at {self.load}"}
        named |= {Role.FINGERPRINT: "the fingerprint"}
        return self.with_repeat(named.get(self.role, str(self.load)))

    @property
    def kind(self) -> Literal["concurrency", "offline", "rate", "trace"]:
        """As it is published."""
        return "offline" if self.role is Role.OFFLINE else self.load.kind

    @property
    def concurrency(self) -> int:
        return self.load.concurrency

    @property
    def series(self) -> str:
        """Points of one series share a count of tries, so that no two of their runs have the same salts.

        A repeat has its own, so its runs neither serve the point nor count as tries at it.
        """
        return self.role.value if self.role.is_aside else self.load.name + self._suffix

    @cached_property
    def key(self) -> str:
        return f"{self.series}-{sha256_json(self.facts)[:16]}"

    @property
    def is_agentic(self) -> bool:
        return isinstance(self.load, Conversations)


@dataclass(frozen=True)
class Decision:
    spec: PointSpec
    accuracy: bool = False  # whether the point carries it
    run: str | None = None  # the stored run that serves, as `<key>/<try>`
    why: str = ""  # why the point is kept, or measured
    unused_tries: list[dict[str, Any]] = field(default_factory=list)
    receipt: str = ""  # stands for the run in the names of all derived files
    postponed: bool = False  # `run --points` leaves it for later

    @property
    def is_scored(self) -> bool:
        return self.accuracy or self.spec.is_agentic

    @property
    def needs_load(self) -> bool:
        return not (self.run or self.spec.adopted)
