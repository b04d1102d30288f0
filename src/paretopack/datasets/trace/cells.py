"""A trace's cells: times, counts of tokens and ids of blocks. What could mean two things is refused."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from paretopack.base.errors import InputError
from paretopack.base.text import one_line
from paretopack.config.trace import TimeUnit, TraceSettings
from paretopack.datasets.readers.rows import MISSING, BadRow, Row, look_up

MOST_TOKENS = 4_000_000  # of one prompt, or one answer
_NS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_MOST_LOST_DIGITS = 3  # as of nanoseconds since 1970, in a float
_UNIT_NAMES: dict[str, TimeUnit] = {"s": "s", "sec": "s", "secs": "s", "seconds": "s", "us": "us", "ns": "ns"}
_UNIT_NAMES |= {"ms": "ms", "millis": "ms", "milliseconds": "ms", "micros": "us", "nanos": "ns"}
_NUMBER = re.compile(r"[+-]?(\d{1,25}([.,]\d{0,30})?|\.\d{1,30})([eE][+-]?\d{1,2})?", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2}([,'\u2019 _\u00a0\u202f]\d{3}){1,6}(\.\d{1,30})?", re.ASCII)
_EITHER = re.compile(r"[1-9]\d{0,2},\d{3}")
_THOUSANDS_OR_WHOLE = re.compile(r"[1-9]\d{0,2}\.000")
_MOMENT = re.compile(r"\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d")
_USUAL_BELOW = 10**9  # a larger number may be seconds since 1970
_IDS = re.compile(r"[\w -]*", re.ASCII)
_BETWEEN_IDS = str.maketrans("[](),;'\"", " " * 8)
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


def unit_in(column: str) -> TimeUnit | None:
    """As in `arrival_ms`, `Time (s)` or `startMs`."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", column)
    return (
        _UNIT_NAMES.get(words[-1].lower()) if words and not column.lower().endswith(("time(s)", "stamp(s)")) else None
    )


class Times:
    """Nanoseconds since any one moment. All rows must tell the time in the same way."""

    def __init__(self, column: str, settings: TraceSettings, usual: TimeUnit | None) -> None:
        """`usual` is the unit of a published format, whose times are whole numbers."""
        self._column, self._format = column, settings.time_format
        self._unit = settings.time_unit or unit_in(column)
        self._usual = usual
        self._way: str | None = None
        self._has_decimal_commas = False

    def read(self, row: Row) -> int:
        value = _filled(row, self._column)
        if isinstance(value, timedelta):
            way, at_ns = "a duration", value // _MICROSECOND * 1000
        elif isinstance(value, datetime) or (number := self._number(row, text := str(value).strip())) is None:
            moment = value if isinstance(value, datetime) else self._moment(row, text)
            way = "a date with a time zone" if moment.tzinfo else "a date with no time zone"
            at_ns = ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND * 1000
        elif not (unit := self._unit or (self._usual if number == int(number) and number < _USUAL_BELOW else None)):
            raise InputError(
                f"{row.where}: '{self._column}' is {one_line(text, 40)}, in no known unit. "
                "Set `trace.time_unit` to s, ms, us or ns."
            )
        else:
            way, at_ns = "a number", int(number * _NS[unit])
        if way != (first := self._way or way):
            raise row.error(f"'{self._column}' is {way}, but the first row has {first}. Write all times alike.")
        self._way = way
        return at_ns

    def _number(self, row: Row, text: str) -> Decimal | None:
        if self._format:
            return None
        if _EITHER.fullmatch(text) and not self._has_decimal_commas:
            raise row.error(f"the comma in '{self._column}' may mark thousands or decimals. Write a point, or nothing.")
        if _NUMBER.fullmatch(text):
            self._has_decimal_commas |= "," in text
            if int((number := Decimal(text.replace(",", "."))).as_tuple().exponent) > _MOST_LOST_DIGITS:
                raise row.error(f"'{self._column}' has lost digits, as 1.7E+12 has in a spreadsheet. Export them all.")
            return number
        return Decimal(re.sub(r"[^\d.]", "", text)) if _GROUPED.fullmatch(text) else None

    def _moment(self, row: Row, text: str) -> datetime:
        try:
            if self._format:
                return datetime.strptime(text, self._format)
            if ":" in text or "T" in text:  # a date alone tells no arrival
                return datetime.fromisoformat(text.replace("/", "-").replace(" UTC", "Z"))
        except (ValueError, re.error):
            pass
        if self._format:
            raise row.error(f"'{self._column}' does not fit `trace.time_format`. Fix one of the two.")
        raise row.error(
            f"'{self._column}' is no number, and no time such as 2025-01-31 18:15:46.68. "
            "For another form, set `trace.time_format`."
        )


def is_moment(value: Any) -> bool:
    return isinstance(value, datetime) or bool(_MOMENT.match(str(value).strip()))


def tokens(row: Row, column: str, apart: Sequence[str] = ()) -> int:
    """`apart` are columns to add, which may be empty."""
    filled = [name for name in apart if not _is_empty(look_up(row.cells, name))]
    if not 0 < (count := sum(_count(row, name) for name in (column, *filled))) <= MOST_TOKENS:
        raise row.error(f"'{column}' must be from 1 to {MOST_TOKENS:,} tokens. Fix it, or remove the row.")
    return count


def _count(row: Row, column: str) -> int:
    text = str(_filled(row, column)).strip()
    if not (text.isascii() and text.isdecimal() and len(text) < 13):
        text = re.sub(r"[^\d.]", "", text) if _GROUPED.fullmatch(text) else text
        is_clear = _NUMBER.fullmatch(text) and not _THOUSANDS_OR_WHOLE.fullmatch(text)
        if not is_clear or (number := Decimal(text.replace(",", "."))) != int(number):
            raise row.error(f"'{column}' is no whole number of tokens. Write it as digits alone.")
        text = str(int(number))
    if (count := int(text)) < 0:
        raise row.error(f"'{column}' must be from 1 to {MOST_TOKENS:,} tokens. Fix it, or remove the row.")
    return count


def block_ids(row: Row, column: str) -> list[str]:
    """A list, or a cell that spells one. A request without any shares nothing."""
    if (value := row.cells.get(column)) is None and "." in column:
        value = row.value(column)
    listed = value if isinstance(value, list) else [] if value is None else str(value).translate(_BETWEEN_IDS).split()
    ids = [str(one) for one in listed if isinstance(one, str | int)]
    if not _IDS.fullmatch(joined := " ".join(ids)) or len(joined.split()) != len(listed):
        raise row.error(f"'{column}' holds no list of ids, such as [0, 14, 15]. Fix it.")
    return ids


def _is_empty(value: Any) -> bool:
    return value is None or value is MISSING or value != value or (isinstance(value, str) and not value.strip())


def _filled(row: Row, column: str) -> Any:
    if (value := row.cells.get(column)) is None:
        value = row.value(column)
    if _is_empty(value):
        raise BadRow(row.where, f"'{column}' is empty. Fill it in, or remove the row.")
    return value
