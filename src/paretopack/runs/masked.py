"""A copy of a sealed run with its secrets masked, for the tree and the bundle. The run itself never changes.

Only logs, settings and what `run.json` quotes are masked. No figure comes from those.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import zstandard

from paretopack.base import files
from paretopack.base.errors import ParetopackError
from paretopack.base.secret_scan import Found, Scanner, how_to_mark, masked, pieces
from paretopack.runs.monitored import VALUES_FILE
from paretopack.runs.run import RUN_FILE, WARMUP_PROMPTS_FILE
from paretopack.runs.stored import StoredRun

_MASKED = "secrets_masked"  # in the copy's `run.json`: the digest of the original, and the files that differ
_MOST_SOUGHT = 100
_AS_MEASURED = ("key", "files", "setup", "request", "dataset", "model")


def _is_evidence(stored: StoredRun, name: str) -> bool:
    """Prompts, responses and compressed numbers may hold any string, and are never scanned."""
    return name in (WARMUP_PROMPTS_FILE, VALUES_FILE) or (name in stored.texts and not name.endswith(".log"))


def write_masked(stored: StoredRun, scanner: Scanner, folder: Path, *, with_texts: bool) -> list[str]:
    """Returns the names of the files that hold a secret. Where none does, nothing is written."""
    record = json.loads((stored.folder / RUN_FILE).read_bytes())
    quoted = [found for _, found in scanner.in_data(record)]
    if with_texts and quoted:
        _refuse_echoes(stored, quoted)
    found, names = list(quoted), [name for name in stored.run.files if not _is_evidence(stored, name)]
    for name in names:
        with (stored.folder / name).open("rb") as file:
            found += scanner.in_file(file)
    if not found:
        return []
    clean = _masked_record(record, [*quoted, *found[:_MOST_SOUGHT]])
    changed = [RUN_FILE] if clean != record else []
    for name in stored.run.files:
        (copy := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name in names and _mask_file(stored.checked(name), copy, found, scanner):
            clean["files"] = clean["files"] | {name: {"sha256": files.sha256_file(copy), "size": copy.stat().st_size}}
            changed.append(name)
        else:  # evidence can be very large
            copy.unlink(missing_ok=True)
            copy.symlink_to(os.path.relpath((stored.folder / name).resolve(), copy.parent.resolve()))
    files.write_json(folder / RUN_FILE, clean | {_MASKED: {"original": stored.sha256, "files": changed}})
    return changed


def masking_note(stored: StoredRun) -> str | None:
    said = json.loads((stored.folder / RUN_FILE).read_bytes()).get(_MASKED)
    return said and f"runs/{stored.name} is a copy, with secrets masked in {', '.join(said['files'])}."


def _masked_record(data: Any, found: list[Found]) -> Any:
    if isinstance(data, dict):
        return {name: item if name in _AS_MEASURED else _masked_record(item, found) for name, item in data.items()}
    if isinstance(data, list):
        return [_masked_record(item, found) for item in data]
    return masked(data, found) if isinstance(data, str) else data


def _mask_file(path: Path, copy: Path, found: list[Found], scanner: Scanner) -> bool:
    """Seeking each secret everywhere would take hours in a log that has a new one for every request."""
    changed, many = False, len(found) > _MOST_SOUGHT
    with path.open("rb") as source, copy.open("wb") as target:
        for piece in pieces(source, 1 << 15):
            text = piece.decode(errors="surrogateescape")
            sought = [*found[:_MOST_SOUGHT], *scanner.in_text(text)] if many else found
            target.write(clean := masked(text, sought).encode(errors="surrogateescape"))
            changed |= clean != piece
    return changed


def _refuse_echoes(stored: StoredRun, quoted: list[Found]) -> None:
    """A server's error may quote its token. The records are evidence, so they cannot be masked."""
    sought = {one.value.encode(): one for one in quoted if len(one.value) >= 12}  # a shorter one may be a word
    for name in (name for name in stored.texts if sought and _is_evidence(stored, name)):
        with (stored.folder / name).open("rb") as file:
            echo = next((sought[value] for piece in _unpacked(name, file) for value in sought if value in piece), None)
        if echo:
            raise ParetopackError(
                f"{stored.folder / name} holds {echo}, so nothing was signed. Nothing needs to be measured again.\n"
                f"  To leave the responses out, set bundle: {{responses: false}}\n  {how_to_mark([(name, echo)])}"
            )


def _unpacked(name: str, file: IO[bytes]) -> Iterator[bytes]:
    source = (
        zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True) if name.endswith(".zst") else file
    )
    before = b""
    while piece := source.read(1 << 22):
        yield before + piece
        before = piece[-4096:]
