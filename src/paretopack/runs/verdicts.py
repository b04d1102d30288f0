"""What judges were asked, and what they replied. It is evidence, and lies in `runs/verdicts/`.

A journal has every reply of one judge, and only grows. A sheet has the verdicts behind one score. It is named by its
digest, and goes into the bundle.
"""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from paretopack.base import files
from paretopack.base.errors import ParetopackError

FOLDER = "verdicts"  # in the run store, and in a bundle


class Message(Struct, frozen=True):
    role: str
    content: str


Asked = tuple[Message, ...]


class Verdict(Struct, frozen=True, omit_defaults=True):
    judge: str  # a digest of its model and settings
    asked: Asked
    model: str | None = None  # as the reply names it, or else as it was asked for
    reply: str = ""
    reasoning: str = ""
    finish_reason: str | None = None
    at: str | None = None
    simulated: bool = False
    failure: str | None = None  # why there is no reply. Only a sheet has these, so the next run asks again


def sheet_bytes(verdicts: Iterable[Verdict]) -> bytes:
    return msgspec.json.Encoder().encode_lines(verdicts)


def sheet_path(root: Path, sha256: str) -> Path:
    """`root` is the run store, or an unpacked bundle."""
    return root / FOLDER / f"{sha256}.jsonl"


def keep_sheet(root: Path, verdicts: list[Verdict]) -> None:
    content = sheet_bytes(verdicts)
    files.write_bytes(path := sheet_path(root, hashlib.sha256(content).hexdigest()), content)
    files.sync(path)


def checked_sheet(root: Path, sha256: str) -> Path:
    if not (path := sheet_path(root, sha256)).is_file() or files.sha256_file(path) != sha256:
        raise ParetopackError(f"{path} is missing or damaged. Restore it, or remove work/scores to write it again.")
    return path


def read_verdicts(path: Path, content: bytes | None = None) -> list[Verdict]:
    try:
        return msgspec.json.Decoder(Verdict).decode_lines(path.read_bytes() if content is None else content)
    except (msgspec.MsgspecError, ValueError):
        raise ParetopackError(f"{path} is damaged. Restore it, or remove it to ask the judge again.") from None


class Journal:
    """Only one process may add to it at a time."""

    def __init__(self, root: Path, judge: str) -> None:
        self._judge, self._path = judge, root / FOLDER / "journals" / f"{judge}.jsonl"
        content = self._path.read_bytes() if self._path.is_file() else b""
        self._whole_bytes = content.rfind(b"\n") + 1  # a crash may have torn the last line
        self.replies = {one.asked: one for one in reversed(read_verdicts(self._path, content[: self._whole_bytes]))}

    def add(self, verdicts: Iterable[Verdict]) -> None:
        """The first reply to a question stands."""
        if not (new := {one.asked: one for one in verdicts if not one.failure and one.asked not in self.replies}):
            return
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("ab") as file:
            file.truncate(self._whole_bytes)
            written = file.write(sheet_bytes(new.values()))
            file.flush()
            os.fsync(file.fileno())
        if not self._whole_bytes:
            files.sync(self._path.parent)
        self._whole_bytes += written
        self.replies |= new

    def sheet(self, questions: list[Asked]) -> list[Verdict]:
        return [self.replies.get(one) or Verdict(self._judge, one, failure="no reply") for one in questions]


def bring_in_sheets(bundle: Path, store: Path) -> None:
    """Those of a bundle that is extended, so that its points keep their verdicts."""
    for sheet in map(read_verdicts, sorted((bundle / FOLDER).glob("*.jsonl"))):
        if sheet and re.fullmatch(r"[0-9a-f]{16}", judge := sheet[0].judge):  # it becomes a path
            Journal(store, judge).add(sheet)
