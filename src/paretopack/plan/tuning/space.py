"""The candidates as arrays."""

import math
from dataclasses import dataclass

import numpy as np

from paretopack.plan.tuning.area import Floats, Ints
from paretopack.plan.tuning.problem import Candidate


@dataclass(frozen=True)
class Variable:
    name: str
    codes: Ints  # equal for equal values, and rising with the value where all are numbers
    numbers: Floats | None

    def distance(self, a: Ints, b: Ints) -> Floats:
        """From 0 to 1. The arguments are places of candidates, and are broadcast."""
        apart = np.abs(self.codes[a] - self.codes[b])
        return np.asarray(apart > 0 if self.numbers is None else apart / max(self.codes.max(), 1), dtype=float)


class Space:
    def __init__(self, candidates: tuple[Candidate, ...]) -> None:
        self.candidates = candidates
        self.place = {candidate: place for place, candidate in enumerate(candidates)}
        self.concurrency = np.array([c.concurrency for c in candidates])
        self.accelerators = np.array([max(c.setting.accelerators, 1) for c in candidates])
        self.nodes = np.array([max(c.setting.nodes, 1) for c in candidates])
        self.setting = _codes([c.setting.name for c in candidates])
        self.instance = _codes([c.instance for c in candidates])
        values = [c.values for c in candidates]
        names = dict.fromkeys(name for one in values for name in one)
        self.variables = [_variable(name, [str(one.get(name, "")) for one in values]) for name in names]
        fixed = {name for c in candidates for name in c.setting.values}
        self.varied = [variable for variable in self.variables if variable.name in fixed and variable.codes.any()]


def _codes(values: list[object]) -> Ints:
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values], dtype=np.intp)


def number(text: str) -> float | None:
    try:
        return value if math.isfinite(value := float(text)) else None
    except ValueError:
        return None


def _variable(name: str, texts: list[str]) -> Variable:
    parsed = {text: number(text) for text in set(texts)}
    if None in parsed.values():
        return Variable(name, _codes([*texts]), None)
    numbers = np.array([parsed[text] for text in texts], dtype=float)
    return Variable(name, np.unique(numbers, return_inverse=True)[1], numbers)
