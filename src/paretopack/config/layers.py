"""Several config files and `--config` settings, merged as Snakemake merges them: block by block, and the last wins."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from paretopack.base.errors import InputError
from paretopack.config import slips
from paretopack.config.types import absolute, merged
from paretopack.config.yaml_reader import Document, Location, read_yaml

SETTING = re.compile(r"([A-Za-z_][\w-]*(?:\.[\w-]+)*)=(.*)", re.DOTALL)
_PATHS = {
    "output",
    "workdir",
    "ca_file",
    "signing_key",
    "extends",
    "extends_signer",
    "src",
    "file",
    "run",
    "description",
    "tuned",
}
_PATHS_OR_NAMES = {"source", "performance", "tokenizer", "name"}  # which may also be a URL, or on Hugging Face
_FREE = {
    "vars",
    "exclude",
    "env",
    "headers",
    "extra_body",
    "options",
    "scorer_options",
    "overrides",
    "chat_template_kwargs",
}


@dataclass(frozen=True)
class Layers:
    files: Sequence[Path]
    settings: Sequence[str] = ()  # each KEY=VALUE

    @staticmethod
    def of(config: "Path | Layers") -> "Layers":
        return config if isinstance(config, Layers) else Layers([config])

    def __str__(self) -> str:
        """As a command takes them."""
        return shlex.join([*map(str, self.files), *(word for one in self.settings for word in ("--config", one))])


@dataclass
class _Merged(Document):
    layers: list[Document] = field(default_factory=list)

    def line(self, location: Location) -> int:
        return self._writer_of(location).line(location)

    def where(self, location: Location) -> str:
        return self._writer_of(location).where(location)

    def _writer_of(self, location: Location) -> Document:
        """The last layer that gives the key or, for a key that is missing, the first with its block."""
        if writer := next((one for one in reversed(self.layers) if location in one.lines), None):
            return writer
        blocks = (location[:length] for length in reversed(range(len(location))))
        return next((one for block in blocks for one in self.layers if block in one.lines), self.layers[0])


def read_setting(setting: str) -> Document:
    """`sweep.points=[1, 2]`, or as Snakemake has it: `sweep={points: [1, 2]}`."""
    if not (match := SETTING.fullmatch(setting)):
        raise InputError("--config takes KEY=VALUE, such as sweep.min_duration_s=60.")
    *blocks, last = match[1].split(".")
    lines = [f"{' ' * depth}{block}:" for depth, block in enumerate(blocks)]
    value = match[2].replace("\n", "\n" + " " * (len(blocks) + 1))
    document = read_yaml("\n".join([*lines, f"{' ' * len(blocks)}{last}: {value}"]), "--config")
    slips.settle(document)
    document.lines = dict.fromkeys(document.lines, 1)
    return document


def merge(layers: Sequence[tuple[Document, Path]]) -> Document:
    """Each comes with the folder at which its relative paths start. In the result, all start at the first's."""
    (first, home), *others = layers
    whole = _Merged(first.name, data=first.data, layers=[document for document, _ in layers])
    for document in whole.layers:
        if not isinstance(document.data, dict | None):
            raise InputError(f"{document.name}:1: expected keys, such as `sweep`.")
        whole.problems += document.problems
    for document, folder in others:
        whole.data = merged(whole.data, _moved(_without_blanks(document, document.data or {}, ()), "", folder, home))
    return whole if others else first


def _without_blanks(document: Document, block: Any, at: Location) -> Any:
    """A block whose keys are all commented out changes nothing. It takes `null` to remove one."""
    if not isinstance(block, dict):
        return block
    given = (name for name, value in block.items() if value is not None or document.nodes[*at, name].value)
    return {name: _without_blanks(document, block[name], (*at, name)) for name in given}


def _moved(value: Any, key: str, folder: Path, home: Path) -> Any:
    if folder == home or key in _FREE:
        return value
    if isinstance(value, dict):
        # Only a tokenizer's `name` can be a path.
        keys = {name: "" if name == "name" and key != "tokenizer" else name for name in value}
        return {name: _moved(item, keys[name], folder, home) for name, item in value.items()}
    if isinstance(value, list):
        return [_moved(item, key, folder, home) for item in value]
    if not isinstance(value, str) or not value or value.startswith(("/", "~")):
        return value
    path = absolute(value, folder)
    is_path = key in _PATHS or (key in _PATHS_OR_NAMES and (os.path.exists(path) or os.path.exists(home / value)))
    return os.path.join(".", os.path.relpath(path, home)) if is_path else value
