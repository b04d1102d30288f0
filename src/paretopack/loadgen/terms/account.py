"""What one invocation has spent, and how fast. Every worker of every phase keeps it in one file, under a lock.

A request is booked at the most that it can cost before it is sent, and at the server's count once it has ended. So
the budget holds for the requests in flight, and for those of a worker that is killed.
"""

import contextlib
import fcntl
import math
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct, field

from paretopack.loadgen.terms.model import BUDGET_REACHED, Amounts, Terms, money

_WINDOW_S = 61  # a request may reach the provider's minute a little later than it left in ours
_BURST_S = 1.0  # some providers hold a minute's limit second by second
_HEADROOM = 1.25  # over a count that was higher than seemed possible


class Meter(Struct):
    """Keeps one quantity within its limit in every minute, and spreads it over the minute."""

    clear_at: float = 0.0  # when an even flow would have paid off all that was taken
    by_second: dict[int, int] = {}

    def wait_s(self, amount: int, limit: int | None, now: float) -> float:
        if limit is None:
            return 0.0
        self.by_second = {second: n for second, n in self.by_second.items() if second + 1 + _WINDOW_S > now}
        ready = self.clear_at - max(_BURST_S - amount * _WINDOW_S / limit, 0)
        # What is larger than the limit itself goes alone in its minute.
        over = sum(self.by_second.values()) + min(amount, limit) - limit
        for second in sorted(self.by_second) if over > 0 else ():
            if (over := over - self.by_second[second]) <= 0:
                ready = max(ready, second + 1 + _WINDOW_S)
                break
        return max(ready - now, 0.0)

    def take(self, amount: int, limit: int | None, at: float) -> None:
        if limit is not None:
            self.clear_at = max(self.clear_at, at)
            self.by_second.setdefault(int(at), 0)
            self.correct(amount, limit, at)

    def correct(self, amount: int, limit: int | None, taken_at: float) -> None:
        if limit is not None and int(taken_at) in self.by_second:
            self.clear_at += amount * _WINDOW_S / limit
            self.by_second[int(taken_at)] += amount


class Booking(Struct, frozen=True):
    most: Amounts
    size: int  # the request's bytes, and its limit on output
    max_tokens: int
    at: float


class Books(Struct):
    """Times are seconds since 1970, since a cluster's jobs share no other clock."""

    counted: Amounts = Amounts()  # by the server
    open: Amounts = Amounts()  # at their most: those in flight, and those that ended with no count
    input_per_byte: float = 1.0  # no token is shorter than a byte, until a server says otherwise
    output_per_limit: float = 1.0
    stopped: str | None = None  # why the budget lets nothing more be sent
    not_before: float = 0.0  # by a `Retry-After`
    requests: Meter = field(default_factory=Meter)
    tokens: Meter = field(default_factory=Meter)

    @property
    def at_most(self) -> Amounts:
        return self.counted.plus(self.open)

    def book(self, terms: Terms, size: int, max_tokens: int, now: float) -> Booking | float:
        """Or else the seconds to wait. Where `stopped` is set afterwards, that is for good."""
        most = Amounts(1, math.ceil(size * self.input_per_byte), 0, math.ceil(max_tokens * self.output_per_limit))
        if cap := not self.stopped and passed_cap(terms, self.at_most.plus(most)):
            self.stopped = f"{BUDGET_REACHED} of {cap} would be passed by the next request"
            if not passed_cap(terms, self.counted.plus(most)) and self.open.tokens:
                self.stopped += f", with {self.open.tokens:,} tokens booked for those that have no count yet"
        if self.stopped:
            return math.inf
        each, tokens = terms.limits.requests_per_minute, terms.limits.tokens_per_minute
        if wait_s := max(self.requests.wait_s(1, each, now), self.tokens.wait_s(most.tokens, tokens, now)):
            return wait_s
        self.requests.take(1, each, now)
        self.tokens.take(most.tokens, tokens, now)
        self.open = self.open.plus(most)
        return Booking(most, size, max_tokens, now)

    def settle(self, terms: Terms, booking: Booking, used: Amounts, *, is_exact: bool) -> None:
        """`used` is the server's count, or else a lower ceiling than the booking's."""
        self.open = self.open.plus(booking.most, -1)
        if is_exact:
            self.counted = self.counted.plus(used)
        else:
            self.open = self.open.plus(used)
        self.tokens.correct(used.tokens - booking.most.tokens, terms.limits.tokens_per_minute, booking.at)
        if is_exact and used.input_tokens > booking.size:
            self.input_per_byte = max(self.input_per_byte, _HEADROOM * used.input_tokens / booking.size)
        if is_exact and used.output_tokens > booking.max_tokens > 0:
            self.output_per_limit = max(self.output_per_limit, _HEADROOM * used.output_tokens / booking.max_tokens)


def passed_cap(terms: Terms, amounts: Amounts) -> str | None:
    """The part of the budget that so much would pass, in words."""
    caps, prices = terms.budget, terms.prices
    if caps.requests is not None and amounts.requests > caps.requests:
        return f"{caps.requests:,} requests"
    if caps.tokens is not None and amounts.tokens > caps.tokens:
        return f"{caps.tokens:,} tokens"
    if caps.money is not None and prices and prices.of(amounts) > caps.money:
        return money(caps.money, prices.currency)
    return None


class Account(contextlib.ExitStack):
    """A process must not hold two: closing either would release the other's lock."""

    def __init__(self, terms: Terms) -> None:
        super().__init__()
        self._descriptor = os.open(terms.account, os.O_RDWR | os.O_CREAT, 0o666)
        self.callback(os.close, self._descriptor)

    @contextlib.contextmanager
    def books(self) -> Iterator[Books]:
        fcntl.lockf(self._descriptor, fcntl.LOCK_EX)
        try:
            before = os.pread(self._descriptor, 1 << 16, 0)
            yield (books := msgspec.json.decode(before, type=Books) if before else Books())
            os.pwrite(self._descriptor, msgspec.json.encode(books).ljust(len(before)), 0)
        finally:
            fcntl.lockf(self._descriptor, fcntl.LOCK_UN)


def books_of(terms: Terms) -> Books:
    if not Path(terms.account).exists():
        return Books()
    with Account(terms) as account, account.books() as books:
        return books
