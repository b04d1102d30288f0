"""The block `benchmark`: the tokenizer, the datasets, sampling and seeds."""

import os
import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from paretopack import placeholders
from paretopack.config import urls
from paretopack.config.types import (
    Block,
    File,
    Fraction,
    NonNegative,
    Number,
    Positive,
    Text,
    Whole,
    absolute,
    as_list,
    base_folder,
    existing_file,
    existing_folder,
)

Format = Literal["jsonl", "json", "csv", "parquet"]
_SUFFIXES: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "csv",
    ".parquet": "parquet",
}
_SPLITS = ("test", "train", "validation", "dev", "data")


class Sampling(Block):
    """Sent with every request. What is absent is not sent."""

    max_tokens: Positive | None = Field(None, description="The most tokens in an answer.")
    min_tokens: NonNegative | None = Field(None, description="The fewest, on servers that know the field.")
    temperature: Number | None = Field(None, description="0 is greedy.")
    top_p: Fraction | None = Field(None, description="Nucleus sampling.")
    top_k: Whole | None = Field(None, description="Top-k sampling.")
    seed: Whole | None = Field(None, description="The server's sampling seed.")
    stop: Annotated[list[Text], BeforeValidator(as_list, json_schema_input_type=str | list[str])] | None = Field(
        None, description="Stop sequences."
    )
    ignore_eos: bool | None = Field(None, description="Go on to `max_tokens`, on servers that know the field.")


class Tokenizer(Block):
    """The reference tokenizer, with which output is counted."""

    name: Text = Field(description="A Hugging Face model, or a folder that holds `tokenizer.json`.")
    revision: Text | None = Field(None, description="A commit, tag or branch of that model.")

    @property
    def is_folder(self) -> bool:
        return os.path.isabs(self.name)

    @field_validator("name")
    @classmethod
    def _find(cls, name: str, info: ValidationInfo) -> str:
        if (folder := base_folder(info)) is None:
            return name
        path = absolute(name, folder)
        if path.name == "tokenizer.json" and os.path.isfile(path):
            return str(path.parent)
        if re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name) and not os.path.isdir(path):
            return name
        if not os.path.isfile(os.path.join(existing_folder(name, info), "tokenizer.json")):
            raise ValueError(f"The folder {path} holds no tokenizer.json. Save the model's fast tokenizer there.")
        return str(path)


class Dataset(Block):
    """Prompts."""

    source: Text = Field(description="A file, or an http(s) URL.")
    sha256: Text | None = Field(None, description="The file's digest. A URL needs it.")
    format: Format | None = Field(
        None, description="`jsonl`, `json`, `csv` or `parquet`. Absent: by the name's ending."
    )
    prompt: Text | None = Field(None, description="The prompt's column. Absent: `prompt`.")
    template: Text | None = Field(None, description="In place of `prompt`: text in which `{column}` is filled in.")
    name: Text = Field("", description="The name in results. Absent: the file's.")
    link: Text | None = Field(None, description="Where the public can find the data. Absent: the URL.")

    @property
    def is_remote(self) -> bool:
        return urls.is_url(self.source)

    @property
    def file_name(self) -> str:
        return _path(self.source).name

    @property
    def file_format(self) -> Format:
        return self.format or _SUFFIXES[_path(self.source).suffix.lower()]

    @model_validator(mode="before")
    @classmethod
    def _name_after_source(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("name") is None and isinstance(data.get("source"), str):
            path = _path(data["source"])
            generic = path.stem in _SPLITS and path.parent.name.strip(".")
            return {**data, "name": (path.parent.name if generic else path.stem) or "dataset"}
        return data

    @field_validator("source")
    @classmethod
    def _find(cls, source: str, info: ValidationInfo) -> str:
        if not urls.is_url(source):
            if "://" in source:
                raise ValueError("Give a file, or a URL that starts with http:// or https://.")
            return existing_file(source, info)
        return urls.lift_secrets(source, info.context["lifted"]) if info.context else source

    @field_validator("sha256")
    @classmethod
    def _hex(cls, digest: str) -> str:
        digest = digest.strip().lower().removeprefix("sha256:")
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            raise ValueError("Give 64 hexadecimal digits, as `sha256sum FILE` prints them.")
        return digest

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.is_remote and not self.sha256:
            raise ValueError("A URL needs its digest, so that a rerun gets the same data. Add `sha256`.")
        if not self.format and _path(self.source).suffix.lower() not in _SUFFIXES:
            raise ValueError("The name does not tell the format. Add `format`: jsonl, json, csv or parquet.")
        if self.prompt and self.template:
            raise ValueError("Give `prompt` or `template`, not both.")
        if self.template and not placeholders.text_names(self.template):
            raise ValueError("The template names no column, so all prompts would be alike. Use {column} in it.")
        return self


def _path(source: str) -> PurePosixPath:
    return PurePosixPath(urlsplit(urls.without_login(source)).path if urls.is_url(source) else source)


class AccuracyDataset(Dataset):
    """Questions with known answers."""

    answer: Text = Field("answer", description="The right answer's column.")
    scorer: Literal["exact", "contains", "number"] = Field(description="`exact`, `contains` or `number`.")
    target: Fraction | None = Field(None, description="The least score that passes. Absent: no gate.")
    sampling: Sampling = Field(Sampling(), description="Changes to `benchmark.sampling` for these questions.")


class Seeds(Block):
    """A published seed set. Setting a seed by hand makes the checker object."""

    set: Text | None = Field(None, description="The set's id. Absent: the first in `file`, or A.")
    file: File | None = Field(None, description="A newer file of sets, in the official format.")
    scheduler_rng_seed: NonNegative | None = Field(None, description="Recorded; fixed concurrency draws nothing.")
    sample_index_rng_seed: NonNegative | None = Field(None, description="Seeds the order of the samples.")
    model_seed: NonNegative | None = Field(None, description="Seeds the salts and the warm-up prompts.")


def _named(value: Any) -> Any:
    return value if isinstance(value, dict) else {"name": value}


class Benchmark(Block):
    """What is asked of the endpoint."""

    tokenizer: Annotated[Tokenizer, BeforeValidator(_named, json_schema_input_type=str | Tokenizer)] = Field(
        description="A Hugging Face model or a folder, or `{name, revision}`."
    )
    performance: Dataset = Field(description="The prompts of the measured runs.")
    accuracy: Annotated[
        list[AccuracyDataset],
        BeforeValidator(as_list, json_schema_input_type=AccuracyDataset | list[AccuracyDataset]),
    ] = Field([], description="Asked after the measured run, at the points that carry accuracy.")
    sampling: Sampling = Field(Sampling(), description="Sent with every request.")
    seeds: Seeds = Field(Seeds(), description="Absent: seed set A.")

    @model_validator(mode="before")
    @classmethod
    def _no_presets(cls, data: Any) -> Any:
        if isinstance(data, str) or (isinstance(data, dict) and "preset" in data):
            raise ValueError("This version has no presets. Give `tokenizer` and `performance` under `benchmark`.")
        return data

    @field_validator("accuracy")
    @classmethod
    def _distinct_names(cls, datasets: list[AccuracyDataset]) -> list[AccuracyDataset]:
        names = [dataset.name for dataset in datasets]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"Two datasets are called '{twice[0]}'. Give each its own `name`.")
        return datasets
