"""The block `monitor`: what is sampled while a point runs. None of it is part of a run's key."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from paretopack.config.endpoint import Command, Url
from paretopack.config.types import Block, Timeout, as_list


class Monitoring(Block):
    """Metrics and meters that are sampled during each run."""

    endpoint: bool = Field(True, description="`false` leaves the endpoint's own `/metrics` alone.")
    metrics: Annotated[list[Url], BeforeValidator(as_list, json_schema_input_type=str | list[str])] = Field(
        [], max_length=256, description="More URLs of Prometheus text, such as dcgm-exporter's. `{port}` is filled in."
    )
    power: Command | None = Field(
        None, description="A shell command that prints watts, a line for each device. It may exit, or keep printing."
    )
    rapl: bool = Field(False, description="Meter this machine's CPUs and memory. Linux lets only root read them.")
    interval_s: Timeout = Field(1.0, ge=0.05, le=60, description="The longest time between two readings of a source.")
    before: Command | None = Field(None, description="Run before the measured window, for example to start a profiler.")
    after: Command | None = Field(None, description="Run after the measured window, however it ended.")
    timeout_s: Timeout = Field(600.0, description="How long `before` and `after` may each take.")

    @model_validator(mode="before")
    @classmethod
    def _off(cls, data: Any) -> Any:
        return {"endpoint": data} if isinstance(data, bool) else data
