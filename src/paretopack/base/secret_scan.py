"""Finds secrets in text and in files, and names them without repeating them."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Any

from paretopack.base import secrets
from paretopack.base.secret_names import named_in
from paretopack.base.secret_shapes import looks_random, tokens_in

# The keys under which a shell's text stands.
_COMMANDS = ("start", "stop", "command", "capture_via", "power", "before", "after")
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)++([A-Za-z0-9+/=](?:[\w+/=\s:,\\]|-(?!-)){40,})")
_PIECE_BYTES, _OVERLAP_BYTES = 4 << 20, 8 << 10
_MOST_SHOWN = 10
Place = tuple[str | int, ...]


@dataclass(frozen=True)
class Found:
    value: str = field(repr=False)
    kind: str
    line: int = 1

    @property
    def mark(self) -> str:
        """Stands for the value in messages, and in `bundle.not_secret`."""
        return "mark-" + hashlib.sha256(b"paretopack:" + self.value.encode(errors="replace")).hexdigest()[:10]

    def __str__(self) -> str:
        return f"{self.kind} ({self.mark})"


class Scanner:
    def __init__(self, marks: Iterable[str] = (), known: Iterable[str] = ()) -> None:
        """`marks` are of false alarms. Of the `known` values, those that no text holds by chance are sought too."""
        self._marks = set(marks)
        self._known = [value for value in known if looks_random(value)]

    def in_text(self, text: str, *, command: bool = False) -> list[Found]:
        kinds = tokens_in(text) | {body.strip(): "a private key" for body in _PRIVATE_KEY.findall(text)}
        others = [(value, "a secret from the environment") for value in self._known if value in text]
        for value, kind in dict([*named_in(text, command=command), *others]).items():
            if not tokens_in(value):  # else it is found already, and has one mark wherever it stands
                kinds[value] = kind
        return [found for value, kind in kinds.items() if (found := Found(value, kind)).mark not in self._marks]

    def in_data(self, data: Any, place: Place = ()) -> Iterator[tuple[Place, Found]]:
        """In what JSON or YAML gives. A value is read with the name that it stands under."""
        if isinstance(data, dict):
            for name, item in data.items():
                yield from ((place, found) for found in self.in_text(str(name)))
                yield from self.in_data(item, (*place, name))
        elif isinstance(data, list):
            for index, item in enumerate(data):
                flag = data[index - 1] if index and isinstance(data[index - 1], str) else ""
                if flag.startswith("-") and isinstance(item, str):
                    yield from (((*place, index), found) for found in self.in_text(f"{flag} {item}"))
                else:
                    yield from self.in_data(item, (*place, index))
        elif isinstance(data, str):
            name = next((part for part in reversed(place) if isinstance(part, str)), "")
            command = name in _COMMANDS
            yield from ((place, f) for f in self.in_text(data if command else f"{name}={data}", command=command))

    def in_file(self, file: IO[bytes]) -> list[Found]:
        """Of any size, and in UTF-16 too."""
        found: dict[str, Found] = {}
        before, line = "", 1
        for piece in pieces(file):
            text = before + piece.replace(b"\0", b"").decode(errors="surrogateescape")
            for one in self.in_text(text):
                if one.value not in found:
                    shown = len(found) < _MOST_SHOWN  # counting lines for thousands would take long
                    found[one.value] = replace(one, line=line + text.count("\n", 0, shown and text.find(one.value)))
            before = text[-_OVERLAP_BYTES:]
            before = before[before.find("\n") + 1 :]  # half a word could pass for another
            line += text.count("\n") - before.count("\n")
        return list(found.values())


def pieces(file: IO[bytes], size: int | None = None) -> Iterator[bytes]:
    """Each ends with a line, unless that is very long."""
    while piece := file.read(size or _PIECE_BYTES):
        yield piece + file.readline(_PIECE_BYTES)


def masked(text: str, found: Iterable[Found]) -> str:
    return secrets.redact(text, sorted({one.value for one in found}, key=len, reverse=True))


def listed(findings: Sequence[tuple[str, Found]]) -> str:
    """A line for each secret, at the first place that holds it."""
    places: dict[str, list[tuple[str, Found]]] = {}
    for place, found in findings:
        places.setdefault(found.value, []).append((place, found))
    lines = []
    for (place, found), *others in list(places.values())[:_MOST_SHOWN]:
        more = f", also in {len(others):,} more" if others else ""
        lines.append(f"\n  - {masked(place, [found])}: {found}{more}")
    if len(places) > _MOST_SHOWN:
        lines.append(f"\n  - and {len(places) - _MOST_SHOWN:,} more")
    return "".join(lines)


def how_to_mark(findings: Sequence[tuple[str, Found]]) -> str:
    marks = list(dict.fromkeys(found.mark for _, found in findings))[:_MOST_SHOWN]
    return f"If it is no secret, or is revoked, add this to the config: bundle: {{not_secret: [{', '.join(marks)}]}}"
