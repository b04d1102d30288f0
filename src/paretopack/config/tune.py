"""The block `tune`: the settings to try, and what trying them may cost."""

import difflib
import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from paretopack.config.deployment import Deployment, Parallelism
from paretopack.config.endpoint import Variables, check_variables
from paretopack.config.slo import Slo
from paretopack.config.types import Block, Number, Positive, Setting, Text, Timeout, as_list, merged

Value = str | list[str]

MOST_SETTINGS = 2000
NUMBERS = (*Parallelism.model_fields, "nodes")  # of `deployment`

_CONCURRENCY = r"(?:concurrency|\{concurrency\})"
_FACTOR = r"(\d{1,9}(?:\.\d{1,9})?)"
_FOLLOWS = re.compile(
    rf"(?:{_FACTOR} *[*x] *)?{_CONCURRENCY}(?: *[*x] *{_FACTOR})?(?: */ *([1-9]\d{{0,8}}))?(?: *\+ *(\d{{1,9}}))?"
)


def follows(value: Value) -> bool:
    return isinstance(value, str) and bool(_FOLLOWS.fullmatch(value.strip()))


def value_at(value: Value, concurrency: int) -> Value:
    """One that follows the concurrency is rounded up."""
    if not (isinstance(value, str) and (match := _FOLLOWS.fullmatch(value.strip()))):
        return value
    before, after, divisor = (float(group or 1) for group in match.groups()[:3])
    return str(max(math.ceil(round(concurrency * before * after / divisor, 9)) + int(match[4] or 0), 1))


def spelled(value: Value) -> str:
    return value if isinstance(value, str) else " ".join(value)


def _choices(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"[\d.]+(, *[\d.]+)+", value):
        raise ValueError("Put the list in brackets: [2, 4, 8].")
    return as_list(value)


def _nearly_follows(value: Value) -> bool:
    """As `concurency` or `concurrency / 0` does."""
    found = isinstance(value, str) and re.fullmatch(r"[\d. */+-]*([A-Za-z]+)[\d. */+-]*", value)
    return bool(found and difflib.get_close_matches(found[1].lower(), ["concurrency"], cutoff=0.9))


def _distinct(values: list[Value]) -> list[Value]:
    for value in values:
        if ("{concurrency}" in spelled(value) or _nearly_follows(value)) and not follows(value):
            raise ValueError("Write a value that follows the concurrency as `concurrency` or `256 * concurrency`.")
    return list({repr(value): value for value in values}.values())


def _named_well(choices: dict[str, list[Value]]) -> dict[str, list[Value]]:
    for name, values in choices.items():
        for value in values:
            check_variables({name: value})
    return choices


def _numbers(choices: dict[str, list[Value]]) -> dict[str, list[Value]]:
    if unknown := [name for name in choices if name not in NUMBERS]:
        raise ValueError(f"'{unknown[0]}' cannot be listed here. Use {', '.join(NUMBERS)}, or `tune.layouts`.")
    return choices


Choices = Annotated[
    list[Setting | list[Setting]],
    Field(min_length=1, max_length=MOST_SETTINGS),
    BeforeValidator(_choices, json_schema_input_type=list[Setting | list[Setting]] | Setting),
    AfterValidator(_distinct),
]


class Layout(Block):
    """Values that belong together."""

    vars: Variables = Field({}, description="In place of those in `server.vars`.")
    deployment: Deployment = Field(Deployment(), description="In place of the same keys in `deployment`.")


class TuneBudget(Block):
    """The first limit that is reached ends the search. Stored trials count."""

    trials: Positive | None = Field(None, description="Absent, with no other limit: a quarter of all, and at least 21.")
    hours: Annotated[Number, Field(gt=0)] | None = Field(None, description="Of all trials, starts and screens.")
    node_hours: Annotated[Number, Field(gt=0)] | None = Field(None, description="Those hours, times the nodes.")


@dataclass(frozen=True)
class Combination:
    """One setting: a layout, and one value of each variable."""

    layout_name: str | None
    layout: Layout
    listed: dict[str, Value]  # from `tune.vars` and `tune.deployment`
    numbers: frozenset[str]  # the names among them that belong to `deployment`

    @property
    def name(self) -> str:
        values = [f"{name}={spelled(value)}" for name, value in self.listed.items()]
        return ", ".join([self.layout_name, *values] if self.layout_name else values)

    @property
    def values(self) -> dict[str, Value]:
        """As they were written."""
        return {**self.layout.deployment.variables(), **self.layout.vars, **self.listed}

    def vars_at(self, concurrency: int) -> dict[str, Value]:
        given = self.layout.vars | {name: value for name, value in self.listed.items() if name not in self.numbers}
        return {name: value_at(value, concurrency) for name, value in given.items()}

    def deployment_at(self, concurrency: int) -> Deployment:
        listed = {name: value_at(self.listed[name], concurrency) for name in self.numbers}
        return self.layout.deployment.under(Deployment.model_validate(listed))


class Tune(Block):
    """What `paretopack tune` tries: every layout, with every combination of the values."""

    vars: Annotated[dict[str, Choices], AfterValidator(_named_well)] = Field(
        {}, description="Values to try for `server.vars`. One may be `concurrency`, or `256 * concurrency`."
    )
    deployment: Annotated[dict[str, Choices], AfterValidator(_numbers)] = Field(
        {}, description="Values to try for its numbers, such as `tensor_parallel`."
    )
    layouts: dict[Text, Layout] = Field({}, max_length=MOST_SETTINGS, description="Whole settings, by name.")
    exclude: Annotated[
        list[dict[str, Choices]],
        BeforeValidator(as_list, json_schema_input_type=dict[str, Choices] | list[dict[str, Choices]]),
    ] = Field(
        [], max_length=200, description="Combinations to rule out. Each names variables, `layout` or `concurrency`."
    )
    slo: Slo | None = Field(None, description="Limits that every chosen point must meet. Absent: `slo`.")
    trial_s: Timeout = Field(60.0, description="How long a trial lasts. Slow answers can double that.")
    questions: Positive = Field(64, description="How many of each accuracy dataset the screen asks.")
    budget: TuneBudget = Field(TuneBudget(), description="In trials, hours or node-hours.")
    jobs: Annotated[Positive, Field(le=64)] = Field(4, description="On a cluster: how many try settings side by side.")
    attempt: Positive = Field(1, description="Raise it to forget the stored trials.")
    start_attempt: Positive = Field(1, description="Raise it to forget only the starts that failed.")

    def combinations(self, deployment: Deployment) -> Iterator[Combination]:
        """A name under `vars` that can only be a number of the deployment is taken for one."""
        layouts = [one.deployment for one in self.layouts.values()]
        has_batch = any(one.batch for one in (deployment, *layouts))
        numbers = frozenset({*self.deployment, *(n for n in self.vars if n in NUMBERS and (n != "batch" or has_batch))})
        choices = self.deployment | self.vars
        named: list[tuple[str | None, Layout]] = [*self.layouts.items()] or [(None, Layout())]
        for (name, layout), values in itertools.product(named, itertools.product(*choices.values())):
            one = Combination(name, layout, dict(zip(choices, values, strict=True)), numbers)
            if not self.rules_out(one, None):
                yield one

    def rules_out(self, one: Combination, concurrency: int | None) -> bool:
        """Without a concurrency: at all of them."""
        known = {**one.values, "layout": one.layout_name} if one.layout_name else one.values
        known = merged(known, {"concurrency": str(concurrency)} if concurrency else {})
        return any(all(known.get(name) in values for name, values in rule.items()) for rule in self.exclude)

    @model_validator(mode="after")
    def _has_settings(self) -> Self:
        if not (self.vars or self.deployment or self.layouts):
            raise ValueError("Give `vars`, `deployment` or `layouts`, such as vars: {batch: [64, 256]}.")
        if twice := sorted({*self.vars} & {*self.deployment}):
            raise ValueError(f"{twice[0]} is under both `vars` and `deployment`. Keep one.")
        for name, layout in self.layouts.items():
            if twice := sorted({*self.vars} & {*layout.vars}):
                raise ValueError(f"{twice[0]} is under both `vars` and the layout {name}. Keep one.")
        count = math.prod(map(len, (self.vars | self.deployment).values())) * max(len(self.layouts), 1)
        if count > MOST_SETTINGS:
            raise ValueError(f"These values make more than {MOST_SETTINGS:,} settings. List fewer, or use `layouts`.")
        if not all(self.exclude):
            raise ValueError("An empty entry of `exclude` would rule out everything. Remove it.")
        return self


def first_values(tune: Any, deployment: Any, concurrency: int) -> tuple[dict[str, Value], dict[str, Any]] | None:
    """The first setting's variables and deployment, from the raw blocks. None where those have a mistake."""
    try:
        first = next(Tune.model_validate(tune).combinations(Deployment.model_validate(deployment or {})))
        return first.vars_at(concurrency), first.deployment_at(concurrency).model_dump(exclude_defaults=True)
    except (ValidationError, StopIteration):
        return None
