"""A diff, as text that the terminal, the Markdown and the page share."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePath

from paretopack.audit.diff.model import Diff, Row, Side
from paretopack.audit.diff.sameness import Distance, Sameness
from paretopack.audit.diff.statistics import MOST_REPEATS, Interval, Verdict
from paretopack.base.text import count
from paretopack.report import ages, table

LEGEND = (
    "The 95% interval is for one figure, and `same` means that it lies within the margin. The joint interval "
    "allows for the number of figures. `better` and `worse` mean that it excludes 0, and that the change exceeds "
    "the margin. Figures are as each result states them. `paretopack verify` checks a bundle."
)
_OF_MODELS = {
    Sameness.SAME: "Model: same. B answers the probes as A does, within the noise of batching.",
    Sameness.DIFFERENT: "Model: DIFFERENT. B does not answer the probes as A does.",
    Sameness.UNCLEAR: "Model: unclear.",
}
_MEASURES = {"words": "partings per word", "logprobs": "shift in log-probability"}


@dataclass(frozen=True)
class Grid:
    title: str
    columns: tuple[str, ...]
    left: tuple[str, ...]
    rows: list[list[str]]


def headline(found: Diff) -> str:
    margin, counts = f"{found.margin * 100:g}%", Counter(row.verdict for row in found.rows)
    lead = {
        Verdict.BETTER: "B is better than A",
        Verdict.WORSE: "B is WORSE than A",
        Verdict.SAME: f"B is the same as A, within {margin}",
        Verdict.UNCLEAR: f"It is unclear whether B differs from A by {margin}",
    }[found.verdict]
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    said = [f"Verdict: {found.verdict}{' (SIMULATED)' * found.simulated}. {lead}."]
    said.append(f"Of {count(len(found.rows), 'figure')}: {tally}." if tally else "No figure could be compared.")
    if found.verdict is Verdict.SAME and not {"interactivity", "ttft", "latency"} & {row.figure for row in found.rows}:
        said.append("No figure of latency was compared.")
    if found.same_runs:
        said.append("Both hold the very same runs: nothing was measured again.")
    elif any(row.noise in ("within runs", "guessed") for row in found.rows):
        said.append("This rests on one run each.")
    if found.verdict is Verdict.UNCLEAR:
        said += _advice(found)
    if found.model:
        said.append(_OF_MODELS[found.model.verdict])
    return " ".join(said)


def _advice(found: Diff) -> list[str]:
    left = sum(row.verdict is Verdict.UNCLEAR and not row.repeats_needed for row in found.rows)
    if not found.repeats_needed:
        return ["More accuracy questions may settle it."] * any(_needs(row) == "questions" for row in found.rows)
    what = f"all but {left} of them" if left else "it"
    return [f"{found.repeats_needed} runs a side should settle {what} (`sweep.repeats: {found.repeats_needed}`)."]


def grids(found: Diff, *, whole_paths: bool = False) -> list[Grid]:
    """A file that is passed on does not show its maker's folders."""
    sides = ("", "System", "Status", "Measured", "From")
    figures = ("Load", "Figure", "A", "B", "Runs", "Change", "95% interval", "Joint interval", "Verdict", "Needs")
    differing = ("Kind", "What", "A", "B", "At")
    differences = [[one.kind, one.what, one.a, one.b, ", ".join(one.points) or "all"] for one in found.differences]
    return [
        Grid("Results", sides, sides, [_side("A", found.a, whole_paths), _side("B", found.b, whole_paths)]),
        Grid("Figures", figures, ("Figure", "Verdict", "Needs"), list(map(_row, found.rows))),
        *_model(found),
        Grid("What differs", differing, differing, differences),
    ]


def _model(found: Diff) -> list[Grid]:
    if not (found.model and found.model.distances):
        return []
    columns = ("Fingerprint", "Probes", "A to B", "95% interval", "A to A", "B to B", "Same below", "Different above")
    return [
        Grid("Model", (*columns, "Verdict"), ("Fingerprint", "Verdict"), list(map(_distance, found.model.distances)))
    ]


def _distance(one: Distance) -> list[str]:
    figures = (one.within_a, one.within_b, one.same_below, one.different_above)
    between = [f"{one.between:.3f}", "{:.3f} to {:.3f}".format(*one.interval)]
    return [_MEASURES[one.measure], str(one.probes), *between, *(f"{value:.3f}" for value in figures), one.verdict]


def _side(letter: str, side: Side, whole_path: bool) -> list[str]:
    status = ", ".join(filter(None, [side.status, "SIMULATED" * side.simulated, side.signature]))
    times = [datetime.fromisoformat(time) for time in (side.measured_from, side.measured_to) if time]
    when = ages.span(times) + f" ({ages.ago(times[0])})" * whole_path if times else "not stated"
    return [letter, side.name, status, when, side.source if whole_path else _last_name(side.source)]


def _last_name(source: str) -> str:
    """With the folder above, where that alone tells one result from another."""
    path = PurePath(source)
    return "/".join(path.parts[-2:]) if path.name in ("latest", "bundle.tar.gz") else path.name


def _row(row: Row) -> list[str]:
    name = {"accuracy": f"accuracy on {row.unit}", "succeeded": "requests that succeeded"}.get(row.figure)
    return [
        row.point,
        name or f"{row.figure.replace('ttft', 'TTFT')} ({row.unit})",
        *(_value(value, is_share=bool(name)) for value in (row.a, row.b)),
        "{}+{}".format(*row.runs),
        "-" if row.change is None else f"{row.change:+.1%}",
        _interval(row.interval),
        _interval(row.joint_interval),
        row.verdict,
        _needs(row),
    ]


def _needs(row: Row) -> str:
    if row.verdict is not Verdict.UNCLEAR or row.noise == "none":
        return ""
    if row.figure in ("accuracy", "succeeded"):
        return f"more {row.noise.split()[-1]}"
    if row.noise == "requests":
        return "more requests"
    return f"{row.repeats_needed or f'>{MOST_REPEATS}'} repeats"


def notes(found: Diff) -> list[str]:
    """Those of the whole, the rows' own, and the model's."""
    said: dict[tuple[str, str], list[str]] = {}
    for row in (row for row in found.rows if row.note and (row.change or not found.same_runs)):
        what = f"Accuracy on {row.unit}" if row.figure == "accuracy" else "The figures"
        said.setdefault((what, row.note), []).append(row.point)
    of_rows = [f"{what} at {', '.join(dict.fromkeys(at))}: {note}." for (what, note), at in said.items()]
    return found.notes + of_rows + (found.model.notes if found.model else [])


def _value(value: float | None, *, is_share: bool) -> str:
    if value is None or value > 1 or (value == 1 and not is_share):
        return table.figure(value)
    return f"{value:.1%}" if is_share else f"{value:.3g}"


def _interval(interval: Interval | None) -> str:
    return " to ".join(f"{end:+.1%}" if end < 100 else "any" for end in interval) if interval else "-"
