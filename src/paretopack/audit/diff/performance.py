"""The rows of speed, energy, cost and failures."""

import math
import statistics as plain
from collections.abc import Iterator

from paretopack.audit.diff import statistics
from paretopack.audit.diff.figures import Figure, as_whole_run, figures_at, guessed_noise
from paretopack.audit.diff.model import Row
from paretopack.audit.diff.sides import Measured, Pending, are_same_runs, label
from paretopack.audit.diff.statistics import Change, Noise
from paretopack.submission.summary import PointSummary

Runs = list[PointSummary]
_SPREAD_OF_LENGTHS = 0.5  # of single answers, as a share of their mean


def rows(a: Measured, b: Measured, ids: list[str], notes: list[str]) -> list[Pending]:
    found: list[Pending] = []
    repeated: dict[Figure, list[tuple[Pending, tuple[list[float], list[float]]]]] = {}
    for name in ids:
        ours, theirs = a.runs[name], b.runs[name]
        if len({run.basis for run in ours + theirs}) > 1:
            notes.append(f"At {label(ours[0])} whole runs are compared, since only some have a steady window.")
            ours, theirs = list(map(as_whole_run, ours)), list(map(as_whole_run, theirs))
        noises = [a.evidence.noises(ours[0]), b.evidence.noises(theirs[0])] if len(ours + theirs) == 2 else []
        for figure in figures_at(ours + theirs, a.result.summary.agentic):
            values = _values(figure, a, ours), _values(figure, b, theirs)
            if why := _why_not_compared(figure, (a, ours), (b, theirs), values):
                notes.append(why)
            if why or not all(values):
                continue
            row = Row(
                point_id=name,
                point=label(ours[0]),
                figure=figure.name,
                unit=figure.unit,
                a=plain.geometric_mean(values[0]),
                b=plain.geometric_mean(values[1]),
                runs=(len(ours), len(theirs)),
            )
            found.append(pending := Pending(row, figure.higher_is_better))
            if are_same_runs(ours, theirs):  # only a price or a tokenizer can have changed
                pending.change, row.note = Change(math.log(values[1][0] / values[0][0]), Noise(0.0)), "the same runs"
            elif figure.name == "cost" and sum(row.runs) == 2 and _is_by_token(a) and _is_by_token(b):
                pending.change, row.noise = _of_bills(ours[0], theirs[0], values[1][0] / values[0][0]), "requests"
            elif sum(row.runs) > 2:
                row.noise = "repeats"
                repeated.setdefault(figure, []).append((pending, values))
            else:
                known = [one.get(figure.signal) for one in noises]
                first, second = (
                    noise or guessed_noise(run, figure.signal) for noise, run in zip(known, ours + theirs, strict=True)
                )
                row.noise = "within runs" if all(known) else "guessed"
                pending.change = statistics.single_runs(
                    values[0][0], values[1][0], first + second, figure.unseen.run_to_run, is_guess=not all(known)
                )
        found += _successes(ours, theirs)
    for figure, entries in repeated.items():
        changes = statistics.between_runs([values for _, values in entries], figure.unseen.session)
        for (pending, _), change in zip(entries, changes, strict=True):
            pending.change = change
    return found


def has_gaps(a: Measured, b: Measured, ids: list[str]) -> bool:
    """Whether only one side has some figure of speed. The other may then be far worse in it."""
    return any(
        bool(_values(figure, a, a.runs[name])) != bool(_values(figure, b, b.runs[name]))
        for name in ids
        for figure in figures_at(a.runs[name] + b.runs[name], a.result.summary.agentic)
        if figure.name not in ("energy", "cost")
    )


def _is_by_token(side: Measured) -> bool:
    return bool((cost := side.result.summary.cost) and not cost.per_hour)


def _of_bills(ours: PointSummary, theirs: PointSummary, ratio: float) -> Change:
    """Speed does not move a price by the token. The answers' lengths do, which differ only if the counts do."""
    counts = [
        [tokens / one.requests.succeeded for tokens in (one.spend.cached_input_tokens, one.spend.output_tokens)]
        for one in (ours, theirs)
        if one.spend
    ]
    spread = 0.0 if counts[0] == counts[1] else _SPREAD_OF_LENGTHS
    return Change(math.log(ratio), Noise(sum(spread**2 / one.requests.succeeded for one in (ours, theirs))))


def _values(figure: Figure, side: Measured, runs: Runs) -> list[float]:
    """Empty unless each run has one."""
    values = [value for run in runs if (value := figure.of(side.result.summary, run)) and 0 < value < 1e100]
    return values if len(values) == len(runs) else []


def _why_not_compared(
    figure: Figure, a: tuple[Measured, Runs], b: tuple[Measured, Runs], values: tuple[list[float], list[float]]
) -> str | None:
    if any(values) and not all(values):
        return f"Where {'B' if values[0] else 'A'} has no figure for {figure.name}, that is not compared."
    if figure.signal == "tpot" and (held := [side.letter for side, runs in (a, b) if side.was_held_back(runs)]):
        return f"Interactivity is not compared where a rate limit held {held[0]} back, and so lightened its load."
    ours, theirs = (figure.basis(side.result.summary, runs[0]) for side, runs in (a, b))
    if all(values) and ours != theirs:
        return f"{figure.name.capitalize()} is not compared: A has it by {ours}, and B by {theirs}."
    return None


def _successes(ours: Runs, theirs: Runs) -> Iterator[Pending]:
    """A server that drops its slow requests looks quick. The row is there only where some failed."""
    good, sent = (
        [sum(getattr(run.requests, name) for run in runs) for runs in (ours, theirs)]
        for name in ("succeeded", "issued")
    )
    if good != sent and 0 < good[0] <= sent[0] and good[1] <= sent[1] > 0:
        shares, first = (good[0] / sent[0], good[1] / sent[1]), ours[0]
        row = Row(point_id=first.id, point=label(first), figure="succeeded", unit="share", a=shares[0], b=shares[1])
        row.noise, row.runs = "requests", (len(ours), len(theirs))
        yield Pending(row, True, statistics.unpaired(shares[0], sent[0], shares[1], sent[1]))
