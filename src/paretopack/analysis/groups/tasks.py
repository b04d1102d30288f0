"""The performance figures of each group, as MLPerf Client defines them.

A prompt's figure is the mean over its requests, and a group's the mean over its prompts. A prompt's tokens a second
are the inverse of its mean TPOT, so they leave out the first token.
"""

from pathlib import Path
from statistics import geometric_mean

import numpy as np
from msgspec import UNSET, UnsetType

from paretopack.analysis.distribution import Values
from paretopack.analysis.groups.figures import Pace, Task, Tasks
from paretopack.analysis.table import Table
from paretopack.datasets.labels import Labels
from paretopack.plan.model import Plan
from paretopack.plan.spec import PointSpec, Role

_COLUMNS = ("ttft_ns", "tpot_ns", "latency_ns", "output_tokens")


def has_tasks(plan: Plan, spec: PointSpec) -> bool:
    """Every Offline request waits its turn, so its times say nothing of its task."""
    return bool(plan.config.benchmark.performance.group_by) and spec.role is not Role.OFFLINE


def tasks_of(columns: list[str], labels: list[Labels], table: Path) -> list[Tasks] | UnsetType:
    """Nothing for a run of the reference client that came without its requests, or without their samples."""
    size, rows = len(labels), Table(table)
    requests, sums, counts = np.zeros(size), np.zeros((len(_COLUMNS), size)), np.zeros((len(_COLUMNS), size))
    for numbers, *measured in rows.columns("sample", *_COLUMNS):
        if not ((numbers >= 0) & (numbers < size)).all():
            return UNSET
        samples = numbers.astype(np.int64)
        requests += np.bincount(samples, minlength=size)
        for place, values in enumerate(measured):
            known = ~np.isnan(values)
            sums[place] += np.bincount(samples[known], values[known], size)
            counts[place] += np.bincount(samples[known], minlength=size)
    ttft_ns, tpot_ns, latency_ns, tokens = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
    failed = requests - counts[_COLUMNS.index("latency_ns")]

    def task(value: str, members: list[int]) -> Task:
        return Task(
            value=value,
            samples=len(members),
            requests=int(requests[members].sum()),
            failed=int(failed[members].sum()),
            ttft_ms=_mean(ttft_ns[members] / 1e6),
            tokens_per_s=_mean(1e9 / tpot_ns[members]),
            latency_ms=_mean(latency_ns[members] / 1e6),
            output_tokens=_mean(tokens[members]),
        )

    found = []
    for column in columns:
        groups: dict[str, list[int]] = {}
        for sample, own in enumerate(labels):
            groups.setdefault(own[column], []).append(sample)
        tasks = [task(*group) for group in sorted(groups.items())]
        means = {name: _geometric([getattr(one, name) for one in tasks]) for name in Pace.__struct_fields__}
        found.append(Tasks(column, tasks, Pace(**means)))
    return found if len(rows) else UNSET


def _mean(values: Values) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None


def _geometric(values: list[float | None]) -> float | None:
    """None unless every group has the figure, since a mean of the others would pass for that of all."""
    known = [value for value in values if value is not None and value > 0]
    return geometric_mean(known) if len(known) == len(values) else None
