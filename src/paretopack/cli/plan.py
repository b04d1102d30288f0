"""`paretopack plan`."""

import json
from pathlib import Path
from typing import Any

from paretopack import text
from paretopack.pipeline.planning import make_plan
from paretopack.plan.model import Plan
from paretopack.plan.regions import REQUIRED
from paretopack.report import terminal


def show_plan(config: Path, *, as_json: bool) -> None:
    plan = make_plan(config)
    if as_json:
        print(json.dumps(_as_json(plan), indent=2))
        return
    print(text.printable(f"{plan.config.name}: {text.count(len(plan.points), 'point')}, up to {plan.c_max:,}"))
    if regions := plan.regions:
        print("Regions: " + ", ".join("{} {}-{}".format(region, *regions.span(region)) for region in REQUIRED))
    rows = [
        [
            f"{point.concurrency:,}",
            point.region or "-",
            "yes" if point.accuracy else "-",
            text.duration(point.min_duration_s) if point.min_duration_s else f"{point.min_passes} x data",
            f"{'keep' if point.run else 'measure'}: {point.why}",
        ]
        for point in plan.points
    ]
    terminal.print_table(
        ["Concurrency", "Region", "Accuracy", "At least", "Plan"], rows, ["Region", "Accuracy", "Plan"]
    )
    if not plan.config.sweep.points:
        print(f"To change one point, list them all under `sweep`: points: {[p.concurrency for p in plan.points]}")
    if not plan.pending:
        print("Nothing to measure: a run would send no request, and judge the stored runs again.")
    else:
        seconds = _seconds_needed(plan)
        least = f", for at least {text.duration(seconds)}" if seconds else ""
        print(f"{text.count(len(plan.pending), 'point')} to measure{least}.")
        print("Each also takes its warm-up, the rest of its last pass, and any server start and accuracy run.")
    for note in plan.notes:
        terminal.print_item(note, "Note: ")


def _seconds_needed(plan: Plan) -> float:
    return sum(point.min_duration_s for point in plan.pending)


def _as_json(plan: Plan) -> dict[str, Any]:
    regions = plan.regions
    shown = {"concurrency", "region", "accuracy", "why", "run", "min_duration_s", "min_passes"}
    return {
        "max_concurrency": plan.c_max,
        "regions": {region: regions.span(region) for region in regions.ends} if regions else None,
        "points": [point.model_dump(include=shown) | {"measured": point.run is not None} for point in plan.points],
        "min_hours": _seconds_needed(plan) / 3600,
        "notes": plan.notes,
    }
