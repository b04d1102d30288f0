"""What an endpoint charges and allows, and what one command may spend."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from paretopack.config.types import Block, Number, Positive, Text
from paretopack.loadgen.terms.model import Prices

_Price = Annotated[Number, Field(le=1e9)]


class Cost(Block):
    """The system's price, by the hour or by the token. It is published with the result."""

    per_hour: Annotated[Number, Field(gt=0)] | None = Field(
        None, description="For the whole system, as a plain number."
    )
    per_million_input: _Price | None = Field(None, description="For a million tokens of prompts.")
    per_million_cached_input: _Price | None = Field(
        None, description="For those that the server says were cached. Absent: as other input."
    )
    per_million_output: _Price | None = Field(None, description="For a million tokens of answers and reasoning.")
    currency: Annotated[Text, Field(max_length=12)] = Field("USD", description="Only a label.")

    @property
    def prices(self) -> Prices | None:
        if self.per_million_input is None or self.per_million_output is None:
            return None
        cached = self.per_million_input if self.per_million_cached_input is None else self.per_million_cached_input
        return Prices(self.per_million_input, cached, self.per_million_output, self.currency)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        by_token = {self.per_million_input, self.per_million_cached_input, self.per_million_output} != {None}
        if by_token and self.per_hour:
            raise ValueError("Give `per_hour`, or the prices of tokens, not both.")
        if not (self.per_hour or self.prices):
            raise ValueError("Give `per_hour`, or both `per_million_input` and `per_million_output`. A price may be 0.")
        if self.prices and self.prices.cached_input > self.prices.input:
            raise ValueError("`per_million_cached_input` is above `per_million_input`. Give the price of a cache read.")
        return self


class Budget(Block):
    """The most that one command may spend, in all its phases together. Running it again starts a new budget."""

    requests: Positive | None = Field(None, description="Probes, warm-up and questions count too.")
    tokens: Positive | None = Field(None, description="Input and output, as the server counts them.")
    money: Annotated[Number, Field(gt=0)] | None = Field(None, description="At the prices of tokens in `cost`.")


class RateLimit(Block):
    """What the provider allows. A request waits its turn, and the wait counts in its TTFT and its latency."""

    requests_per_minute: Positive | None = Field(None, description="In any minute, and spread over it.")
    tokens_per_minute: Positive | None = Field(None, description="Input and output together.")
