"""From a file to a checked config, or to one message that lists every mistake in it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from paretopack.base import placeholders, text
from paretopack.base.errors import InputError
from paretopack.config import messages, slips
from paretopack.config.conflicts import Problem, conflicts
from paretopack.config.deployment import Deployment
from paretopack.config.description import with_description
from paretopack.config.endpoint import BUILT_IN_VARIABLES
from paretopack.config.layers import Layers, merge, read_setting
from paretopack.config.presets import with_preset
from paretopack.config.sut import Sut
from paretopack.config.terms_checks import terms_conflicts
from paretopack.config.tune_checks import is_tuned, tune_problems, with_first_values
from paretopack.config.types import as_list
from paretopack.config.work_checks import work_conflicts
from paretopack.config.yaml_reader import Document, Location, read_yaml

MAX_CONFIG_BYTES = 1 << 20


@dataclass(frozen=True)
class Loaded:
    config: Sut
    document: Document


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_CONFIG_BYTES:
        raise InputError(f"{path} is larger than {MAX_CONFIG_BYTES >> 20} MiB, so it is no config file.")
    return read_yaml(text.decode(content, str(path)), str(path))


def read_typed(path: Path) -> Document:
    """A file that a person typed. A bundle's config is taken as it stands, since it says what was sent."""
    slips.settle(document := read_document(path))
    return document


def load_config(config: Path | Layers) -> Loaded:
    layers = Layers.of(config)
    return check_config(read_layers(layers), layers.files[0])


def read_layers(layers: Layers) -> Document:
    typed = [(read_typed(path), path.absolute().parent) for path in layers.files]
    return merge([*typed, *((read_setting(one), Path.cwd()) for one in layers.settings)])


def check_config(document: Document, path: Path, roots: list[Path] | None = None) -> Loaded:
    """With `roots`, every path in the config must be one of them, or lie within one."""
    if not isinstance(document.data, dict):
        raise InputError(
            f"{path}:1: expected the keys endpoint, benchmark and sweep. `paretopack init URL` writes them."
        )
    folder = path.absolute().parent
    data = with_first_values(_written_out(document, folder))
    found = [*document.problems, *_across_blocks(data)]
    try:
        config = Sut.model_validate(data, context={"folder": folder, "lifted": [], "roots": roots})
        found += [*conflicts(config), *terms_conflicts(config), *work_conflicts(config)]
        found += [] if config.work else tune_problems(config, document.data)
    except ValidationError as error:
        told = {location for location, _ in document.problems}
        found += [problem for problem in messages.problems(error, data) if problem[0] not in told]
    refuse(document, found)
    return Loaded(config, document)


def _written_out(document: Document, folder: Path) -> dict[str, Any]:
    """With what the preset and the system's description stand for."""
    data: dict[str, Any] = document.data
    try:
        data = with_description(with_preset(data), folder)
    except ValueError as error:
        refuse(document, [(("benchmark",), str(error))])
    except InputError as error:
        refuse(document, [(("system", "description"), str(error))])
    return data


def refuse(document: Document, problems: Iterable[Problem]) -> None:
    """Raise one error for all the problems, if there are any."""
    ordered = sorted(dict.fromkeys(problems), key=lambda problem: document.line(problem[0]))
    if ordered:
        raise InputError("\n".join(f"{document.where(location)}: {message}" for location, message in ordered))


def _across_blocks(data: dict[str, Any]) -> Iterator[Problem]:
    """Checks that span blocks. They read the raw data, so that they report beside the model's errors."""
    server, sweep = _block(data.get("server")), _block(data.get("sweep"))
    points = [_block(point) for point in as_list(sweep.get("points") or [None])]
    rates = [_block(rate) for rate in as_list(sweep.get("rates") or [])]
    runs: dict[Location, dict[str, Any]] = {("sweep", "points", index): point for index, point in enumerate(points)}
    runs |= {("sweep", "rates", index): rate for index, rate in enumerate(rates)}
    runs |= {("sweep", "search"): _block(sweep["search"])} if sweep.get("search") else {}
    if sweep.get("offline") is not None and str(sweep["offline"]).lower() != "elected":
        runs["sweep", "offline"] = _block(sweep["offline"])
    for place, run in runs.items():
        if run.get("accuracy") is True and not _block(data.get("benchmark")).get("accuracy"):
            yield (*place, "accuracy"), "There is nothing to ask. Add `benchmark.accuracy`."
        if run.get("vars") and not server:
            yield (*place, "vars"), "Variables need a command to fill. Add `server.start`."
    for name in _block(_block(data.get("endpoint")).get("extra_body")):
        if name in _block(_block(data.get("benchmark")).get("sampling")):
            yield ("endpoint", "extra_body", name), "This is also set in benchmark.sampling. Keep one."
    if not server:
        if "{port}" in str(_block(data.get("endpoint")).get("url")):
            yield (
                ("endpoint", "url"),
                "{port} needs a server to start. Add `server.start`, or write the port.",
            )
        return
    templates: dict[Location, Any] = {("server", key): server.get(key) for key in ("start", "ready", "stop")}
    templates |= {("server", "env", name): value for name, value in _block(server.get("env")).items()}
    templates |= {("server", "files", n): name for n, name in enumerate(as_list(server.get("files")))}
    prefixes = as_list(_block(data.get("system")).get("capture_via") or [])
    templates |= {("system", "capture_via", n): prefix for n, prefix in enumerate(prefixes)}
    used = {
        location: placeholders.setting_names(template)
        for location, template in templates.items()
        if isinstance(template, str)
    }
    yield from _variables(used, _block(server.get("vars")), runs, data)
    in_url = "{port}" in (url := str(_block(data.get("endpoint")).get("url")))
    if in_url != any("port" in names for names in used.values()) and used and "://" in url:
        yield ("server", "start"), "Use {port} both in `endpoint.url` and in this block, or in neither."


def _variables(
    used: dict[Location, list[str]], defaults: dict[str, Any], runs: dict[Location, dict[str, Any]], data: Any
) -> Iterator[Problem]:
    try:
        shared = Deployment.model_validate(data.get("deployment") or {})
        numbers = {at: shared.under(Deployment.model_validate(run.get("deployment") or {})) for at, run in runs.items()}
    except ValidationError:
        return  # the model says what is wrong there
    filled = [{**_block(run.get("vars")), **numbers[at].variables()} for at, run in runs.items() if not run.get("run")]
    for at, run in runs.items():
        for name in {*defaults, *_block(run.get("vars"))} & set(numbers[at].variables()):
            yield ("server", "vars", name), f"{{{name}}} comes from `deployment`. Remove it from `vars`."
    for location, names in used.items():
        for name in names:
            if (
                name in (*BUILT_IN_VARIABLES, *defaults)
                or is_tuned(data, name)
                or all(name in values for values in filled)
            ):
                continue
            yield (
                location,
                (
                    f"{{{name}}} has no value at some point. Add it to `server.vars`, or write {{{{{name}}}}} "
                    "for literal braces."
                ),
            )
    known = sorted({name for names in used.values() for name in names} - set(BUILT_IN_VARIABLES))
    given: dict[Location, dict[str, Any]] = {("server", "vars"): defaults}
    given |= {(*at, "vars"): _block(run.get("vars")) for at, run in runs.items()}
    for location, variables in given.items():
        for name in variables:
            if name not in known:
                yield (*location, name), f"Nothing under `server` uses {{{name}}}. {text.suggestion(name, known)}"


def _block(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
