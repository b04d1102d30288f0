"""Digests, and writes that a crash cannot leave half done."""

import errno
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs.unix import Unix

USER = Unix("paretopack")  # the same folders on every system, so that a key is found where an earlier release put it
_recordings: list[list[Path]] = []


def sha256_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sha256_json(value: object) -> str:
    """The digest of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def json_bytes(value: object) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode()


def files_under(folder: Path) -> dict[str, Path]:
    """Every file below a folder, by its sorted relative name."""
    start = len(os.path.join(folder, ""))
    found = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return {path[start:]: Path(path) for path in sorted(found) if os.path.isfile(path)}


def digests(files: dict[str, Path]) -> dict[str, str]:
    return {name: sha256_file(path) for name, path in files.items()}


def sync(path: Path) -> None:
    """Have a file, or a folder's entries, reach the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a scratch name for a file, folder or link that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield scratch
        if scratch.is_dir() and not scratch.is_symlink():
            remove(path)
        scratch.replace(path)
        for written in _recordings:
            written.append(path)
    except OSError as error:  # the scratch name means nothing to the user, and a full disk names no file
        if error.errno in (errno.ENOSPC, errno.EDQUOT) or error.filename == str(scratch):
            error.filename = str(path)
        raise
    finally:
        if os.path.lexists(scratch):
            remove(scratch)


@contextmanager
def recording() -> Iterator[list[Path]]:
    """Yield a list that gains each path which `staged` puts in place."""
    _recordings.append([])
    try:
        yield _recordings[-1]
    finally:
        _recordings.pop()


def write_bytes(path: Path, content: bytes) -> None:
    with staged(path) as scratch:
        scratch.write_bytes(content)


def write_json(path: Path, value: object) -> None:
    write_bytes(path, json_bytes(value))
