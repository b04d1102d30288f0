"""KServe v2's tensors, as they are on the wire and as arrays."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretopack.loadgen.apis._samples import BadResult

DTYPES = {
    "BOOL": "?",
    **{f"{name}{8 * size}": f"<{kind}{size}" for name, kind in (("INT", "i"), ("UINT", "u")) for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}


def packed_texts(elements: list[bytes]) -> bytes:
    return b"".join(len(one).to_bytes(4, "little") + one for one in elements)


def from_bytes(name: str, datatype: str, shape: list[int], raw: bytes | memoryview) -> NDArray[Any]:
    if datatype == "BYTES":
        return _shaped(name, np.array(_texts(name, bytes(raw)), object), shape)
    dtype = np.dtype("<u2" if datatype == "BF16" else _dtype(name, datatype))
    if len(raw) % dtype.itemsize:
        raise BadResult(f"has {len(raw):,} bytes for '{name}', which make no whole number of {datatype} values")
    values = np.frombuffer(raw, dtype)
    return _shaped(name, (values.astype("<u4") << 16).view("<f4") if datatype == "BF16" else values, shape)


def from_values(name: str, datatype: str, shape: list[int], values: list[Any]) -> NDArray[Any]:
    """They may be flat, or nested as the shape is."""
    if datatype == "BYTES":
        texts = np.array(values, object).ravel().tolist()
        if not all(isinstance(one, str | bytes) for one in texts):
            raise BadResult(f"has values in '{name}' that are no text")
        return _shaped(name, np.array([_text(one) for one in texts], object), shape)
    dtype, given = _dtype(name, "FP32" if datatype == "BF16" else datatype), np.array(values).ravel()
    if given.dtype.kind not in "biuf":  # JSON spells what is not finite as null, or as text
        raise BadResult(f"has values in '{name}' that are no finite numbers")
    with np.errstate(all="ignore"):
        array = given.astype(dtype)
    if array.dtype.kind != "f" and (array != given).any():
        raise BadResult(f"has values in '{name}' that are no {datatype}")
    return _shaped(name, array, shape)


def _dtype(name: str, datatype: str) -> str:
    if datatype not in DTYPES:
        raise BadResult(f"gives '{name}' the datatype '{datatype}', which KServe does not define")
    return DTYPES[datatype]


def _texts(name: str, raw: bytes) -> list[str]:
    texts, at = [], 0
    while at < len(raw):
        start, at = at + 4, at + 4 + int.from_bytes(raw[at : at + 4], "little")
        if at > len(raw):
            raise BadResult(f"ends within an element of '{name}'")
        texts.append(_text(raw[start:at]))
    return texts


def _text(element: str | bytes) -> str:
    return element if isinstance(element, str) else element.decode(errors="backslashreplace")


def _shaped(name: str, values: NDArray[Any], shape: list[int]) -> NDArray[Any]:
    if min(shape, default=0) < 0 or values.size != math.prod(shape):
        raise BadResult(f"has {values.size:,} values for '{name}', whose shape is {shape}")
    return values.reshape(shape)
