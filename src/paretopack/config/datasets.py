"""The datasets under `benchmark`."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from paretopack.base import placeholders
from paretopack.config import urls
from paretopack.config.tensors import Input, Outputs
from paretopack.config.trace import TraceSettings
from paretopack.config.types import Block, NonNegative, Positive, Text, any_case, as_list, existing_file

Format = Literal["jsonl", "json", "csv", "tsv", "text", "parquet", "agentic", "trace", "coco", "croissant", "shards"]

INLINE = "performance"  # the reference client's name for the score of an agentic run's own answers
HUB = "hf://"
READING = {"prompt", "template", "tokens", "messages", "system", "images", "records", "predefined", "synthetic"}
READING |= {"choices", "subsample", "skip_bad_rows", "trace", "batch_size", "documents", "audio", "inputs", "outputs"}

_SUFFIXES: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".txt": "text",
    ".parquet": "parquet",
    ".jsonld": "croissant",
}
_NAMED_FORMATS = ("jsonl", "json", "csv", "tsv", "text", "parquet", "agentic", "trace", "coco", "croissant")
SPLITS = ("test", "train", "validation", "dev", "data")
_CROISSANT_NAMES = ("croissant.json", "croissant.jsonld")
MOST_SYNTHETIC_TOKENS = 200_000_000


def _span(value: Any) -> Any:
    if isinstance(value, str) and (match := re.fullmatch(r"\s*(\d+)\s*-\s*(\d+)\s*", value)):
        return match.groups()
    return value if isinstance(value, list | tuple) else (value, value)


Span = Annotated[tuple[Positive, Positive], BeforeValidator(_span, json_schema_input_type=int | list[int] | str)]
Columns = Annotated[list[Text], BeforeValidator(as_list, json_schema_input_type=str | list[str])]


class Prefixes(Block):
    """Groups of prompts that begin alike, within one run."""

    groups: Positive = Field(1, description="How many. The samples take them in turn.")
    tokens: Positive = Field(description="The length of each prefix, which is a part of `input_tokens`.")


class Synthetic(Block):
    """Generated prompts of common words, each of which is one token."""

    input_tokens: Span = Field(description="A length, or `[least, most]`. The salt and the chat template come on top.")
    output_tokens: Span = Field(description="A length, or `[least, most]`. It is sent as `max_tokens`.")
    ignore_eos: bool = Field(True, description="Send `ignore_eos`, so that the answers reach their length.")
    seed: NonNegative = Field(0, description="Another gives other prompts.")
    prefixes: Prefixes | None = Field(None, description="Absent: no two requests share a prefix.")

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.prefixes and self.prefixes.tokens >= self.input_tokens[0]:
            raise ValueError("The prefix is a part of each prompt. Make `input_tokens` longer than it.")
        if any(least > most for least, most in (self.input_tokens, self.output_tokens)):
            raise ValueError("Give a range as [least, most].")
        return self


class Subsample(Block):
    """A seeded sample of a dataset's rows, in the file's order."""

    size: Positive = Field(description="How many rows.")
    seed: NonNegative = Field(0, description="Another draws other rows.")


def _sized(value: Any) -> Any:
    return value if isinstance(value, dict | Subsample) else {"size": value}


class Origin(Block):
    """The Croissant file that a dataset's records came from."""

    sha256: Text = Field(description="That file's digest.")
    records: Text = Field(description="The record set.")
    split: Text | None = Field(None, description="The split.")
    checked: bool = Field(description="Whether it had a digest for each of its files, and they matched.")

    def __str__(self) -> str:
        digests = "Its files matched their digests" if self.checked else "Some of its files had no digest"
        return f"the records '{self.records}' of a Croissant file with the SHA-256 {self.sha256}. {digests}"


class Dataset(Block):
    """Prompts."""

    source: Text | None = Field(None, description="A file, an http(s) URL, or `hf://owner/name` on Hugging Face.")
    synthetic: Synthetic | None = Field(None, description="In place of `source`: generated text.")
    predefined: Text | None = Field(None, description="In place of `source`: one that the reference client fetches.")
    sha256: Text | None = Field(None, description="The file's digest. A URL needs it.")
    revision: Text | None = Field(None, description="On Hugging Face: a commit, tag or branch.")
    subset: Text | None = Field(None, description="On Hugging Face: the configuration, where there are several.")
    split: Text | None = Field(None, description="On Hugging Face or in Croissant: the split, where there are several.")
    samples: Positive | None = Field(
        None, description="How many it holds. Checked; `predefined` needs it, and `synthetic` has 256 without."
    )
    subsample: Annotated[Subsample, BeforeValidator(_sized, json_schema_input_type=int | Subsample)] | None = Field(
        None, description="Use only so many rows, drawn at random: a number, or `{size, seed}`. It is disclosed."
    )
    skip_bad_rows: bool | None = Field(None, description="Leave out the rows that cannot be read. It is disclosed.")
    reader: Annotated[Positive, Field(le=1)] | None = Field(
        None, description="`1`: guess as the first release did, to repeat its prompts. It is disclosed."
    )
    format: Annotated[Format, any_case(*_NAMED_FORMATS)] | None = Field(
        None,
        description="`jsonl`, `json`, `csv`, `tsv`, `text`, `parquet`, `agentic`, `trace`, `coco` or `croissant`. "
        "Absent: by the name's ending.",
    )
    trace: TraceSettings | None = Field(None, description="With `format: trace`: its columns, window and context.")
    records: Text | None = Field(None, description="The JSON key or Croissant record set, where several could.")
    prompt: Text | None = Field(None, description="The prompt's column. Absent: `prompt`.")
    template: Text | None = Field(None, description="In place of `prompt`: text in which `{column}` is filled in.")
    messages: Text | None = Field(None, description="In place of `prompt`: a column of chat messages.")
    tokens: Text | None = Field(None, description="In place of `prompt`: a column of token ids.")
    choices: Text | None = Field(None, description="A column of answers to choose from. Each gets a lettered line.")
    system: Text | None = Field(None, description="A system prompt, in which `{column}` is filled in.")
    images: Columns = Field([], description="Columns of images: file names, URLs or bytes.")
    documents: Text | None = Field(None, description="A column with a list of texts, for which the prompt is a query.")
    batch_size: Annotated[Positive, Field(le=100_000)] | None = Field(
        None, description="Rows in a request for embeddings, or else `documents`. Absent: a request for each row."
    )
    audio: Text | None = Field(None, description="In place of `prompt`: a column of recordings, as files or bytes.")
    inputs: dict[str, Input] = Field({}, description="In place of `prompt`: tensors, by the model's names for them.")
    outputs: Outputs = Field({}, description="The tensors to ask for: names, or a shape for each. Absent: all.")
    group_by: Columns = Field([], description="Columns to break the figures or the score down by, each on its own.")
    name: Text = Field("", description="The name in results. Absent: the file's.")
    link: Text | None = Field(None, description="Where the public can find the data. Absent: the URL.")
    licence: Text | None = Field(None, description="The data's licence, to disclose. Absent: a Croissant file's.")
    origin: Origin | None = Field(None, description="In a bundle: the Croissant file that the data was read from.")
    gated: bool = Field(False, description="It may not be passed on, so the bundle names it by digest alone.")
    obtain: Text | None = Field(None, description="How to get the data, said when it is missing.")

    @property
    def is_on_hub(self) -> bool:
        return (self.source or "").startswith(HUB)

    @property
    def is_remote(self) -> bool:
        return urls.is_url(self.source or "") or self.is_on_hub

    @property
    def may_be_croissant(self) -> bool:
        return not (self.format or self.is_remote) and format_of(self.source or "") == "json"

    @property
    def is_missing(self) -> bool:
        """A preset's data that the user must supply, and has not yet."""
        return not (self.source or self.predefined or self.synthetic)

    @property
    def is_agentic(self) -> bool:
        return self.format == "agentic"

    @property
    def is_trace(self) -> bool:
        return self.format == "trace"

    @property
    def trace_settings(self) -> TraceSettings:
        return self.trace or TraceSettings()

    @property
    def is_generated(self) -> bool:
        """Its prompts are words of one token each, and each answer has a length of its own."""
        return bool(self.synthetic) or (self.is_trace and not self._given("prompt", "template", "messages"))

    @property
    def forces_lengths(self) -> bool:
        if self.synthetic or not self.is_trace:
            return bool(self.synthetic and self.synthetic.ignore_eos)
        given = self.trace_settings
        return self.is_generated or bool(given.output_tokens) if given.ignore_eos is None else given.ignore_eos

    @property
    def selects_rows(self) -> bool:
        return bool(self.subsample or self.skip_bad_rows or self.is_trace)

    @property
    def needs_reference_client(self) -> bool:
        return bool(self.predefined)

    @property
    def forms(self) -> list[str]:
        """What an API must be able to send, beside plain text."""
        keys = ("system", "messages", "images", "tokens", "documents", "batch_size", "audio", "inputs", "outputs")
        pictured = any(one.image for one in self.inputs.values())
        given = [name for name in keys if getattr(self, name)]
        return given + ["agentic"] * self.is_agentic + ["image inputs"] * pictured

    @property
    def has_text(self) -> bool:
        return not (self.audio or self.inputs)

    @property
    def file_name(self) -> str:
        return _path(self.source or self.name).name

    @property
    def file_format(self) -> Format:
        return "shards" if self.is_on_hub else self.format or format_of(self.source or "") or "jsonl"

    @model_validator(mode="before")
    @classmethod
    def _defaults(cls, data: Any) -> Any:
        if isinstance(data, str):
            data = {"source": data}
        if not isinstance(data, dict):
            return data
        if isinstance(source := data.get("source"), str) and source.lower().startswith(HUB):
            name, _, revision = source[len(HUB) :].removeprefix("datasets/").rstrip("/").partition("@")
            data = {**data, "source": HUB + name, "revision": data.get("revision") or revision or None}
        if data.get("synthetic") is not None:
            return {**data, "name": data.get("name") or "synthetic", "samples": data.get("samples") or 256}
        if data.get("name") is not None:
            return data
        if isinstance(data.get("source"), str):
            path = _path(data["source"].removesuffix(".gz"))
            generic = (path.stem in SPLITS or path.name in _CROISSANT_NAMES) and path.parent.name.strip(".")
            return {**data, "name": (path.parent.name if generic else path.stem) or "dataset"}
        return {**data, "name": str(data.get("predefined")).partition("::")[0]}

    @field_validator("source")
    @classmethod
    def _find(cls, source: str, info: ValidationInfo) -> str:
        if source.startswith(HUB):
            if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", source.removeprefix(HUB)):
                raise ValueError("Give hf://owner/name. `subset` and `split` choose within it.")
            return source
        if not urls.is_url(source):
            if "://" in source:
                raise ValueError("Give a file, or what starts with http://, https:// or hf://.")
            return existing_file(source, info)
        return urls.lift_secrets(source, info.context["lifted"]) if info.context else source

    @field_validator("sha256")
    @classmethod
    def _hex(cls, digest: str) -> str:
        digest = digest.strip().lower().removeprefix("sha256:")
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            raise ValueError("Give 64 hexadecimal digits, as `sha256sum FILE` prints them.")
        return digest

    @field_validator("skip_bad_rows")
    @classmethod
    def _off_is_absent(cls, skips: bool) -> bool | None:
        """So that writing out the default moves no run's key."""
        return skips or None

    def _given(self, *names: str) -> list[str]:
        return [f"`{name}`" for name in names if getattr(self, name)]

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.is_missing and not self.obtain:
            raise ValueError("`source` is required. Add it: a file, a URL or hf://owner/name. Or use `synthetic`.")
        if len(given := self._given("source", "predefined", "synthetic")) > 1:
            raise ValueError(f"Give {given[0]} or {given[1]}, not both.")
        if self.predefined and not self.samples:
            raise ValueError("A predefined dataset needs its size, to plan whole passes. Add `samples`.")
        if self.synthetic and (self.samples or 0) * self.synthetic.input_tokens[1] > MOST_SYNTHETIC_TOKENS:
            raise ValueError(f"That is more than {MOST_SYNTHETIC_TOKENS:,} tokens. Lower `samples`.")
        if self.synthetic and self.synthetic.prefixes and self.synthetic.prefixes.groups > (self.samples or 0):
            raise ValueError("There are more groups of prefixes than prompts. Raise `samples`.")
        if self.is_on_hub:
            if self.format not in (None, "trace"):
                raise ValueError("On Hugging Face the files' names tell the format. Remove `format`.")
            return self
        has_splits = self.may_be_croissant or self.file_format == "croissant"
        if self.source and (given := self._given("revision", "subset", *([] if has_splits else ["split"]))):
            raise ValueError(f"{given[0]} is for Hugging Face. Write the source as hf://owner/name.")
        if self.is_remote and not self.sha256:
            raise ValueError("A URL needs its digest, so that a rerun gets the same data. Add `sha256`.")
        if self.source and not self.format and not format_of(self.source):
            raise ValueError("The name does not tell the format. Add `format`: jsonl, json, csv, tsv, text or parquet.")
        return self

    @model_validator(mode="after")
    def _check_prompts(self) -> Self:
        if len(given := self._given("prompt", "template", "messages", "tokens", "audio", "inputs")) > 1:
            raise ValueError(f"Give {given[0]} or {given[1]}, not both.")
        if sum(bool(one.image) for one in self.inputs.values()) > 1:
            raise ValueError("Only one of the `inputs` can be an image.")
        if self.choices and not self.has_text:
            raise ValueError(f"{given[0]} has no text to add choices to. Remove `choices`.")
        further = self._given("system", "images", "choices")
        if (self.predefined or self.synthetic or self.is_agentic) and (
            keys := self._given("subsample", "skip_bad_rows")
        ):
            raise ValueError(f"This kind of dataset is used whole. Remove {keys[0]}.")
        if self.choices and self.messages:
            raise ValueError("Messages are sent as they are. Remove `choices`.")
        if self.choices and self.template and self.choices not in placeholders.text_names(self.template):
            raise ValueError(f"The template does not say where the choices go. Use {{{self.choices}}} in it.")
        if (self.predefined or self.is_agentic) and (given or further):
            raise ValueError(f"This kind of dataset brings its own prompts. Remove {(given or further)[0]}.")
        if self.synthetic and (given or self.images or self.choices or placeholders.text_names(self.system or "")):
            raise ValueError("Synthetic prompts have no columns. Remove what names one.")
        if self.tokens and further:
            raise ValueError(f"Token ids are sent as they are. Remove {further[0]}.")
        if self.template and not placeholders.text_names(self.template) and not self.images:
            raise ValueError("The template names no column, so all prompts would be alike. Use {column} in it.")
        return self

    @model_validator(mode="after")
    def _check_groups(self) -> Self:
        if self.group_by and (self.predefined or self.synthetic or self.is_agentic or self.is_trace):
            raise ValueError("Only a dataset with a prompt in each row can be grouped. Remove `group_by`.")
        if self.group_by and self.batch_size not in (None, 1) and not self.documents:
            raise ValueError("Rows of several groups would share a request. Remove `group_by` or `batch_size`.")
        if len(set(self.group_by)) < len(self.group_by):
            raise ValueError("`group_by` names a column twice. Name each once.")
        return self

    @model_validator(mode="after")
    def _check_trace(self) -> Self:
        if not self.is_trace:
            if self.trace:
                raise ValueError("`trace` says how a trace is read. Add `format: trace`.")
            return self
        if keys := self._given("synthetic", "predefined", "tokens", "images", "choices", "reader"):
            raise ValueError(f"A trace has times, and lengths or text. Remove {keys[0]}.")
        if self.subsample:
            raise ValueError("A sample would lose the trace's bursts. Take a window: `trace.from_s`, `trace.until_s`.")
        if self.is_generated and self.system:
            raise ValueError("The trace's lengths include any system prompt. Remove `system`.")
        settings = self.trace_settings
        if not self.is_generated and (settings.block_ids or settings.block_tokens):
            raise ValueError("Recorded prompts share their own prefixes. Remove `trace.block_ids` and `block_tokens`.")
        if not self.is_generated and settings.too_long == "shorten":
            raise ValueError("Recorded prompts are sent whole. Set `trace.too_long` to `skip` or `send`.")
        return self


def format_of(source: str) -> Format | None:
    return _SUFFIXES.get(PurePosixPath(_path(source).name.lower().removesuffix(".gz")).suffix)


def _path(source: str) -> PurePosixPath:
    return PurePosixPath(urlsplit(urls.without_login(source)).path if urls.is_url(source) else source)
