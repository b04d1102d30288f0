"""Where a claimed document departs from the recomputed one."""

import math
from collections.abc import Iterator
from typing import Any

from paretopack.base.text import one_line

_TOLERANCE = 1e-9  # sums come out a little differently on another processor
# No release leaves these out, where it has them at all.
_ESSENTIAL = ("system_tps", "tps_per_user", "qps", "_ms", "p50", "p90", "p99", "total", "output_tokens", "score")
_ESSENTIAL_NAMES = ("simulated", "status", "requests", "failed", "issued", "concurrency")
ABSENT = object()


def differences(claimed: Any, found: Any, where: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each place, with both values. A field that only one side has is `ABSENT` on the other."""
    if isinstance(claimed, dict) and isinstance(found, dict):
        for name in {**found, **claimed}:
            yield from differences(claimed.get(name, ABSENT), found.get(name, ABSENT), f"{where}.{name}".lstrip("."))
    elif isinstance(claimed, list) and isinstance(found, list) and len(claimed) == len(found):
        for index, (one, other) in enumerate(zip(claimed, found, strict=True)):
            yield from differences(one, other, f"{where}[{index}]")
    elif not _equal(claimed, found):
        yield where, claimed, found


def is_essential(where: str) -> bool:
    return where.endswith(_ESSENTIAL) or where.rpartition(".")[2] in _ESSENTIAL_NAMES


def _equal(one: Any, other: Any) -> bool:
    if isinstance(one, bool) or isinstance(other, bool):
        return one is other
    if isinstance(one, int) and isinstance(other, int):
        return one == other
    if isinstance(one, int | float) and isinstance(other, int | float):
        return math.isclose(one, other, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    return bool(one == other)


def shown(value: Any) -> str:
    if value is ABSENT or value is None:
        return "missing" if value is ABSENT else "null"
    if isinstance(value, list):
        return f"a list of {len(value)}"
    return f"{value:.10g}" if isinstance(value, float) else one_line(repr(value), 100)
