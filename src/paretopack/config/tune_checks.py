"""The block `tune`, held against the rest of the config."""

from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from paretopack.base import placeholders
from paretopack.base.text import suggestion
from paretopack.config.deployment import ROLES
from paretopack.config.endpoint import BUILT_IN_VARIABLES
from paretopack.config.sut import Sut
from paretopack.config.tune import Combination, Tune, first_values
from paretopack.config.types import as_list
from paretopack.config.yaml_reader import Location


def names_in_use(data: dict[str, Any]) -> set[str]:
    """Of the variables that the raw config's commands and settings name."""
    server, system = _block(data.get("server")), _block(data.get("system"))
    templates = [*map(server.get, ("start", "ready", "stop")), *_block(server.get("env")).values()]
    templates += [*as_list(server.get("files")), *as_list(system.get("capture_via"))]
    return {name for one in templates if isinstance(one, str) for name in placeholders.setting_names(one)}


def with_first_values(data: dict[str, Any]) -> dict[str, Any]:
    """A variable that only `tune` gives has its first value wherever nothing is tuned."""
    sweep, server = _block(data.get("sweep")), _block(data.get("server"))
    if data.get("tune") is None or not server:
        return data
    levels = [_block(point).get("concurrency", point) for point in as_list(sweep.get("points"))]
    highest = max((level for level in (*levels, sweep.get("max_concurrency")) if type(level) is int), default=1)
    if (first := first_values(data["tune"], data.get("deployment"), highest)) is None:
        return data
    used, (variables, numbers) = names_in_use(data), first
    pools = {role for role in ROLES for name in used if name.startswith(f"{role}_")}
    used |= {*ROLES} if pools or "nodes" in used else set()
    used |= {"expert_parallel_shared"} if "expert_parallel" in used else set()

    def filled(given: Any, values: dict[str, Any]) -> Any:
        if not isinstance(given, dict | None):
            return given
        return {name: value for name, value in values.items() if name in used} | (given or {})

    server = server | {"vars": filled(server.get("vars"), variables)}
    return data | {"server": server, "deployment": filled(data.get("deployment"), numbers)}


def is_tuned(data: dict[str, Any], name: str) -> bool:
    """For a `tune` block that has a mistake of its own, which is enough to report."""
    tune = _block(data.get("tune"))
    return bool(tune.get("layouts")) or name in {**_block(tune.get("vars")), **_block(tune.get("deployment"))}


def tune_problems(config: Sut, data: dict[str, Any]) -> Iterator[tuple[Location, str]]:
    """`data` is the config as it was typed."""
    if not (tune := config.tune):
        return
    if not config.server:
        yield ("tune",), "Tuning starts the server with each setting. Add `server.start`."
        return
    if not (config.sweep.points or config.sweep.max_concurrency):
        yield ("tune",), "Tuning chooses the points of a curve. Add `sweep.max_concurrency`."
    if not config.endpoint.stream:
        yield ("tune",), "Tuning needs the speed for each user, which only a streamed answer shows."
    used = names_in_use(data) - set(BUILT_IN_VARIABLES)
    given: dict[Location, Any] = {("tune", "vars"): tune.vars, ("tune", "deployment"): tune.deployment}
    given |= {("tune", "layouts", name, "vars"): layout.vars for name, layout in tune.layouts.items()}
    for location, names in given.items():
        for name in (name for name in names if name not in used and name != "nodes"):
            if name.removesuffix("_shared") not in used:
                yield (*location, name), f"Nothing under `server` uses {{{name}}}. {suggestion(name, sorted(used))}"
    yield from _exclusions(tune)
    if not (settings := list(tune.combinations(config.deployment))):
        yield ("tune", "exclude"), "This rules out every setting. Remove an entry."
    for one in settings:
        if problem := _setting_problem(config, data, one, used):
            yield ("tune", "layouts", one.layout_name) if one.layout_name else ("tune",), problem
            return


def _exclusions(tune: Tune) -> Iterator[tuple[Location, str]]:
    listed = {name: list(values) for name, values in (tune.vars | tune.deployment).items()}
    for name, layout in tune.layouts.items():
        for key, value in {"layout": name, **layout.deployment.variables(), **layout.vars}.items():
            listed.setdefault(key, []).append(value)
    for index, rule in enumerate(tune.exclude):
        for name, values in rule.items():
            location = ("tune", "exclude", index, name)
            if name == "concurrency":
                if not all(isinstance(value, str) and value.isdecimal() for value in values):
                    yield location, "Give concurrencies, such as [128, 256]."
            elif name not in listed:
                yield location, f"This is not tuned. {suggestion(name, [*listed, 'concurrency'])}"
            elif any(value not in listed[name] for value in values):
                yield location, "This rules out a value that is not listed. Spell it as it is spelled there."


def _setting_problem(config: Sut, data: dict[str, Any], one: Combination, used: set[str]) -> str | None:
    try:
        own = one.deployment_at(1)
    except ValidationError:
        return f"{', '.join(sorted(one.numbers))}: a number of `deployment` is a whole number from 1, or `concurrency`."
    numbers = config.deployment.under(own).variables()
    if both := sorted({*one.vars_at(1), *_block(data["server"].get("vars"))} & {*numbers}):
        return f"{{{both[0]}}} comes from `deployment`. Remove it from `vars`."
    typed = {*_block(data["server"].get("vars")), *_block(data.get("deployment"))}
    tuned = {name for layout in config.tune.layouts.values() for name in layout.vars} if config.tune else set()
    missing = ((used & tuned) - typed - {*one.vars_at(1)}) | (used - {*numbers, *one.vars_at(1), *_given(config)})
    return f"{{{min(missing)}}} has no value here. Give it one, or add it to `server.vars`." if missing else None


def _given(config: Sut) -> set[str]:
    assert config.server
    return {*config.server.vars, *(name for point in config.sweep.points for name in point.vars)}


def _block(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
