"""Whether a Croissant file's usage policy lets its data be passed on. It reads ODRL and DUO, and no prose."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from paretopack.datasets.croissant.document import in_words, nodes_in, values_of

# ODRL's and Creative Commons' actions by which a bundle hands data to others, and those that include them.
_PASSING_ON = re.compile(
    r"(re)?distribut\w*|shar(e|ing)|transfer|give|reproduc\w*|copy|present|display|publish|use|extract"
)
_HARMLESS_DUTIES = re.compile(r"attribut\w*|notice|sharealike")
# DUO's terms that limit who may hold the data: collaboration, ethics approval, place, time, user, project, institution.
_ONLY_FOR_SOME = re.compile(r"(?i)duo[_:]0{5}(20|21|22|25|26|27|28)\b")
_DUO = re.compile(r"(?i)duo[_:]\d{7}")


class Restriction(NamedTuple):
    why: str
    is_certain: bool = True  # false where the policy could not be read


def restriction_in(data: dict[str, Any]) -> Restriction | None:
    """A policy may be the whole dataset's, or a part's."""
    found = [one for node in nodes_in(data) for one in _restrictions(node)]
    return min(found, key=lambda one: not one.is_certain, default=None)


def _restrictions(node: dict[str, Any]) -> Iterator[Restriction]:
    for rule in values_of(node, "prohibition"):
        if not (actions := _actions(rule)):
            yield Restriction("it has a prohibition that names no action", False)
        yield from (Restriction(f"it prohibits '{one}'") for one in actions if _PASSING_ON.fullmatch(one))
    for rule in (one for one in values_of(node, "permission") if isinstance(one, dict)):
        duties = [action for duty in values_of(rule, "duty") for action in _actions(duty)]
        is_limited = values_of(rule, "constraint") or values_of(rule, "assignee")
        if any(one != "use" and _PASSING_ON.fullmatch(one) for one in _actions(rule)) and (
            is_limited or not all(map(_HARMLESS_DUTIES.fullmatch, duties))
        ):
            yield Restriction("it allows passing the data on only under conditions")
    for policy in (*values_of(node, "usageInfo"), *values_of(node, "hasPolicy")):
        has_rules = isinstance(policy, dict) and (values_of(policy, "permission") or values_of(policy, "prohibition"))
        if term := _ONLY_FOR_SOME.search(str(policy)):
            yield Restriction(f"{term[0]} limits who may have the data")
        elif not (has_rules or _DUO.search(str(policy))):
            yield Restriction(f"paretopack cannot read '{in_words(policy)}'", False)
    for conditions in values_of(node, "conditionsOfAccess"):
        yield Restriction(f"it has conditions of access: '{in_words(conditions)}'", False)


def _actions(rule: Any) -> list[str]:
    """Each by the last word of its IRI. An action with refinements has that as its `rdf:value`."""
    given = values_of(rule, "action") if isinstance(rule, dict) else []
    plain = [inner for one in given for inner in (isinstance(one, dict) and values_of(one, "value")) or [one]]
    names = [one.get("@id") or in_words(one) if isinstance(one, dict) else one for one in plain]
    return [re.split("[:/#]", str(name))[-1].strip().lower() for name in names]
