"""What a point's measured run cost, as the server counted it."""

from msgspec import Struct

from paretopack.analysis.figures import Amount, Billing, Count
from paretopack.loadgen.terms.model import Amounts, Prices


class Spend(Struct):
    requests: Count  # those that had a count
    input_tokens: Count
    cached_input_tokens: Count  # part of the input
    output_tokens: Count
    money: Amount | None  # None without prices, or where a reply had no count


def spend_of(billing: Billing, prices: Prices | None, succeeded: int = 0) -> Spend | None:
    if (counted := billing.counted) is None:
        return None
    numbers = counted.requests, counted.input_tokens, counted.cached_input_tokens, counted.output_tokens
    return Spend(*numbers, prices.of(Amounts(*numbers)) if prices and counted.requests >= succeeded else None)
