"""F1 over the levels of a category path, which the output gives in a field of a JSON object."""

import json
import re

from paretopack.scorers import Case, Grades, Options, Scorer, count_without

_FENCED = re.compile(r"\s*```(?:json)?\s*(.*?)```\s*", re.DOTALL)


def _grade(cases: list[Case], options: Options) -> Grades:
    """Levels are summed over all cases before they are divided."""
    counts = [max((_levels(case.output, one, options) for one in case.answers), key=_f1) for case in cases]
    shared, given, true = map(sum, zip(*counts, strict=True))
    metrics = {"precision": shared / given, "recall": shared / true}
    no_answer = count_without(cases, (_category(case.output or "", options) for case in cases))
    return Grades(_f1((shared, given, true)), list(map(_f1, counts)), metrics, no_answer)


def _f1(levels: tuple[int, int, int]) -> float:
    shared, given, true = levels
    return 2 * shared / (given + true)


def _levels(output: str | None, answer: str, options: Options) -> tuple[int, int, int]:
    """How many the two paths share from the root, and how many each has."""
    true = _path(answer, options)
    if (category := _category(output or "", options)) is None:
        return 0, len(true), len(true)
    given = _path(category, options)
    parting = (level for level, pair in enumerate(zip(given, true, strict=False)) if pair[0] != pair[1])
    return next(parting, min(len(given), len(true))), len(given), len(true)


def _path(category: str, options: Options) -> list[str]:
    return [level.strip() for level in category.strip().split(options["separator"])]


def _category(output: str, options: Options) -> str | None:
    fenced = _FENCED.fullmatch(output) if options["fenced"] else None
    try:
        value = json.loads(fenced[1] if fenced else output)
    except (ValueError, RecursionError):
        return None
    category = value.get(options["field"]) if isinstance(value, dict) else None
    return category if isinstance(category, str) else None


SCORER = Scorer(
    _grade,
    options={"field": "category", "separator": " > ", "fenced": False},
    metrics=("score", "precision", "recall"),
    pooled=True,
)
