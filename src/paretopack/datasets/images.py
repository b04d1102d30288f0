"""Images, as the URLs that a request carries."""

import base64
import binascii
import hashlib
import random
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import filetype
from filetype.types import image

from paretopack.base import png, secrets
from paretopack.base.errors import InputError
from paretopack.config import urls
from paretopack.datasets.readers.rows import Row
from paretopack.datasets.readers.streams import MAX_DATASET_BYTES

KINDS = (image.Png(), image.Jpeg(), image.Gif(), image.Webp(), image.Bmp())
_MAX_IMAGE_BYTES = 64 << 20
_LONGEST_NAME = 4096


class Images:
    def __init__(self, folder: Path | None) -> None:
        self.files: dict[str, str] = {}  # the digests of those read, by their names under the folder
        self._folder, self._size = folder, 0

    def in_cell(self, row: Row, column: str) -> list[str]:
        value = row.structure(column)
        return [self._url(row, one) for one in (value if isinstance(value, list) else [value]) if one]

    def _url(self, row: Row, value: Any) -> str:
        if isinstance(value, dict):  # as Hugging Face's datasets keep one
            value = value.get("bytes") or value.get("url") or value.get("path")
        if isinstance(value, str) and (urls.is_url(value := value.strip()) or value.startswith("data:image/")):
            if secrets.url_passwords(value):
                # Skipping the row would not do: the whole file goes into the bundle.
                raise InputError(
                    f"{row.where}: an image's URL holds a password, which would go into the bundle. Use a file."
                )
            return value
        content = (decoded(value) or self.read(row, value)) if isinstance(value, str) else value
        if not isinstance(content, bytes) or not (url := data_url(content)):
            named = value if isinstance(value, str) and len(value) < 200 else "an image"
            raise row.error(f"{named} is no PNG, JPEG, GIF, WebP or BMP. Give an image's file, URL or bytes.")
        self._size += len(content)
        if self._size > MAX_DATASET_BYTES:
            raise InputError(f"{row.where}: the images so far are over {MAX_DATASET_BYTES >> 30} GiB. Use fewer.")
        return url

    def path_of(self, spelled: str) -> Path:
        """Of a file that has been read."""
        assert self._folder
        return self._folder / _name_in(spelled)

    def read(self, row: Row, spelled: str, noun: str = "image", kinds: Sequence[Any] = KINDS) -> bytes:
        """Only from the dataset's own folder: a stranger's dataset must not send the auditor's files anywhere."""
        name = _name_in(spelled)
        if self._folder is None:
            raise row.error(f"a dataset that is downloaded must hold its {noun}s, and cannot name files.")
        if name.is_absolute() or ".." in name.parts:
            raise row.error(f"name the {noun} {name} from the dataset's folder, within which it must lie.")
        try:
            with (self._folder / name).open("rb") as file:
                content = file.read(_MAX_IMAGE_BYTES + 1)
        except (OSError, ValueError):
            raise row.error(f"there is no {noun} {str(name)[:200]} in {self._folder}. Supply it.") from None
        if len(content) > _MAX_IMAGE_BYTES:
            raise row.error(f"{name} is larger than {_MAX_IMAGE_BYTES >> 20} MiB.")
        if filetype.match(content, kinds):  # any other file stays out of the bundle, also where its row is skipped
            self.files[str(name)] = hashlib.sha256(content).hexdigest()
        return content


def _name_in(spelled: str) -> PurePosixPath:
    return PurePosixPath(spelled[:_LONGEST_NAME].replace("\\", "/"))


def decoded(text: str, kinds: Sequence[Any] = KINDS) -> bytes | None:
    try:
        content = base64.b64decode("".join(text.split()), validate=True)
    except (binascii.Error, ValueError):
        return None
    return content if content and filetype.match(content, kinds) else None


def data_url(content: bytes) -> str | None:
    kind = filetype.match(content, KINDS)
    return f"data:{kind.mime};base64,{base64.b64encode(content).decode()}" if kind else None


def generated_png(rng: random.Random, side: int = 224) -> bytes:
    """Stripes of grey, which no dataset holds."""
    return png.encode([bytes([int(rng.random() * 256)]) * 3 * side for _ in range(side)])
