"""Compliance before spending: the tree as the plan would fill it, put before the official checker.

Its figures are placeholders. They exist only in a temporary folder that this module deletes, and all that
leaves it is findings, less any that are about a figure.
"""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from paretopack.analysis.curve import Curve, MeasuredPoint
from paretopack.analysis.figures import Distribution, Figures, Score, Usage
from paretopack.config.datasets import INLINE
from paretopack.plan import client_settings, passes
from paretopack.plan.allocation import hosts
from paretopack.plan.cohorts import next_cohort
from paretopack.plan.model import Plan
from paretopack.plan.notes import SHORT_REMEDY, too_short
from paretopack.plan.spec import Decision
from paretopack.runs.client import documents
from paretopack.runs.client.account import Account
from paretopack.runs.client.outcomes import no_requests
from paretopack.runs.run import PhaseRun, Run
from paretopack.runs.stored import StoredRun
from paretopack.submission.checks.official import run_checker
from paretopack.submission.findings import Audience, Checks, Finding, Stage, merged
from paretopack.submission.judgement import own_findings
from paretopack.submission.tree import write
from paretopack.system.facts import Client, Description, SystemFacts
from paretopack.system.locality import is_this_machine

_ABOUT_FIGURES = ("accuracy-gate", "agentic-accuracy", "agentic-osl", "steady-state", "point-duration")
OF_PLAN = Checks[[Plan]](Stage.PLAN, Audience.SUBMITTER)


@OF_PLAN.add("error", "missing-data")
def _missing_data(plan: Plan) -> Iterator[str]:
    return (f"{dataset.name} is missing." for dataset, _ in plan.datasets if dataset.is_missing and plan.to_measure)


@OF_PLAN.add(
    "warning", "target-cohort", "Name it in submission.target_cohort. It may need newer seeds, in benchmark.seeds.file."
)
def _cohort(plan: Plan) -> Iterator[str]:
    if plan.target_cohort < (upcoming := next_cohort(date.today())):
        yield f"The cohort {plan.target_cohort} has been published. The next is {upcoming}."


def _too_short(plan: Plan) -> Iterator[Finding]:
    for spec, why in too_short(plan):
        yield Finding("warning", why, rule="point-duration", remedy=SHORT_REMEDY, audience=Audience.SUBMITTER).at(spec)


@dataclass(frozen=True)
class _Placeholder(StoredRun):
    own_account: Account | None = None


def planned_findings(plan: Plan, client: Client) -> list[Finding]:
    points = [_placeholder(plan, point, client) for point in plan.points]
    curve = Curve(plan, points, f"{plan.config.benchmark.tokenizer.name} at a revision not yet known", placeholder=True)
    with tempfile.TemporaryDirectory() as folder:
        write.write_tree(curve, tree := Path(folder, "tree"), with_source=False)
        official = [finding for finding in run_checker(curve, tree) if not finding.rule.startswith(_ABOUT_FIGURES)]
        return merged([*own_findings(curve, tree, Stage.PLAN), *official, *OF_PLAN.run(None, plan), *_too_short(plan)])


def _placeholder(plan: Plan, point: Decision, client: Client) -> MeasuredPoint:
    config, spec, samples = plan.config, point.spec, plan.performance.samples or 1
    issued, system = samples * passes.fewest_passes(spec, samples), _system(plan, point, client)
    one = Distribution(1, 1, 1, 1, 1, 0, dict.fromkeys(("50.0", "90.0", "99.0"), 1))
    figures = Figures(issued, issued, {}, {}, 1, None, one, one, one, one, Usage(0, 0, 0), 0)
    asked = list(zip(config.benchmark.accuracy, plan.accuracy, strict=True)) if point.accuracy else []
    sizes = [(dataset.name, facts.samples or 1, dataset.repeats) for dataset, facts in asked]
    scores = [
        Score(dataset=name, scorer="placeholder", samples=size, repeats=repeats, unanswered=0, score=1)
        for name, size, repeats in sizes + [(INLINE, samples, 1)] * config.benchmark.is_agentic
    ]
    run = Run(key=spec.key, try_number=0, facts=spec.facts, system=system)
    run.performance = PhaseRun("", {}, "", samples, None, None, no_requests())
    own = Account(Path(spec.adopted or os.devnull))
    if not spec.adopted:
        model, pattern = system.endpoints[0].model, client_settings.load_pattern(spec)
        order = client_settings.Order(pattern, spec.concurrency, issued, model, [""], 1, False, "", "", [""], [])
        content = client_settings.client_settings(plan, order, "later", None)
        own.ran = documents.convert(content, documents.ClientConfig, "client.overrides")
    return MeasuredPoint(point, _Placeholder(Path(spec.key, "placeholder"), run, "", own), figures, scores)


def _system(plan: Plan, point: Decision, client: Client) -> SystemFacts:
    """As a run sealed it, or else as capture is likely to find it."""
    config = plan.config
    if point.run:
        return plan.store.load(point.run).system
    here = config.system.capture == "auto" and config.endpoint.url and all(map(is_this_machine, hosts(config)))
    captured = (config.system.capture == "local" or here) and not point.spec.adopted and not config.system.capture_via
    kept = next(
        (other for other in plan.points if other.run and not other.spec.adopted and not point.spec.adopted), None
    )
    endpoint = Description(config.endpoint.model or "unknown", {}, None, False, None, None)
    endpoints = _system(plan, kept, client).endpoints if kept else [endpoint]
    return SystemFacts(client, endpoints, client.hardware if captured else None, None if captured else "it is not here")
