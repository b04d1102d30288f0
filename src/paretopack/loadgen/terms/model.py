"""The terms as the user states them, and the waiting that they cause."""

from msgspec import Struct

from paretopack.base.errors import BudgetReached

BUDGET_REACHED = "the budget"  # how the reason of a phase that it stopped begins
REFUSED = ("http_429", "rate_limited")  # the causes of failure that mean: past a quota


class Amounts(Struct, frozen=True):
    """As a provider counts them. The cached tokens are part of the input."""

    requests: int = 0
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def plus(self, other: "Amounts", times: int = 1) -> "Amounts":
        return Amounts(
            self.requests + times * other.requests,
            self.input_tokens + times * other.input_tokens,
            self.cached_input_tokens + times * other.cached_input_tokens,
            self.output_tokens + times * other.output_tokens,
        )


class Prices(Struct, frozen=True):
    """For a million tokens."""

    input: float
    cached_input: float
    output: float
    currency: str

    def of(self, amounts: Amounts) -> float:
        cached = min(amounts.cached_input_tokens, amounts.input_tokens)
        fresh = amounts.input_tokens - cached
        return (fresh * self.input + cached * self.cached_input + amounts.output_tokens * self.output) / 1e6


class Limits(Struct, frozen=True):
    requests_per_minute: int | None = None
    tokens_per_minute: int | None = None


class Caps(Struct, frozen=True):
    requests: int | None = None
    tokens: int | None = None
    money: float | None = None


class Terms(Struct, frozen=True):
    account: str  # the file that all the phases of one invocation share
    limits: Limits = Limits()
    budget: Caps = Caps()
    prices: Prices | None = None

    @property
    def is_metered(self) -> bool:
        """Whether each request goes through the account."""
        return self != Terms(self.account)


class Held(Struct):
    """Requests that waited in one worker before they were sent. The times are sums over them."""

    requests: int = 0
    for_limits_s: float = 0.0
    for_retry_after_s: float = 0.0
    limits: Limits = Limits()  # those in force


def raise_if_out_of_budget(stopped: str | None) -> None:
    if stopped and stopped.startswith(BUDGET_REACHED):
        raise BudgetReached(f"{stopped}.")


def money(amount: float, currency: str) -> str:
    """Small sums keep three digits."""
    digits = 2 if amount >= 1 or amount <= 0 else 2 - int(f"{amount:.2e}".partition("e")[2])
    return f"{amount:,.{digits}f} {currency}"
