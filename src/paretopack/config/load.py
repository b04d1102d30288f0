"""From a file to a checked config, or to one message that lists every mistake in it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from paretopack import placeholders, text
from paretopack.config import messages
from paretopack.config.endpoint import BUILT_IN_VARIABLES
from paretopack.config.sut import Sut
from paretopack.config.types import as_list
from paretopack.config.yaml_reader import Document, Location, read_yaml
from paretopack.errors import InputError

MAX_CONFIG_BYTES = 1 << 20
Problem = tuple[Location, str]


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


def load_config(path: Path) -> Loaded:
    document = read_document(path)
    if not isinstance(document.data, dict):
        raise InputError(
            f"{path}:1: expected the keys endpoint, benchmark and sweep. `paretopack init URL` writes them."
        )
    found = [*document.problems, *_across_blocks(document.data)]
    try:
        config = Sut.model_validate(document.data, context={"folder": path.absolute().parent, "lifted": []})
    except ValidationError as error:
        found += messages.problems(error, document.data)
    refuse(document, found)
    return Loaded(config, document)


def refuse(document: Document, problems: Iterable[Problem]) -> None:
    """Raise one error for all the problems, if there are any."""
    ordered = sorted(dict.fromkeys(problems), key=lambda problem: document.line(problem[0]))
    if ordered:
        raise InputError("\n".join(f"{document.where(location)}: {message}" for location, message in ordered))


def _across_blocks(data: dict[str, Any]) -> Iterator[Problem]:
    """Checks that span blocks. They read the raw data, so that they report beside the model's errors."""
    server, sweep = _block(data.get("server")), _block(data.get("sweep"))
    points = [_block(point) for point in as_list(sweep.get("points") or [None])]
    for index, point in enumerate(points):
        if point.get("accuracy") is True and not _block(data.get("benchmark")).get("accuracy"):
            yield ("sweep", "points", index, "accuracy"), "There is nothing to ask. Add `benchmark.accuracy`."
        if point.get("vars") and not server:
            yield ("sweep", "points", index, "vars"), "Variables need a command to fill. Add `server.start`."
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
    templates: dict[Location, Any] = {("server", key): server.get(key) for key in ("start", "stop")}
    templates |= {("server", "env", name): value for name, value in _block(server.get("env")).items()}
    templates |= {("server", "files", n): name for n, name in enumerate(as_list(server.get("files")))}
    used = {
        location: placeholders.setting_names(template)
        for location, template in templates.items()
        if isinstance(template, str)
    }
    yield from _variables(used, _block(server.get("vars")), points)
    in_url = "{port}" in str(_block(data.get("endpoint")).get("url"))
    if in_url != any("port" in names for names in used.values()) and used:
        yield ("server", "start"), "Use {port} both in `endpoint.url` and in this block, or in neither."


def _variables(
    used: dict[Location, list[str]], defaults: dict[str, Any], points: list[dict[str, Any]]
) -> Iterator[Problem]:
    for location, names in used.items():
        for name in names:
            if name in (*BUILT_IN_VARIABLES, *defaults) or all(name in _block(p.get("vars")) for p in points):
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
    given |= {("sweep", "points", index, "vars"): _block(point.get("vars")) for index, point in enumerate(points)}
    for location, variables in given.items():
        for name in variables:
            if name not in known:
                yield (*location, name), f"Nothing under `server` uses {{{name}}}. {text.suggestion(name, known)}"


def _block(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
