"""What is known of a dataset's content."""

from typing import Any

from pydantic import BaseModel, SerializerFunctionWrapHandler, model_serializer

from paretopack.loadgen.loads import Load, Trace
from paretopack.loadgen.spec import Prompt


class Selection(BaseModel):
    """Where not every row of the file is used."""

    rows: int  # in the file
    skipped: int
    first_skipped: list[int]  # their numbers among the rows, from 1


class TraceFacts(BaseModel):
    """Of the requests that a replay sends. A length that a trace of text lacks is estimated, or else 0."""

    sha256: str  # of those requests, as the workers read them
    requests: int
    input_tokens: int  # these two are sums
    output_tokens: int
    longest_tokens: int  # input and output of one request
    from_s: float  # the first, since the file's first
    span_s: float  # from the first to the last
    peak_per_s: int  # in one second of the trace
    prefix_reuse: float | None  # the share of the input that repeats an earlier request's beginning. None for text
    outside_window: int
    too_long: int  # for the context: left out, shortened or sent, as the config says
    steady_lengths: list[tuple[int, int]]  # input and output of each sample. 0: it is not set


class Amounts(BaseModel):
    """What one pass sends beside the prompts themselves."""

    texts: int = 0
    audio_s: float = 0.0

    def add(self, prompt: Prompt) -> None:
        self.texts += len(prompt.texts)
        self.audio_s += prompt.audio.seconds if prompt.audio else 0


class DatasetFacts(BaseModel):
    sha256: str  # of the file; empty where there is none
    # The rest may be unknown until a URL has been fetched.
    samples: int | None = None
    prompts_sha256: str | None = None  # of the rendered prompts
    images_sha256: str | None = None  # of the files beside it that they hold
    turns: int | None = None  # agentic: the requests in one pass, whose samples are conversations
    delay_s: float = 0.0  # agentic: the pauses in one pass
    selection: Selection | None = None
    trace: TraceFacts | None = None  # `samples` and `prompts_sha256` are then of the steady points' sample of it
    amounts: Amounts | None = None  # None where there is nothing beside them

    def sent_sha256(self, load: Load) -> str | None:
        """What a phase records as its `prompts_sha256`."""
        return self.trace.sha256 if self.trace and isinstance(load, Trace) else self.prompts_sha256

    @model_serializer(mode="wrap")
    def _without_unused(self, write: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {
            name: value for name, value in write(self).items() if name not in ("selection", "trace", "amounts") or value
        }
