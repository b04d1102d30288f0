"""The bytes that prompts name, such as recordings and tensors. They lie in one file, which all workers map."""

import mmap
import os
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from paretopack.base import files

Blobs = Mapping[str, Callable[[], bytes]]  # each is made only as it is written


def write_inputs(path: Path, blobs: Blobs) -> None:
    places = {}
    with files.staged(path) as scratch, scratch.open("wb") as file:
        for name, make in blobs.items():
            places[name] = file.tell(), file.write(make())
    files.write_bytes(_index_of(path), msgspec.json.encode(places))


def read_inputs(name: str | None) -> dict[str, memoryview]:
    if name is None:
        return {}
    with open(name, "rb") as file:
        is_empty = not os.fstat(file.fileno()).st_size
        whole = memoryview(b"" if is_empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    places = msgspec.json.decode(_index_of(Path(name)).read_bytes(), type=dict[str, tuple[int, int]])
    return {blob: whole[start : start + size] for blob, (start, size) in places.items()}


def _index_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")
