"""`paretopack plan`."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import msgspec

from paretopack.base import text
from paretopack.base.console import printable
from paretopack.cli import tune
from paretopack.cli.outlook import Outlook
from paretopack.config.layers import Layers
from paretopack.pipeline.gates import missed_targets
from paretopack.pipeline.jobs.preparing import describe_client
from paretopack.pipeline.startup import plan_to_run
from paretopack.plan.cost import least_s
from paretopack.plan.model import Plan
from paretopack.plan.notes import loud_warning, notes
from paretopack.plan.pace import Pace
from paretopack.plan.passes import fewest_passes
from paretopack.plan.proposals import propose
from paretopack.plan.regions import REQUIRED, rules_duration_s
from paretopack.plan.spec import Decision, PointSpec, Role
from paretopack.report import table, terminal
from paretopack.submission import compliance
from paretopack.submission.findings import Finding, merged


def show_plan(config: Path | Layers, *, as_json: bool) -> int:
    """Returns the exit status: 1 where MLCommons would reject an official submission."""
    plan = plan_to_run(config)
    official, missed, outlook = plan.config.submission.official, merged(missed_targets(plan)), Outlook(plan)
    findings = missed + (_findings(plan) if official else [])
    rejected = official and any(finding.severity == "error" for finding in findings)
    if as_json:
        print(json.dumps(_as_json(plan, findings, outlook), indent=2))
        return int(rejected)
    by = "the reference client" if plan.config.engine == "reference" else "the built-in engine"
    by = "hand" if plan.points and all(point.spec.adopted for point in plan.results) else by
    reach = f", up to {plan.c_max:,}" * bool(plan.points) + ", and a search" * bool(plan.search)
    reach += f", and {text.count(len(plan.repeats), 'repeat')}" * bool(plan.repeats)
    print(
        printable(f"{plan.config.name}: {text.count(len(plan.results) - len(plan.repeats), 'point')}{reach}, by {by}")
    )
    if regions := plan.regions:
        print("Regions: " + ", ".join("{} {}-{}".format(region, *regions.span(region)) for region in REQUIRED))
    columns = ["Concurrency", "Region", "Accuracy", "Plan"]
    rows = [_row(plan, point, missed) for point in (*plan.decisions, *filter(None, [plan.search]))]
    terminal.print_table(columns, rows, ["Region", "Accuracy", "Plan"])
    if plan.points and not plan.config.sweep.points:
        print(f"To change one point, list them all under `sweep`: points: {plan.levels}")
    _print_cost(plan, outlook, missed)
    if cost := tune.cost_of(plan):
        tune.show_cost(plan, cost)
    for note in notes(plan):
        terminal.print_item(note, "Note: ")
    if proposals := propose(plan):
        print("Points worth adding:")
    for proposal in proposals:
        terminal.print_item(f"{proposal.concurrency:,}: {proposal.why}")
    if official:
        verdict = "MLCommons would reject this" if rejected else "The checks find no error in what is known so far"
        print(f"\n{verdict}, for the cohort {plan.target_cohort}{':' if findings else '.'}")
        for finding in findings:
            terminal.print_item(compliance.in_words(finding), f"  {finding.severity.capitalize()}: ")
    if warning := loud_warning(plan):
        print(f"\n{warning}")
    return int(rejected)


def _row(plan: Plan, point: Decision, missed: list[Finding]) -> list[str]:
    spec = point.spec
    doing = f"{'keep' if point.run else 'adopt' if spec.adopted else 'measure'}: {point.why}"
    return [
        spec.with_repeat(table.planned_load(spec.load)),
        table.place(spec.role, spec.region, spec.kind),
        "MISSED" if any(spec.id in finding.point_ids for finding in missed) else "yes" if point.accuracy else "-",
        "start here, and keep the trials that are stored" if point is plan.search else doing,
    ]


def _findings(plan: Plan) -> list[Finding]:
    from paretopack.submission.checks.planned import planned_findings  # the checker is slow to import

    return planned_findings(plan, describe_client(plan))


def _print_cost(plan: Plan, outlook: Outlook, missed: list[Finding]) -> None:
    if missed:
        print("An accuracy target is missed, so `run` would fail and sign nothing:")
        labels = {point.spec.id: point.spec.label for point in plan.results}
        for finding in missed:
            where = ", ".join(labels[name] for name in finding.point_ids)
            terminal.print_item(f"{where}: {finding.message}" if where else finding.message)
        print(missed[0].remedy)
    if not plan.to_measure:
        if not missed:
            print("Nothing to measure: `run` would send no request, and only judge the stored runs again.")
        return
    outlook.show()
    steady, plain = _total(plan, steady=True), _total(plan, steady=False)
    if (steady[1] > plain[1] or steady[0] > 1.01 * plain[0]) and not plan.config.work:
        terminal.print_item(
            f"A steady window (sweep.steady_window) needs at least {text.duration(steady[0])} and {steady[1]:,} passes "
            f"in all, against {text.duration(plain[0])} and {plain[1]:,} without. A slow point's can take far longer.",
            "",
        )


def _total(plan: Plan, steady: bool | None = None) -> tuple[float, int]:
    """Seconds and passes: as planned, or else with or without a steady window at every point."""
    specs = [point.spec for point in plan.to_measure if not point.spec.role.is_aside]
    if steady is not None:
        specs = [_windowed(spec) if steady else replace(spec, steady_window=False) for spec in specs]
    passes = sum(fewest_passes(spec, plan.performance.samples or spec.concurrency) for spec in specs)
    pace = Pace(plan)
    return sum(least_s(plan, spec, pace) for spec in specs), passes


def _windowed(spec: PointSpec) -> PointSpec:
    """The rules accept no window that is shorter than their minimum for a point."""
    if spec.role is Role.OFFLINE or not spec.load.held:
        return spec
    return replace(spec, steady_window=True, min_duration_s=max(spec.min_duration_s, rules_duration_s(spec.load)))


def _as_json(plan: Plan, findings: list[Finding], outlook: Outlook) -> dict[str, Any]:
    regions = plan.regions
    shown = ("id", "kind", "region", "min_duration_s", "min_passes", "steady_window")
    steady_s, steady_passes = _total(plan, steady=True)
    return {
        "engine": plan.config.engine,
        "max_concurrency": plan.c_max,
        "regions": {region: regions.span(region) for region in regions.ends} if regions else None,
        "points": [
            {name: getattr(point.spec, name) for name in shown}
            | {"concurrency": point.spec.load.held, "rate": point.spec.load.rate, "measured": not point.needs_load}
            | {name: value for name in ("speed", "gap_cv") if (value := getattr(point.spec.load, name))}
            | {"accuracy": point.accuracy, "why": point.why, "run": point.run}
            | {"estimate": outlook.of_point(point)}
            | ({"repeat": point.spec.repeat} if point.spec.is_repeat else {})
            for point in (*plan.having(Role.CURVE, Role.OFFLINE, Role.EXTRA), *plan.repeats)
        ],
        "search": plan.config.sweep.search and {"measured": plan.search is None},
        "min_hours": _total(plan)[0] / 3600,
        "estimate": outlook.total(),
        "cheapest_points": outlook.saving(),
        "with_steady_window": {"min_hours": steady_s / 3600, "min_passes": steady_passes},
        "proposed_points": [asdict(proposal) for proposal in propose(plan)],
        "notes": list(notes(plan)),
        "findings": msgspec.to_builtins(findings),
    } | ({"tuning": asdict(cost)} if (cost := tune.cost_of(plan)) else {})
