"""What measuring will be charged for, and what one invocation has spent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from paretopack.base import text
from paretopack.base.errors import BudgetReached
from paretopack.loadgen.terms.account import books_of, passed_cap
from paretopack.loadgen.terms.model import Amounts, Caps, Prices, money
from paretopack.plan.cost import Work, work_at
from paretopack.plan.model import Plan
from paretopack.plan.pace import Tokens
from paretopack.plan.spec import Decision, PointSpec
from paretopack.plan.terms import terms_of

WITHIN = "That is within the budget."
_BYTES_PER_TOKEN = 6  # of the words that a trace is made of. Most text has fewer
_BYTES_AROUND_A_PROMPT = 250  # the HTTP head and the JSON
_LIKELY_LATENCY_S = 4


@dataclass(frozen=True)
class Bill:
    """None: it is not known. No input is taken to be cached."""

    requests: int
    input_tokens: int | None
    output_tokens: int | None

    @property
    def amounts(self) -> Amounts:
        return Amounts(self.requests, self.input_tokens or 0, 0, self.output_tokens or 0)

    def money(self, prices: Prices | None) -> float | None:
        return prices.of(self.amounts) if prices and None not in (self.input_tokens, self.output_tokens) else None


def bill_for(works: Sequence[Work], tokens: Sequence[Tokens | None]) -> Bill:
    """`tokens` has each dataset's. Questions of an unknown length count as performance requests."""

    def count(side: str) -> int | None:
        total = 0.0
        for work in works:
            for requests, known in zip([work.measured + work.preparing, *work.questions], tokens, strict=False):
                if (each := getattr(work.tokens or known or tokens[0], side, None)) is None:
                    return None
                total += requests * each
        return round(total)

    return Bill(sum(work.requests for work in works), count("input"), count("output"))


def headroom(plan: Plan, spec: PointSpec, bill: Bill) -> Amounts:
    """What the point's requests in flight are booked at beyond their cost, since each byte counts as a token."""
    trace = plan.performance.trace
    at_once = trace.peak_per_s * spec.load.speed if trace and spec.load.speed else spec.load.rate or 0
    in_flight = min(max(spec.concurrency, at_once * _LIKELY_LATENCY_S), bill.requests)
    each = (_BYTES_PER_TOKEN - 1) * bill.amounts.input_tokens / max(bill.requests, 1) + _BYTES_AROUND_A_PROMPT
    return Amounts(input_tokens=round(in_flight * each))


def against_the_budget(plan: Plan, whole: Bill, points: dict[str, Bill], room: Amounts) -> Iterator[str]:
    """`points` is by label, and `room` is the largest `headroom`."""
    terms = terms_of(plan)
    if too_dear := {label: cap for label, bill in points.items() if (cap := passed_cap(terms, bill.amounts))}:
        yield (
            f"The budget of {next(iter(too_dear.values()))} is less than one point may take: {', '.join(too_dear)}. "
            "A point that is cut short is measured again from its start, so raise the budget."
        )
    elif cap := passed_cap(terms, whole.amounts):
        yield f"The budget of {cap} may not cover it all. The run then stops, and the same command goes on from there."
    elif cap := passed_cap(terms, booked := whole.amounts.plus(room)):
        needs = [f"{booked.tokens:,} tokens"] if terms.budget.tokens else []
        needs += [money(terms.prices.of(booked), terms.prices.currency)] if terms.budget.money and terms.prices else []
        yield (
            f"The budget of {cap} may still stop it, since a request in flight is booked at a token for each byte. "
            f"A budget of {' and '.join(needs)} leaves room for that."
        )
    elif terms.budget != Caps():
        yield WITHIN


def refuse_what_the_budget_cannot_cover(plan: Plan, point: Decision) -> None:
    """A point that is cut short is paid for and lost."""
    terms = terms_of(plan)
    if terms.budget == Caps():
        return
    books, needed, most = books_of(terms), work_at(plan, point, 0.0).requests, terms.budget.requests
    if books.stopped:
        raise BudgetReached("not started, since the budget is used up.")
    if most is not None and needed > (left := most - books.at_most.requests):
        has = f"budget.requests is {most:,}" if needed >= most else f"the budget has {left:,} left"
        raise BudgetReached(f"not started, since it needs {text.count(needed, 'request')} or more, and {has}.")


def spent_in_words(plan: Plan) -> str | None:
    """None for someone who gave no price of tokens, no budget and no rate limit."""
    if not (terms := terms_of(plan)).is_metered:
        return None
    books = books_of(terms)
    spent, unknown = books.at_most, books.open.requests
    if not spent.requests:
        return "Spent: nothing, since no request was sent."
    said = f"Spent: {text.count(spent.requests, 'request')}"
    if unknown and not plan.config.needs_usage:
        return f"{said}."
    cached = f" ({spent.cached_input_tokens:,} cached)" if spent.cached_input_tokens else ""
    bound = "at most " if unknown else ""
    said += f", {bound}{spent.input_tokens:,} input tokens{cached} and {spent.output_tokens:,} output tokens"
    said += f": {bound}{money(terms.prices.of(spent), terms.prices.currency)}" if terms.prices else ""
    if unknown:
        return f"{said}. For {text.count(unknown, 'request')} the server gave no count, so the ceiling is taken."
    return f"{said}, as the server counted."
