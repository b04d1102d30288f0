"""The block `judge` of an accuracy dataset."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from paretopack.base import placeholders
from paretopack.config.datasets import Columns
from paretopack.config.endpoint import Command, Endpoint, Url
from paretopack.config.sampling import Sampling
from paretopack.config.types import Block, Folder, Fraction, Positive, Text, Timeout, as_list
from paretopack.loadgen.apis import api_named
from paretopack.scorers.judge import word_in

_PLACEHOLDERS = ("prompt", "output", "answer", "fence")
_USUAL_FIELDS = {"temperature": 0.0, "max_tokens": 256}


class JudgeServer(Block):
    """A judge that paretopack starts when it has something to ask, and stops again."""

    run: Command = Field(description="A shell command. `{port}` is filled in.")
    workdir: Folder = Field(".", validate_default=True, description="Where it runs.")
    files: Columns = Field([], description="What it needs in that folder, beside the files that the command names.")
    timeout_s: Timeout = Field(1800.0, description="How long it may take to answer its first request.")


def _server(value: Any) -> Any:
    return {"run": value} if isinstance(value, str) else value


class Judge(Endpoint):
    """The endpoint that `scorer: judge` asks about each answer. Here `model` is required, and `stream` is off."""

    url: Annotated[list[Url], BeforeValidator(as_list, json_schema_input_type=str | list[str])] = Field(
        min_length=1, description="A base URL or a whole route, or a list of them to balance over."
    )
    model: Text = Field(description="The judge's model. Stored verdicts are found by this name, and not by the URL.")
    stream: bool = Field(False, description="`true` is for a judge that only streams.")
    start: Annotated[JudgeServer, BeforeValidator(_server, json_schema_input_type=str | JudgeServer)] | None = Field(
        None, description="A shell command that serves the judge at `{port}`, or a block. Absent: it is up already."
    )
    template: Text | None = Field(
        None,
        description="What is asked, with `{prompt}`, `{output}`, `{answer}` and `{fence}`. "
        "Absent: the conversation itself is sent, as guard models expect.",
    )
    system: Text | None = Field(None, description="A system prompt for the judge.")
    passing: Columns = Field(["safe"], min_length=1, description="The verdicts that count as 1.")
    failing: Columns = Field(["unsafe", "controversial"], min_length=1, description="The verdicts that count as 0.")
    max_ungraded: Fraction = Field(
        0.0, description='The share of answers that may lack a verdict, and count as 0. Above it: "not graded".'
    )
    sampling: Sampling = Field(Sampling(), description="Changes to `temperature: 0` and `max_tokens: 256`.")
    revision: Text | None = Field(None, description="Any text. Another asks all again, as for new weights of `model`.")
    concurrency: Positive = Field(8, le=1024, description="Requests in flight.")
    timeout_s: Timeout = Field(600.0, description="How long the judge may be silent on one request.")

    @property
    def fields(self) -> dict[str, Any]:
        """Of each request. A null in `extra_body` takes one out."""
        given = _USUAL_FIELDS | self.sampling.model_dump(exclude_none=True) | self.extra_body
        return {"model": self.model} | {name: value for name, value in given.items() if value is not None}

    @property
    def reads_answers(self) -> bool:
        return "answer" in placeholders.text_names(self.template or "")

    @property
    def rules(self) -> dict[str, Any]:
        """All that decides a verdict, wherever the judge is served."""
        words = {"passing": sorted(map(word_in, self.passing)), "failing": sorted(map(word_in, self.failing))}
        asking = {"api": self.api, "template": self.template, "system": self.system, "revision": self.revision}
        return words | asking | {"fields": self.fields}

    @model_validator(mode="after")
    def _can_be_asked(self) -> Self:
        names, takes = placeholders.text_names(self.template or ""), api_named(self.api).takes
        if unknown := [name for name in names if name not in _PLACEHOLDERS]:
            known = ", ".join(f"{{{name}}}" for name in _PLACEHOLDERS)
            raise ValueError(f"The template names {{{unknown[0]}}}. Use {known}, or double the braces.")
        if self.template and "output" not in names:
            raise ValueError("The judge would not see the answer. Use {output} in the template.")
        if "messages" not in takes and (self.api != "completions" or self.system or not self.template):
            raise ValueError("A judge needs an API that takes messages, or `completions` with a `template` alone.")
        if both := set(map(word_in, self.passing)) & set(map(word_in, self.failing)):
            raise ValueError(f"'{min(both)}' is both `passing` and `failing`. Give both keys.")
        if not all(map(word_in, [*self.passing, *self.failing])):
            raise ValueError("A verdict in `passing` or `failing` has no word in it.")
        started = placeholders.setting_names(self.start.run) if self.start else []
        if unknown := [name for name in started if name != "port"]:
            raise ValueError(f"Only {{port}} is filled into `start`. Write {{{{{unknown[0]}}}}} for literal braces.")
        if any(("{port}" in url) != bool(self.start) for url in self.url) or (self.start and not started):
            raise ValueError("A judge that `start` serves needs {port} there and in `url`. No other may have it.")
        return self
