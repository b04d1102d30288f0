"""The last scan for secrets: of the tree before it is handed on, and of the bundle before it is signed."""

import json
import re
import tarfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from paretopack.base import files
from paretopack.base.secret_scan import Found, Scanner
from paretopack.bundle.manifest import CONFIG_FILE
from paretopack.config.yaml_reader import read_yaml
from paretopack.submission.tree.implementation import secrets_in_file

# Prompts, responses and vocabularies may hold any string. The report only shows the summary and the details.
_NOT_SCANNED = re.compile(
    r"report\.html|SHA256SUMS|(tables|verdicts)/.*|workflow/inputs/(data|tokenizer)/.*"
    r"|workflow/(?!inputs/|sut\.yaml$).*"  # paretopack's own source
    r"|runs/[^/]+/[^/]+/([^/]*\.jsonl(\.zst)?|monitor/values\.zst"
    r"|client/(?!(config|point)\.yaml$|report\.txt$|.*\.log$).*)"
)
Findings = list[tuple[str, Found]]


def secrets_in_bundle(bundle: Path, scanner: Scanner, datasets: Collection[str]) -> Findings:
    """`datasets` are digests, for a copy that lies in the submitter's source."""
    findings: Findings = []
    with tarfile.open(bundle) as archive:
        for member in archive:
            name = member.name.partition("/")[2]
            if not _NOT_SCANNED.fullmatch(name) and (file := archive.extractfile(member)):
                findings += _secrets_in(name, file, scanner, datasets)
    return findings


def secrets_in_tree(tree: Path, scanner: Scanner, datasets: Collection[str]) -> Findings:
    findings: Findings = []
    for name, path in files.files_under(tree).items():
        with path.open("rb") as file:
            findings += _secrets_in(f"submission/{name}", file, scanner, datasets)
    return findings


def _secrets_in(name: str, file: IO[bytes], scanner: Scanner, datasets: Collection[str]) -> Iterator[tuple[str, Found]]:
    yield from ((name, found) for found in scanner.in_text(name))
    if name == CONFIG_FILE:
        document = read_yaml(file.read().decode(errors="replace"), name)
        yield from ((document.where(place), found) for place, found in scanner.in_data(document.data))
    elif re.fullmatch(r"runs/[^/]+/[^/]+/run\.json", name):
        yield from ((name, found) for _, found in scanner.in_data(json.load(file)))
    else:
        yield from secrets_in_file(name, file, scanner, datasets)
