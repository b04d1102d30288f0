"""The user's own grader: its files, and running it."""

import contextlib
import os
import re
import shlex
import time
from pathlib import Path

from paretopack.base import files, text
from paretopack.base.errors import InputError
from paretopack.base.watched import log_tail, run_command
from paretopack.config.accuracy import Grader
from paretopack.config.judge import JudgeServer
from paretopack.config.sut import Sut
from paretopack.scorers import NotGraded
from paretopack.system.target import known_secrets

_LARGEST_NAMED_BYTES = 1 << 20  # a larger file that the command names is a program or a model


def grader_files(grader: Grader | JudgeServer) -> dict[str, Path]:
    """Those that the config lists and those that the command names, by their names in its folder."""
    folder, found = Path(grader.workdir), {}
    with contextlib.suppress(ValueError):
        for name in map(os.path.normpath, shlex.split(grader.run)):
            plain = not name.startswith("/") and not re.search(r"(^|/)\.", name)
            if plain and os.path.isfile(path := folder / name) and path.stat().st_size <= _LARGEST_NAMED_BYTES:
                found[name] = path
    for name in map(os.path.normpath, grader.files):
        if name.startswith(("/", "..")) or not (folder / name).is_file():
            raise InputError(f"command.files: there is no file {name} within {folder}.")
        found[name] = folder / name
    return found


def graders_identity(config: Sut) -> str:
    graders = [dataset.program for dataset in config.benchmark.accuracy if dataset.program]
    return files.sha256_json([[grader.run, files.digests(grader_files(grader))] for grader in graders])


def run_grader(config: Sut, grader: Grader, given: Path, marks: Path) -> None:
    command = f"(\n{grader.run}\n) < {shlex.quote(str(given))} > {shlex.quote(str(marks))}"
    log, deadline = marks.with_suffix(".log"), time.monotonic() + grader.timeout_s
    status = run_command(command, grader.workdir, log, known_secrets(config), lambda: time.monotonic() > deadline)
    if status is None:
        raise NotGraded(f"the command took longer than its timeout_s, {grader.timeout_s:g} s")
    if status:
        said = "".join(f": {text.one_line(line, 200)}" for line in log_tail(log)[-1:])
        raise NotGraded(f"the command exited with status {status}{said.replace(grader.workdir, '.')}")
