"""The block `benchmark`: the tokenizer, the datasets, sampling, targets and seeds."""

import os
import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from paretopack.base.text import suggestion
from paretopack.config.accuracy import AccuracyDataset
from paretopack.config.datasets import INLINE, Dataset
from paretopack.config.sampling import Sampling
from paretopack.config.types import (
    Block,
    File,
    Measure,
    NonNegative,
    Text,
    absolute,
    as_it_is,
    as_list,
    base_folder,
    existing_folder,
)

TOKENIZER_FILES = ("tokenizer.json", "tiktoken.model")


class Counting(StrEnum):
    """Whose counts of output tokens a result has."""

    OWN = "tokenizer"  # the model's own
    STAND_IN = "stand-in"  # another model's tokenizer
    SERVER = "server"  # the usage that replies state. Nothing is then counted here


class Tokenizer(Block):
    """The reference tokenizer, with which output is counted."""

    name: Text = Field(description="A Hugging Face model, or a folder that holds `tokenizer.json` or `tiktoken.model`.")
    revision: Text | None = Field(None, description="A commit, tag or branch of that model.")
    stand_in: bool = Field(False, description="It is not this model's own, which is not published. The result says so.")

    @property
    def counting(self) -> Counting:
        if self.name == Counting.SERVER:
            return Counting.SERVER
        return Counting.STAND_IN if self.stand_in else Counting.OWN

    @property
    def is_folder(self) -> bool:
        return os.path.isabs(self.name)

    @field_validator("name")
    @classmethod
    def _find(cls, name: str, info: ValidationInfo) -> str:
        if (folder := base_folder(info)) is None:
            return name
        path = absolute(name, folder)
        if path.name in TOKENIZER_FILES and os.path.isfile(path):
            return str(path.parent)
        if name == Counting.SERVER and not any((path / file).is_file() for file in TOKENIZER_FILES):
            return name
        if re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name) and not os.path.isdir(path):
            return name
        if not any(Path(existing_folder(name, info), file).is_file() for file in TOKENIZER_FILES):
            raise ValueError(f"The folder {path} holds no tokenizer.json. Save the model's fast tokenizer there.")
        return str(path)


class Seeds(Block):
    """A published seed set. Setting a seed by hand makes the checker object."""

    set: Text | None = Field(
        None, description="The set's id. Absent: that of the stored runs, else the newest that holds the target cohort."
    )
    file: File | None = Field(None, description="MLCommons' `seedset.yaml`. Absent: only set A is known.")
    scheduler_rng_seed: NonNegative | None = Field(
        None, description="Seeds the arrival times of a rate, and the reference client's scheduler."
    )
    sample_index_rng_seed: NonNegative | None = Field(None, description="Seeds the order of the samples.")
    model_seed: NonNegative | None = Field(None, description="Seeds the salts and the warm-up prompts.")


def _named(value: Any) -> Any:
    return value if isinstance(value, dict) else {"name": value}


class Target(Block):
    """A bound on a metric. Scores are fractions, whatever scale their scorer reports on."""

    metric: Text = Field("score", description="`score`, one of a scorer's own such as `rouge1`, or `tokens_per_turn`.")
    datasets: Annotated[list[Text], BeforeValidator(as_list, json_schema_input_type=str | list[str])] = Field(
        [],
        description="Their mean counts, weighted by samples. Absent: all under `accuracy`. "
        "`performance` is an agentic run's inline score.",
    )
    min: Measure | None = Field(None, description="The least that passes, such as `0.38` or `99% of 0.3878`.")
    max: Measure | None = Field(None, description="The most that passes.")
    mean_of_points: bool = Field(False, description="Judge the mean over the points with accuracy, not each.")

    @model_validator(mode="after")
    def _bounds(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("Give `min`, `max` or both.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`, so nothing could pass. Swap them.")
        if re.fullmatch(r"score|rouge\w+", self.metric, re.IGNORECASE) and max(self.min or 0, self.max or 0) > 1:
            raise ValueError("Give a fraction from 0 to 1, or a percentage with its sign.")
        return self


class Benchmark(Block):
    """What is asked of the endpoint."""

    preset: Text | None = Field(None, description="An official benchmark, which the other keys change.")
    tokenizer: Annotated[Tokenizer, BeforeValidator(_named, json_schema_input_type=str | Tokenizer)] = Field(
        Tokenizer(name=Counting.SERVER.value),
        description="A Hugging Face model or a folder, or `{name, revision}`. `server` takes the server's counts.",
    )
    sampling: Sampling = Field(Sampling(), description="Sent with every request.")
    performance: Annotated[Dataset, BeforeValidator(as_it_is, json_schema_input_type=Dataset | str)] = Field(
        description="The prompts of the measured runs. A file's name alone will do."
    )
    accuracy: Annotated[
        list[AccuracyDataset],
        BeforeValidator(as_list, json_schema_input_type=AccuracyDataset | list[AccuracyDataset]),
    ] = Field([], description="Asked after the measured run, at the points that carry accuracy.")
    targets: Annotated[list[Target], BeforeValidator(as_list, json_schema_input_type=Target | list[Target])] = Field(
        [], description="Bounds that a dataset's own `target` cannot state."
    )
    seeds: Seeds = Field(Seeds(), description="Absent: seed set A.")

    @property
    def is_agentic(self) -> bool:
        return self.performance.is_agentic

    @property
    def all_targets(self) -> list[Target]:
        """Those of the datasets too, each with its datasets written out."""
        own = [Target(datasets=[d.name], min=d.target) for d in self.accuracy if d.target is not None]
        every = [dataset.name for dataset in self.accuracy]
        return own + [target.model_copy(update={"datasets": target.datasets or every}) for target in self.targets]

    @field_validator("accuracy")
    @classmethod
    def _distinct_names(cls, datasets: list[AccuracyDataset]) -> list[AccuracyDataset]:
        names = [dataset.name for dataset in datasets]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"Two datasets are called '{twice[0]}'. Give each its own `name`.")
        return datasets

    @field_validator("accuracy")
    @classmethod
    def _twins_are_alike(cls, datasets: list[AccuracyDataset]) -> list[AccuracyDataset]:
        for twin in datasets:
            if twin.twin_of is None:
                continue
            others = {one.name: one for one in datasets if one is not twin}
            if not (plain := others.get(twin.twin_of)):
                raise ValueError(f"{twin.name} is the twin of '{twin.twin_of}'. {suggestion(twin.twin_of, others)}")
            for key, value in twin.scoring.items():
                if value != plain.scoring[key]:
                    raise ValueError(f"{twin.name} and {plain.name} must be scored alike. Give them the same `{key}`.")
            if twin.id and not plain.id:
                raise ValueError(f"To pair its questions with those of {twin.name}, give {plain.name} an `id` too.")
        return datasets

    @model_validator(mode="after")
    def _targets_have_scores(self) -> Self:
        known = [dataset.name for dataset in self.accuracy] + [INLINE] * self.is_agentic
        if len(set(known)) < len(known):
            raise ValueError(f"'{INLINE}' stands for the inline score. Give that accuracy dataset another `name`.")
        for target in self.all_targets:
            if not target.datasets:
                raise ValueError("A target needs a dataset. Add `accuracy`, or remove `targets`.")
            if unknown := [name for name in target.datasets if name not in known]:
                raise ValueError(f"A target names the dataset '{unknown[0]}'. {suggestion(unknown[0], known)}")
            for dataset in (d for d in self.accuracy if d.name in target.datasets and d.metrics):
                if target.metric.lower() not in map(str.lower, metrics := dataset.metrics or ()):
                    raise ValueError(f"{dataset.name} has no '{target.metric}'. {suggestion(target.metric, metrics)}")
        return self
