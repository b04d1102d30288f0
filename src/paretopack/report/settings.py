"""The server's settings along a curve, in a few words."""

from paretopack.base import text
from paretopack.report.model import Result

_LONGEST = 80


def what_differs(result: Result, others: list[Result]) -> str:
    """Such as `batch=64/256`, for each variable whose values are not the same in all. Empty where there is none."""
    own, theirs = _values(result), [_values(other) for other in others]
    differing = {name: values for name, values in own.items() if any(other.get(name) != values for other in theirs)}
    return text.one_line(", ".join(f"{name}={'/'.join(values)}" for name, values in differing.items()), _LONGEST)


def _values(result: Result) -> dict[str, list[str]]:
    """In the order of the points. Those of `server.vars`, and the numbers of `deployment`."""
    found: dict[str, list[str]] = {}
    for point in result.details.points:
        variables = point.server.get("vars")
        numbers = {name: value for name, value in point.server.items() if isinstance(value, int)}
        for name, value in (numbers | (variables if isinstance(variables, dict) else {})).items():
            spelled = " ".join(map(str, value)) if isinstance(value, list) else str(value)
            if name not in ("port", "concurrency") and spelled not in found.setdefault(name, []):
                found[name].append(spelled)
    return found
