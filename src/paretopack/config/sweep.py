"""The blocks `sweep` and `warmup`: what load is sent."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from paretopack.config.deployment import Deployment
from paretopack.config.endpoint import Server, Variables
from paretopack.config.types import Block, Folder, Fraction, NonNegative, Number, Positive, Seconds, Timeout, as_list
from paretopack.loadgen.loads import Arrivals, Trace

Concurrency = Annotated[Positive, Field(le=1_000_000)]
Rate = Annotated[Number, Field(ge=0.001, le=1_000_000)]
Repeats = Annotated[Positive, Field(le=100)]
GapCv = Annotated[Number, Field(ge=0.01, le=10)]

_OWN_SERVER = "In place of the whole `server` block. A bundle has it where a point was started otherwise."
_BESIDE_A_RATE = "For the warm-up, the accuracy questions and `{concurrency}`. Absent: the rate, rounded up."
_GAP_CV = "For bursts: the gaps' standard deviation over their mean. Absent: 1, a Poisson process."
_BESIDE_A_TRACE = 8
_PLAYED_ONCE = "A trace is played once, for as long as its window lasts."


class Replay(Block):
    """The requests of an earlier run, salts and all. A bundle's own config has it at every point."""

    try_number: Positive = Field(description="That run's, from which its salts derive.")
    passes: Positive = Field(description="Exactly so many, however long they take.")


class RunSettings(Block):
    """A dedicated Offline run."""

    attempt: Positive | None = Field(None, description="In place of the sweep's: raise it to measure this again.")
    repeats: Repeats | None = Field(None, description="In place of the sweep's.")
    min_duration_s: Seconds | None = Field(None, description="In place of the sweep's.")
    min_passes: Positive | None = Field(None, description="In place of the sweep's.")
    time_limit_s: Timeout | None = Field(None, description="In place of the sweep's.")
    vars: Variables = Field({}, description="In place of those in `server.vars`.")
    deployment: Deployment = Field(Deployment(), description="In place of the same keys in `deployment`.")
    run: Folder | None = Field(None, description="A run folder of the reference client, adopted instead of measuring.")
    replay: Replay | None = Field(None, description="Send an earlier run's requests again.")
    replay_repeats: list[Replay] = Field([], description="The same, for the second run and those after it.")
    server: Server | None = Field(None, description=_OWN_SERVER)


class PointSettings(RunSettings):
    """One point of the curve."""

    concurrency: Concurrency = Field(description="Requests in flight; conversations, on an agentic curve.")
    accuracy: bool | None = Field(None, description="Whether it carries accuracy. Absent: as the rules need.")
    steady_window: bool | None = Field(None, description="In place of the sweep's.")


class RateSettings(RunSettings):
    """An unofficial point, at which requests arrive at seeded random times."""

    rate: Rate = Field(description="Requests a second.")
    accuracy: bool | None = Field(None, description="Whether it carries accuracy. Absent: if nothing else does.")
    concurrency: Concurrency | None = Field(None, description=_BESIDE_A_RATE)
    gap_cv: GapCv | None = Field(None, description=_GAP_CV)

    @property
    def load(self) -> Arrivals:
        return _arrivals(self.rate, self.concurrency, self.gap_cv)


class SpeedSettings(RunSettings):
    """An unofficial point that replays the trace once. It takes no duration and no passes."""

    speed: Rate = Field(description="A multiple of the trace's own pace.")
    accuracy: bool | None = Field(None, description="Whether it carries accuracy. Absent: if nothing else does.")
    concurrency: Concurrency | None = Field(
        None, description=f"For the warm-up, the accuracy questions and `{{concurrency}}`. Absent: {_BESIDE_A_TRACE}."
    )

    @property
    def load(self) -> Trace:
        return Trace(self.concurrency or _BESIDE_A_TRACE, self.speed)

    @model_validator(mode="after")
    def _plays_once(self) -> Self:
        if self.min_duration_s is not None or self.min_passes or self.run:
            raise ValueError(f"{_PLAYED_ONCE} Remove `min_duration_s`, `min_passes` and `run`.")
        return self


class Tried(Replay):
    """A trial of an earlier search."""

    at: Rate = Field(description="Its rate, concurrency or speed.")
    accuracy: bool = Field(False, description="Whether it carries accuracy.")
    server: Server | None = Field(None, description=_OWN_SERVER)


class Search(Block):
    """A search for the highest load that meets `slo`. It doubles the load until that fails, and then bisects."""

    over: Literal["rate", "concurrency", "speed"] = Field(description="`rate`, `concurrency`, or a trace's `speed`.")
    start: Rate = Field(1.0, description="The first trial's load. A good guess saves trials.")
    limit: Rate = Field(100_000.0, description="The highest that is tried.")
    precision: Annotated[Fraction, Field(ge=0.01)] = Field(
        0.05, description="It ends once a load that is so much higher has failed."
    )
    attempt: Positive | None = Field(None, description="In place of the sweep's: raise it to search again.")
    min_duration_s: Seconds | None = Field(None, description="Of each trial, in place of the sweep's.")
    min_passes: Positive | None = Field(None, description="In place of the sweep's.")
    vars: Variables = Field({}, description="In place of those in `server.vars`.")
    concurrency: Concurrency | None = Field(None, description="As at a rate, or at a speed.")
    gap_cv: GapCv | None = Field(None, description=_GAP_CV)
    time_limit_s: Timeout | None = Field(None, description="Of the whole search, which is one job on a cluster.")
    replay: list[Tried] = Field([], description="Just these trials. A bundle's own config has them.")

    def open_load(self, level: float) -> Arrivals | Trace | None:
        """A trial's. None where the search is over concurrency."""
        if self.over == "speed":
            return Trace(self.concurrency or _BESIDE_A_TRACE, level)
        return _arrivals(level, self.concurrency, self.gap_cv) if self.over == "rate" else None

    @model_validator(mode="after")
    def _bounds(self) -> Self:
        if self.start > self.limit:
            raise ValueError("`start` is above `limit`. Lower it.")
        if self.over == "concurrency" and any(load % 1 for load in (self.start, self.limit)):
            raise ValueError("A concurrency is a whole number. Change `start` or `limit`.")
        if self.gap_cv and self.over != "rate":
            raise ValueError("`gap_cv` is for a search over `rate`. Remove it.")
        if self.over == "speed" and (self.min_duration_s is not None or self.min_passes):
            raise ValueError(f"{_PLAYED_ONCE} Remove `min_duration_s` and `min_passes`.")
        return self


def _arrivals(rate: float, concurrency: int | None, gap_cv: float | None) -> Arrivals:
    return Arrivals(concurrency or math.ceil(rate), rate, None if gap_cv == 1 else gap_cv)


def _rates(value: Any) -> Any:
    if isinstance(value, str) and "," in value:
        raise ValueError("Put the list in brackets: [5, 10, 20].")
    return [rate if isinstance(rate, dict | RateSettings) else {"rate": rate} for rate in as_list(value)]


def _speeds(value: Any) -> Any:
    if isinstance(value, str) and "," in value:
        raise ValueError("Put the list in brackets: [1, 2, 4].")
    speeds = [one.lower().strip("x\u00d7 ") if isinstance(one, str) else one for one in as_list(value)]
    return [speed if isinstance(speed, dict | SpeedSettings) else {"speed": speed} for speed in speeds]


def _search(value: Any) -> Any:
    return {"over": value} if isinstance(value, str) else value


def _point(value: Any) -> Any:
    if isinstance(value, dict) and "rate" in value:
        raise ValueError("Arrival rates have a list of their own. Move this to `sweep.rates`.")
    if isinstance(value, dict) and "speed" in value:
        raise ValueError("A trace's speeds have a list of their own. Move this to `sweep.speeds`.")
    return value if isinstance(value, dict) else {"concurrency": value}


def _offline(value: Any) -> Any:
    if isinstance(value, str) and value.lower() in ("elected", "dedicated"):
        return {} if value.lower() == "dedicated" else None
    if not isinstance(value, dict | RunSettings):
        raise ValueError("Give `elected`, `dedicated`, or the settings of a dedicated run.")
    return value


Point = Annotated[PointSettings, BeforeValidator(_point, json_schema_input_type=int | PointSettings)]
Offline = Annotated[
    RunSettings | None,
    BeforeValidator(_offline, json_schema_input_type=Literal["elected", "dedicated"] | RunSettings | None),
]


class Sweep(Block):
    """The points to measure. Give `points`, `max_concurrency`, `rates`, `speeds` or `search`, or several of them."""

    points: list[Point] = Field([], max_length=1000, description="Concurrencies, or blocks with a `concurrency`.")
    max_concurrency: Concurrency | None = Field(
        None, description="C_max. Absent: the highest point. Without `points`, a legal set is chosen."
    )
    c_min_override: Annotated[Positive, Field(le=32)] | None = Field(
        None, description="The point from which the regions count. Absent: the lowest."
    )
    min_duration_s: Seconds | None = Field(
        None,
        description="Absent: the rules' 600 s up to concurrency 32, else 1,200 s (2,400 s agentic). "
        "0: just `min_passes`.",
    )
    min_passes: Positive = Field(1, description="Whole passes over the performance dataset.")
    steady_window: bool = Field(False, description="Run enough passes, and long enough, for a steady window.")
    offline: Offline = Field(
        None, description="`elected` (the default), `dedicated`, or the settings of a dedicated run."
    )
    rates: Annotated[
        list[RateSettings], BeforeValidator(_rates, json_schema_input_type=float | list[float | RateSettings])
    ] = Field([], max_length=1000, description="Arrival rates, in requests a second, or blocks with a `rate`.")
    speeds: Annotated[
        list[SpeedSettings],
        BeforeValidator(_speeds, json_schema_input_type=float | str | list[float | str | SpeedSettings]),
    ] = Field([], max_length=1000, description="Multiples of a trace's pace, or blocks with a `speed`.")
    search: Annotated[Search, BeforeValidator(_search, json_schema_input_type=str | Search)] | None = Field(
        None, description="`rate`, `concurrency`, `speed`, or a block. It needs `slo`."
    )
    time_limit_s: Timeout | None = Field(
        None, description="Of each point's job on a cluster. Absent: a generous guess."
    )
    attempt: Positive = Field(1, description="Raise it to measure every point again.")
    repeats: Repeats = Field(1, description="Independent runs of each point, for `diff`. The curve takes the first.")

    @property
    def extras(self) -> dict[tuple[str, int], RateSettings | SpeedSettings]:
        """The points beside the curve in the plan's order, each by its place under `sweep`."""
        rates = sorted(enumerate(self.rates), key=lambda pair: (pair[1].rate, pair[1].gap_cv or 1))
        speeds = sorted(enumerate(self.speeds), key=lambda pair: pair[1].speed)
        return {**{("rates", n): run for n, run in rates}, **{("speeds", n): run for n, run in speeds}}

    @property
    def servers(self) -> dict[tuple[str | int, ...], Server]:
        """The points' own blocks, each by its place under `sweep`."""
        runs: dict[tuple[str | int, ...], RunSettings | Tried | None] = {("offline",): self.offline}
        runs |= {("points", n): run for n, run in enumerate(self.points)}
        runs |= {(name, n): run for (name, n), run in self.extras.items()}
        runs |= {("search", "replay", n): run for n, run in enumerate(self.search.replay if self.search else [])}
        return {(*place, "server"): run.server for place, run in runs.items() if run and run.server}

    @field_validator("points", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        if isinstance(value, str) and "," in value:
            raise ValueError("Put the list in brackets: [1, 4, 16].")
        return as_list(value)

    @field_validator("points")
    @classmethod
    def _distinct(cls, points: list[PointSettings]) -> list[PointSettings]:
        levels = [point.concurrency for point in points]
        if twice := [level for level in levels if levels.count(level) > 1]:
            raise ValueError(f"Concurrency {twice[0]} is listed twice. Keep one; `attempt` measures it again.")
        return points

    @model_validator(mode="after")
    def _has_points(self) -> Self:
        if not (self.points or self.max_concurrency or self.rates or self.speeds or self.search):
            raise ValueError("Give `max_concurrency`, or list the `points`.")
        if self.offline and not (self.points or self.max_concurrency):
            raise ValueError("Offline is measured beside a curve. Add `points`, such as [1].")
        if len({settings.load.name for settings in self.rates}) < len(self.rates):
            raise ValueError("A rate is listed twice. Keep one; `attempt` measures it again.")
        if len({settings.load.name for settings in self.speeds}) < len(self.speeds):
            raise ValueError("A speed is listed twice. Keep one; `attempt` measures it again.")
        if any(run and run.run and (run.repeats or 1) > 1 for run in (*self.points, self.offline)):
            raise ValueError("An adopted run cannot be repeated. Remove that point's `repeats`, or its `run`.")
        if self.repeats > 1 and not (self.points or self.max_concurrency or self.rates or self.speeds):
            raise ValueError("A search's trials are not repeated. Remove `repeats`, or add `points` or `rates`.")
        if any(settings.run for settings in self.rates):
            raise ValueError("A run at an arrival rate cannot be adopted. Remove `run`.")
        if self.c_min_override not in (None, *(point.concurrency for point in self.points)):
            raise ValueError("`c_min_override` must be one of the `points`. List it.")
        return self


class Warmup(Block):
    """Requests before each measured run, on generated prompts."""

    requests: NonNegative | None = Field(None, description="Absent: the concurrency, and at least 8. 0: none.")
