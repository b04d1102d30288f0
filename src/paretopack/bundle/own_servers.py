"""A `server` block for each point that the config's own would not start as it was measured.

A run that is kept from an earlier bundle may have had another command, environment or files. Its `run.json` has them.
"""

import re
from collections.abc import Sequence
from typing import Any

from paretopack.base import placeholders
from paretopack.plan.config_secrets import only_secrets_moved
from paretopack.plan.model import Plan
from paretopack.plan.own_server import server_block
from paretopack.plan.spec import PointSpec, Role
from paretopack.runs.run import SERVER_FILES
from paretopack.runs.stored import StoredRun
from paretopack.system.settings import kept_name

Data = dict[str, Any]
SHARED_FOLDER = "inputs/server"
_PORT = re.compile(r"(?<![A-Za-z_$])(?<!\$\{)PORT(?![A-Za-z_])")  # as `ServerSettings` has it


def own_servers(plan: Plan, runs: Sequence[StoredRun], workflow: str = "") -> dict[str, Data]:
    """By the point's id. `runs` serve the plan's results. `workflow` leads the paths, which are within the bundle."""
    kept = [{n: f.sha256 for n, f in stored.run.files.items() if n.startswith(f"{SERVER_FILES}/")} for stored in runs]
    contested = {name for own in kept for other in kept for name in own if other.get(name, own[name]) != own[name]}
    found = {}
    for point, stored, files in zip(plan.results, runs, kept, strict=True):
        if not (block := server_block(plan.config, point.spec)) or not point.spec.server:
            continue
        is_earlier, apart = _started_otherwise(plan, point.spec, stored), bool(contested & set(files))
        if is_earlier or apart or block is not plan.config.server:
            data = block.model_dump(mode="json", exclude_defaults=True) | {"files": list(map(kept_name, block.files))}
            data |= _as_recorded(stored.run.server or {}) if is_earlier else {}
            # One folder cannot hold two versions of a file. Each run has its own copy.
            folder = f"../runs/{stored.name}/{SERVER_FILES}" if apart else SHARED_FOLDER
            found[point.spec.id] = data | {"workdir": workflow + folder}
    return found


def write_into(sweep: Data, plan: Plan, servers: dict[str, Data]) -> None:
    """`sweep` has every point of the plan written out."""
    for spec in (point.spec for point in plan.results if point.spec.id in servers and not point.spec.is_repeat):
        if spec.role is Role.TRIAL:
            runs = [run for run in sweep["search"]["replay"] if run["at"] == spec.load.level]
        elif spec.role is Role.EXTRA:
            load, listed = spec.load, sweep["speeds" if spec.load.speed else "rates"]
            runs = [run for run in listed if (run[load.unit], run.get("gap_cv") or 1) == (load.level, load.gap_cv or 1)]
        elif spec.role is Role.OFFLINE:
            runs = [sweep["offline"]]
        else:
            runs = [run for run in sweep["points"] if run["concurrency"] == spec.concurrency]
        for run in runs:
            run["server"] = servers[spec.id]
            if spec.role is not Role.TRIAL and (nodes := _other_nodes(plan, spec)):
                run["deployment"] = (run.get("deployment") or {}) | {"nodes": nodes}


def _other_nodes(plan: Plan, spec: PointSpec) -> list[int]:
    """Those of the point's earlier deployment, which a cluster must give it, if the system still has them."""
    config, nodes = plan.config, spec.deployment.nodes
    have = [node_type.number_of_nodes for node_type in config.system.node_types] or [None]
    fits = len(nodes) == len(have) and all(used <= (most or used) for used, most in zip(nodes, have, strict=True))
    is_variable = config.server and "nodes" in config.server.vars
    return nodes if fits and nodes != config.deployment.nodes and not is_variable else []


def _started_otherwise(plan: Plan, spec: PointSpec, stored: StoredRun) -> bool:
    then, now = stored.run.facts.get("server"), spec.facts.get("server")
    if stored.sha256 not in plan.inherited or not (stored.run.server and then and now):
        return False
    # A bundle's plan reads no file, and so knows only their names.
    then, now = ({**facts, "files": [name for name, _ in facts.get("files", [])]} for facts in (then, now))
    return bool(then != now and not only_secrets_moved(then, now))


def _as_recorded(recorded: Data) -> Data:
    """Every value is filled in already, the port too."""
    port = re.compile(rf"(?<!\d){re.escape(str(recorded.get('port')))}(?!\d)")
    commands = {name: recorded.get(name) for name in ("start", "ready", "stop")}
    return {
        **{name: one and port.sub("{port}", placeholders.as_literal(str(one))) for name, one in commands.items()},
        "env": {n: _PORT.sub("{port}", placeholders.as_literal(v)) for n, v in recorded.get("env", {}).items()},
        "files": [placeholders.as_literal(kept_name(name)) for name in recorded.get("files", {})],
        "vars": {},
    }
