"""What an auditor asks for, and what a bundle may run."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from paretopack.analysis.scoring.grader import grader_files
from paretopack.audit.reproduce import judges
from paretopack.audit.verify.opened import TOKENIZER_FOLDER, Opened
from paretopack.base import placeholders
from paretopack.base.errors import InputError
from paretopack.bundle.own_servers import own_servers
from paretopack.bundle.rerun_config import HARMLESS_OPTIONS, for_auditor, runs_in, scorer_options, without_variables
from paretopack.config.load import read_typed, refuse
from paretopack.config.types import merged, plain_numbers
from paretopack.plan.model import Plan
from paretopack.plan.spec import PointSpec
from paretopack.system.settings import server_values

_AUDITORS_BLOCKS = (
    "endpoint",
    "server",
    "system",
    "client",
    "submission",
    "audit",
    "scorer_options",
    "judge",
    "budget",
    "rate_limit",
    "cost",
)


@dataclass(frozen=True)
class Wishes:
    urls: list[str] = field(default_factory=list)
    model: str | None = None
    api_key_env: str | None = None
    points: list[int] = field(default_factory=list)
    trust: bool = False
    additions: Path | None = None


def bundled_commands(opened: Opened) -> list[tuple[str, str]]:
    """All that `--trust-bundle` lets run, each with what it is."""
    config, servers = opened.plan.config, _servers(opened)
    found: list[tuple[str, str]] = []
    for spec in (point.spec for point in opened.plan.results):
        if spec.server:
            own = servers.get(spec.id)
            found += _own_commands(opened, spec, own) if own else [_start(spec, spec.server.start, spec.server.env)]
    if config.server:
        found += [
            (f"server.{name}", command) for name in ("ready", "stop") if (command := getattr(config.server, name))
        ]
        found += [("the load then goes to", ", ".join(config.endpoint.url) or "the URLs that the command reports")]
        found += [("a server file", f"workflow/inputs/server/{file.name}") for file in opened.manifest.server_files]
    for dataset in config.benchmark.accuracy:
        if dataset.command:
            found.append((f"the grader of {dataset.name}", dataset.command.run))
        found += judges.trusted_parts(dataset)
        if dataset.program:
            needed = grader_files(dataset.program).values()
            found += [("a grader's file", str(path.relative_to(opened.folder))) for path in needed]
    if config.engine == "reference":
        found += [("the reference client loads the tokenizer's code", name) for name in _tokenizer_code(opened)]
        found += [("client.overrides", json.dumps(config.client.overrides))] if config.client.overrides else []
        for dataset in config.benchmark.accuracy:
            if options := {
                name: value for name, value in scorer_options(dataset).items() if name not in HARMLESS_OPTIONS
            }:
                found.append((f"the options of {dataset.name}'s scorer", json.dumps(options)))
    return found


def _servers(opened: Opened) -> dict[str, dict[str, Any]]:
    return own_servers(opened.plan, opened.runs, f"{opened.folder}/workflow/")


def _start(spec: PointSpec, command: str, env: dict[str, str]) -> tuple[str, str]:
    variables = "".join(f"{name}={value} " for name, value in without_variables(env).items())
    return f"server.start at {spec.label}", variables + command


def _own_commands(opened: Opened, spec: PointSpec, own: dict[str, Any]) -> Iterator[tuple[str, str]]:
    assert spec.server
    values = server_values(spec.server.vars, spec.concurrency, "PORT")
    env = {name: placeholders.fill_setting(value, values) for name, value in own.get("env", {}).items()}
    yield _start(spec, placeholders.fill_command(own["start"], values), env)
    for name in ("ready", "stop"):
        if own.get(name):
            yield f"server.{name} at {spec.label}", placeholders.fill_command(own[name], values)
    for name in own["files"]:
        path = os.path.join(own["workdir"], placeholders.fill_setting(name, values))
        yield f"a server file at {spec.label}", os.path.relpath(path, opened.folder)


def _tokenizer_code(opened: Opened) -> list[str]:
    """The client trusts remote code, which a tokenizer's settings can name as well as hold."""
    return [
        f"{TOKENIZER_FOLDER}/{path.name}"
        for path in sorted((opened.folder / TOKENIZER_FOLDER).iterdir())
        if path.suffix == ".py" or (path.name.endswith("config.json") and _names_code(path))
    ]


def _names_code(path: Path) -> bool:
    try:
        return "auto_map" in json.loads(path.read_bytes())
    except (ValueError, TypeError, RecursionError):
        return True


def _check_points(plan: Plan, levels: list[int]) -> None:
    known = [point.spec.concurrency for point in plan.points]
    if unknown := [level for level in levels if level not in known]:
        raise InputError(f"The bundle has no point at {unknown[0]}. It has {', '.join(map(str, known))}.")
    if levels and not set(levels) & set(plan.levels):
        raise InputError(f"Offline is measured beside the curve. Add a point to --points, such as {plan.c_max}.")


def auditors_config(opened: Opened, wishes: Wishes, output: Path) -> dict[str, Any]:
    config, additions = opened.plan.config, _additions(wishes.additions)
    own_endpoint = bool(wishes.urls or additions.get("endpoint", {}).get("url"))
    if not own_endpoint and not (config.server and wishes.trust):
        how = " To run the bundle's start commands instead, read them with --list-commands, and add --trust-bundle."
        raise InputError("Give your endpoint with --endpoint URL." + how * bool(config.server))
    if config.engine == "reference" and not wishes.trust and (code := _tokenizer_code(opened)):
        raise InputError(f"The reference client would run the code in {code[0]}. Read it, and add --trust-bundle.")
    ungraded = [dataset.name for dataset in config.benchmark.accuracy if dataset.command and not wishes.trust]
    if ungraded and not wishes.points:
        levels = ",".join(str(point.spec.concurrency) for point in opened.plan.points)
        alone = f" To measure without that dataset, name the points: --points {levels}." * bool(levels)
        raise InputError(
            f"A command grades {ungraded[0]}. Read it with --list-commands, and add --trust-bundle.{alone}"
        )
    own_judge = additions.pop("judge", {})
    unjudged = [d.name for d in config.benchmark.accuracy if judges.needs_trust(d, own_judge) and not wishes.trust]
    if unjudged and not wishes.points:
        raise InputError(
            f"A judge grades {unjudged[0]}. Name your own in a file for --with, as `judge: {{url: URL}}`. To ask the "
            "bundle's, read --list-commands and add --trust-bundle. With --points, that dataset is left out."
        )
    ungraded += unjudged
    needed = [config.benchmark.performance, *(one for one in config.benchmark.accuracy if one.name not in ungraded)]
    if lacking := [dataset for dataset in needed if dataset.is_missing]:
        raise InputError(f"The bundle leaves the dataset {lacking[0].name} out. {lacking[0].obtain}")
    if not own_endpoint and any("$" in url for url in config.endpoint.url):
        raise InputError("The bundle's URL names a variable. Give your own `endpoint` and `server` with --with.")
    _check_points(opened.plan, wishes.points)

    data = for_auditor(opened.plan, wishes.points, _servers(opened), launches=not own_endpoint, trust=wishes.trust)
    _leave_out(data, ungraded, opened.plan)
    if "cost" in additions:  # the two may be of different kinds
        del data["cost"]
    options = additions.pop("scorer_options", {})
    for block in data["benchmark"]["accuracy"]:
        block["options"] |= options.get(block["name"], {})
        if judge := next(one.judge for one in config.benchmark.accuracy if one.name == block["name"]):
            block["judge"] = judges.for_auditor(judge.model_dump(mode="json"), own_judge)
    if "start" in additions.get("server", {}):  # the auditor's own command starts every point
        for run in [*runs_in(data), *(data["sweep"]["search"] or {}).get("replay", [])]:
            run["server"] = None
    wished = {"url": wishes.urls, "model": wishes.model, "api_key_env": wishes.api_key_env}
    data["endpoint"] |= {name: value for name, value in wished.items() if value}
    data["submission"]["organization"] = "auditor"
    return dict(merged({"name": f"Reproduction of {config.name}", "output": str(output)} | data, additions))


def _leave_out(data: dict[str, Any], names: list[str], plan: Plan) -> None:
    """Some accuracy datasets, and the targets that count them."""
    if not names:
        return
    benchmark, every = data["benchmark"], [dataset.name for dataset in plan.config.benchmark.accuracy]
    benchmark["accuracy"] = [block for block in benchmark["accuracy"] if block["name"] not in names]
    benchmark["targets"] = [one for one in benchmark["targets"] if not set(one["datasets"] or every) & set(names)]
    for run in [] if benchmark["accuracy"] else data["sweep"]["points"]:
        run["accuracy"] = None


def _additions(path: Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    document = read_typed(path)
    refuse(document, document.problems)
    data = plain_numbers(document.data)
    if (
        not isinstance(data, dict)
        or set(data) - set(_AUDITORS_BLOCKS)
        or not all(isinstance(b, dict) for b in data.values())
    ):
        raise InputError(f"{path} may hold only these blocks: {', '.join(_AUDITORS_BLOCKS)}.")
    if "start" in data.get("server", {}):
        data["server"].setdefault("workdir", str(path.absolute().parent))
    if start := (data.get("judge") or {}).get("start"):
        block = start if isinstance(start, dict) else {"run": start}
        data["judge"]["start"] = {"workdir": str(path.absolute().parent)} | block
    return data
