"""The points of the curve, from the trials, and why each other setting has none."""

import math

import numpy as np

from paretopack.base.text import count, one_line
from paretopack.loadgen.loads import ClosedLoop
from paretopack.plan.regions import curve_gaps, rules_duration_s
from paretopack.plan.tuning.area import area, dominated, gains
from paretopack.plan.tuning.knowledge import Knowledge, figures
from paretopack.plan.tuning.problem import Choice, History, Outcome, Problem, Promise, Result, Setting
from paretopack.plan.tuning.selection import beaten_in, select, whole_curve

NOT_TRIED = "It was not tried: others promised more within the budget."
_EQUAL = 0.001  # the share of the area that the dearest point must add


def choose(problem: Problem, history: History) -> Choice:
    known = Knowledge(problem, history)
    cleared = [promise for promise in known.usable if known.is_cleared(promise.candidate.setting)]
    points = best_curve(known, cleared)
    unused = dict.fromkeys(c.setting for c in problem.candidates)
    for point in points:
        unused.pop(point.candidate.setting, None)
    rejected = {setting.name: _why_not(known, setting, points) for setting in unused}
    remarks = _gaps(known, points), _warnings(problem, points), _notes(known, points, cleared)
    return Choice(tuple(points), area_of(points), rejected, *remarks)


def area_of(points: list[Promise]) -> float:
    return float(area(*figures(points)))


def best_curve(known: Knowledge, promises: list[Promise]) -> list[Promise]:
    """A whole one where there is one."""
    problem = known.problem
    if not problem.legal and not problem.points:
        frontier = [p for p, beaten in zip(promises, dominated(*figures(promises)), strict=True) if not beaten]
        return sorted(frontier, key=lambda point: point.candidate.concurrency)
    costs = [_node_seconds(known, promise) for promise in promises]
    prices = [_EQUAL * cost / max(costs) for cost in costs]
    return whole_curve(problem, promises, prices) or select(problem, promises, prices, whole=False) or []


def _node_seconds(known: Knowledge, promise: Promise) -> float:
    candidate = promise.candidate
    tokens = known.problem.pass_requests * max(result.answer_tokens or 0 for result in known.trials[candidate])
    seconds = max(rules_duration_s(ClosedLoop(candidate.concurrency)), tokens / promise.system_tps)
    return seconds * max(candidate.setting.nodes, 1)


def near_ties(known: Knowledge, points: list[Promise], rivals: list[Promise]) -> list[tuple[Promise, Promise]]:
    """Each point with a rival at its concurrency that noise could put in its place. The most is at stake first."""
    found = []
    for point in points if known.noise else []:
        rest = figures([other for other in points if other is not point])
        for rival in rivals:
            if rival.candidate.concurrency == point.candidate.concurrency and rival.candidate != point.candidate:
                x, y = figures([point, rival])
                doubt = math.exp(2 * known.noise * math.sqrt(1 / point.trials + 1 / rival.trials))
                own, _ = gains(*rest, x, y)
                _, lucky = gains(*rest, x * doubt, y * doubt)
                _, unlucky = gains(*rest, x / doubt, y / doubt)
                if unlucky <= own < lucky:
                    found.append((float(lucky - own), point, rival))
    return [(point, rival) for _, point, rival in sorted(found, key=lambda tie: -tie[0])]


def _gaps(known: Knowledge, points: list[Promise]) -> tuple[str, ...]:
    problem, levels = known.problem, [point.candidate.concurrency for point in points]
    if not points:
        gaps = ["No trial gave a point that can be chosen."]
    elif problem.points:
        missing = ", ".join(str(level) for level in problem.points if level not in levels)
        if not missing:
            gaps = curve_gaps(levels, problem.c_max or max(levels), problem.c_min_override, elects=False)
            return (*gaps, "Remove `sweep.points` to have the concurrencies chosen.") if gaps and problem.legal else ()
        gaps = [f"No trial gave a point that can be chosen at concurrency {missing}."]
    elif problem.legal:
        gaps = curve_gaps(levels, max(levels), problem.c_min_override)
    else:
        gaps = []
    if not gaps:
        return ()
    if known.results and not known.measured:
        return (*gaps, "No trial ran to its end. See why each setting has no point, and fix that.")
    if not known.usable and any(result.outcome is Outcome.MISSED_SLO for result in known.results):
        return (*gaps, "No trial met the SLO. Loosen it, or raise `tune.budget`. The trials so far are kept.")
    if any(c not in known.trials and c.setting not in known.barred for c in problem.candidates):
        return (*gaps, "Raise `tune.budget`, or add settings that can serve these loads. The trials so far are kept.")
    return (*gaps, "Nothing is left to try. Add settings or concurrencies, or loosen the SLO.")


def _warnings(problem: Problem, points: list[Promise]) -> tuple[str, ...]:
    warnings = []
    if levels := ", ".join(str(point.candidate.concurrency) for point in beaten_in(points)):
        warnings.append(f"The curve is dominated at concurrency {levels}. The trials gave no whole curve without that.")
    if points and not problem.points and (top := points[-1].candidate.concurrency) < (problem.c_max or 0):
        warnings.append(
            f"The curve ends at concurrency {top}. The trials gave no legal curve up to {problem.c_max} "
            "without a dominated point."
        )
    if points and not problem.screens:
        warnings.append("There is no `benchmark.accuracy`, so only the length of the answers was checked.")
    return tuple(warnings)


def _notes(known: Knowledge, points: list[Promise], cleared: list[Promise]) -> tuple[str, ...]:
    notes = []
    if points and (share := area_of(points) / area_of(cleared)) < 0.95:
        notes.append(
            f"The curve has {share:.0%} of the area under the frontier of all trials. It can have only one point at "
            "each concurrency, must cover the regions, and avoids dominated points."
        )
    unsettled = {p.candidate.concurrency for p, r in near_ties(known, points, cleared) if min(p.trials, r.trials) < 2}
    if unsettled:
        levels = ", ".join(map(str, sorted(unsettled)))
        notes.append(f"The budget did not allow measuring a near tie again, at concurrency {levels}.")
    return tuple(notes)


def _why_not(known: Knowledge, setting: Setting, points: list[Promise]) -> str:
    results = [result for result in known.results if result.candidate.setting == setting]
    if not results:
        return NOT_TRIED
    if wrong := known.wrong.get(setting):
        return _told(f"It {wrong.outcome}", wrong)
    if setting in known.barred:
        last = [result for result in results if result.step.is_screen][-1]
        return _told(f"Its accuracy screen gave no verdict ({last.outcome})", last)
    failed = [result for result in results if result.outcome not in (Outcome.OK, Outcome.CUT_SHORT)]
    usable = [promise for promise in known.usable if promise.candidate.setting == setting]
    reasons = []
    if (credit := known.credit.get(setting, 1)) < 1:
        reasons.append(f"Its answers are {1 - credit:.0%} shorter than usual, so its figures count that much less.")
    if usable:
        reasons.append(_why_not_better(known, usable, points))
    elif any(result.outcome is Outcome.CUT_SHORT for result in results):
        reasons.append("It was clearly dominated, and was cut short.")
    if failed:
        first = min(failed, key=lambda result: result.candidate.concurrency)
        where = "At its start" if first.at_start else f"At concurrency {first.candidate.concurrency}"
        reasons.append(_told(f"{where}, {first.outcome}", first))
    return " ".join(reasons) or "No trial of it gave figures for the curve."


def _told(what: str, result: Result) -> str:
    return f"{what}: {one_line(result.detail, 500).removesuffix('.')}." if result.detail else f"{what}."


def _why_not_better(known: Knowledge, usable: list[Promise], points: list[Promise]) -> str:
    (x, y), (own_x, own_y) = figures(points), figures(usable)
    ahead = np.minimum(x / own_x[:, None], y / own_y[:, None])  # by how much each point beats each trial in both
    if points and ahead.max(1).min() >= 1:
        nearest = int(ahead.max(1).argmin())
        winner = points[int(ahead[nearest].argmax())].candidate
        return (
            f"The curve dominates it in {count(len(usable), 'load')} tried. At best, at concurrency "
            f"{usable[nearest].candidate.concurrency}, it is {1 - 1 / ahead[nearest].max():.1%} behind "
            f"{winner.setting.name} at {winner.concurrency}."
        )
    if not known.is_cleared(usable[0].candidate.setting):
        return "It was not screened for accuracy: the best curve does not need it, or the budget ended first."
    return "The curve is no larger with it, given one point at each concurrency and none dominated."
