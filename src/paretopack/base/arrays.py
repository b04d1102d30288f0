"""Named arrays as JSON, which is how a run keeps vectors and tensors. Numbers are little-endian, in base64."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


class _Array(msgspec.Struct, omit_defaults=True):
    dtype: str  # NumPy's name, or "text"
    shape: list[int]
    base64: bytes = b""
    texts: list[str] = []


def to_json(arrays: Arrays) -> bytes:
    """An array of objects holds texts."""
    return msgspec.json.encode({name: _kept(array) for name, array in arrays.items()})


def _kept(array: NDArray[Any]) -> _Array:
    if array.dtype == object:
        return _Array("text", list(array.shape), texts=array.ravel().tolist())
    return _Array(array.dtype.name, list(array.shape), array.astype(array.dtype.newbyteorder("<")).tobytes())


def from_json(content: bytes | str) -> Arrays:
    return {name: _read(kept) for name, kept in msgspec.json.decode(content, type=dict[str, _Array]).items()}


def _read(kept: _Array) -> NDArray[Any]:
    if kept.dtype == "text":
        return np.array(kept.texts, object).reshape(kept.shape)
    return np.frombuffer(kept.base64, np.dtype(kept.dtype).newbyteorder("<")).reshape(kept.shape)
