"""The best curve that some points allow, as an integer program.

A curve without a dominated point is a path from the most interactive point to the one with the highest throughput,
and each edge adds a strip of the area. The regions depend on the lowest and the highest concurrency, so the program
chooses that pair too. A point off the path is dominated, and is taken only where the rules leave no other way.
"""

import functools
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from paretopack.plan.regions import FEWEST_POINTS, MOST_POINTS, REQUIRED, regions_for
from paretopack.plan.tuning.area import Floats, area, dominated
from paretopack.plan.tuning.knowledge import figures
from paretopack.plan.tuning.problem import Problem, Promise

_FORBIDDEN, _UNAVOIDABLE = 2, 0.005  # what a dominated point costs, in whole areas
_MOST_PER_LEVEL = 8


class _Program:
    """Maximizes over variables from 0 to 1."""

    def __init__(self) -> None:
        self.worth: list[float] = []
        self.whole: list[bool] = []
        self.rows: list[tuple[dict[int, float], float, float]] = []

    def variable(self, worth: float = 0, whole: bool = True) -> int:
        self.worth.append(worth)
        self.whole.append(whole)
        return len(self.worth) - 1

    def keep(self, plus: Iterable[int], minus: Iterable[int] = (), low: float = 0, high: float = np.inf) -> None:
        self.rows.append((dict.fromkeys(plus, 1.0) | dict.fromkeys(minus, -1.0), low, high))

    def solve(self) -> Floats | None:
        from scipy import optimize, sparse  # slow to import

        cells = [(row, *term) for row, (terms, _, _) in enumerate(self.rows) for term in terms.items()]
        rows, columns, values = zip(*cells, strict=True)
        matrix = sparse.csr_matrix((values, (rows, columns)), shape=(len(self.rows), len(self.worth)))
        limits = optimize.LinearConstraint(matrix, [row[1] for row in self.rows], [row[2] for row in self.rows])
        found = optimize.milp(
            -1000 * np.array(self.worth),
            integrality=self.whole,
            bounds=(0, 1),
            constraints=limits,
            options={"mip_rel_gap": 1e-6},
        )
        return np.asarray(found.x) if found.success else None


def shapes(problem: Problem, levels: Iterable[int]) -> list[tuple[int, int, list[list[int]]]]:
    """Each lowest and highest concurrency that a legal curve can have, with the levels in each required region."""
    listed, found = sorted(set(levels)), []
    for low, high in itertools.combinations(listed, 2):
        within = [level for level in listed if low <= level <= high]
        if len(within) < FEWEST_POINTS or problem.c_max not in (None, high) or (problem.c_min_override or 0) >= high:
            continue
        if regions := regions_for([low], high, problem.c_min_override):
            covers = [[level for level in within if regions.covers(level, region)] for region in REQUIRED]
            if all(covers):
                found.append((low, high, covers))
    return found


def whole_curve(
    problem: Problem, promises: Sequence[Promise], prices: Sequence[float], start_prices: Sequence[float] = ()
) -> list[Promise] | None:
    """It ends below `c_max` only where no legal curve ends there, or none without a dominated point."""
    best = functools.partial(select, promises=promises, prices=prices, whole=True, start_prices=start_prices)
    ends = [problem] if problem.points or not problem.c_max else [problem, replace(problem, c_max=None)]
    possible = []
    for one in ends:
        if curve := best(one):
            if not has_dominated(curve):
                return curve
            possible.append(one)
    # Some point is dominated in any case. The area then goes first, or the longest path would lead through poor points.
    return best(possible[0], penalty=_UNAVOIDABLE) if possible else None


def has_dominated(curve: Sequence[Promise]) -> bool:
    return bool(beaten_in(curve))


def beaten_in(curve: Sequence[Promise]) -> list[Promise]:
    """By the figures as measured, which are those that get published."""
    x, y = np.array([p.interactivity for p in curve]), np.array([p.tps_per_accelerator for p in curve])
    return [point for point, is_beaten in zip(curve, dominated(x, y), strict=True) if is_beaten]


def select(
    problem: Problem,
    promises: Sequence[Promise],
    prices: Sequence[float],
    *,
    whole: bool,
    start_prices: Sequence[float] = (),
    penalty: float = _FORBIDDEN,
) -> list[Promise] | None:
    """One point at most for each concurrency. Prices are shares of the area, and an instance's start is paid once.

    A `whole` curve is a legal one, or one with all of `sweep.points`. None where there is no such curve.
    """
    kept = _shortlist(promises, prices)
    points = [promises[place] for place in kept]
    levels = sorted({point.candidate.concurrency for point in points})
    legal = shapes(problem, levels) if whole and not problem.points else []
    if not points or (whole and not (set(levels) == set(problem.points) if problem.points else legal)):
        return None if whole else []

    program, (x, y) = _Program(), figures(points)
    y = y / area(x, y)
    taken = [program.variable(-prices[place] - penalty + 1e-4 * x[n] * y[n]) for n, place in enumerate(kept)]
    arriving = [[program.variable(penalty + x[n] * y[n], False)] for n in range(len(points))]
    leaving: list[list[int]] = [[] for _ in points]
    program.keep((edges[0] for edges in arriving), high=1)
    for (a, first), (b, second) in itertools.permutations(enumerate(points), 2):
        if x[a] > x[b] and y[a] < y[b] and _can_follow(first, second):
            leaving[a].append(edge := program.variable(penalty + x[b] * (y[b] - y[a]), False))
            arriving[b].append(edge)
    for n in range(len(points)):
        program.keep([taken[n]], arriving[n])
        program.keep(arriving[n], leaving[n])
    at = {level: [taken[n] for n, p in enumerate(points) if p.candidate.concurrency == level] for level in levels}
    for variables in at.values():
        program.keep(variables, low=int(whole and bool(problem.points)), high=1)
    if not problem.points:
        program.keep(taken, low=FEWEST_POINTS if whole else 0, high=MOST_POINTS)
    if legal:
        _keep_legal(program, legal, at)
    starts: dict[object, int] = {}
    for n, place in enumerate(kept):
        if start_prices and start_prices[place]:
            if (instance := points[n].candidate.instance) not in starts:
                starts[instance] = program.variable(-start_prices[place])
            program.keep([starts[instance]], [taken[n]])
    if (solution := program.solve()) is None:
        return None
    chosen = [point for point, variable in zip(points, taken, strict=True) if solution[variable] > 0.5]
    return sorted(chosen, key=lambda point: point.candidate.concurrency)


def _can_follow(first: Promise, second: Promise) -> bool:
    """The published curve has the figures as measured, whatever credit they get."""
    return (
        first.candidate.concurrency != second.candidate.concurrency
        and first.interactivity > second.interactivity
        and first.tps_per_accelerator < second.tps_per_accelerator
    )


def _keep_legal(program: _Program, legal: list[tuple[int, int, list[list[int]]]], at: dict[int, list[int]]) -> None:
    options = {program.variable(): shape for shape in legal}
    program.keep(options, low=1, high=1)
    for level, variables in at.items():
        program.keep(variables, (option for option, (low, high, _) in options.items() if level in (low, high)))
        program.keep((option for option, (low, high, _) in options.items() if low <= level <= high), variables)
    for cover in sorted({tuple(cover) for _, _, covers in legal for cover in covers}):
        asking = (option for option, (_, _, covers) in options.items() if list(cover) in covers)
        program.keep((variable for level in cover for variable in at[level]), asking)


def _shortlist(promises: Sequence[Promise], prices: Sequence[float]) -> list[int]:
    """The program grows with the square of the points, so a crowded concurrency keeps its least dominated ones."""
    x, y = figures(list(promises))
    levels = np.array([promise.candidate.concurrency for promise in promises])
    beaten = ((x > x[:, None]) & (y > y[:, None]) & (levels == levels[:, None])).sum(1)
    order = np.lexsort((np.array(prices), -x * y, beaten))
    return sorted(int(place) for level in set(levels) for place in order[levels[order] == level][:_MOST_PER_LEVEL])
