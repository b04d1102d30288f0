"""Which of the imported runs make one curve."""

import re
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from paretopack.audit.inspect.imported.run import TheirRun

_LIKE_LENGTHS = 1.25  # the most that mean lengths differ by, in runs that drew different samples of one dataset
_OF_A_REPEAT = re.compile(r"profile_runs|(run|trial|repeat)[-_=]?\d+")


class Found(NamedTuple):
    path: Path
    run: TheirRun

    @property
    def place(self) -> tuple[str, ...]:
        return tuple(part for part in self.path.parent.parts if not _OF_A_REPEAT.fullmatch(part))

    @property
    def lengths(self) -> tuple[float, float] | None:
        run, count = self.run, self.run.requests.succeeded
        return ((run.input_tokens or 0) / count, (run.output_tokens or 0) / count) if count else None


def curves(found: list[Found]) -> list[list[Found]]:
    alike: dict[str, list[Found]] = {}
    for one in found:
        run = one.run
        alike.setdefault(repr((run.imported.tool, run.imported.version, run.model, run.dataset, run.setup)), []).append(
            one
        )
    return [curve for group in alike.values() for part in _by_lengths(group) for curve in _by_folder(part, 0)]


def _by_lengths(group: list[Found]) -> list[list[Found]]:
    """Where the files name no dataset, only the lengths tell two workloads apart."""
    if group[0].run.dataset:
        return [group]
    parts: list[list[Found]] = []
    for one in sorted(group, key=lambda one: (one.lengths is None, one.lengths)):
        if part := next((part for part in parts if _are_alike(part[0], one)), None):
            part.append(one)
        else:
            parts.append([one])
    return parts


def _are_alike(one: Found, other: Found) -> bool:
    if not one.lengths or not other.lengths:
        return True
    return all(max(pair) <= _LIKE_LENGTHS * min(pair) for pair in zip(one.lengths, other.lengths, strict=True))


def _by_folder(group: list[Found], depth: int) -> Iterator[list[Found]]:
    """Two folders that hold the same load are taken for two systems."""
    if len({(one.run.load, one.place) for one in group}) == len({one.run.load for one in group}):
        yield group
        return
    for start in dict.fromkeys(one.place[: depth + 1] for one in group):
        yield from _by_folder([one for one in group if one.place[: depth + 1] == start], depth + 1)


def dataset_of(curve: list[Found]) -> str:
    """The lengths are rounded so that two results of one workload get one name."""
    known = [one.lengths for one in curve if one.lengths]
    if curve[0].run.dataset or not known:
        return curve[0].run.dataset or "unknown dataset"
    prompt, answer = map(statistics.median, zip(*known, strict=True))
    return f"unnamed, about {float(f'{prompt:.2g}'):,.0f} tokens in and {float(f'{answer:.1g}'):,.0f} out"
