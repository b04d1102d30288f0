"""What the scorers of vectors and tensors share: reading right answers, and refusing outputs that do not fit."""

from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from paretopack.base.arrays import Arrays
from paretopack.scorers import NotGraded

Floats = NDArray[np.float64]
_Form = TypeVar("_Form")


def parsed(answer: str, form: type[_Form]) -> _Form | None:
    """None where the answer has another form."""
    try:
        return msgspec.json.decode(answer, type=form)
    except (msgspec.DecodeError, RecursionError):
        return None


def described(arrays: Arrays) -> str:
    return ", ".join(f"'{name}' {list(array.shape)}" for name, array in arrays.items()) or "no tensor"


def named(arrays: Arrays, name: Any, option: str) -> NDArray[Any]:
    """The tensor that an option names. Without a name, the only one."""
    if name is None and len(arrays) == 1:
        return next(iter(arrays.values()))
    if not isinstance(name, str) or name not in arrays:
        lacking = "" if name is None else f", and no '{name}'"
        raise NotGraded(f"The model gave {described(arrays)}{lacking}. Set the option `{option}` to a tensor's name.")
    return arrays[name]


def numbers(array: NDArray[Any], what: str) -> Floats:
    if array.dtype == object:
        raise NotGraded(f"The model gave text as its {what}. The scorer needs numbers.")
    if not np.isfinite(values := array.astype(np.float64)).all():
        raise NotGraded(f"The model gave NaN or infinity among its {what}. Check the precision that it runs in.")
    return values


def directions(arrays: Arrays, count: int) -> Floats:
    """The `count` embeddings of a request."""
    vectors = arrays.get("embeddings")
    if vectors is None or vectors.ndim != 2 or len(vectors) != count or not vectors.size:
        raise NotGraded(f"The model gave {described(arrays)} for {count} texts. The scorer needs a vector for each.")
    return of_unit_length(numbers(vectors, "embeddings"))


def of_unit_length(vectors: Floats) -> Floats:
    """A vector of zeros stays as it is, so its cosine with any other is 0."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    scaled: Floats = vectors / np.where(lengths, lengths, 1)
    return scaled


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
