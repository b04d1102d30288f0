"""Figures and claims of status in text that another version wrote, and that therefore cannot be written again."""

import re
from collections.abc import Iterator
from typing import Any

_NUMBER = re.compile(r"(?<![\w.,])(?:\d{1,3}(?:,\d{3})+|\d{1,18})(?:\.\d{1,18})?(?!\d)")
_ABOUT_FIGURES = re.compile(r"(?i)tok|tps|ttft|tpot|throughput|latency|accura|score|/s\b|per second|\bms\b|%|\dx\b")
_STATUS = re.compile(
    r"(?i)\b(official(?! (checker|tree|layout|tools?)\b)|approv(ed|es)|certifi(ed|es)|endors(ed|es)|verified)\b"
)
_DENIAL = re.compile(r"(?i)\b(not|no|never|cannot|unless)\b")
_PERCENTILES = {"50", "90", "95", "99", "99.9"}


def numbers_in(text: str) -> list[str]:
    return [found.replace(",", "") for found in _NUMBER.findall(text)]


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


class Known:
    """What a text may say. `text` and `figures` follow from the evidence. `source` is the code that wrote it."""

    def __init__(self, text: str, figures: list[float], source: str, *, official: bool) -> None:
        self.text, self._source, self._official = " ".join(text.split()), " ".join(source.split()), official
        self._numbers = {*numbers_in(text), *_PERCENTILES}
        for figure in figures:
            self._numbers |= {f"{value:.{places}f}" for value in (figure, 100 * figure) for places in range(4)}
            self._numbers.add(f"{figure:.4g}")

    def false_claim(self, text: str) -> str | None:
        """The first sentence that has another figure, or a better status, than the evidence gives."""
        for sentence in re.split(r"(?<=[.;!])\s+", " ".join(text.split())):
            if _STATUS.fullmatch(sentence.strip(".*")) and not (self._official and "official" in sentence.lower()):
                return sentence
            if sentence in self.text:
                continue
            # A version's fixed words may hold a number of their own, such as a count of cores in a command.
            is_fixed = sentence in self._source and not _ABOUT_FIGURES.search(sentence)
            if not is_fixed and set(numbers_in(sentence)) - self._numbers:
                return sentence
            said = {found[0].lower() for found in _STATUS.findall(sentence)} - (
                {"official"} if self._official else set()
            )
            if said and not _DENIAL.search(sentence):
                return sentence
        return None
