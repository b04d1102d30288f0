"""Finds the files of other tools, and hands each to its reader."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paretopack.audit.inspect.imported import aiperf, guidellm, vllm
from paretopack.audit.inspect.imported.run import TheirRun
from paretopack.base import text
from paretopack.base.errors import InputError
from paretopack.base.jsonfile import parse_json, read_limited

TOOLS = (aiperf.TOOL, guidellm.TOOL, vllm.TOOL)
NAMES = "aiperf, guidellm or vllm bench serve"
_SUFFIXES = (".json", ".jsonl")
_KEY = re.compile(rf'"(?:{"|".join(tool.key for tool in TOOLS)})"\s*:'.encode())
_END_BYTES = 1 << 16


def is_theirs(path: Path) -> bool:
    """Without reading it all, since the files beside it can be huge. Sorting a file's keys moves ours to its end."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            head = file.read(_END_BYTES)
            file.seek(max(path.stat().st_size - _END_BYTES, 0))
            ends = (head + file.read(_END_BYTES)).replace(b"\0", b"")  # UTF-16 too
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return ends.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")[:1] in (b"{", b"[") and bool(_KEY.search(ends))


def is_json(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def is_a_run(path: Path) -> bool:
    """Of a file in a folder."""
    return is_json(path) and not aiperf.is_of_one_phase(path) and is_theirs(path)


def runs_in(path: Path) -> Iterator[TheirRun | str]:
    """A text says why a run is left out."""
    for document in _documents(path):
        keys = {*document, *_metadata(document)} if isinstance(document, dict) else ()
        if tool := next((tool for tool in TOOLS if tool.key in keys), None):
            yield from tool.read(document, str(path))
        else:
            yield f"It is no paretopack bundle, and no result of {NAMES}."


def _metadata(document: dict[str, Any]) -> dict[str, Any]:
    return found if isinstance(found := document.get("metadata"), dict) else {}


def _documents(path: Path) -> list[Any]:
    """vLLM's --append-result writes one on each line, and its sweeps write a list."""
    content = read_limited(path)
    try:
        whole = parse_json(content, str(path))
    except InputError:
        lines = [(n, line) for n, line in enumerate(text.decode(content, str(path)).split("\n"), 1) if line.strip()]
        if len(lines) < 2 or not lines[0][1].rstrip().endswith("}"):
            raise
        return [parse_json(line.encode(), f"Line {number} of {path}") for number, line in lines]
    return whole if isinstance(whole, list) and whole else [whole]
