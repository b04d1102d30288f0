"""Pydantic's errors in plain words, with a remedy. No value is ever quoted: it could be a secret."""

import typing
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from paretopack.base.text import suggestion
from paretopack.config.sut import Sut
from paretopack.config.yaml_reader import Location

_WANTED = {
    "int": "Give a whole number.",
    "float": "Give a number.",
    "finite": "Give a number.",
    "bool": "Give true or false.",
    "string": "Give text. Put it in quotes if it starts with '{' or '['.",
    "list": "Give a list, such as [a, b].",
    "dict": "Give keys with their values, indented under this key.",
    "model": "Give keys with their values, indented under this key.",
}
_BOUNDS = {"ge": "at least", "gt": "more than", "le": "at most"}
_ELSEWHERE: dict[Location, str] = {
    ("endpoint", "api_key"): "Export the key, and name its variable with `api_key_env`.",
}


def problems(error: ValidationError, data: Any) -> Iterator[tuple[Location, str]]:
    seen: set[Location] = set()
    for details in error.errors(include_url=False):
        location = _in_file(details, data)
        if location not in seen:  # each arm of a union reports
            seen.add(location)
            yield location, _message(details)


def _in_file(details: ErrorDetails, data: Any) -> Location:
    """The error's place, less the steps that only the model has."""
    steps: list[str | int] = []
    for number, step in enumerate(details["loc"], 1):
        if (isinstance(data, dict) and step in data) or (isinstance(data, list) and isinstance(step, int)):
            data = data[step]  # type: ignore[index]
            steps.append(step)
        elif details["type"] == "missing" and number == len(details["loc"]) and isinstance(data, dict):
            steps.append(step)
    return tuple(steps)


def _message(details: ErrorDetails) -> str:
    kind, context, location = details["type"], details.get("ctx", {}), details["loc"]
    if kind == "value_error":
        return str(context["error"])
    if kind == "extra_forbidden":
        return _ELSEWHERE.get(location) or f"There is no such key. {_nearest(location)}"
    if kind == "missing":
        field = _model_at(location[:-1]).model_fields.get(str(location[-1]))
        return f"This key is required. Add it. {field.description if field else ''}".strip()
    if location[:2] == ("client", "workers"):
        return "Give a whole number from 1 to 1024, or 'auto'."
    if kind == "literal_error":
        return f"Give {context['expected']}."
    if bound := next((name for name in _BOUNDS if name in context), None):
        return f"Give a value that is {_BOUNDS[bound]} {float(context[bound]):,.0f}."
    if kind.endswith("too_short"):
        return "This is empty. Give a value, or remove the key."
    if kind.endswith("too_long"):
        return f"This is too long. Shorten it to {context['max_length']}."
    return _WANTED.get(kind.partition("_")[0], f"{details['msg']}.")


def _nearest(location: Location) -> str:
    key, known = str(location[-1]), _model_at(location[:-1]).model_fields
    if key in ("sample", "limit", "max_samples") and "subsample" in known:
        return "Did you mean 'subsample', which takes a seeded sample?"
    if location[:-1] in ((), ("benchmark",)) and key in _model_at(("benchmark", "sampling")).model_fields:
        return "It belongs under `benchmark.sampling`."
    advice = suggestion(key, known)
    blocks = [name for name in Sut.model_fields if key in _model_at((name,)).model_fields]
    if blocks and not advice.startswith("Did"):
        return f"It belongs under `{blocks[0]}`."
    return advice


def _model_at(location: Location) -> type[BaseModel]:
    model: type[BaseModel] = Sut
    for step in location:
        if isinstance(step, str) and step in model.model_fields:
            model = model_in(model.model_fields[step].annotation) or _Leaf
    return model


class _Leaf(BaseModel):
    pass


def model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(model_in, typing.get_args(annotation))), None)
