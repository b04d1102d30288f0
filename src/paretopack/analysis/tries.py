"""Every try that is known at a result's loads, so that a reader can see whether the best of several was chosen."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import PurePosixPath
from typing import Literal

from msgspec import UNSET, Struct

from paretopack.analysis.curve import Curve, MeasuredPoint
from paretopack.analysis.figures import Published
from paretopack.base.text import one_line
from paretopack.plan.model import Ancestor, EarlierRun
from paretopack.plan.spec import PointSpec

Brief = dict[str, float | None]
State = Literal["used", "unused", "other settings", "missing", "withdrawn", "replaced"]
_FIGURES = {"system_tps": "tokens/s", "tps_per_user": "tokens/s per user", "ttft_p90_ms": "ms TTFT P90"}
_FIGURES |= {"samples_per_s": "samples/s", "latency_p90_ms": "ms latency P90"}


class Try(Struct, kw_only=True):
    point_id: str
    state: State
    number: int | None = None  # None for a run of an earlier bundle
    through: int | None = None  # the last number, where several in a row are missing
    run: str | None = None
    why: str = ""
    figures: Brief | None = None  # only a used try's follow from the bundle's evidence

    @property
    def name(self) -> str:
        if self.number is None:
            return "an earlier run"
        return f"tries {self.number} to {self.through}" if self.through else f"try {self.number}"

    @property
    def figures_in_words(self) -> str:
        known = self.figures or {}
        said = [f"{value:,.1f} {unit}" for name, unit in _FIGURES.items() if (value := known.get(name)) is not None]
        return ", ".join(said + ([f"{failed:,.0f} failed"] if (failed := known.get("failed")) else []))


def brief(point: Published) -> Brief:
    if point.samples_per_s is not UNSET:
        speed = {"samples_per_s": point.samples_per_s, "latency_p90_ms": point.latency_ms.get("p90")}
        return speed | {"failed": point.requests.failed}
    rates = {"system_tps": point.system_tps, "tps_per_user": point.tps_per_user}
    return rates | {"ttft_p90_ms": point.ttft_ms.get("p90"), "failed": point.requests.failed}


def number_of(run: str) -> int | None:
    """From a run's name in the store, which ends in `.partial` if it was killed."""
    found = re.fullmatch(r"(\d{1,15})(\.partial)?", PurePosixPath(run).name)
    return int(found[1]) if found else None


def tries_of(curve: Curve, others: Sequence[Try]) -> list[Try]:
    """`others` are those that the submitter's store held. A load's tries share one count, whatever their settings."""
    tries, told = [], set()
    for measured in curve.results:
        spec, stored = measured.spec, measured.stored
        figures = brief(measured.figures.published())
        own = [Try(point_id=spec.id, state="used", number=stored.run.try_number, run=stored.name, figures=figures)]
        own += [one for one in others if one.point_id == spec.id]
        if spec.series not in told:
            told.add(spec.series)
            own += _missing(curve, measured, others)
        tries += sorted(own, key=lambda one: one.number or 0)
    ids = {measured.spec.id for measured in curve.results}
    tries += [one for one in others if one.point_id not in ids]
    return with_lineage(tries, curve.plan.lineage, [(one.spec, one.stored.sha256) for one in curve.results])


def with_lineage(tries: list[Try], lineage: list[Ancestor], runs: list[tuple[PointSpec, str]]) -> list[Try]:
    """`runs` has the result's own, each with its digest."""
    last = {f"c{spec.concurrency}" if spec.in_tree else spec.id: digest for spec, digest in runs}
    own, earlier = [one for one in tries if one.state not in ("withdrawn", "replaced")], list(_given_up(lineage, last))
    for one in earlier:
        same = (
            known for known in own if one.figures and (known.point_id, known.figures) == (one.point_id, one.figures)
        )
        one.why += "".join(f", and is {known.name}" for known in same)
    return own + earlier


def _missing(curve: Curve, measured: MeasuredPoint, others: Sequence[Try]) -> Iterator[Try]:
    alike = {one.spec.id: one for one in curve.results if one.spec.series == measured.spec.series}
    known = {one.stored.run.try_number for one in alike.values()}
    known |= {one.number for one in others if one.point_id in alike and one.number}
    why = "the earlier bundle may list it" if curve.inherited(measured) else "the bundle says nothing of it"
    for before, after in zip([0, *sorted(known)], sorted(known), strict=False):
        if after > before + 1:
            through = after - 1 if after > before + 2 else None
            yield Try(point_id=measured.spec.id, state="missing", number=before + 1, through=through, why=why)


def _given_up(lineage: list[Ancestor], last: dict[str, str]) -> Iterator[Try]:
    """The runs of earlier bundles that the next one did not keep."""
    for ancestor, after in zip_longest(lineage, lineage[1:]):
        kept = {name: run.sha256 for name, run in _runs_of(after).items()} if after else last
        # Where the next bundle's rates and trials are not listed, nothing is known to be given up.
        for name, run in _runs_of(ancestor, extras=not after or after.extra_runs is not None).items():
            if kept.get(name) != run.sha256:
                state: State = "replaced" if name in kept else "withdrawn"
                why = f"it was in the bundle {ancestor.sha256[:16]}"
                yield Try(point_id=name, state=state, why=why, figures=run.figures)


def _runs_of(ancestor: Ancestor, *, extras: bool = True) -> dict[str, EarlierRun]:
    runs = {f"c{at}": EarlierRun(sha256=run, figures=ancestor.figures.get(at)) for at, run in ancestor.runs.items()}
    return runs | (ancestor.extra_runs or {}) if extras else runs


def in_words(one: Try) -> str:
    said = "; ".join(filter(None, [one.figures_in_words, one_line(one.why)]))
    return f"{one_line(one.point_id, 40)}, {one.name}, {one.state}" + (f": {said}" if said else "")


def worth_showing(tries: Sequence[Try]) -> list[Try]:
    """Those of the points that have more than their used try."""
    retried = {one.point_id for one in tries if one.state != "used"}
    return [one for one in tries if one.point_id in retried]
