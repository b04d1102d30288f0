"""The tree's prose: how the result was measured, and how to repeat it."""

import re
import shlex

from paretopack.analysis.curve import SIMULATED, Curve, MeasuredPoint
from paretopack.base import secrets
from paretopack.base.text import one_line
from paretopack.runs.run import CLIENT_SETTINGS
from paretopack.submission.instances import on_instance
from paretopack.submission.tree import system_desc
from paretopack.submission.tree.point_files import dataset_link
from paretopack.system.facts import Checkout

_ENGINES = {
    True: "The MLCommons reference client made these runs, and wrote each `config.yaml` and `result_summary.json`.",
    False: "paretopack's built-in load generator made some or all of these runs, not the MLCommons reference client.",
}


def literal(text: object) -> str:
    """Somebody's text, as Markdown that shows it and does nothing else."""
    return re.sub(r"([\\`*\[\]<>|#])", r"\\\1", one_line(str(text), 2000))


def code_block(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.splitlines())


def heading(curve: Curve, title: str) -> list[str]:
    return [f"# {literal(title)}", "", *([f"**{SIMULATED}**", ""] if curve.simulated else [])]


def implementation_readme(curve: Curve) -> str:
    config = curve.plan.config
    lines = heading(curve, f"Reproducing {config.name}")
    lines += ["In the paretopack bundle of this submission, in `workflow/`:", ""]
    lines += [code_block("snakemake --cores 8 --configfile sut.yaml"), ""]
    undeclared = [measured.spec.label for measured in curve.results if not measured.spec.deployment.command]
    if config.server is None and undeclared:
        where = "" if len(undeclared) == len(curve.results) else f" for {', '.join(undeclared)}"
        lines += [f"The endpoint was already running, so no start command is known{where}.", ""]
    for measured in curve.results:
        lines += _commands(measured)
    return "\n".join(lines)


def _commands(measured: MeasuredPoint) -> list[str]:
    stored, lines = measured.stored, []
    if server := stored.run.server:
        variables = "".join(f"export {name}={_exported(value)}\n" for name, value in server["env"].items())
        lines += ["The server:", "", code_block(variables + server["start"]), ""]
        lines += [f"This was {literal(str(place))}.", ""] if (place := on_instance(stored.run)) else []
        lines += ["It was stopped with:", "", code_block(server["stop"]), ""] if server.get("stop") else []
    if declared := measured.spec.deployment.command:
        lines += ["The server's command, as the submitter declares it. paretopack did not run it:", ""]
        lines += [code_block(declared), ""]
    if (reference := stored.run.reference) and reference.command:
        lines += [f"The reference client ({literal(str(reference.client))}), in the output folder:", ""]
        lines += [code_block(reference.command), "", "with that file:", ""]
        lines += [code_block(stored.checked(CLIENT_SETTINGS).read_text("utf-8")), ""]
    elif reference:
        lines += ["The reference client was run by hand, with this point's `config.yaml`.", ""]
    return [f"## {measured.spec.label.capitalize()}", "", *lines] if lines else []


def _exported(value: str) -> str:
    """Quoted for a shell, which still fills in a secret's `${NAME}`."""
    pieces = secrets.REFERENCE.split(value)
    return "".join(f'"${{{p}}}"' if n % 2 else shlex.quote(p) for n, p in enumerate(pieces) if p) or "''"


def software_disclosure(curve: Curve) -> str:
    system, facts = curve.plan.config.system, curve.system
    rows = {"serving framework": "unknown", **system.software, **system_desc.software_of(system, facts)}
    runs = [measured.stored.run.reference for measured in curve.results]
    rows["MLCommons reference client"] = "; ".join(sorted({str(run.client) for run in runs if run})) or "not used"
    rows["paretopack"] = ", ".join(sorted({measured.stored.system.client.version for measured in curve.results}))
    for measured in curve.results:
        rows |= {measured.spec.label: said} if (said := system_desc.earlier_software(curve, measured)) else {}
    lines = [*heading(curve, f"The software of {curve.plan.config.name}"), "| Component | Version |", "|---|---|"]
    return "\n".join(
        [*lines, *(f"| {literal(name)} | {literal(value or 'unknown')} |" for name, value in rows.items()), ""]
    )


def method_readme(curve: Curve) -> str:
    plan, config = curve.plan, curve.plan.config
    first = curve.system
    lines = heading(curve, f"How {config.name} was measured")
    lines += [
        f"{_ENGINES[curve.by_reference_client]} MLCommons has not reviewed them.",
        "",
        f"- API: {config.endpoint.spoken}" if config.work else f"- Tokenizer: {literal(curve.tokenizer)}",
        *(f"- Dataset {literal(d.name)}: {literal(dataset_link(d, facts))}" for d, facts in plan.datasets),
        *(f"- {literal(d.name)} is {literal(d.origin)}." for d, _ in plan.datasets if d.origin),
        *(f"- Licence of {literal(d.name)}: {literal(d.licence)}" for d, _ in plan.datasets if d.licence),
        f"- Network between client and server: {literal(network(curve))}",
        f"- The client's machine: {literal(_client_machine(curve))}",
        "",
        "Baseline latency is the median time, with no load, to open a TCP connection and to list the models.",
        "",
        "| Concurrency | Started | Connect (ms) | Request (ms) | Framework | paretopack | Submitter's src |",
        "|---|---|---|---|---|---|---|",
    ]
    for measured in curve.results:
        facts = measured.stored.system
        cells = [
            measured.spec.concurrency if measured.spec.in_tree else measured.spec.label,
            measured.stored.performance.outcome.started_at or "by hand",
            ", ".join(_milliseconds(endpoint.connect_ms) for endpoint in facts.endpoints),
            ", ".join(_milliseconds(endpoint.request_ms) for endpoint in facts.endpoints),
            system_desc.framework(config.system, facts) or "unknown",
            f"{facts.client.version}, {_checkout(facts.client.pipeline)}",
            _checkout(facts.client.src) if facts.client.src else "none given",
        ]
        lines.append(f"| {' | '.join(map(literal, cells))} |")
    if unknown := system_desc.unknown_fields(config.system, first):
        lines += ["", "## Neither declared nor captured", "", *(f"- `{name}`" for name in unknown)]
    return "\n".join(lines) + "\n"


def _client_machine(curve: Curve) -> str:
    watched = [measured.stored.system.client.hardware for measured in curve.results if not measured.stored.by_hand]
    names = ("host_processor_model_name", "operating_system")
    machines = dict.fromkeys(", ".join(str(one.get(name, "unknown")) for name in names) for one in watched)
    return "; ".join([*machines, *["not known for the runs made by hand"] * (len(watched) < len(curve.results))])


def _milliseconds(value: float | None) -> str:
    return "not measured" if value is None else f"{value:g}"


def network(curve: Curve) -> str:
    local = all(measured.stored.system.server_hardware for measured in curve.results)
    return curve.plan.config.system.network or ("none: both ran on one machine" if local else "not declared")


def _checkout(checkout: Checkout) -> str:
    if checkout.commit is None:
        return "not under Git"
    return f"commit {checkout.commit}{', with uncommitted changes' if checkout.dirty else ''}"
