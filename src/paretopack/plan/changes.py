"""Which setting differs between a stored run and a point, with its old value and its new one."""

import difflib
import json
from typing import Any

from paretopack.base import text
from paretopack.plan import keys
from paretopack.plan.spec import PointSpec
from paretopack.runs.run import Run

_VALUES = {"model": "endpoint.model", "api": "endpoint.api", "engine": "client.engine", "attempt": "attempt"}
_VALUES |= {"warmup_requests": "warmup.requests"}
_BLOCKS = {"request": "", "load": "", "overrides": "client.overrides.", "replay": "replay.", "system": "system."}
_BLOCKS |= {"probes": "fingerprint."}
_MOST_NAMED = 4


def in_words(run: Run, spec: PointSpec, changes: list[str]) -> str:
    """`changes` names the facts that differ. Those without a short value are only named."""
    said, rest = [], []
    for name in changes:
        old, new = run.facts.get(name), spec.facts.get(name)
        if name in _VALUES:
            found = [_changed(_VALUES[name], old, new)]
        elif name in _BLOCKS and not (name == "system" and not ("id" in (old or {}) and "id" in (new or {}))):
            found = _in_block(_BLOCKS[name], old or {}, new or {})
        elif name == "headers":  # a value may be private
            found = [f"the header `{header}` changed" for header in keys.differing(old or {}, new or {})]
        else:
            found = _of_server(run, spec) if name == "server" else []
        said += found
        rest += [] if found else [name]
    if len(said) > _MOST_NAMED:
        said[_MOST_NAMED:] = [f"{text.count(len(said) - _MOST_NAMED, 'other setting')} changed"]
    return ", and ".join(said + ([f"{keys.in_words(rest)} changed"] if rest else []))


def _changed(name: str, old: object, new: object) -> str:
    return f"`{name}` changed from {_shown(old)} to {_shown(new)}"


def _shown(value: object) -> str:
    if value is None or value == "":
        return "unset"
    if isinstance(value, float):
        return f"{value:.10g}"
    return text.one_line(value if isinstance(value, str) else json.dumps(value), 60)


def _in_block(prefix: str, old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    said = []
    for name in keys.differing(old, new):
        before, after = old.get(name), new.get(name)
        if isinstance(before or after, dict) and all(isinstance(one, dict | None) for one in (before, after)):
            said += _in_block(f"{prefix}{name}.", before or {}, after or {})
        else:
            said.append(_changed(prefix + name, before, after))
    return said


def _of_server(run: Run, spec: PointSpec) -> list[str]:
    """A variable is named in place of the words that it fills in."""
    if not (run.server and spec.server):
        return []
    old, new, old_vars = run.facts["server"], spec.facts["server"], run.server.get("vars") or {}
    moved = {n: (old_vars[n], now) for n, now in spec.server.vars.items() if old_vars.get(n, now) != now}
    spelled = {n: [" ".join(v) if isinstance(v, list) else v for v in pair] for n, pair in moved.items()}
    edits = [("server.start", *edit) for edit in _edits(old["start"], new["start"])]
    old_env, new_env = old.get("env", {}), new.get("env", {})
    edits += [(f"server.env.{n}", old_env.get(n, ""), new_env.get(n, "")) for n in keys.differing(old_env, new_env)]
    edits += [(name, None, None) for name in keys.differing(dict(old.get("files", [])), dict(new.get("files", [])))]
    said = []
    for name, before, after in edits:
        if before is None:
            said.append(f"{name} in server.files changed")
        elif by := [n for n, (was, now) in spelled.items() if was in before and now in after]:
            said += [_changed(variable, *spelled[variable]) for variable in by]
        elif name == "server.start" and not (before and after):
            said.append(f"server.start {'lost' if before else 'gained'} `{_shown(before or after)}`")
        elif name == "server.start":
            said.append(f"server.start changed from `{_shown(before)}` to `{_shown(after)}`")
        else:
            said.append(_changed(name, before, after))
    return list(dict.fromkeys(said)) or [f"server.{name} changed" for name in keys.differing(old, new)]


def _edits(old: str, new: str) -> list[tuple[Any, Any]]:
    """The words that differ. A value comes with the flag before it."""
    before, after, edits = old.split(), new.split(), []
    for kind, a, b, c, d in difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        flag = int(kind == "replace" and a > 0 and before[a - 1].startswith("-") and not before[a].startswith("--"))
        if kind != "equal":
            edits.append((" ".join(before[a - flag : b]), " ".join(after[c - flag : d])))
    return edits
