"""The whole of `sut.yaml`."""

from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field, ValidationInfo, field_validator

from paretopack.config.audit import Audit, Bundle
from paretopack.config.benchmark import Benchmark, Counting
from paretopack.config.client import Client, EngineName
from paretopack.config.deployment import Deployment, Power
from paretopack.config.disclosures import Submission, System
from paretopack.config.endpoint import Endpoint, Server
from paretopack.config.fingerprint import Fingerprint
from paretopack.config.monitor import Monitoring
from paretopack.config.slo import Slo
from paretopack.config.sweep import Sweep, Warmup
from paretopack.config.terms import Budget, Cost, RateLimit
from paretopack.config.tune import Tune
from paretopack.config.types import Block, File, Text, absolute, as_it_is, base_folder
from paretopack.loadgen.apis import api_named
from paretopack.loadgen.apis._samples import Work
from paretopack.loadgen.terms.model import Prices


class Preset(Block):
    """An official benchmark, with any changes to it."""

    model_config = ConfigDict(extra="allow")
    preset: str


# For the schema alone: a preset is written out before the model sees it.
_OR_A_PRESET = BeforeValidator(as_it_is, json_schema_input_type=Benchmark | Preset | str)
_OR_A_SWITCH = BeforeValidator(
    lambda given: None if given is False else given, json_schema_input_type=Fingerprint | bool | None
)


class Sut(Block):
    """A system under test, and how paretopack measures it."""

    name: Text = Field("sut", description="The system's name in results.")
    output: Text = Field("results", validate_default=True, description="The folder for runs and results.")
    submission: Submission = Field(Submission(), description="Who submits, and how.")
    endpoint: Endpoint = Field(description="Where requests go.")
    server: Server | None = Field(None, description="Absent: the endpoint is up already.")
    system: System = Field(System(), description="The system's identity and disclosure.")
    deployment: Deployment = Field(Deployment(), description="Parallelism, nodes and speculative decoding.")
    power: Power | None = Field(None, description="Provisioned power. Absent: disclosed only if Standardized.")
    cost: Cost | None = Field(None, description="The price. Absent: the report's reader may type one.")
    budget: Budget = Field(Budget(), description="The most that one command may spend.")
    rate_limit: RateLimit = Field(RateLimit(), description="Limits on requests and tokens a minute.")
    benchmark: Annotated[Benchmark, _OR_A_PRESET] = Field(description="What is asked of the endpoint, or a preset.")
    sweep: Sweep = Field(description="The points to measure.")
    slo: Slo | None = Field(None, description="Limits on latency, for goodput and for a search.")
    tune: Tune | None = Field(None, description="Settings for `paretopack tune` to try.")
    tuned: File | None = Field(
        None, description="Written by `paretopack tune`: its record, which the bundle discloses."
    )
    warmup: Warmup = Field(Warmup(), description="Requests before each measured run.")
    client: Client = Field(Client(), description="The load generator.")
    monitor: Monitoring = Field(Monitoring(), description="Metrics and meters to sample during each run.")
    audit: Audit = Field(Audit(), description="The audit tests.")
    fingerprint: Annotated[Fingerprint | None, _OR_A_SWITCH] = Field(
        None, description="`true` also asks fixed probes, by which `diff` tells whether two models are the same."
    )
    bundle: Bundle = Field(Bundle(), description="What the bundle holds.")

    @property
    def bundles_responses(self) -> bool:
        """An answer often quotes its question, and the reference client's events hold every prompt."""
        gated = any(dataset.gated for dataset in (self.benchmark.performance, *self.benchmark.accuracy))
        return not gated if self.bundle.responses is None else self.bundle.responses

    @property
    def work(self) -> Work | None:
        """None where the endpoint writes tokens."""
        return api_named(self.endpoint.spoken).work

    @property
    def is_salted(self) -> bool:
        """A recording or a tensor has no place for a salt."""
        return self.work is None or self.work.is_salted

    @property
    def prices(self) -> Prices | None:
        """Of tokens."""
        return self.cost.prices if self.cost else None

    @property
    def needs_usage(self) -> bool:
        """Whether a figure, a price or a limit depends on the server's count of tokens."""
        metered = self.prices or self.budget.tokens or self.rate_limit.tokens_per_minute
        return bool(metered) or (self.benchmark.tokenizer.counting is Counting.SERVER and not self.work)

    @property
    def engine(self) -> EngineName:
        if self.client.engine:
            return self.client.engine
        datasets = [self.benchmark.performance, *self.benchmark.accuracy]
        needed = self.submission.official or any(dataset.needs_reference_client for dataset in datasets)
        needed |= bool(
            self.benchmark.preset and (datasets[0].tokens or datasets[0].is_agentic)
        )  # still the benchmark's own data
        return "reference" if needed or self.client.command or self.client.overrides else "builtin"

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
