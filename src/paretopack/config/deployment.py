"""The blocks `deployment` and `power`: how the nodes are used at a point, and what they take."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from paretopack.config import urls
from paretopack.config.endpoint import Command
from paretopack.config.types import Block, Body, File, NonNegative, Number, Positive, Text, any_case, as_list

PARALLELISM = ("tensor_parallel", "pipeline_parallel", "expert_parallel", "data_parallel", "batch")
ROLES = ("prefill", "decode")


class Parallelism(Block):
    tensor_parallel: Positive | None = Field(None, description="Accelerators that share each layer.")
    pipeline_parallel: Positive | None = Field(None, description="Stages.")
    expert_parallel: Positive | None = Field(
        None, description="Expert groups on further accelerators. The checker multiplies it with the other three."
    )
    expert_parallel_shared: Positive | None = Field(
        None, description="In its place, where the experts lie on the accelerators that the other three count."
    )
    data_parallel: Positive | None = Field(None, description="Replicas.")
    batch: Positive | None = Field(None, description="The largest batch.")

    @model_validator(mode="after")
    def _experts_one_way(self) -> Self:
        if self.expert_parallel and self.expert_parallel_shared:
            raise ValueError("Give `expert_parallel` or `expert_parallel_shared`, not both.")
        return self

    @property
    def replica(self) -> int:
        """The accelerators of one replica, as the rules count them."""
        return math.prod(filter(None, (self.tensor_parallel, self.pipeline_parallel, self.expert_parallel)))

    def numbers(self) -> dict[str, int | None]:
        given = {name: getattr(self, name) for name in PARALLELISM}
        return given | {"expert_parallel": self.expert_parallel or self.expert_parallel_shared}


class Pool(Parallelism):
    """The nodes that do one half of disaggregated serving."""

    nodes: Positive = Field(description="How many.")
    node_type: NonNegative = Field(0, description="Their place in `system.node_types`, from 0.")


class Deployment(Parallelism):
    """How the model is laid over the nodes. `server` can use each number, as `{batch}` or `{decode_nodes}`."""

    nodes: Annotated[list[Positive], BeforeValidator(as_list, json_schema_input_type=int | list[int])] = Field(
        [], description="Nodes in use, of each node type in turn. Absent: the pools', those captured, or all."
    )
    disaggregated: bool | None = Field(None, description="Absent: whether `prefill` and `decode` are given.")
    prefill: Pool | None = Field(None, description="The prefill pool.")
    decode: Pool | None = Field(None, description="The decode pool.")
    fewer_replicas: Text | None = Field(None, description="Why `data_parallel` is below what the accelerators allow.")
    speculative_decoding: Body | None = Field(
        None, description="As in `point.yaml`: `method`, `model_id`, `weight_checksum` and more. `{}`: none."
    )
    notes: Text | None = Field(None, description="Anything else about the settings.")
    command: Command | None = Field(
        None,
        description="How you started the server, if paretopack did not. It is disclosed as written, and never run.",
    )

    @property
    def pools(self) -> dict[str, Pool]:
        return {role: pool for role in ROLES if (pool := getattr(self, role))}

    @property
    def is_disaggregated(self) -> bool:
        return bool(self.pools or self.disaggregated)

    @property
    def accelerators(self) -> int | None:
        """Those in use. None where the number of replicas is left open."""
        known = (self.data_parallel or self.fewer_replicas) and not self.is_disaggregated
        return max(self.replica * (self.data_parallel or 1), self.expert_parallel_shared or 0) if known else None

    def under(self, changes: "Deployment") -> "Deployment":
        """With a point's own values in place of these."""
        given = {name: value for name, value in changes if value not in (None, [])}
        dropped = dict.fromkeys(ROLES) if changes.disaggregated is False else {}
        if changes.numbers()["expert_parallel"]:
            dropped |= dict.fromkeys(("expert_parallel", "expert_parallel_shared"))
        return self.model_copy(update=dropped | given)

    def nodes_by_type(self) -> dict[int, int]:
        """Empty where all nodes are in use."""
        used = dict(enumerate(self.nodes))
        for pool in () if used else self.pools.values():
            used[pool.node_type] = used.get(pool.node_type, 0) + pool.nodes
        return used

    def variables(self) -> dict[str, str]:
        numbers = self.numbers() | {"nodes": sum(self.nodes_by_type().values())}
        for role, pool in self.pools.items():
            numbers |= {f"{role}_{name}": number for name, number in (pool.numbers() | {"nodes": pool.nodes}).items()}
        return {name: str(number) for name, number in numbers.items() if number}


class Rating(Block):
    """A published power figure."""

    watts: Number = Field(description="The rated power.")
    source: Text = Field(description="The URL that states it.")
    source_type: Literal["vendor_spec", "publication", "public_statement"] = Field(
        "vendor_spec", description="`vendor_spec`, `publication` or `public_statement`."
    )

    @field_validator("source")
    @classmethod
    def _public(cls, source: str) -> str:
        if not urls.is_url(source):
            raise ValueError("The rules want a public source. Give a URL.")
        return source


class Rack(Rating):
    """A whole rack's published power. Each node gets an equal share."""

    nodes: Positive = Field(description="How many the rated rack has.")


class NodePower(Block):
    """One node type. Counts and models come from `system.node_types`; an absent rating is MLCommons' default."""

    node: Rating | None = Field(None, description="A whole node's, in place of its parts'.")
    rack: Rack | None = Field(None, description="In place of either, where the system is some of a rack's nodes.")
    cpu: Rating | None = Field(None, description="One processor's.")
    accelerator: Rating | None = Field(None, description="One accelerator's.")
    scale_up_switches: NonNegative | None = Field(None, description="Between the accelerators of a node. 0: none.")
    scale_up_switch: Rating | None = Field(None, description="One such switch's.")
    scale_up_terabytes_per_s: Number | None = Field(
        None, description="In place of the switches: the bandwidth in one node, at 5 pJ a bit."
    )

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.node or self.rack) and sum(value is not None for _, value in self) > 1:
            raise ValueError("Give `rack`, or `node`, or its parts: only one of the three.")
        if self.scale_up_terabytes_per_s is not None and self.scale_up_switches is not None:
            raise ValueError("Give `scale_up_switches` or `scale_up_terabytes_per_s`, not both.")
        if bool(self.scale_up_switches) != bool(self.scale_up_switch):
            raise ValueError("Give `scale_up_switches` and `scale_up_switch` together.")
        return self


class Power(Block):
    """Provisioned power, from which `system_power.json` is made. The Standardized division needs it."""

    file: File | None = Field(None, description="A finished `system_power.json`, in place of all other keys.")
    cooling: Annotated[Literal["air", "liquid"], any_case("air", "liquid")] | None = Field(
        None, description="`air` or `liquid`. Absent: as the node types say."
    )
    node_types: Annotated[
        list[NodePower], BeforeValidator(as_list, json_schema_input_type=NodePower | list[NodePower])
    ] = Field([], description="In the order of `system.node_types`.")
    scale_out: Body | None = Field(None, description="The fabric between nodes, in the official form. Absent: none.")
    total: Rating | None = Field(
        None,
        description="The whole system's, in place of the sum. The rest is still needed.",
    )
    notes: Text | None = Field(None, description="Anything else about power.")

    @model_validator(mode="before")
    @classmethod
    def _file_stands_alone(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("file") and any(v for k, v in data.items() if k != "file"):
            raise ValueError("`file` holds everything. Remove it, or the other keys.")
        return data
