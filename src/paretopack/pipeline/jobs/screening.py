"""Keeps secrets out of what is measured, handed on and signed."""

from pathlib import Path

from paretopack.base import console, files, secrets
from paretopack.base.errors import InputError, ParetopackError
from paretopack.base.secret_scan import how_to_mark, listed
from paretopack.bundle import screening
from paretopack.config.types import absolute
from paretopack.pipeline.job import Job
from paretopack.plan.config_secrets import scanner_for
from paretopack.plan.model import Plan
from paretopack.plan.own_server import server_block
from paretopack.runs.masked import write_masked
from paretopack.runs.stored import StoredRun, load_run
from paretopack.system.target import known_secrets

_LARGEST_KEPT_FILE = 1 << 20


def refuse_secrets_in_server_files(plan: Plan) -> None:
    """Those that the run's copy would not mask. A file that a stored run used is left alone, and is masked in the
    bundle: editing it would measure that run again."""
    if not plan.config.server:
        return
    used = {digest for p in plan.decisions if p.run and p.spec.server for digest in p.spec.server.files.values()}
    paths = {
        absolute(name, Path(block.workdir))
        for point in plan.to_measure
        if point.spec.server and (block := server_block(plan.config, point.spec))
        for name, digest in point.spec.server.files.items()
        if digest not in used
    }
    scanner, findings = scanner_for(plan.config), []
    for path in sorted(paths):
        if path.stat().st_size > _LARGEST_KEPT_FILE or secrets.holds_private_key(content := path.read_bytes()):
            continue
        hidden = [*secrets.literals_in(content.decode(errors="replace")), *known_secrets(plan.config)]
        with path.open("rb") as file:
            findings += [(f"{path}:{one.line}", one) for one in scanner.in_file(file) if one.value not in hidden]
    if findings:
        raise InputError(
            f"server.files holds what looks like a secret, and it goes into the bundle:{listed(findings)}\n"
            f"  Take it out, and pass it in a variable.\n  {how_to_mark(findings)}"
        )


def mask_runs(job: Job, runs: list[StoredRun]) -> None:
    """A run of an earlier bundle is signed already, and must stay as it is."""
    config, scanner, changed = job.plan.config, scanner_for(job.plan.config), set[str]()
    with files.staged(job.paths.masked) as folder:
        folder.mkdir()
        for stored in (stored for stored in runs if stored.sha256 not in job.plan.inherited):
            changed.update(write_masked(stored, scanner, folder / stored.name, with_texts=config.bundles_responses))
    if changed:
        console.say(
            f"Note: stored runs hold what looks like a secret, in {', '.join(sorted(changed))}. "
            f"It is masked in the tree and the bundle, and stays in {job.plan.store.folder}."
        )


def as_published(job: Job, stored: StoredRun) -> StoredRun:
    copy = job.paths.masked / stored.name
    return load_run(copy) if copy.is_dir() else stored


def refuse_secrets_in_tree(job: Job) -> None:
    """The folders to upload are copies of its files."""
    _refuse(job.paths.tree, screening.secrets_in_tree(job.paths.tree, scanner_for(job.plan.config), _datasets(job)))


def refuse_secrets_in_bundle(job: Job) -> None:
    bundle = job.paths.bundle
    _refuse(bundle, screening.secrets_in_bundle(bundle, scanner_for(job.plan.config), _datasets(job)))


def _datasets(job: Job) -> list[str]:
    return [facts.sha256 for _, facts in job.plan.datasets]


def _refuse(written: Path, findings: screening.Findings) -> None:
    if findings:
        files.remove(written)
        raise ParetopackError(
            f"The result holds what looks like a secret, so it was not signed:{listed(findings)}\n"
            f"  Take it out of the file that it came from. Nothing needs to be measured again.\n"
            f"  {how_to_mark(findings)}"
        )
