"""The whole of `sut.yaml`, and the blocks that shape the load."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from paretopack.config.benchmark import Benchmark
from paretopack.config.disclosures import Submission, System
from paretopack.config.endpoint import Endpoint, Server, Variables
from paretopack.config.types import (
    Block,
    Fraction,
    NonNegative,
    Positive,
    Seconds,
    Text,
    Timeout,
    absolute,
    as_list,
    base_folder,
)

Concurrency = Annotated[Positive, Field(le=1_000_000)]


class PointSettings(Block):
    """One point of the curve."""

    concurrency: Concurrency = Field(description="Requests in flight.")
    accuracy: bool | None = Field(None, description="Whether it carries accuracy. Absent: as the rules need.")
    attempt: Positive | None = Field(None, description="In place of the sweep's: raise it to measure this point again.")
    min_duration_s: Seconds | None = Field(None, description="In place of the sweep's.")
    min_passes: Positive | None = Field(None, description="In place of the sweep's.")
    vars: Variables = Field({}, description="In place of those in `server.vars`.")


def _point(value: Any) -> Any:
    return value if isinstance(value, dict) else {"concurrency": value}


Point = Annotated[PointSettings, BeforeValidator(_point, json_schema_input_type=int | PointSettings)]


class Sweep(Block):
    """The points to measure. Give `points`, `max_concurrency` or both."""

    points: list[Point] = Field([], max_length=1000, description="Concurrencies, or blocks with a `concurrency`.")
    max_concurrency: Concurrency | None = Field(
        None, description="C_max. Absent: the highest point. Without `points`, a legal set is chosen."
    )
    min_duration_s: Seconds | None = Field(
        None, description="Absent: the rules' 600 s up to concurrency 32, else 1,200 s. 0: just `min_passes`."
    )
    min_passes: Positive = Field(1, description="Whole passes over the performance dataset.")
    attempt: Positive = Field(1, description="Raise it to measure every point again.")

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
        if not self.points and self.max_concurrency is None:
            raise ValueError("Give `max_concurrency`, or list the `points`.")
        return self


class Warmup(Block):
    """Requests before each measured run, on generated prompts."""

    requests: NonNegative | None = Field(None, description="Absent: the concurrency, and at least 8. 0: none.")


class Client(Block):
    """The load generator."""

    engine: Literal["builtin"] = Field("builtin", description="This version has only the built-in engine.")
    workers: Annotated[Positive, Field(le=1024)] | Literal["auto"] = Field(
        "auto", description="Worker processes. `auto` fits the machine and the point."
    )
    stall_timeout_s: Timeout = Field(600, description="A request fails after this long without an event.")
    max_error_rate: Fraction = Field(0, description="A run with a larger share of failed requests is invalid.")
    timestamps: Literal["auto", "userspace"] = Field(
        "auto", description="`auto` takes the kernel's receive timestamps where there are any; or `userspace`."
    )


class Sut(Block):
    """A system under test, and how paretopack measures it."""

    name: Text = Field("sut", description="The system's name in results.")
    output: Text = Field("results", validate_default=True, description="The folder for runs and results.")
    submission: Submission = Field(Submission(), description="Who submits, and how.")
    endpoint: Endpoint = Field(description="Where requests go.")
    server: Server | None = Field(None, description="Absent: the endpoint is up already.")
    system: System = Field(System(), description="The system's identity and disclosure.")
    benchmark: Benchmark = Field(description="What is asked of the endpoint.")
    sweep: Sweep = Field(description="The points to measure.")
    warmup: Warmup = Field(Warmup(), description="Requests before each measured run.")
    client: Client = Field(Client(), description="The load generator.")

    @field_validator("output")
    @classmethod
    def _place(cls, output: str, info: ValidationInfo) -> str:
        if (folder := base_folder(info)) is None:
            return output
        path = absolute(output, folder)
        if "{" in str(path) or "}" in str(path):
            raise ValueError(f"Snakemake cannot use {path}, since it holds a brace. Choose another folder.")
        if any(part.is_file() for part in (path, *path.parents)):
            raise ValueError(f"{path} is a file, or lies under one. Choose a folder.")
        return str(path)
