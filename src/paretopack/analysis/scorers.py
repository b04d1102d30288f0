"""Scorers: each says whether an output gives the right answer."""

import re
import unicodedata
from collections.abc import Callable
from fractions import Fraction

_NUMBER = re.compile(
    r"(?P<minus>(?<![\w)])-)?[$€£]?"
    r"(?P<value>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+)"
    r"(?:[eE](?P<exponent>[-+]?\d{1,3})(?!\d)|/(?P<divisor>\d+))?",
)
_LONGEST_NUMBER = 1000


def exact(output: str, answer: str) -> bool:
    """The same text, but for white space around it."""
    return unicodedata.normalize("NFC", output).strip() == unicodedata.normalize("NFC", answer).strip()


def contains(output: str, answer: str) -> bool:
    """The answer stands in the output, in any case. A number is not found within a longer one."""
    wanted = _folded(answer)
    before = r"(?<!\d)(?<!\d[.,])" if wanted[:1].isdigit() else ""
    after = r"(?![.,]?\d)" if wanted[-1:].isdigit() else ""
    return re.search(before + re.escape(wanted) + after, _folded(output)) is not None


def number(output: str, answer: str) -> bool:
    """The output's last number equals the answer's last."""
    found = last_number(output)
    return found is not None and found == last_number(answer)


def last_number(text: str) -> Fraction | None:
    matches = list(_NUMBER.finditer(text.replace("\N{MINUS SIGN}", "-")))
    if not matches or len((last := matches[-1])[0]) > _LONGEST_NUMBER or not int(last["divisor"] or 1):
        return None
    value = Fraction(last["value"].replace(",", "")) * Fraction(10) ** int(last["exponent"] or 0)
    return (-value if last["minus"] else value) / int(last["divisor"] or 1)


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


SCORERS: dict[str, Callable[[str, str], bool]] = {"exact": exact, "contains": contains, "number": number}
