"""Files that paretopack would not have put in a bundle. The signature covers them, but no check reads them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paretopack.analysis.curve import IMPLEMENTATION, Curve
from paretopack.analysis.scoring.grader import grader_files
from paretopack.analysis.scoring.judging import sheets_of
from paretopack.audit.verify.claims import leaves
from paretopack.audit.verify.maker import listed
from paretopack.audit.verify.opened import TOKENIZER_FOLDER, Opened
from paretopack.base import files
from paretopack.bundle import package
from paretopack.bundle.manifest import CONFIG_FILE
from paretopack.bundle.verdict import Verdict
from paretopack.datasets.tokenizer import tokenizer_files
from paretopack.plan.config_secrets import only_secrets_moved
from paretopack.runs.masked import masking_note
from paretopack.runs.run import RUN_FILE, SERVER_FILES
from paretopack.runs.verdicts import sheet_path

_INPUTS = "workflow/inputs/"
_SERVER = f"{_INPUTS}server/"


def check_files(opened: Opened, curve: Curve, verdict: Verdict) -> None:
    """The tree, and the workflow's source, are compared elsewhere."""
    found, expected = files.files_under(opened.folder), set(_expected(opened))
    expected |= {
        sheet_path(opened.folder, s).resolve() for one in curve.results for s in sheets_of(one.scores).values()
    }
    strays = [
        name
        for name, path in found.items()
        if path.resolve() not in expected
        and (name.startswith(_INPUTS) or not name.startswith(("submission/", "workflow/")))
    ]
    source = f"submission/{curve.root}/{IMPLEMENTATION}/"
    if own := [name for name in found if name.startswith(source) and name != f"{source}README.md"]:
        if opened.plan.config.submission.src:
            verdict.notes.append(f"{source} is the submitter's own source. No figure comes from it.")
        else:
            strays += own
    strays += [
        name
        for name, path in found.items()
        if name.startswith(_INPUTS)
        and path.name == "README.md"
        and path.resolve() in _notices(opened)
        and not _is_notice(path)
    ]
    if strays:
        verdict.not_checked.append(
            f"{listed(strays)}: paretopack does not write this, and no evidence stands for it. Do not rely on it."
        )
    for name, digests in _server_files(opened).items():
        if name not in found or files.sha256_file(found[name]) not in digests:
            verdict.failed.append(f"{name}: it is not the file that the runs kept")
    if other := list(_started_otherwise(opened)):
        verdict.not_checked.append(
            f"{CONFIG_FILE}: its server's command or variables are not those of the run at {listed(other)}. "
            "Read them with `reproduce --list-commands` before you trust them."
        )


def _started_otherwise(opened: Opened) -> Iterator[str]:
    """An inherited run may have had an earlier command, and a masked copy no longer shows its own."""
    for point, stored in zip(opened.plan.results, opened.runs, strict=True):
        then, now = _command_in(stored.run.facts), _command_in(point.spec.facts)
        excused = stored.by_hand or stored.sha256 in opened.plan.inherited or masking_note(stored)
        if then != now and not excused and not ("start" in then and "start" in now and only_secrets_moved(then, now)):
            yield point.spec.label


def _command_in(facts: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in (facts.get("server") or {}).items() if name != "files"}


def _expected(opened: Opened) -> Iterator[Path]:
    folder, plan = opened.folder, opened.plan
    paths = [folder / name for name in (*package.TOP_FILES, *_server_files(opened))]
    for stored in (*opened.runs, *opened.asides.values()):
        paths += [stored.folder / name for name in (RUN_FILE, *stored.run.files)]
    paths += [folder / entry.table for entry in opened.manifest.results if not opened.manifest.responses]
    paths += tokenizer_files(folder / TOKENIZER_FOLDER).values()
    # Whatever key names a file: reading the config has made each path whole.
    named = (value for value in leaves(plan.config.model_dump(mode="json")) if isinstance(value, str))
    paths += [Path(value) for value in named if value.startswith((str(folder), str(folder.resolve())))]
    for (dataset, _), samples in zip(plan.datasets, opened.samples, strict=True):
        paths += [Path(dataset.source or "").parent / image for image in (samples.images if samples else ())]
    for dataset in plan.config.benchmark.accuracy:
        paths += grader_files(dataset.program).values() if dataset.program else []
    return (path.resolve() for path in (*paths, *_notices(opened)))


def _notices(opened: Opened) -> list[Path]:
    """The READMEs that keep a command's folder from being empty, unless the submitter's own file has that name."""
    config = opened.plan.config
    graders = [dataset.program for dataset in config.benchmark.accuracy if dataset.program]
    folders = [grader.workdir for grader in graders if "README.md" not in grader_files(grader)]
    if config.server and f"{_SERVER}README.md" not in _server_files(opened):
        folders.append(config.server.workdir)
    return [Path(folder, "README.md").resolve() for folder in folders]


def _is_notice(path: Path) -> bool:
    return path.read_bytes() in (
        b"The %s command runs in this folder.\n" % whose for whose in (b"grader's", b"server's start")
    )


def _server_files(opened: Opened) -> dict[str, set[str]]:
    """Those that a rerun starts the server with. Each has the digests under which the runs kept it."""
    kept: dict[str, set[str]] = {}
    for stored in opened.runs if opened.plan.config.server else ():
        for name, sealed in stored.run.files.items():
            if name.startswith(lead := f"{SERVER_FILES}/"):
                kept.setdefault(_SERVER + name.removeprefix(lead), set()).add(sealed.sha256)
    return kept
