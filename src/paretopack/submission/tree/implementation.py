"""The submitter's own source, which goes into the tree."""

import hashlib
import io
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from paretopack.analysis.scoring.grader import grader_files
from paretopack.base import files
from paretopack.base.errors import InputError, ParetopackError
from paretopack.base.secret_scan import Found, Scanner, how_to_mark, listed, pieces
from paretopack.plan.config_secrets import scanner_for
from paretopack.plan.model import Plan
from paretopack.system.source import implementation_files
from paretopack.system.target import known_secrets

MAX_SOURCE_BYTES = 256 << 20
_SHORTEST_SOUGHT = 8  # a shorter secret turns up in source code by chance
_VOCABULARIES = ("tokenizer.json", "vocab.json", "merges.txt", "tiktoken.model", "tokenizer.model")
_EACH = "src/"


def submitted_files(plan: Plan) -> dict[str, Path]:
    """The files of `submission.src`, less the config, the signing key and the output, should they lie there."""
    config = plan.config
    if config.submission.src is None:
        return {}
    private = [Path(p).resolve() for p in (plan.config_file, config.submission.signing_key, config.output) if p]
    found = {
        name: path
        for name, path in implementation_files(Path(config.submission.src)).items()
        if not any(path.resolve().is_relative_to(other) for other in private)
    }
    if sum(path.stat().st_size for path in found.values()) > MAX_SOURCE_BYTES:
        raise InputError(f"submission.src holds more than {MAX_SOURCE_BYTES >> 20} MiB. Move weights and data out.")
    return found


def source_digests(plan: Plan) -> dict[str, str]:
    """For `Plan.inputs`: of the whole source, and of each file, so that one which changes can be named."""
    digests = files.digests(submitted_files(plan))
    return {"src": files.sha256_json(digests)} | {_EACH + name: digest for name, digest in digests.items()}


def refuse_secrets(plan: Plan) -> None:
    """In the user's files that go into the bundle as they are. They must still be those that were planned."""
    _refuse_changes(plan)
    scanner, datasets = scanner_for(plan.config), [facts.sha256 for _, facts in plan.datasets]
    sought = [secret for secret in known_secrets(plan.config) if len(secret) >= _SHORTEST_SOUGHT]
    graders = [path for d in plan.config.benchmark.accuracy if d.program for path in grader_files(d.program).values()]
    findings: list[tuple[str, Found]] = []
    first = None
    for path in (*submitted_files(plan).values(), *graders):
        content = path.read_bytes()
        found = list(secrets_in_file(str(path), io.BytesIO(content), scanner, datasets))
        known = [Found(secret, "a secret from the environment") for secret in sought if secret.encode() in content]
        findings += found or [(str(path), one) for one in known if one.mark not in plan.config.bundle.not_secret]
        first = first or (path if findings else None)
    if findings:
        raise InputError(
            f"{first} holds a secret, and goes into the bundle:{listed(findings)}\n"
            f"  Take it out. That measures nothing again.\n  {how_to_mark(findings)}"
        )


def secrets_in_file(
    name: str, file: IO[bytes], scanner: Scanner, datasets: Collection[str]
) -> Iterator[tuple[str, Found]]:
    """A vocabulary may hold any string, and so may a file whose digest is among `datasets`."""
    if Path(name).name in _VOCABULARIES or not (found := scanner.in_file(file)):
        return
    file.seek(0)
    digest = hashlib.sha256()
    for piece in pieces(file):
        digest.update(piece)
    if digest.hexdigest() not in datasets:
        yield from ((f"{name}:{one.line}", one) for one in found)


def _refuse_changes(plan: Plan) -> None:
    now = source_digests(plan)
    changed = [name for name in sorted({*now, *plan.inputs}) if now.get(name) != plan.inputs.get(name)]
    if names := [name.removeprefix(_EACH) for name in changed if name.startswith(_EACH)]:
        more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
        raise ParetopackError(
            f"{', '.join(names[:3])}{more} in submission.src changed while the pipeline ran.\n"
            "  Keep a log outside that folder, or list it in .gitignore if the folder is under Git. "
            "Then run again; nothing is measured twice."
        )
