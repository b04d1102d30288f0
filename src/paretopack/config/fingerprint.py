"""The block `fingerprint`."""

from typing import Any

from pydantic import Field, model_validator

from paretopack.config.types import Block, Positive, Text


class Fingerprint(Block):
    """Fixed probes in a short run of their own, by which `diff` tells one model from another."""

    probes: Positive = Field(149, ge=30, le=10_000, description="Each is asked twice: alone, and beside others.")
    max_tokens: Positive = Field(24, le=4096, description="Of each answer. Raise it for a model that hides reasoning.")
    seed: Text = Field("0", description="Chooses the probes. Both sides need the same.")
    concurrency: Positive = Field(4, le=1024, description="Of the second asking.")
    logprobs: bool = Field(True, description="`false` does not ask for log-probabilities.")
    attempt: Positive = Field(1, description="Raise it to take a new fingerprint. The points are kept.")

    @model_validator(mode="before")
    @classmethod
    def _on(cls, data: Any) -> Any:
        return {} if data is True else data

    @property
    def requests(self) -> int:
        """The first finds out whether the server gives log-probabilities."""
        return 2 * self.probes + self.logprobs
