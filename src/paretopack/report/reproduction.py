"""A reproduction, as text that the terminal and the page share."""

from typing import Any

from paretopack.base.text import count
from paretopack.report.table import figure

COLUMNS = ("Point", "Figure", "Claimed", "Reproduced", "Change", "Verdict")
DIFFERENCE_COLUMNS = ("What", "In the bundle", "Here", "At")


def row(entry: dict[str, Any]) -> list[str]:
    verdict = {True: "holds", False: "FAILS", None: "shown only"}[entry["holds"]]
    if entry["holds"] is None and entry["reproduced"] is None and entry["note"]:
        verdict = "not checked"
    return [
        entry["point"].removeprefix("concurrency "),
        entry["figure"],
        *(_value(entry[side], entry["figure"]) for side in ("claimed", "reproduced")),
        "-" if entry["change"] is None else f"{entry['change']:+.1%}",
        verdict + (f" ({entry['note']})" if entry["note"] else ""),
    ]


def difference_row(entry: dict[str, Any]) -> list[str]:
    return [entry["what"], entry["claimed"], entry["reproduced"], ", ".join(map(str, entry["points"]))]


def _value(value: float | None, name: str) -> str:
    if value is not None and name.startswith(("accuracy", "rouge", "score")):
        return f"{value:.2%}"
    return f"{value:.5g}" if value is not None and " on " in name else figure(value)  # a scorer's other metrics


def headline(result: dict[str, Any]) -> str:
    measured, left = len(result["points"]) + len(result["extra_points"]), len(result["points_not_chosen"])
    failing = len({entry["point"] for entry in result["rows"] if entry["holds"] is False})
    repeats = len(result.get("repeats", []))
    points = count(measured, "point") + f" and {count(repeats, 'repeat')}" * bool(repeats)
    if result["reproduced"]:
        verdict = f"Reproduced within {result['margin']:.0%}: {points}"
    elif result.get("better"):
        verdict = (
            f"NOT reproduced, but BETTER than claimed: at {failing} of {points} a figure is over "
            f"{result['margin']:.0%} higher, and none falls short. The margin holds both ways, so check that the "
            "system is the same, and that no cache answered"
        )
    elif not result["rows"]:
        verdict = "NOT reproduced: no point was measured, which says nothing against the bundle"
    else:
        verdict = "NOT reproduced" + f": {failing} of {points} failed" * bool(failing)
    some = f"; {left} not chosen" * bool(left)
    marks = ["SIMULATED"] * result["simulated"] + ["the signer was not checked"] * (not result["signer_trusted"])
    marks += [f"accuracy on {name} was NOT checked" for name in result["accuracy_not_checked"]]
    return f"{verdict}{some}{''.join(f'; {mark}' for mark in marks)}."
