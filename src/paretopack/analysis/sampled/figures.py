"""`points[].energy` and `points[].server` of the summary."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

_Amount = Annotated[float, Meta(ge=0)]


class Use(Struct, kw_only=True):
    joules: _Amount
    mean_watts: _Amount
    joules_per_output_token: _Amount | None = None
    duration_s: _Amount = 0.0
    joules_per_sample: _Amount | UnsetType = UNSET


class MeterUse(Struct):
    meter: str
    sources: list[str]
    devices: int
    joules: _Amount
    counted: bool  # false where another meter may cover the same devices


class Energy(Use, kw_only=True):
    """Measured over the window of the point's figures. It has nothing to do with the rules' provisioned power."""

    metered: str = ""  # in words
    meters: list[MeterUse] = []
    total: Use | None = None  # of the whole run, where the figures are of a steady window


class Level(Struct):
    mean: float
    max: float


class ServerFigures(Struct, kw_only=True):
    """Over the window of the point's figures, and over all replicas. What no source told is None."""

    sources: list[str] = []
    running: Level | None = None
    waiting: Level | None = None
    kv_usage: Level | None = None  # the mean of the replicas, and the highest of any
    preemptions: int | None = None
    prefix_hit_rate: float | None = None
    requests: int | None = None
    prompt_tokens: int | None = None
    output_tokens: int | None = None


class Sampled(Struct):
    energy: Energy | None = None
    server: ServerFigures | None = None
    no_energy: str | None = None  # why, where it was metered
    doubts: list[str] = []  # about the energy that is given
