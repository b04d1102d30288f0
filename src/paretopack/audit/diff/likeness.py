"""What differs between two results, and whether they did the same work."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from paretopack.audit.diff.model import Difference
from paretopack.audit.inspect.imported.results import PROMPT_TOKENS
from paretopack.base.text import one_line
from paretopack.report.model import Result
from paretopack.submission.summary import PointSummary

_LENGTH_SETTINGS = ("max_tokens", "max_new_tokens", "min_tokens", "ignore_eos")
_SIZE_SETTINGS = ("size", "width", "height", "seconds", "num_frames", "n", "num_outputs_per_prompt")
_SOFTWARE = ("software", "framework", "driver", "operating_system", "backend", "version")
_LIKE_LENGTHS = 1.2  # the most by which the answers' mean length may differ, where the prompts are not known
_NOT_STATED = "not stated"
Pairs = list[tuple[PointSummary, PointSummary]]


def why_unlike(a: Result, b: Result, pairs: Pairs) -> Iterator[str]:
    if a.summary.agentic != b.summary.agentic:
        yield "only one is of conversations"
    if a.summary.sample != b.summary.sample:
        yield f"A counts {a.summary.sample or 'token'}s, and B {b.summary.sample or 'token'}s"
    asked, its_asked = (_flat(one.details.workload.get("request")) for one in (a, b))
    for name in (name for name in _SIZE_SETTINGS if asked.get(name) != its_asked.get(name)):
        yield f"{name} is {asked.get(name, 'not set')} in A and {its_asked.get(name, 'not set')} in B"
    if {a.summary.simulated, b.summary.simulated} == {True, False}:
        yield "only one is simulated"
    digests = a.details.prompts_sha256, b.details.prompts_sha256
    if all(digests) and digests[0] != digests[1]:
        names = (f"{one.summary.dataset}, {(one.details.prompts_sha256 or '')[:9]}" for one in (a, b))
        yield "their prompts differ ({} against {})".format(*names)
    ours, theirs = (_flat(one.details.workload.get("sampling")) for one in (a, b))
    for name in _LENGTH_SETTINGS:
        if ours.get(name) != theirs.get(name) and (all(digests) or (name in ours and name in theirs)):
            yield f"{name} is {ours.get(name, 'not set')} in A and {theirs.get(name, 'not set')} in B"
    if not all(digests) and (lengths := _other_lengths(pairs)):
        yield lengths
    first, second = (one.details.workload.get(PROMPT_TOKENS) if one.imported else None for one in (a, b))
    if first and second and max(first, second) > _LIKE_LENGTHS * min(first, second):
        yield f"a prompt has {first:,} tokens in A and {second:,} in B, on average"


def cautions(a: Result, b: Result, pairs: Pairs) -> Iterator[str]:
    if not (a.details.prompts_sha256 and b.details.prompts_sha256):
        yield "It is not known that both had the same prompts, since only paretopack's own results have their digest."
    elif lengths := _other_lengths(pairs):
        yield f"The prompts are the same, but {lengths}. That moves every figure."
    if a.summary.tokenizer and b.summary.tokenizer and a.summary.tokenizer != b.summary.tokenizer:
        yield "The tokenizers are named differently. If they count differently, figures in tokens do not compare."


def _other_lengths(pairs: Pairs) -> str | None:
    for pair in pairs:
        means = [
            one.output_tokens / one.requests.succeeded for one in pair if one.output_tokens and one.requests.succeeded
        ]
        if len(means) == 2 and max(means) > _LIKE_LENGTHS * min(means):
            return f"at {pair[0].id} an answer has {means[0]:,.0f} tokens in A and {means[1]:,.0f} in B, on average"
    return None


def differences(a: Result, b: Result, pairs: Pairs) -> list[Difference]:
    found = [Difference("workload", *one) for one in _differing(_workload(a), _workload(b))]
    at: dict[tuple[str, str, str], list[str]] = {}
    for ours, theirs in pairs:
        for one in _differing(_settings(a, ours), _settings(b, theirs)):
            at.setdefault(one, []).append(ours.id)
    found += [Difference("settings", *one, [] if len(ids) == len(pairs) else ids) for one, ids in at.items()]
    system = [
        Difference("software" if any(word in one[0] for word in _SOFTWARE) else "hardware", *one)
        for one in _differing(_system(a), _system(b))
    ]
    return found + sorted(system, key=lambda one: one.kind == "hardware")


def _workload(result: Result) -> dict[str, str]:
    named = {name: getattr(result.summary, name) for name in ("model", "served_model", "dataset", "tokenizer")}
    scores = (score for point in result.summary.points for score in point.accuracy)
    judges = {
        f"judge of {one.dataset}": f"{one.judge.model}, with the settings {one.judge.rules_sha256[:9]}"
        for one in scores
        if one.judge
    }
    return _flat(named | result.details.workload | judges)


def _settings(result: Result, point: PointSummary) -> dict[str, str]:
    points, details = result.summary.every_point, result.details.points
    own = next((one for known, one in zip(points, details, strict=False) if known is point), None)
    cost = result.summary.cost
    prices = {name: getattr(cost, name) or None for name in cost.__struct_fields__} if cost else None
    server = dict(own.server) if own else {}
    if port := server.pop("port", None):  # it is chosen afresh for each start
        server = {n: re.sub(rf"\b{re.escape(str(port))}\b", "{port}", v) for n, v in _flat(server).items()}
    shown = {"server": server, "accelerators": own.accelerators} if own else {}
    return _flat(shown | {"load generator": point.engine, "cost": prices})


def _system(result: Result) -> dict[str, str]:
    system = result.summary.system
    nodes = [node | {"system_node_ensemble_id": None} for node in system.node_types]
    return _flat({"size": system.size, "framework": system.framework, "network": system.network, "node": nodes})


def _flat(value: Any, name: str = "") -> dict[str, str]:
    if isinstance(value, list) and all(isinstance(item, Mapping) for item in value):
        value = value[0] if len(value) == 1 else {str(place): item for place, item in enumerate(value, 1)}
    if isinstance(value, Mapping):
        return {k: v for key, item in value.items() for k, v in _flat(item, f"{name}.{key}".lstrip(".")).items()}
    if value is None or value == "":
        return {}
    return {name: value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)}


def _differing(ours: dict[str, str], theirs: dict[str, str]) -> Iterator[tuple[str, str, str]]:
    for name in {**ours, **theirs}:
        if ours.get(name) != theirs.get(name):
            yield name, one_line(ours.get(name, _NOT_STATED), 2000), one_line(theirs.get(name, _NOT_STATED), 2000)
