"""What else decides the system that a run measures. It is not in the key, so that no stored run's key moves.

A run records its setup, and serves a point only while every entry that both have is the same. The names of the
entries are shown to the user.
"""

import contextlib
import os
import re
import shlex
from pathlib import Path

from paretopack.base import files, secrets
from paretopack.config import urls
from paretopack.config.sut import Sut
from paretopack.plan import allocation
from paretopack.plan.own_server import server_block
from paretopack.plan.spec import PointSpec
from paretopack.system.target import known_secrets

NODES = "the number of nodes"
FILE = "./"  # before the name of each
_LARGEST_SCRIPT_BYTES = 1 << 20
_SETTINGS = (".sh", ".bash", ".py", ".yaml", ".yml", ".toml", ".json", ".jinja", ".conf", ".ini", ".env")
# These differ from shell to shell, or from job to job.
_INCIDENTAL = re.compile(r"PATH|LD_LIBRARY_PATH|HOME|USER|(OLD)?PWD|TMPDIR|HOSTNAME|(SLURMD?|PARETOPACK|SSH|XDG)_\w+")


def setup_of(config: Sut, spec: PointSpec, workdir: str) -> dict[str, str]:
    known = sorted(re.sub(r"(?<=//)localhost\b", "127.0.0.1", urls.base_url(url)) for url in config.endpoint.url)
    found = {"the number of URLs": str(len(known))} if config.system.id else {}
    if not (config.server and spec.server):
        return found
    found |= {} if config.system.id else {"endpoint.url": _mark(known)}
    found |= {"server.workdir": _mark(workdir), NODES: str(allocation.nodes(config, spec))}
    listed = spec.server.files
    if len(set(map(os.path.basename, listed))) < len(listed):  # the key cannot tell these apart
        found["server.files"] = _mark(list(listed.values()))
    for name, path in _named_files(config, spec).items():
        found[FILE + name] = files.sha256_file(path)
    hidden = known_secrets(config)
    for name in set(re.findall(r"\$\{?([A-Za-z_]\w*)", spec.server.start)) - set(spec.server.env):
        if not (_INCIDENTAL.fullmatch(name) or secrets.looks_secret(name) or os.environ.get(name) in hidden):
            found[f"${name}"] = _mark(os.environ.get(name, ""))
    return dict(sorted(found.items()))


def files_in(setup: dict[str, str]) -> list[str]:
    return [name.removeprefix(FILE) for name in setup if name.startswith(FILE)]


def _named_files(config: Sut, spec: PointSpec) -> dict[str, Path]:
    """Scripts and settings that the start command names, beyond `server.files`."""
    block = server_block(config, spec)
    assert block
    assert spec.server
    words, found = shlex.shlex(spec.server.start, posix=True, punctuation_chars=True), {}
    words.whitespace_split = True
    with contextlib.suppress(ValueError):  # a quote that is left open, as in a here-document
        for word in words:
            path = Path(block.workdir, name := os.path.normpath(word.rpartition("=")[2]))
            if os.path.isfile(path) and _is_script(path, name) and name not in map(os.path.normpath, spec.server.files):
                found[name] = path
    return found


def _is_script(path: Path, name: str) -> bool:
    """A program that is installed elsewhere is software, which a run discloses."""
    if path.stat().st_size > _LARGEST_SCRIPT_BYTES or not os.access(path, os.R_OK):
        return False
    return name.endswith(_SETTINGS) or (not os.path.isabs(name) and path.read_bytes().startswith(b"#!"))


def _mark(value: object) -> str:
    """Enough to show a change, and too little to give a path or a secret away."""
    return files.sha256_json(value)[:6]
