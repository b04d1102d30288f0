"""The log-probabilities of a whole reply, in the two shapes that servers give them."""

from typing import Any

from paretopack.loadgen.apis._typed import inside
from paretopack.loadgen.records import Alternatives
from paretopack.loadgen.reply import mend

TOP = 5  # the most that OpenAI's completions give


def read_logprobs(given: Any) -> list[Alternatives] | None:
    """Chat and Responses list an object for each token. Completions have a list for each field."""
    listed = given if isinstance(given, list) else inside(given, "content")
    if isinstance(listed, list):
        steps = [(inside(one, "token"), inside(one, "top_logprobs")) for one in listed]
    else:
        steps = list(zip(_list(inside(given, "tokens")), _list(inside(given, "top_logprobs")), strict=False))
    return [Alternatives(mend(str(token)), _top(top)) for token, top in steps] or None


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _top(given: Any) -> dict[str, float]:
    """Pieces of characters may be spelled alike, and then cannot be told apart."""
    each = [(inside(one, "token"), inside(one, "logprob")) for one in _list(given)]
    pairs = [(mend(str(token)), value) for token, value in (given.items() if isinstance(given, dict) else each)]
    names = [token for token, _ in pairs]
    return {
        token: float(value)
        for token, value in pairs
        if type(value) in (int, float) and -1e9 < value < 1 and names.count(token) == 1
    }
