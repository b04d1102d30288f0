"""A dataset's row, and its cells as the kinds of value that a prompt is made of."""

import json
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import msgspec

from paretopack.base.errors import InputError
from paretopack.base.text import one_line

MISSING = object()
_DEEPEST = 100  # levels within a cell


class BadRow(InputError):
    """One row cannot be used. The rows after it can still be read."""

    def __init__(self, where: str, cause: str) -> None:
        super().__init__(f"{where}: {cause}")
        self.where, self.cause = where, cause


class Spelled(str):
    """A JSON number as it was written, so that an answer of 1.50 is not turned into 1.5."""

    __slots__ = ()


def same_column(name: str) -> str:
    """What two spellings of one column's name have in common."""
    return re.sub(r"[\s_\u200b\ufeff-]+", " ", name).strip().casefold()


def look_up(value: Any, column: str) -> Any:
    """`answers.text.0` reaches into a cell. Gives `MISSING` where there is no such thing."""
    if isinstance(value, list):
        place, _, rest = column.partition(".")
        found = value[int(place)] if place.isdecimal() and int(place) < len(value) else MISSING
        return look_up(found, rest) if rest else found
    if not isinstance(value, dict):
        return MISSING
    if column in value:
        return value[column]
    if len(alike := [name for name in value if same_column(name) == same_column(column)]) == 1:
        return value[alike[0]]
    outer, _, rest = column.partition(".")
    return look_up(look_up(value, outer), rest) if rest else MISSING


@dataclass(frozen=True)
class Wanted:
    columns: list[str]  # they tell a header from a title above it, and records from what wraps them
    records: str | None = None  # the JSON key that holds those
    guesses: bool = False  # where the file is ambiguous, as the first release did
    also: tuple[str, ...] = ()  # columns that are read too, but tell nothing of the file's shape


@dataclass(frozen=True)
class Row:
    where: str  # the file and the line or row, for messages
    cells: dict[str, Any]
    is_whole_file: bool = False  # a JSON document that was taken for one record

    def error(self, message: str) -> BadRow:
        return BadRow(self.where, message)

    def value(self, column: str) -> Any:
        if (found := look_up(self.cells, column)) is MISSING:
            present = one_line(", ".join(name for name in self.cells if name.strip()), 2000)
            raise self.error(f"there is no column '{column}' here. Name one of: {present}.")
        return found

    def text(self, column: str, *, may_be_empty: bool = False) -> str:
        """A list of texts, such as an article's sentences, is joined."""
        parts = self.texts(column, may_be_empty=may_be_empty)
        return parts[0] if len(parts) == 1 else " ".join(part.strip() for part in parts)

    def texts(self, column: str, *, may_be_empty: bool = False) -> list[str]:
        value = self.value(column)
        parts = [self._scalar(column, item) for item in (value if isinstance(value, list) else [value])]
        if not may_be_empty and not (parts := [part for part in parts if part.strip()]):
            raise self.error(f"'{column}' is empty. Fill it in, or remove the row.")
        return parts

    def _scalar(self, column: str, value: Any) -> str:
        if isinstance(value, bool | int | float | Decimal):
            value = str(value).lower() if value == value else None  # NaN marks a gap
        if value is None:
            raise self.error(f"'{column}' is empty. Fill it in, or remove the row.")
        if isinstance(value, dict):
            hint = "Read it with `messages`." if "role" in value else f"Name one, as {column}.{next(iter(value), 'x')}."
            raise self.error(f"'{column}' holds fields, and no text. {hint}")
        if not isinstance(value, str):
            raise self.error(f"'{column}' holds a {type(value).__name__}. Name a column that holds text.")
        self.encoded(column, value)
        return str(value)

    def structure(self, column: str) -> Any:
        """A list or an object, which a CSV file spells as JSON."""
        value = self.value(column)
        try:
            value = json.loads(value) if isinstance(value, str) and value.lstrip()[:1] in ("[", "{") else value
        except RecursionError:
            raise self._too_deep(column) from None
        except ValueError:
            raise self.error(f"'{column}' is not valid JSON. Single quotes, as Python prints them, are not.") from None
        return self._shallow(column, value)

    def _shallow(self, column: str, value: Any) -> Any:
        """A fixed limit, so that what is read does not depend on how deep Python's stack happens to be."""
        level = [value]
        for _ in range(_DEEPEST):
            if not (blocks := [one.values() if isinstance(one, dict) else one for one in level if _is_nested(one)]):
                return value
            level = [item for block in blocks for item in block]
        raise self._too_deep(column)

    def _too_deep(self, column: str) -> BadRow:
        return self.error(f"'{column}' is nested more than {_DEEPEST} levels deep. Fix it, or remove the row.")

    def encoded(self, column: str, value: Any) -> bytes:
        try:
            return msgspec.json.encode(as_json(self._shallow(column, value)))
        except TypeError:
            raise self.error(f"'{column}' holds a value that JSON cannot carry. Fix it.") from None
        except UnicodeEncodeError:
            raise self.error(f"'{column}' holds half of a character, such as \\ud83d. Fix it.") from None


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list)


def as_json(value: Any) -> Any:
    """With its numbers as numbers again."""
    if isinstance(value, Spelled):
        return msgspec.Raw(value.encode())
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    return [as_json(item) for item in value] if isinstance(value, list) else value
