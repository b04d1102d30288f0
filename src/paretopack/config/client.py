"""The block `client`: which load generator measures, and how."""

import re
import shlex
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from paretopack.base import placeholders
from paretopack.config.endpoint import Command
from paretopack.config.types import Block, Fraction, Options, Positive, Timeout, absolute, base_folder

EngineName = Literal["builtin", "reference"]
# Where the reference client's settings are made from the config, and the key that decides each.
_OWN_SETTINGS = {
    "report_dir": "output",
    "model_params.name": "endpoint.model",
    "model_params.streaming": "",
    "endpoint_config.endpoints": "endpoint.url",
    "settings.load_pattern": "sweep",
    "settings.runtime.n_samples_to_issue": "sweep.min_passes",
    "settings.runtime.scheduler_random_seed": "benchmark.seeds",
    "settings.runtime.dataloader_random_seed": "benchmark.seeds",
    "datasets.performance.agentic_inference.num_trajectories_to_issue": "sweep.min_passes",
}


class Client(Block):
    """The load generator."""

    engine: EngineName | None = Field(
        None, description="`builtin` or `reference`. Absent: `builtin`, unless something needs the reference client."
    )
    command: Command | None = Field(
        None,
        description="Starts the reference client. It runs in the output folder, which `{output}` names. "
        "Absent: `inference-endpoint`.",
    )
    overrides: Options = Field({}, description="Merged into the reference client's YAML; `datasets` by name.")
    workers: Annotated[Positive, Field(le=1024)] | Literal["auto"] = Field(
        "auto", description="Worker processes. `auto` fits the machine and the point."
    )
    stall_timeout_s: Timeout = Field(600.0, description="A request fails after this long without an event.")
    max_error_rate: Fraction = Field(0.0, description="A run with a larger share of failed requests is invalid.")
    stop_early: bool = Field(
        True, description="Stop a run once its failures exceed what `max_error_rate` allows, unless it is nearly done."
    )
    fresh_salts: bool = Field(
        False, description="For conversations: salts that differ from run to run, in place of the reference client's."
    )
    timestamps: Literal["auto", "userspace"] = Field(
        "auto", description="`auto` takes the kernel's receive timestamps where there are any; or `userspace`."
    )

    @field_validator("command", mode="before", json_schema_input_type=str | list[str] | None)
    @classmethod
    def _words(cls, command: Any) -> Any:
        return shlex.join(map(str, command)) if isinstance(command, list) else command

    @field_validator("command")
    @classmethod
    def _find(cls, command: str, info: ValidationInfo) -> str:
        if unknown := set(placeholders.setting_names(command)) - {"output"}:
            raise ValueError(f"Only {{output}} is filled in here, not {{{min(unknown)}}}.")
        relative = re.match(r"[\w.-]+/[\w./-]+(?=\s|$)", command := command.strip())
        if relative and (folder := base_folder(info)):
            return shlex.quote(str(absolute(relative[0], folder))) + command[relative.end() :]
        return command

    @field_validator("overrides")
    @classmethod
    def _not_our_own(cls, overrides: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(overrides.get("datasets", {}), dict):
            raise ValueError("Give `datasets` by name: {performance: {...}}, or an accuracy dataset's name.")
        for path, instead in _OWN_SETTINGS.items():
            block: Any = overrides
            for step in path.split("."):
                block = block.get(step) if isinstance(block, dict) else None
            if block is not None:
                raise ValueError(f"paretopack decides {path}. " + (f"Set `{instead}`." if instead else "Remove it."))
        return overrides
