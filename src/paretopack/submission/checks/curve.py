"""What the official checker does not look at: the disclosures, and the points together."""

from collections.abc import Iterator

from paretopack.analysis.curve import SIMULATED, Curve, MeasuredPoint
from paretopack.analysis.scoring import targets
from paretopack.config.disclosures import Submission
from paretopack.plan import restarts
from paretopack.submission.checks import hardware
from paretopack.submission.checks.evidence import UNSALTED_WARMUP
from paretopack.submission.findings import Audience, Checks, Remark, Stage
from paretopack.submission.tree import system_desc
from paretopack.submission.tree.power import system_power

_FEWEST_WATTS = 20
OF_DISCLOSURE = Checks[[Curve]](Stage.PLAN, Audience.SUBMITTER)
OF_DEPLOYMENT = Checks[[Curve, MeasuredPoint]](Stage.PLAN, Audience.SUBMITTER)
OF_CURVE = Checks[[Curve]](Stage.RESULT, Audience.AUDITOR)
OF_PLACE = Checks[[Curve, MeasuredPoint]](Stage.RESULT, Audience.READER)  # of a point among the others


@OF_DISCLOSURE.add("error", "simulated", audience=Audience.READER)
def _simulated(curve: Curve) -> Iterator[str]:
    if curve.simulated:
        yield SIMULATED


@OF_DISCLOSURE.add("error", "reference-client", "Set client.engine to `reference`.")
def _engine(curve: Curve) -> Iterator[str]:
    if not curve.by_reference_client:
        yield "The built-in engine measured this curve. MLCommons accepts only runs of its reference client."


@OF_DISCLOSURE.add("warning", "server-not-captured", "Declare it under system.node_types, or set system.capture_via.")
def _not_captured(curve: Curve) -> Iterator[str]:
    if curve.system.why_not_captured and not curve.plan.config.system.node_types:
        yield f"The server's hardware was not captured: {curve.system.why_not_captured}."


@OF_DISCLOSURE.add("warning", "declared-differs", "Fix system.node_types, or system.capture.", Audience.AUDITOR)
def _declared(curve: Curve) -> Iterator[str | Remark]:
    return hardware.declared_differences(curve)


def _unknown(curve: Curve, *, required: bool) -> list[str]:
    """The official checker would take the word "unknown" for those that are required."""
    system, facts = curve.plan.config.system, curve.system
    names = system_desc.unknown_fields(system, facts) + ["network"] * (not (facts.server_hardware or system.network))
    return [name for name in names if name.endswith((*system_desc.MUST_BE_TEXT, "operating_system")) == required]


@OF_DISCLOSURE.add("error", "required-fields", "Declare them under `system`.")
def _required(curve: Curve) -> Iterator[str | Remark]:
    if needed := _unknown(curve, required=True):
        yield f"The rules ask for these, which were neither declared nor captured: {', '.join(needed)}."
    if (submission := curve.plan.config.submission).official and submission.organization == Submission().organization:
        yield Remark("No submitter is named.", "Set submission.organization.")


@OF_DISCLOSURE.add("warning", "unknown-fields", "Declare them under `system`.")
def _unknown_fields(curve: Curve) -> Iterator[str]:
    later = ("framework", "inference_backend") if curve.placeholder else ()  # the server tells, once it is up
    if others := [name for name in _unknown(curve, required=False) if not name.endswith(later)]:
        yield f"Neither declared nor captured: {', '.join(others)}."


@OF_DISCLOSURE.add("warning", "no-accuracy-target", "Set its `target`.", Audience.READER)
def _no_target(curve: Curve) -> Iterator[str]:
    gated = {name for target in curve.plan.config.benchmark.all_targets for name in target.datasets}
    for dataset in (dataset for dataset in curve.plan.config.benchmark.accuracy if dataset.name not in gated):
        yield f"The score on {dataset.name} has no target, so nothing is gated."


@OF_DISCLOSURE.add("warning", "error-rate")
def _error_rate(curve: Curve) -> Iterator[str]:
    if curve.placeholder and curve.plan.config.client.max_error_rate:
        yield "client.max_error_rate keeps a run with failed requests, but that run cannot be official."


@OF_DISCLOSURE.add("warning", "power-implausible", "The unit is watts, not kW.", Audience.READER)
def _power(curve: Curve) -> Iterator[str]:
    for node in power.node_types if (power := curve.plan.config.power) else ():
        parts = {"accelerator": node.accelerator, "cpu": node.cpu, "node": node.node, "rack": node.rack}
        for part, rating in parts.items():
            if rating and rating.watts < _FEWEST_WATTS * (node.rack.nodes if node.rack else 1):
                yield f"The {part} is rated at {rating.watts:g} W, which raises the tokens a second per kW."


@OF_DISCLOSURE.add(
    "warning",
    "no-accelerator",
    "Declare them under system.node_types, or `accelerator_info: []` if there are none.",
    Audience.READER,
)
def _no_accelerator(curve: Curve) -> Iterator[str]:
    """Capture may have run on a front end, or missed a kind that it does not know."""
    system = curve.plan.config.system
    captured = not any(node.accelerator_info is not None for node in system.node_types)
    only_processors = all(map(system_desc.has_only_processors, system_desc.node_types(system, curve.system)))
    if captured and only_processors and system_power(curve):
        yield "Capture found no accelerator, so the power counts none."


@OF_PLACE.add("warning", "part-of-system", "If the hardware changed instead, raise `attempt` at the older points.")
def _part(curve: Curve, measured: MeasuredPoint) -> Iterator[str]:
    return hardware.part_of_a_node(curve, measured)


@OF_DEPLOYMENT.add(
    "error", "nodes-used", "Declare them under system.node_types, or reach them with system.capture_via."
)
def _nodes_in_use(curve: Curve, measured: MeasuredPoint) -> Iterator[str]:
    known = [node["number_of_nodes"] for node in system_desc.node_types(curve.plan.config.system, curve.system)]
    for index, used in measured.spec.deployment.nodes_by_type().items():
        if (has := known[index] if index < len(known) else 0) is not None and used > has:
            yield f"The deployment uses {used} node(s) of type {index}, but the system has {has}."


@OF_DEPLOYMENT.add(
    "error", "evidence-warmup", "In its settings.warmup, turn `salt` on or `enabled` off.", Audience.AUDITOR
)
def _unsalted_warmup(curve: Curve, measured: MeasuredPoint) -> Iterator[str]:
    if measured.own and measured.own.warmup.enabled and not measured.own.warmup.salt:
        yield UNSALTED_WARMUP


@OF_PLACE.add("warning", "software-changed", "It is disclosed.")
def _software(curve: Curve, measured: MeasuredPoint) -> Iterator[str]:
    return filter(None, [system_desc.earlier_software(curve, measured)])


@OF_PLACE.add("warning", "repeated-salts", "Set client.fresh_salts, or have `server` start it, with no `reuse`.")
def _repeated_salts(curve: Curve, measured: MeasuredPoint) -> Iterator[str]:
    stored, first = measured.stored, len(curve.results) == 1 and measured.stored.run.try_number == 1
    if measured.spec.is_agentic and not (
        measured.own or stored.had_fresh_server or stored.performance.salt_seed or first
    ):
        yield "Every run has the same salts, and one server stayed up. Its prefix cache may have served the requests."


@OF_CURVE.add("error", "accuracy-target")
def mean_targets(curve: Curve) -> Iterator[str]:
    for target in (target for target in curve.plan.config.benchmark.all_targets if target.mean_of_points):
        if (gate := targets.gate(target, [measured.scores for measured in curve.firsts])) and not gate.passed:
            yield f"As a mean over the points, {gate}."


@OF_CURVE.add("error", "points-disagree", "Raise `attempt` at the points that were measured on the old system.")
def _agreement(curve: Curve) -> Iterator[str | Remark]:
    yield from hardware.changes(curve)
    # Of a run that was made by hand only the model is known, and the tree is not built where that differs.
    watched = [measured for measured in curve.results if not measured.stored.by_hand]

    def traits(measured: MeasuredPoint) -> dict[str, object]:
        facts = measured.stored.system
        model = {"the served model": measured.model, "the weights": facts.endpoints[0].model_facts}
        if any(map(curve.inherited, watched)):
            return dict(model)  # other software is disclosed, and an earlier client may have been elsewhere
        return {
            "the server's place": "the client's machine" if facts.server_hardware else "elsewhere",
            "the framework": sorted({endpoint.framework or "unknown" for endpoint in facts.endpoints}),
            **model,
        }

    described = [(measured.spec.label, traits(measured)) for measured in watched]
    for trait in described[0][1] if described else ():
        values = [(label, str(one[trait])) for label, one in described]
        if len({value for _, value in values}) > 1:
            yield hardware.differing(trait, values)


@OF_CURVE.add("error", "settings-changed", restarts.REMEDY)
def _settings_changed(curve: Curve) -> Iterator[Remark]:
    """Each point is held against the last one before it that should have had the same server."""
    points = [measured for measured in curve.results if any(e.settings for e in measured.stored.system.endpoints)]
    for place, later in enumerate(points):
        alike = [one for one in points[:place] if restarts.have_one_server(one.spec, later.spec)]
        if alike and (changed := restarts.in_words(alike[-1].stored.system.endpoints, later.stored.system.endpoints)):
            said = f"The server's settings differ between {alike[-1].spec.label} and {later.spec.label}: {changed}."
            yield Remark(said, excused=bool(curve.inherited(alike[-1]) or curve.inherited(later)))
