"""The part of `paretopack plan` that tells what measuring will take."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from paretopack.base import text
from paretopack.config.sweep import PointSettings
from paretopack.loadgen.terms.model import Amounts, money
from paretopack.plan.bill import WITHIN, Bill, against_the_budget, bill_for, headroom
from paretopack.plan.cheapest import Cheapest, cheapest
from paretopack.plan.cost import Estimate, estimates
from paretopack.plan.lengths import tokens_by_dataset, tokens_by_trace
from paretopack.plan.model import Plan
from paretopack.plan.pace import Pace, Tokens
from paretopack.plan.passes import wanted_duration_s
from paretopack.plan.spec import Decision, Role
from paretopack.plan.terms import terms_of
from paretopack.report import table, terminal
from paretopack.report.estimates import duration, example_in_words, node_hours, span, total_in_words

_WORTH_SAYING = 0.05  # of the time


class Outlook:
    def __init__(self, plan: Plan) -> None:
        self._plan, pace = plan, Pace(plan)
        self._estimates, self._cheapest = estimates(plan, pace), cheapest(plan, pace)
        indexes = [None, *range(len(plan.accuracy))] if self._estimates else []
        self._tokens = [pace.tokens(index) for index in indexes]
        if self._tokens and (recorded := tokens_by_trace(plan)):
            self._tokens[0] = recorded
        self._terms, self._is_guessed = terms_of(plan), False
        for place, seen in enumerate(self._tokens if self._terms.is_metered else []):
            if (not seen or seen.input is None) and (guess := tokens_by_dataset(plan, plan.datasets[place][0])):
                self._tokens[place], self._is_guessed = Tokens((seen or guess).output, guess.input), True

    def of_point(self, point: Decision) -> dict[str, Any] | None:
        if (one := next((one for one in self._estimates if one.point is point), None)) is None:
            return None
        stages = {stage: seconds / 3600 for stage, seconds in one.work.seconds.items()} if one.basis else None
        own = {"passes": one.work.passes, "performance_requests": one.work.measured, "nodes": one.nodes}
        return self._sums([one]) | own | {"stage_hours": stages, "basis": one.basis}

    def total(self) -> dict[str, Any]:
        return self._sums(self._estimates)

    def saving(self) -> dict[str, Any] | None:
        if (found := self._cheapest) is None:
            return None
        hours = {"hours": found.seconds, "saved_hours": found.saved_s, "saved_node_hours": found.saved_node_s}
        return {"points": found.levels} | {name: None if found.is_example else s / 3600 for name, s in hours.items()}

    def show(self) -> None:
        plan, every = self._plan, self._estimates
        rows = [[_name(one.point), *self._cells([one]), *self._cost([one]), one.basis or "no run"] for one in every]
        rows += [["In all", *self._cells(every), *self._cost(every), ""]] if len(every) > 1 else []
        priced = ["Cost"] if self._terms.prices else []
        columns = ["To measure", "Requests", "Output tokens", "Time", "Node-hours", *priced, "Rests on"]
        if plan.config.work:
            columns, *rows = ([*cells[:2], *cells[3:]] for cells in (columns, *rows))
        terminal.print_table(columns, rows, ["Rests on"])
        terminal.print_item(f"{plan.work_in_words} to measure: {total_in_words(plan, every)}", "")
        if self._terms.is_metered:
            terminal.print_item(" ".join(self._bill_in_words()), "")
        for doubt in self.total()["doubts"]:
            terminal.print_item(doubt, "")
        if (found := self._cheapest) and found.saved_s > _WORTH_SAYING * found.planned_s:
            terminal.print_item(" ".join(_saving_in_words(plan, found)), "")

    def _sums(self, some: list[Estimate]) -> dict[str, Any]:
        known = all(one.basis for one in some)
        doubts = [doubt for one in some for doubt in one.doubts]
        if any(one.point is self._plan.search for one in some):
            doubts.append("Of the search, only the first trial is counted. It may take a dozen.")
        if self._is_guessed:
            doubts.append("No run has shown the lengths. A token is taken as four bytes, and each answer as its limit.")
        bill = self._bill(some)
        return {
            "requests": bill.requests,
            "input_tokens": bill.input_tokens,
            "output_tokens": bill.output_tokens,
            **({"money": bill.money(self._terms.prices)} if self._terms.prices else {}),
            "hours": sum(one.work.total_s for one in some) / 3600 if known else None,
            "least_hours": sum(one.least_s for one in some) / 3600,
            "node_hours": sum(one.work.total_s * one.nodes for one in some) / 3600 if known else None,
            "doubts": list(dict.fromkeys(doubts)),
        }

    def _bill(self, some: list[Estimate]) -> Bill:
        return bill_for([one.work for one in some], self._tokens)

    def _bill_in_words(self) -> Iterator[str]:
        every, prices = self._estimates, self._terms.prices
        bill, limits = self._bill(every), self._terms.limits
        is_open = any(not one.basis and wanted_duration_s(one.point.spec) and one.point.spec.load.held for one in every)
        said = f"It will send {'at least' if is_open else 'about'} {text.count(bill.requests, 'request')}"
        if bill.input_tokens is None or bill.output_tokens is None:
            unknown = " Their tokens are not known: set sampling.max_tokens, or try `run --quick`."
            yield f"{said}.{'' if self._plan.config.work else unknown}"
        else:
            cost = f": {money(prices.of(bill.amounts), prices.currency)}" if prices else ""
            yield f"{said}, with {bill.input_tokens:,} input and {bill.output_tokens:,} output tokens{cost}."
        if is_open:
            yield "A point repeats its passes until its time is up, so a fast endpoint may cost many times that."
        paced = ((bill.requests, limits.requests_per_minute), (bill.amounts.tokens, limits.tokens_per_minute))
        if minutes := max((amount / limit for amount, limit in paced if limit), default=0):
            yield f"Within the rate limit, that takes {duration(60 * minutes)} or more."
        probes = (1 + len(self._plan.accuracy)) * max(len(self._plan.config.endpoint.url), 1)
        points = {one.point.spec.label: self._bill([one]) for one in every}
        rooms = (headroom(self._plan, one.point.spec, self._bill([one])) for one in every)
        room = max(rooms, key=lambda one: one.tokens, default=Amounts())
        for line in against_the_budget(self._plan, replace(bill, requests=bill.requests + probes), points, room):
            yield "The budget bounds that." if is_open and line == WITHIN else line

    def _cost(self, some: list[Estimate]) -> list[str]:
        if (prices := self._terms.prices) is None:
            return []
        amount = self._bill(some).money(prices)
        return ["unknown" if amount is None else money(amount, prices.currency)]

    def _cells(self, some: list[Estimate]) -> list[str]:
        sums = self._sums(some)
        least_s, tokens = sums["least_hours"] * 3600, sums["output_tokens"]
        if sums["hours"] is None:
            time = f"{duration(least_s)}+" if least_s else "unknown"
            return [f"{sums['requests']:,}+", "unknown" if tokens is None else f"{tokens:,}", time, "unknown"]
        time, used = span(least_s, sums["hours"] * 3600), node_hours(sums["node_hours"] * 3600)
        return [f"{sums['requests']:,}", "unknown" if tokens is None else f"{tokens:,}", time, used]


def _saving_in_words(plan: Plan, found: Cheapest) -> Iterator[str]:
    yield f"The cheapest legal set is points: {found.levels}."
    saved = f"It would save {duration(found.saved_s)} of {duration(found.planned_s)}"
    if found.is_example:
        yield f"{saved} with {example_in_words(plan)}."
    else:
        yield f"{saved}, and {node_hours(found.saved_node_s)} node-hours."
    if found.levels[0] > min(plan.levels):
        yield f"The curve would then show nothing below concurrency {found.levels[0]}."
    if any(point != PointSettings(concurrency=point.concurrency) for point in plan.config.sweep.points or ()):
        yield "Keep the settings of the points that stay, and give a new point those of the next higher one."


def _name(point: Decision) -> str:
    named = {Role.OFFLINE: "Offline", Role.AUDIT: "audit", Role.FINGERPRINT: "fingerprint", Role.TRIAL: "search"}
    return point.spec.with_repeat(named.get(point.spec.role) or table.planned_load(point.spec.load))
