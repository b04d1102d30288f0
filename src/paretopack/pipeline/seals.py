"""What each derived file or folder held when its job had written it. Without that, nothing is trusted.

A seal guards against accidents, and not against someone who also rewrites it. That is what `verify` is for.
"""

import contextlib
import functools
import glob
import os
from pathlib import Path

import msgspec

from paretopack.base import files

_ALWAYS_READ_BYTES = 1 << 20  # a larger file is read only if the file system says that it was touched
_OTHERS_OWN = {".snakemake_timestamp", "uploaded.txt", ".uploading"}  # Snakemake and upload.sh write these


class _Entry(msgspec.Struct):
    content: str  # a digest, or where a link leads
    size: int
    stamp: str  # it changes with any write, even one that puts the time of modification back


class Seals:
    def __init__(self, output: Path) -> None:
        self._output = output

    def add(self, path: Path) -> None:
        self._write(path, {name: _entry(file) for name, file in _files_of(path).items()})

    def has(self, path: Path) -> bool:
        return self._place(path).is_file()

    def drop(self, path: Path) -> None:
        files.remove(self._place(path))

    def drop_within(self, folder: Path) -> None:
        own = self._place(folder)
        for seal in (own, *own.parent.glob(f"{glob.escape(own.stem)}+*")):
            files.remove(seal)

    def holds(self, path: Path, *, read_all: bool = False, note: bool = False) -> bool:
        """Whether it is as it was sealed. With `note`, a large file that was only touched is not read next time."""
        try:
            sealed = msgspec.json.decode(self._place(path).read_bytes(), type=dict[str, _Entry])
            found, noted = _files_of(path), dict(sealed)
            if found.keys() != sealed.keys() or not path.exists():
                return False
            for name, file in found.items():
                if (size := file.lstat().st_size) != sealed[name].size:
                    return False
                if size <= _ALWAYS_READ_BYTES or read_all:
                    now = _entry(file)
                else:
                    now = sealed[name] if _stamp(file) == sealed[name].stamp else _large_entry(file, _stamp(file))
                if now.content != sealed[name].content:
                    return False
                if size > _ALWAYS_READ_BYTES:
                    noted[name] = now
        except (OSError, msgspec.MsgspecError):
            return False
        if note and noted != sealed:
            with contextlib.suppress(OSError):
                self._write(path, noted)
        return True

    def _place(self, path: Path) -> Path:
        return self._output / "work" / "seals" / ("+".join(path.relative_to(self._output).parts) + ".seal")

    def _write(self, path: Path, entries: dict[str, _Entry]) -> None:
        files.write_bytes(self._place(path), msgspec.json.encode(entries))


def _files_of(path: Path) -> dict[str, Path]:
    if not path.is_dir():
        return {".": path}
    found = (file for file in path.rglob("*") if file.is_symlink() or not file.is_dir())
    named = {file.relative_to(path): file for file in found}
    return {ascii(str(name))[1:-1]: file for name, file in named.items() if name.parts[0] not in _OTHERS_OWN}


def _stamp(file: Path) -> str:
    status = file.lstat()
    return f"{status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"


def _entry(file: Path) -> _Entry:
    size, stamp = file.lstat().st_size, _stamp(file)
    if file.is_symlink():
        return _Entry(os.readlink(file), size, stamp)
    return _Entry(files.sha256_file(file) if file.is_file() else "", size, stamp)


@functools.cache
def _large_entry(file: Path, stamp: str) -> _Entry:
    """A start asks twice: before it has the lock, and after."""
    return _entry(file)
