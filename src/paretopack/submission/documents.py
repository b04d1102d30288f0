"""The tree's prose: how the result was measured, and how to repeat it."""

import re

from paretopack.submission import system_desc
from paretopack.submission.curve import SIMULATED, Curve
from paretopack.submission.point_files import dataset_link
from paretopack.system.facts import Checkout
from paretopack.text import one_line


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
    if config.server is None:
        lines += ["The endpoint was already running, so no start command is known.", ""]
    for measured in curve.points:
        if server := measured.point.server:
            variables = "".join(f"export {name}={value!r}\n" for name, value in server.env.items())
            lines += [f"## The server at {measured.point.label}", "", code_block(variables + server.start), ""]
    if config.server:
        lines += ["Where a command has `PORT`, a free port was chosen.", ""]
    return "\n".join(lines)


def method_readme(curve: Curve) -> str:
    plan, config = curve.plan, curve.plan.config
    first = curve.points[0].stored.system
    lines = heading(curve, f"How {config.name} was measured")
    lines += [
        "paretopack's built-in load generator made these runs, not the MLCommons reference client. "
        "MLCommons has not reviewed them.",
        "",
        f"- Tokenizer: {literal(curve.tokenizer)}",
        *(f"- Dataset {literal(d.name)}: {literal(dataset_link(d, facts))}" for d, facts in plan.datasets),
        f"- Network between client and server: {literal(network(curve))}",
        f"- The client's machine: {literal(first.client.hardware.get('host_processor_model_name', 'unknown'))}, "
        f"{literal(first.client.hardware.get('operating_system', 'unknown'))}",
        "",
        "Baseline latency is the median time, with no load, to open a TCP connection and to list the models.",
        "",
        "| Concurrency | Started | Connect (ms) | Request (ms) | Framework | paretopack | Submitter's src |",
        "|---|---|---|---|---|---|---|",
    ]
    for measured in curve.points:
        facts = measured.stored.system
        cells = [
            measured.point.concurrency,
            measured.stored.performance.outcome.started_at,
            ", ".join(f"{endpoint.connect_ms:g}" for endpoint in facts.endpoints),
            ", ".join(f"{endpoint.request_ms:g}" for endpoint in facts.endpoints),
            system_desc.framework(config.system, facts) or "unknown",
            f"{facts.client.version}, {_checkout(facts.client.pipeline)}",
            _checkout(facts.client.src) if facts.client.src else "none given",
        ]
        lines.append(f"| {' | '.join(map(literal, cells))} |")
    if unknown := system_desc.unknown_fields(config.system, first):
        lines += ["", "## Neither declared nor captured", "", *(f"- `{name}`" for name in unknown)]
    return "\n".join(lines) + "\n"


def network(curve: Curve) -> str:
    local = all(measured.stored.system.server_hardware for measured in curve.points)
    return curve.plan.config.system.network or ("none: both ran on one machine" if local else "not declared")


def _checkout(checkout: Checkout) -> str:
    if checkout.commit is None:
        return "not under Git"
    return f"commit {checkout.commit}{', with uncommitted changes' if checkout.dirty else ''}"
