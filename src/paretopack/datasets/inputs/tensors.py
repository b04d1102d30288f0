"""A row's cells as tensors."""

import hashlib
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretopack.base.frames import Frame
from paretopack.config.datasets import Dataset
from paretopack.datasets.images import Images
from paretopack.datasets.inputs.pictures import picture_in
from paretopack.datasets.readers.rows import Row
from paretopack.loadgen.apis._tensors import DTYPES, packed_texts
from paretopack.loadgen.inputs import Blobs
from paretopack.loadgen.spec import Tensor

_TRUTHS = {"true": 1, "false": 0}
# What a spreadsheet may make of one number: 1,234.5 or 1 234, and for a fraction 31,5 or 1.234,5.
_WITH_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([,\s]\d{3})+([.,]\d+)?")
_WITH_A_COMMA = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+),\d+")


def tensors_in(row: Row, dataset: Dataset, beside: Images) -> tuple[tuple[Tensor, ...], Frame | None, Blobs]:
    tensors, frame, blobs = [], None, dict[str, Callable[[], bytes]]()
    for name, given in dataset.inputs.items():
        if given.image:
            shape, frame, own = picture_in(row, given, beside)
        else:
            if given.shape is None and given.datatype != "BYTES":
                _refuse_if_unclear(row, given.column or name, np.dtype(DTYPES[given.datatype]))
            shape, own = _cell(row, given.column or name, given.datatype)
        tensors.append(Tensor(name, _fitted(row, name, shape, given.shape), given.datatype, next(iter(own))))
        blobs.update(own)
    return tuple(tensors), frame, blobs


def _refuse_if_unclear(row: Row, column: str, dtype: np.dtype[Any]) -> None:
    """With no shape to fit, a list would pass where one number was meant."""
    if not isinstance(cell := row.structure(column), str):
        return
    remedy = "If the column holds lists, give the input `shape: [1, -1]`."
    if not (cell := cell.strip()):
        raise row.error(f"'{column}' is empty. Fill it, or remove the row. {remedy}")
    if _WITH_THOUSANDS.fullmatch(cell) or (dtype.kind == "f" and _WITH_A_COMMA.fullmatch(cell)):
        raise row.error(
            f"'{column}' holds {cell[:40]}, which may be one number or several. Write one as 1234.5. {remedy}"
        )


def _cell(row: Row, column: str, datatype: str) -> tuple[tuple[int, ...], Blobs]:
    if datatype == "BYTES":
        texts = row.texts(column, may_be_empty=True)
        shape: tuple[int, ...] = (len(texts),)
        content = packed_texts([text.encode() for text in texts])
    else:
        shape, content = (values := _numbers(row, column, datatype)).shape or (1,), values.tobytes()
    return (1, *shape), {hashlib.sha256(content).hexdigest(): lambda: content}


def _numbers(row: Row, column: str, datatype: str) -> NDArray[Any]:
    """A cell of a CSV file may spell a list as JSON, or with commas or spaces."""
    value, dtype = row.structure(column), np.dtype(DTYPES[datatype])
    if isinstance(value, str):
        value = [_TRUTHS.get(word.lower(), word) for word in value.replace(",", " ").split()]
    try:
        with np.errstate(all="ignore"):
            given = _parsed(value, dtype)
            values = given.astype(dtype)
            fits = np.isfinite(values).all() if dtype.kind == "f" else (values == given).all()
    except (ValueError, TypeError, OverflowError):
        raise row.error(f"'{column}' holds no number, or no even list of them. Fix it, or remove the row.") from None
    if not fits:
        raise row.error(f"'{column}' holds a number that {datatype} cannot hold. Fix it, or the datatype.")
    return values


def _parsed(value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Large ids do not pass through a float, which would round them."""
    if (given := np.array(value)).dtype.kind in "biu" or (dtype.kind == "f" and given.dtype.kind == "f"):
        return given
    if dtype.kind == "f" and given.dtype.kind == "U":
        return given.astype(np.float64)
    exact = [_whole(one) for one in np.array(value, object).ravel()]
    return np.array(exact, np.uint64 if min(exact, default=0) >= 0 else np.int64).reshape(given.shape)


def _whole(value: Any) -> int:
    """A table with gaps saves 3 as 3.0."""
    return int(str(value).removesuffix(".0"))


def _fitted(row: Row, name: str, own: tuple[int, ...], wanted: list[int] | None) -> tuple[int, ...]:
    if wanted is None:
        return own
    size, fixed = math.prod(own), math.prod(length for length in wanted if length != -1)
    shape = tuple(size // max(fixed, 1) if length == -1 else length for length in wanted)
    if math.prod(shape) != size:
        raise row.error(f"'{name}' has {size:,} values here, which do not fit the shape {wanted}.")
    return shape
