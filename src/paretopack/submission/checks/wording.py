"""One sentence for what the official checker says of several points."""

import re
from collections.abc import Sequence

_LEAD = re.compile(r"^Point \d+( \(\w+\))?: ")
_NUMBER = re.compile(r"(?<![\w.§])(\d+(?:,\d{3})*(?:\.\d+)?)")


def without_numbers(message: str) -> str:
    return _NUMBER.sub("#", of_any_point(message))


def of_any_point(message: str) -> str:
    return re.sub(r"\br\d+\b", "r*", _LEAD.sub("", message))


def of_all(messages: Sequence[str]) -> str:
    """They are alike `without_numbers`. A number that differs among them becomes a range."""
    if len(set(messages)) == 1:
        return messages[0]
    pieces = zip(*(_NUMBER.split(of_any_point(message)) for message in messages), strict=True)
    said = "".join(alike[0] if len(set(alike)) == 1 else _range(alike) for alike in pieces)
    return f"At each of these points: {said}"


def _range(numbers: Sequence[str]) -> str:
    lowest, *_, highest = sorted(numbers, key=lambda number: float(number.replace(",", "")))
    return f"{lowest} to {highest}"
