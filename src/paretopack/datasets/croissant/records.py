"""A record set as JSON lines. `mlcroissant` fetches its files, checks their digests and reads them."""

import base64
import copy
import json
import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filetype

from paretopack.base import console, files, flock
from paretopack.base.errors import InputError, ParetopackError
from paretopack.base.extras import needing
from paretopack.base.text import one_line, suggestion
from paretopack.datasets.croissant.document import Document, listed, nodes_in, values_of
from paretopack.datasets.readers.streams import MAX_DATASET_BYTES, too_large

_MEDIA = ("image/", "audio/", "video/")
_AS_IT_IS = "https://schema.org/VideoObject"  # a type whose values mlcroissant does not decode


def record_sets(document: Document) -> list[str]:
    """Less those that only list the splits or the labels of another, unless there is no other."""
    every = [one for one in values_of(document.data, "recordSet") if isinstance(one, dict)]
    lists = ("Split", "Enumeration")
    chosen = [one for one in every if not any(str(kind).endswith(lists) for kind in values_of(one, "dataType"))]
    return [str(one.get("@id") or one.get("name")) for one in chosen or every]


def records_file(document: Document, record_set: str, split: str | None) -> Path:
    """It is made once, where digests vouch for all that it is made from."""
    key = files.sha256_json([document.sha256, record_set, split, document.local_digests])
    path = files.USER.user_cache_path / "croissant" / key[:32]
    path.mkdir(parents=True, exist_ok=True)
    with flock.file_lock(path / "lock"):
        made = path / "records.jsonl"
        if not made.is_file() or document.without_digest:
            with files.staged(made) as scratch, scratch.open("wb") as file:
                for row in _of_split(_rows(document, record_set), document.name, split):
                    file.write(json.dumps(row).encode() + b"\n")
                    if file.tell() > MAX_DATASET_BYTES:
                        raise too_large(document.name)
    return made


def _rows(document: Document, record_set: str) -> Iterator[dict[str, Any]]:
    with needing("croissant", "A Croissant file"):
        import mlcroissant
        from etils import epath

    logging.getLogger("absl").setLevel(logging.ERROR)  # it lists each recommended property that is absent
    numeric: dict[str, bool] = {}
    try:
        context = mlcroissant.Context(folder=document.folder and epath.Path(document.folder))
        dataset = mlcroissant.Dataset.from_metadata(mlcroissant.Metadata.from_json(context, _undecoded(document.data)))
        for record in dataset.records(record_set):
            for name, value in record.items():
                if isinstance(value, bytes):
                    numeric[name] = numeric.get(name, True) and value.replace(b".", b"", 1).isdigit()
            yield _plain(record)
    except ParetopackError:
        raise
    except Exception as error:  # a file's faults reach us as any exception of pandas, rdflib or requests
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        raise InputError(f"mlcroissant cannot read {document.name}: {one_line(str(cause), 600)}") from None
    for name in (name for name, is_numeric in numeric.items() if is_numeric):
        console.say_once(
            f"Note: mlcroissant may have read the text in {name} as numbers, and lost zeros as in 007 or 1.50."
        )


def _undecoded(data: dict[str, Any]) -> dict[str, Any]:
    """Images and recordings are to be sent as their files are, and mlcroissant would decode them."""
    for node in nodes_in(data := copy.deepcopy(data)):
        if any(str(kind).startswith(_MEDIA) for kind in listed(node.get("encodingFormat"))):
            node["encodingFormat"] = "text/plain"
        if any(str(kind).endswith("ImageObject") for kind in listed(node.get("dataType"))):
            node["dataType"] = _AS_IT_IS
    return data


def _plain(value: Any) -> Any:
    """As JSON has it. A field's name loses those of the record set and the fields above it."""
    if isinstance(value, dict):
        short = [str(name).rpartition("/")[2] for name in value]
        names = short if len(set(short)) == len(short) else list(map(str, value))
        return dict(zip(names, map(_plain, value.values()), strict=True))
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, bytes):
        return _text_or_base64(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if value is None or isinstance(value, str | int | float):
        return value
    return None if str(value) in ("<NA>", "NaT") else str(value)


def _text_or_base64(content: bytes) -> str:
    try:
        if b"\0" not in content or not filetype.guess(content):
            return content.decode()
    except UnicodeDecodeError:
        pass
    return base64.b64encode(content).decode()


def _of_split(rows: Iterator[dict[str, Any]], name: str, split: str | None) -> Iterator[dict[str, Any]]:
    """Questions for training must not pass for a test's."""
    seen: dict[str, None] = {}
    for row in rows:
        if "split" in row:
            seen[str(row["split"])] = None
        if not split and len(seen) > 1:
            raise InputError(f"{name} has several splits, such as {' and '.join(seen)}. Choose one with `split`.")
        if not split or str(row.get("split")) == split:
            yield row
    if split and split not in seen:
        raise InputError(f"{name} has no split '{split}'. {suggestion(split, seen)}")
