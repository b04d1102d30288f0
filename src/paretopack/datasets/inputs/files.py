"""A cell that holds a file, or names one beside the dataset."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import filetype

from paretopack.base.errors import ParetopackError
from paretopack.config import urls
from paretopack.datasets.images import Images, decoded
from paretopack.datasets.readers.rows import Row


@dataclass(frozen=True)
class CellFile:
    name: str  # for messages
    content: bytes
    sha256: str
    kind: Any  # `filetype`'s
    again: Callable[[], bytes]  # so that the content of a file need not be kept


def file_in(row: Row, column: str, beside: Images, noun: str, kinds: Sequence[Any], folder: str | None) -> CellFile:
    value = row.value(column)
    if isinstance(value, dict):  # as Hugging Face's datasets keep one
        value = value.get("bytes") or value.get("path")
    if isinstance(value, str):
        value = decoded(value.rpartition(";base64,")[2], kinds) or value
    if isinstance(value, str) and urls.is_url(value.strip()):
        raise row.error(f"'{column}' holds a URL, but the {noun} itself is sent. Download it, and name the file.")
    if isinstance(value, str) and value.strip():
        content = beside.read(row, name := f"{folder}/{value.strip()}" if folder else value.strip(), noun, kinds)
        again = beside.path_of(name).read_bytes
    elif isinstance(value, bytes):
        content, name, again = value, f"the {noun}", lambda: value
    else:
        raise row.error(f"'{column}' holds no {noun}. Give a file's name, or its bytes.")
    if not (kind := filetype.match(content, kinds)):
        raise row.error(f"{name} is none of these: {', '.join(one.extension for one in kinds)}. Convert it.")
    sha256 = hashlib.sha256(content).hexdigest()
    return CellFile(name, content, sha256, kind, _unchanged(again, name, sha256))


def _unchanged(read: Callable[[], bytes], name: str, sha256: str) -> Callable[[], bytes]:
    def checked() -> bytes:
        if hashlib.sha256(content := read()).hexdigest() != sha256:
            raise ParetopackError(f"{name} changed while the pipeline ran. Run again.")
        return content

    return checked
