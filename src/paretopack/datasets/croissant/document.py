"""The Croissant file itself: what it says of its data, and which files it may reach for."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urljoin

from paretopack.base import files, text
from paretopack.base.errors import InputError
from paretopack.config import urls

_LARGEST_BYTES = 64 << 20
_END_BYTES = 1 << 16
_CONTEXT = re.compile(r'"@context".*mlcommons\.org\\?/croissant', re.DOTALL)
_DIGESTS = {"sha256": r"[0-9a-fA-F]{64}|[\w+/]{43}=", "md5": r"[0-9a-fA-F]{32}|[\w+/]{22}=="}


def is_croissant(path: Path) -> bool:
    """By its context, which most writers put first, and some last."""
    with path.open("rb") as file:
        ends = file.read(_END_BYTES)
        file.seek(max(file.tell(), path.stat().st_size - _END_BYTES))
        ends += file.read()
    return bool(_CONTEXT.search(ends.replace(b"\0", b"").decode("latin-1")))


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def nodes_in(value: Any) -> Iterator[dict[str, Any]]:
    for one in listed(value):
        if isinstance(one, dict):
            yield one
            yield from nodes_in([item for name, item in one.items() if name != "@context"])
        elif isinstance(one, list):
            yield from nodes_in(one)


def values_of(node: dict[str, Any], name: str) -> list[Any]:
    """Under any prefix."""
    return [one for key, value in node.items() if re.split("[:/#]", key)[-1] == name for one in listed(value)]


def in_words(value: Any) -> str:
    if not isinstance(value, dict):
        return text.one_line(str(value))
    named = (value[key] for key in ("name", "url", "@id", "@value", "termCode", "en") if value.get(key))
    return in_words(next(named, next(iter(value.values()), "")))


@dataclass(frozen=True)
class Document:
    name: str  # of the file
    folder: Path | None  # None for one that was downloaded
    sha256: str
    data: dict[str, Any]

    def said(self, name: str) -> str | None:
        return "; ".join(map(in_words, values_of(self.data, name))) or None

    @property
    def local_digests(self) -> list[str | None]:
        """Of the files beside it, as they are now. Records that were kept must not hide an edit."""
        places = (place for one in values_of(self.data, "distribution") for place in values_of(one, "contentUrl"))
        paths = (self.folder / str(place) for place in places if self.folder and not urls.is_url(str(place)))
        return [files.sha256_file(path) if path.is_file() else None for path in paths]

    @property
    def without_digest(self) -> list[str]:
        """The files that nothing vouches for. A part of an archive is covered by the archive's digest."""
        outer = [one for one in values_of(self.data, "distribution") if not values_of(one, "containedIn")]
        return [str(one.get("@id") or one.get("name")) for one in outer if not _has_digest(one)]


def _has_digest(node: dict[str, Any]) -> bool:
    return any(re.fullmatch(form, str(one)) for name, form in _DIGESTS.items() for one in values_of(node, name))


def read_document(path: Path, name: str, url: str | None = None) -> Document:
    """`url` is where it was downloaded from."""
    if path.stat().st_size > _LARGEST_BYTES:
        raise InputError(f"{name} is larger than {_LARGEST_BYTES >> 20} MiB, so it is no Croissant file.")
    try:
        data = json.loads(text.decode(path.read_bytes(), name))
        nodes = list(nodes_in(data))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON ({error}). Fix it.") from None
    if not isinstance(data, dict) or not all(isinstance(node.get("@context", {}), dict) for node in nodes):
        raise InputError(f"{name} is no Croissant file with its `@context` written out.")
    if not any("croissant/1." in str(one) for one in values_of(data, "conformsTo")):
        raise InputError(
            f"{name} does not say in `conformsTo` that it is Croissant 1.0 or 1.1, so no digest would be checked."
        )
    if not all(isinstance(one, dict) for one in values_of(data, "distribution")):
        raise InputError(f"{name} has a `distribution` that is no list of files. Fix it.")
    for node in values_of(data, "distribution"):
        _confine(node, name, url)
    return Document(name, None if url else path.parent, files.sha256_file(path), data)


def _confine(node: dict[str, Any], name: str, url: str | None) -> None:
    """A stranger's file must not send the user's own files to the endpoint, or into a bundle."""
    if url and isinstance(node.get("contentUrl"), str) and not values_of(node, "containedIn"):
        node["contentUrl"] = urljoin(urls.public(url), node["contentUrl"])
    for place in map(str, (*values_of(node, "contentUrl"), *values_of(node, "includes"))):
        path = PurePosixPath(place.replace("\\", "/"))
        is_outside = path.is_absolute() or ".." in path.parts or "://" in place or place.startswith("~")
        if not urls.is_url(place) and (is_outside or (url and not values_of(node, "containedIn"))):
            raise InputError(
                f"{name} names {text.one_line(place, 100)}. Its files must be URLs, or lie within its folder."
            )
