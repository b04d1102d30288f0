"""Each declared value that differs from the captured one. The declared one is published, so a reader must see both."""

import math
import re
from collections.abc import Iterator
from typing import Any

from paretopack.analysis.curve import Curve
from paretopack.config.presets import squashed
from paretopack.submission.findings import Audience, Checks, Stage
from paretopack.submission.tree import system_desc
from paretopack.system.hardware import Node

OF_DECLARED = Checks[[Curve]](Stage.PLAN, Audience.AUDITOR)
_FILLER = {"r", "tm", "cpu", "processor", "x", "v"}
_CAPACITY = re.compile(r"(?i)\s*(?:(\d{1,4})\s*x\s*)?(\d[\d,]{0,12}(?:\.\d+)?)\s*([MGT])i?B\b")
_CAPACITY_TOLERANCE = 0.12  # GB for GiB, and what the firmware and the kernel keep
_PER_PROCESSOR = ("host_processor_core_count", "host_processor_vcpu_count")
# `declared-differs` tells of these.
_TOLD_ELSEWHERE = ("accelerator_info", "accelerator_model_name", "accelerators_per_node", "number_of_nodes")


@OF_DECLARED.add("warning", "declared-value", "Fix it under `system`, or remove it to publish the captured value.")
def _declared_values(curve: Curve) -> Iterator[str]:
    system, facts = curve.plan.config.system, curve.system
    pairs: list[tuple[str, Any, list[Any]]] = [("framework", system.framework, [e.framework for e in facts.endpoints])]
    for index, node in enumerate(system.node_types):
        # Where it is not plain which captured node is meant, any of them will do.
        meant = system_desc.captured_as(index, system, facts)
        found = [meant] if meant else facts.server_nodes if len(facts.server_nodes) > 1 else []
        pairs += _pairs(f"node_types[{index}].", node.model_dump(exclude_none=True), found)
        seen = [entry for one in found for entry in one.get("accelerator_info") or []]
        for number, entry in enumerate(node.accelerator_info or []):
            alike = [
                one
                for one in seen
                if _same_text(
                    entry.accelerator_model_name or one["accelerator_model_name"], one["accelerator_model_name"]
                )
            ]
            pairs += _pairs(f"node_types[{index}].accelerator_info[{number}].", entry.model_dump(), alike)
        # Capture may have reached only some of the nodes, but it cannot find more than there are.
        if meant and facts.server_nodes and (node.number_of_nodes or math.inf) < meant["number_of_nodes"]:
            pairs.append((f"node_types[{index}].number_of_nodes", node.number_of_nodes, [meant["number_of_nodes"]]))
    for name, declared, values in pairs:
        captured = list(dict.fromkeys(value for value in values if value))
        if declared and captured and not any(agree(name, declared, value) for value in captured):
            yield f"{name} is declared as {declared!r}, but capture found {' and '.join(map(repr, captured))}."


def _pairs(lead: str, declared: Node, found: list[Node]) -> Iterator[tuple[str, Any, list[Any]]]:
    for name, value in declared.items():
        whole_node = [
            one.get(name, 0) * one.get("host_processors_per_node", 0) for one in found if name in _PER_PROCESSOR
        ]
        if name not in _TOLD_ELSEWHERE and value not in whole_node:
            yield lead + name, value, [one.get(name) for one in found]


def agree(name: str, declared: Any, captured: Any) -> bool:
    """Either may say more than the other, as "AMD EPYC 9654" and "AMD EPYC 9654 96-Core Processor" do."""
    if not isinstance(declared, str) or not isinstance(captured, str):
        return bool(declared == captured)
    if name.endswith("_capacity") and (one := _gigabytes(declared)) and (other := _gigabytes(captured)):
        return math.isclose(one, other, rel_tol=_CAPACITY_TOLERANCE)
    return _same_text(declared, captured)


def _gigabytes(text: str) -> float | None:
    if not (found := _CAPACITY.match(text)):
        return None
    return int(found[1] or 1) * float(found[2].replace(",", "")) * {"M": 1e-3, "G": 1, "T": 1e3}[found[3].upper()]


def _same_text(one: str, other: str) -> bool:
    """Whether all words of one are in the other. A version is one word, which may stop short, as 24.04 for 24.04.1."""
    ours, theirs = (set(re.findall(r"[^\W\d_]+|\d+(?:\.\d+)*", text.lower())) - _FILLER for text in (one, other))

    def within(some: set[str], more: set[str]) -> bool:
        return bool(some) and all(any(f"{whole}.".startswith(f"{word}.") for whole in more) for word in some)

    return within(ours, theirs) or within(theirs, ours) or squashed(one) == squashed(other) != ""
