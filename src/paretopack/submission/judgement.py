"""Every check of a curve and its tree, and the summary that comes of them."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import UNSET, UnsetType
from msgspec.structs import asdict, replace

from paretopack.analysis.curve import Curve, MeasuredPoint
from paretopack.config import presets
from paretopack.config.benchmark import Counting
from paretopack.config.sweep import Search
from paretopack.plan.refusals import rate_limits, stored_limits
from paretopack.plan.search import course
from paretopack.plan.spec import PointSpec, Role
from paretopack.runs.client.account import Account
from paretopack.runs.stored import ClientRun, StoredRun
from paretopack.runs.waiting import waiting_in
from paretopack.submission.checks import partial
from paretopack.submission.checks.benchmark import OF_BENCHMARK, OF_SETTINGS
from paretopack.submission.checks.cheats import audit, audit_findings
from paretopack.submission.checks.counting import OF_COUNTING
from paretopack.submission.checks.curve import OF_CURVE, OF_DEPLOYMENT, OF_DISCLOSURE, OF_PLACE
from paretopack.submission.checks.data import OF_DATA
from paretopack.submission.checks.declared import OF_DECLARED
from paretopack.submission.checks.energy import OF_ENERGY
from paretopack.submission.checks.evidence import OF_COUNTS, OF_FOLDER, OF_SCORES
from paretopack.submission.checks.limits import OF_LIMITS
from paretopack.submission.checks.official import point_power, run_checker
from paretopack.submission.checks.offline import OF_OFFLINE
from paretopack.submission.checks.point import OF_FIGURES
from paretopack.submission.checks.records import record_findings
from paretopack.submission.checks.reference import OF_CLIENT, OF_CLIENT_RUN
from paretopack.submission.checks.repeats import OF_REPEAT
from paretopack.submission.checks.replies import OF_REPLIES
from paretopack.submission.checks.terms import OF_TERMS
from paretopack.submission.checks.work import OF_WORK, OF_WORK_AT
from paretopack.submission.findings import Checks, Evidence, Finding, Stage, merged
from paretopack.submission.instances import on_instance
from paretopack.submission.scenarios import scenarios_of
from paretopack.submission.spend import spend_of
from paretopack.submission.summary import (
    AuditResult,
    FingerprintSummary,
    Limits,
    PointSummary,
    Price,
    SearchSummary,
    Summary,
    SystemSummary,
)
from paretopack.submission.traffic import traffic_of
from paretopack.submission.tree import documents, system_desc
from paretopack.submission.tree.write import has_clients_scores
from paretopack.submission.tuning import tuning_of


def own_findings(curve: Curve, tree: Path, *stages: Stage) -> list[Finding]:
    found: list[Finding] = []

    def run(checks: Checks[Evidence], at: PointSpec | None, /, *args: Evidence.args, **kwargs: Evidence.kwargs) -> None:
        found.extend(checks.run(at, *args, **kwargs) if checks.stage in stages else [])

    run(OF_DISCLOSURE, None, curve)
    run(OF_DECLARED, None, curve)
    run(OF_DATA, None, curve)
    run(OF_COUNTING, None, curve)
    run(OF_CURVE, None, curve)
    if name := presets.preset_name(curve.model_name):
        run(OF_BENCHMARK, None, curve, name)
    if pair := [measured.figures for measured in curve.points if measured.point in curve.plan.offline_pair]:
        run(OF_OFFLINE, None, curve.plan.c_max, *pair)
    for measured in curve.points:
        # The files as they were written, so that a fault in writing them shows too.
        written = Account(tree / curve.folder_of(spec := measured.spec))
        run(OF_DEPLOYMENT, spec, curve, measured)
        run(OF_FOLDER, spec, written)
        run(OF_SCORES, spec, written, has_clients_scores(curve, measured))
        if measured.own:
            run(OF_SETTINGS, spec, curve, measured, measured.own)
        if isinstance(stored := measured.stored, ClientRun) and (summary := stored.own_account.summary):
            run(OF_COUNTS, spec, stored.own_account, summary.issued, summary.failed)
            run(OF_CLIENT, None, stored.reference.client)
            run(OF_CLIENT_RUN, spec, curve, measured, stored)
    return [*found, *_of_each_point(curve), *record_findings(curve)] if Stage.RESULT in stages else found


def _of_each_point(curve: Curve) -> Iterator[Finding]:
    """Those that need no tree."""
    for measured in curve.results:
        for checks in (OF_FIGURES, OF_LIMITS, OF_ENERGY, OF_REPLIES, OF_WORK_AT):
            yield from checks.run(measured.spec, measured)
        yield from OF_TERMS.run(measured.spec, curve.plan.config, measured)
        yield from OF_PLACE.run(measured.spec, curve, measured)
    for measured in curve.repeats:
        yield from OF_REPEAT.run(measured.spec, curve, measured)


def _without_tokens(curve: Curve) -> list[Finding]:
    """The rules and the audit tests know only tokens, so just what bears on the figures is left."""
    found = [
        finding for checks in (OF_DISCLOSURE, OF_DECLARED, OF_DATA, OF_CURVE) for finding in checks.run(None, curve)
    ]
    found += [*_of_each_point(curve), *record_findings(curve)]
    return merged([*OF_WORK.run(None, curve), *(finding for finding in found if not finding.is_paperwork)])


def judge(curve: Curve, tree: Path) -> Summary:
    if curve.plan.config.work:
        return _summary(curve, None, _without_tokens(curve), [])
    results = audit(curve)
    findings = merged([*own_findings(curve, tree, *Stage), *audit_findings(curve, results), *run_checker(curve, tree)])
    return _summary(curve, tree, findings, results)


def judge_partial(curve: Curve) -> Summary:
    """For a curve that holds only the points which are done. It has no tree, so the official checker does not run."""
    missing = [spec.id for spec in partial.missing(curve)]
    found = [*partial.OF_PARTIAL.run(None, curve), *OF_DISCLOSURE.run(None, curve), *_of_each_point(curve)]
    found += [*OF_COUNTING.run(None, curve), *OF_WORK.run(None, curve)]
    found += [finding for one in curve.results for finding in partial.OF_TARGETS.run(one.spec, one)]
    findings = merged(finding for finding in found if not finding.is_paperwork)
    limits = stored_limits(curve.plan) or UNSET  # with the tries that were refused
    return replace(_summary(curve, None, findings, []), partial=True, missing=missing, rate_limits=limits)


def _summary(curve: Curve, tree: Path | None, findings: list[Finding], results: list[AuditResult]) -> Summary:
    plan, config, facts = curve.plan, curve.plan.config, curve.system
    reasons = list(dict.fromkeys(finding.message for finding in findings if finding.severity == "error"))
    nodes, points = system_desc.node_types(config.system, facts), [_point(curve, one, tree) for one in curve.firsts]
    return Summary(
        status="unofficial" if reasons else "official",
        simulated=curve.simulated,
        reasons=reasons,
        name=config.name,
        organization=config.submission.organization,
        division=config.submission.division,
        model=curve.model_name,
        served_model=curve.results[0].model,
        dataset=config.benchmark.performance.name,
        agentic=config.benchmark.is_agentic,
        sample=config.work.sample if config.work else UNSET,
        scenarios=scenarios_of([(m.spec, m.figures.published()) for m in curve.firsts]) if config.work else UNSET,
        target_cohort=None if config.work else plan.target_cohort,
        tokenizer=None if config.work else curve.tokenizer,
        token_counts=UNSET
        if config.work or (counting := config.benchmark.tokenizer.counting) is Counting.OWN
        else counting,
        max_concurrency=plan.c_max if plan.points else None,
        slo=Limits(**dict(config.slo)) if config.slo else None,
        cost=Price(**config.cost.model_dump(exclude_none=True)) if config.cost else None,
        rate_limits=rate_limits((one.spec, one.stored.run) for one in curve.results) or UNSET,
        system=SystemSummary(
            system_desc.system_size(config.system, nodes),
            system_desc.framework(config.system, facts),
            documents.network(curve),
            nodes,
            system_desc.unknown_fields(config.system, facts),
        ),
        points=[point for point in points if point.role is not Role.TRIAL],
        search=_search(config.sweep.search, points) if config.sweep.search else None,
        repeats=[_point(curve, one, tree) for one in curve.repeats] or UNSET,
        tuning=tuning_of(curve),
        traffic=traffic_of(plan.performance.trace, points),
        fingerprint=_fingerprint(curve.asides.get(Role.FINGERPRINT)),
        audit=results,
        extends=[ancestor.sha256 for ancestor in plan.lineage],
        findings=findings,
    )


def _fingerprint(stored: StoredRun | None) -> FingerprintSummary | UnsetType:
    if stored is None:
        return UNSET
    asked_logprobs = bool({"logprobs", "top_logprobs"} & set(stored.performance.request))
    return FingerprintSummary(stored.name, stored.performance.samples, asked_logprobs)


def _search(search: Search, points: list[PointSummary]) -> SearchSummary:
    trials = [point for point in points if point.role is Role.TRIAL]
    found = course(search, {t.rate or t.speed or t.concurrency or 0: bool(t.goodput and t.goodput.met) for t in trials})
    return SearchSummary(search.over, found.best, found.missed, found.next is None, trials)


def _point(curve: Curve, measured: MeasuredPoint, tree: Path | None) -> PointSummary:
    figures, spec, stored, published = measured.figures, measured.spec, measured.stored, measured.figures.published()
    power = point_power(tree / curve.folder_of(spec)) if tree and spec.in_tree else {}
    kilowatts = power.get("point_power_kw")
    return PointSummary(
        **asdict(published),
        id=spec.id,
        role=spec.role,
        repeat=spec.repeat if spec.is_repeat else UNSET,
        repeat_of=spec.first_id if spec.is_repeat else UNSET,
        kind=spec.kind,
        concurrency=spec.load.held,
        rate=spec.load.rate,
        gap_cv=spec.load.gap_cv or UNSET,
        speed=spec.load.speed or UNSET,
        region=spec.region,
        power_kw=kilowatts,
        power_estimated=power["mlc_estimated_power"] if kilowatts else None,
        system_tps_per_kw=published.system_tps / kilowatts if kilowatts else None,
        accuracy=measured.scores,
        offline=curve.offline(spec),
        engine=stored.engine,
        adopted=stored.by_hand,
        inherited_from=earlier.bundle if (earlier := curve.inherited(measured)) else None,
        failures=figures.failures,
        tail_requests=stored.tail if spec.is_agentic else None,
        server_usage=figures.usage if figures.usage.requests else None,
        spend=spend_of(figures.billing, curve.plan.config.prices, figures.succeeded),
        models=figures.billing.models,
        waiting=waiting_in(stored.performance.outcome) or UNSET,
        client=asdict(stored.client(spec.load.held)),
        baseline_latency_ms=max(filter(None, (e.connect_ms for e in stored.system.endpoints)), default=None),
        instance=on_instance(stored.run),
        started_at=stored.performance.outcome.started_at or None,
        run=stored.name,
        run_sha256=stored.sha256,
    )
