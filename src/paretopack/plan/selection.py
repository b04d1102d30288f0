"""`run --points`: which points are measured now. The others wait, and nothing else about the plan moves."""

import re
from dataclasses import replace

from paretopack.base.errors import InputError
from paretopack.plan.model import Plan
from paretopack.plan.spec import Decision, Role

SEARCH = "search"


def only(plan: Plan, values: list[str]) -> Plan:
    """Each value lists concurrencies, rates, speeds or ids, with commas or spaces between them."""
    points = [point for point in (*plan.decisions, plan.search) if point]
    words = [word for value in values for word in re.split(r"[,\s]+", value.lower()) if word]
    known = f"The plan has: {', '.join(dict.fromkeys(name_of(plan, point) for point in points))}."
    if not words:
        raise InputError(f"--points names no point. {known}")
    chosen, extras = set(), [point for point in points if point.spec.role is Role.EXTRA]
    for word in words:
        found = [point for point in points if word in (name_of(plan, point), point.spec.id)]
        found = found or [point for point in extras if word == f"{point.spec.load.level:.10g}"]
        if not found:
            raise InputError(f"--points: '{word[:40]}' is no point of the config. {known}")
        chosen |= {point.spec.id for point in found}

    def marked(point: Decision) -> Decision:
        return replace(point, postponed=point.spec.id not in chosen)

    return replace(plan, decisions=list(map(marked, plan.decisions)), search=plan.search and marked(plan.search))


def name_of(plan: Plan, point: Decision) -> str:
    """As `--points` takes it."""
    if point.spec.role is Role.TRIAL:
        return SEARCH
    return str(point.spec.concurrency) if point.spec.role is Role.CURVE else point.spec.first_id


def resumed(plan: Plan) -> Plan:
    """With just those points to measure that were postponed."""
    decisions = [replace(point, postponed=not point.postponed) for point in plan.decisions]
    search = plan.search and replace(plan.search, postponed=not plan.search.postponed)
    return replace(plan, decisions=decisions, search=search)
