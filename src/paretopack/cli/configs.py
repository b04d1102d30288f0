"""How a command takes its config: one file or several, and `--config`."""

import argparse
import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from paretopack.base.errors import InputError

if TYPE_CHECKING:
    from paretopack.config.layers import Layers

Configs = Annotated[
    list[str], typer.Argument(metavar="SUT.YAML...", help="The config. A later file changes an earlier.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--config", "-C", metavar="KEY=VALUE", help="Change a key: sweep.min_duration_s=60. Repeatable."),
]


def layers_of(words: list[str], settings: list[str] | None) -> "Layers":
    """Snakemake's users write `--config a=1 b=2`, so a word with `=` after a setting is a setting too."""
    from paretopack.config.layers import SETTING, Layers

    more = [word for word in words if settings and SETTING.fullmatch(word) and not Path(word).exists()]
    if not (named := [Path(word) for word in words if word not in more]):
        raise InputError("Give a config file, such as sut.yaml.")
    return Layers(named, [*(settings or []), *more])


def apart_from_snakemakes(words: list[str], settings: list[str] | None) -> tuple["Layers", list[str]]:
    """For `run`, whose other words go to Snakemake."""
    own = words[:1] + list(itertools.takewhile(_is_config, words[1:]))
    parser = argparse.ArgumentParser("paretopack run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="extend", default=[])
    parser.add_argument("--config", "-C", nargs="+", action="extend", default=[])
    passed, others = parser.parse_known_args(words[len(own) :])
    return layers_of([*own, *passed.configfile], [*(settings or []), *passed.config]), others


def _is_config(word: str) -> bool:
    return not word.startswith("-") and ("=" in word or word.lower().endswith((".yaml", ".yml")))
