"""Reads a dataset file, as people save it, into rows."""

import io
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from paretopack.base.errors import InputError
from paretopack.config.datasets import Format, format_of
from paretopack.datasets.readers.coco_rows import coco_rows
from paretopack.datasets.readers.csv_rows import csv_rows
from paretopack.datasets.readers.json_rows import json_rows
from paretopack.datasets.readers.parquet_rows import parquet_rows
from paretopack.datasets.readers.rows import BadRow, Row, Wanted
from paretopack.datasets.readers.streams import MAX_DATASET_BYTES, TextFile, too_large, unzipped


def read_rows(path: Path, name: str, file_format: Format, wanted: Wanted) -> Iterator[Row | BadRow]:
    if path.stat().st_size > MAX_DATASET_BYTES:
        raise too_large(name)
    try:
        with path.open("rb") as file:
            yield from (
                _shards(file, name, wanted) if file_format == "shards" else _rows(file, name, file_format, wanted)
            )
    except MemoryError:
        raise InputError(f"{name} holds a record that does not fit into memory. Save it as JSON lines.") from None


def _shards(packed: IO[bytes], name: str, wanted: Wanted) -> Iterator[Row | BadRow]:
    try:
        with tarfile.open(fileobj=packed, mode="r:") as archive:
            for member in archive:
                if member.type == tarfile.REGTYPE and not member.issparse() and (file := archive.extractfile(member)):
                    yield from _rows(file, f"{name}/{member.name}", format_of(member.name), wanted)
    except tarfile.TarError:
        raise InputError(f"{name} is not a dataset as paretopack stores those of Hugging Face.") from None


def _rows(packed: IO[bytes], name: str, file_format: Format | None, wanted: Wanted) -> Iterator[Row | BadRow]:
    packed_bytes = packed.seek(0, io.SEEK_END)
    head = (file := unzipped(packed, name)).read(263)
    if head.startswith(b"version https://git-lfs"):
        raise InputError(f"{name} is a Git LFS pointer, not the data. Run `git lfs pull`.")
    if file_format == "parquet" or (head.startswith(b"PAR1") and _last_bytes(file, 4) == b"PAR1"):
        return parquet_rows(file, name, packed_bytes, [*wanted.columns, *wanted.also])
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or head[257:] in (b"ustar\0", b"ustar "):
        raise InputError(f"{name} is a spreadsheet or an archive, not {file_format}. Save it as that.")
    text = TextFile(file, name)
    if file_format == "text":
        return _lines(text, wanted.columns)
    if file_format == "coco":
        return coco_rows(text, wanted)
    if file_format == "croissant":
        raise InputError(f"{name} is a Croissant file. In a bundle, its records stand in its place.")
    if file_format in ("csv", "tsv"):
        return csv_rows(text, wanted)
    return json_rows(text, wanted, by_line=file_format == "jsonl")


def _last_bytes(file: IO[bytes], count: int) -> bytes:
    file.seek(-count, io.SEEK_END)
    return file.read()


def _lines(file: TextFile, columns: list[str]) -> Iterator[Row]:
    if len(set(columns)) != 1:
        raise InputError(
            f"{file.name} is plain text, with one prompt on each line and no columns. Use CSV or JSON lines."
        )
    for number, line in enumerate(file.lines(), 1):
        if line := line.replace("\ufeff", "").strip():
            yield Row(f"{file.name}:{number}", {columns[0]: line})
