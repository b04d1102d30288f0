"""Which paretopack made a bundle, and whether the workflow that it carries is that version's."""

import re
from functools import cached_property
from pathlib import Path

from paretopack.base import files
from paretopack.base.text import one_line
from paretopack.bundle.dependencies import pinned_requirements
from paretopack.bundle.manifest import REQUIREMENTS_FILE, Manifest
from paretopack.bundle.verdict import Verdict
from paretopack.system.source import source_files

# The `source_sha256` of earlier versions. Add each release's when the next one begins.
_EARLIER = (
    "ae279cab3ade2d630ec1d0467b812dfa42cd97939d08259d3b2fc8b22247f58e",  # the first commit of format 1 that is kept
    "be857254950c6afcb1ebef7ee1fbb8b7629274dad2d629e80e62ef75995bb4da",  # a805944
)
_NOT_SOURCE = re.compile(r"inputs/.*|sut\.yaml|requirements\.txt", re.DOTALL)
_PIN = re.compile(r"([a-z0-9][a-z0-9-]*)==([\w.+!-]+)")
_NAMED = 6


def listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(one_line(name, 200) for name in names[:_NAMED]) + more


def _source_in(folder: Path) -> dict[str, Path]:
    found = files.files_under(folder / "workflow")
    return {name: path for name, path in found.items() if not _NOT_SOURCE.fullmatch(name)}


def changed_code(folder: Path) -> list[str]:
    """The files in which the bundle's paretopack differs from the installed one."""
    ours, theirs = files.digests(source_files()), files.digests(_source_in(folder))
    return [name for name in {**ours, **theirs} if theirs.get(name) != ours.get(name)]


class Maker:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self._manifest = folder, manifest
        self._source, self.changed = _source_in(folder), changed_code(folder)
        self._sha256 = files.sha256_json(files.digests(self._source))

    @cached_property
    def is_installed(self) -> bool:
        """By its code, or by its own word. All that it wrote must then be just what is written today."""
        said = self._manifest.source_sha256 == files.sha256_json(files.digests(source_files()))
        return said or not any(name.startswith("src/") for name in self.changed)

    @property
    def is_earlier(self) -> bool:
        """A version of ours, with every file unchanged."""
        return self._sha256 in _EARLIER

    def text_under(self, folder: str, *, without: tuple[str, ...] = ()) -> str:
        """Its source in one folder of the package, to search in. It is never run."""
        lead = f"src/paretopack/{folder}"
        chosen = (path for name, path in self._source.items() if name.startswith(lead) and not name.endswith(without))
        return "\n".join(path.read_bytes().decode(errors="replace") for path in chosen)

    def check_workflow(self, verdict: Verdict) -> None:
        """Plain Snakemake would run these files, and pip would install those packages."""
        is_as_named = self._sha256 == self._manifest.source_sha256
        if is_as_named and (self.is_earlier or not self.changed):
            whose = "an earlier release" if self.changed else "the installed paretopack"
            verdict.passed.append(f"workflow: the Snakefile, rules, scripts and source are those of {whose}")
        else:
            what = "It is of no version known here" if is_as_named else "It is not the source that its manifest names"
            # Of an unknown version, the files that Snakemake starts with matter most.
            names = sorted(self.changed, key=lambda name: name.startswith("src/"))
            where = f", and differs from the installed one in {listed(names)}" if names else ""
            verdict.not_checked.append(
                f"workflow/: {what}{where}. Read it before you run it. `reproduce` runs none of it."
            )
        self._check_requirements(verdict)

    def _check_requirements(self, verdict: Verdict) -> None:
        """Other versions of the same packages are only noted, since each machine has its own."""
        if not (path := self.folder / REQUIREMENTS_FILE).is_file():
            verdict.not_checked.append(f"{REQUIREMENTS_FILE}: it is missing. Ask the submitter for it.")
            return
        ours, lines = dict(_PIN.findall(pinned_requirements())), path.read_bytes().decode(errors="replace").splitlines()
        theirs = {pin[1]: pin[2] for line in lines if (pin := _PIN.fullmatch(line)) and pin[1] in ours}
        problems = []
        if self._manifest.requirements_sha256 not in (None, files.sha256_file(path)):
            problems.append("it is not the file that its manifest names")
        if foreign := [
            repr(line) for line in lines if line.partition("==")[0] not in theirs or not _PIN.fullmatch(line)
        ]:
            problems.append(f"it holds {listed(foreign)}, which the installed paretopack does not need")
        if problems:
            verdict.not_checked.append(
                f"{REQUIREMENTS_FILE}: {', and '.join(problems)}. Read it before you install it."
            )
        if other := [
            f"{name} {theirs.get(name, 'absent')} (here {ours[name]})"
            for name in ours
            if theirs.get(name) != ours[name]
        ]:
            # A package that is only absent may be one that a later version came to need.
            other.sort(key=lambda said: " absent " in said)
            verdict.notes.append(f"{REQUIREMENTS_FILE} differs from the packages installed here: {listed(other)}.")
