"""The block `trace` of a dataset: how a record of real traffic is read."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from paretopack.config.types import Block, Positive, Seconds, Text, Timeout, any_case

TimeUnit = Literal["s", "ms", "us", "ns"]
TooLong = Literal["refuse", "skip", "shorten", "send"]
TEMPLATE_TOKENS = 128  # of the context, kept free for the chat template and a salt


class TraceSettings(Block):
    """For `format: trace`. Azure's and Mooncake's traces need none of it."""

    time: Text | None = Field(None, description="The column of arrival times. Absent: one of a usual name.")
    time_unit: Annotated[TimeUnit, any_case("s", "ms", "us", "ns")] | None = Field(
        None, description="Of times that are numbers: `s`, `ms`, `us` or `ns`. Absent: as the column's name ends."
    )
    time_format: Text | None = Field(None, description="Of dates that are not ISO 8601, such as `%d/%m/%Y %H:%M:%S`.")
    input_tokens: Text | None = Field(None, description="The column of prompt lengths. Absent: one of a usual name.")
    output_tokens: Text | None = Field(None, description="The column of answer lengths. Absent: one of a usual name.")
    block_ids: Text | None = Field(None, description="The column of ids of a prompt's blocks. Absent: `hash_ids`.")
    block_tokens: Positive | None = Field(None, description="The tokens in a block. Absent: 512.")
    from_s: Seconds = Field(0.0, description="The window's start, counted from the trace's first request.")
    until_s: Timeout | None = Field(None, description="The window's end, counted likewise. Absent: the trace's.")
    context_tokens: Annotated[Positive, Field(ge=2 * TEMPLATE_TOKENS)] | None = Field(
        None, description=f"The server's context length. {TEMPLATE_TOKENS} of them are kept for the chat template."
    )
    too_long: Annotated[TooLong, any_case("refuse", "skip", "shorten", "send")] = Field(
        "refuse", description="Requests beyond that: `refuse` the trace, or `skip`, `shorten` or `send` them."
    )
    ignore_eos: bool | None = Field(
        None, description="Send `ignore_eos`. Absent: yes, but with recorded prompts only if `output_tokens` is given."
    )
    steady_samples: Annotated[Positive, Field(le=4096)] = Field(
        256, description="How many of its requests make the dataset of the steady points."
    )

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if self.until_s is not None and self.until_s <= self.from_s:
            raise ValueError("The window is empty. Put `until_s` after `from_s`.")
        if self.too_long in ("skip", "shorten") and not self.context_tokens:
            raise ValueError("Nothing says which requests are too long. Add `context_tokens`.")
        if self.time_unit and self.time_format:
            raise ValueError("Give `time_unit` or `time_format`, not both.")
        return self
