"""Checks a bundle: its signature, its digests, and then all that it claims."""

from pathlib import Path

from paretopack.analysis.tries import with_lineage
from paretopack.audit.verify.differences import differences
from paretopack.audit.verify.maker import Maker
from paretopack.audit.verify.opened import Opened, Supplied, open_bundle
from paretopack.audit.verify.recompute import recompute
from paretopack.base import files
from paretopack.base.errors import ParetopackError
from paretopack.base.extras import MissingExtra
from paretopack.base.remedies import cause_of
from paretopack.base.text import one_line
from paretopack.bundle.manifest import CONFIG_FILE, MANIFEST_FILE, SUMMARY_FILE, Manifest, as_ancestor
from paretopack.bundle.seal import check_seal, why_untrusted
from paretopack.bundle.signing.signers import Trusted
from paretopack.bundle.unpack import check_contents
from paretopack.bundle.verdict import Verdict
from paretopack.plan.model import Ancestor
from paretopack.runs.masked import masking_note
from paretopack.submission.summary import read_summary


def verify_bundle(
    bundle: Path, trusted: list[Trusted] | None, folder: Path, supplied: Supplied
) -> tuple[Verdict, Opened | None]:
    """Unpacks into the empty `folder`. Every check runs, whatever the others found. With None, it is not yet signed."""
    verdict, _ = check_seal(bundle, trusted, folder)
    if trusted and verdict.signer and not verdict.trusted:
        verdict.failed.insert(0, f"signer: {why_untrusted(verdict.signer, trusted)}")
    if not verdict.readable:
        return verdict, None
    opened = None
    try:
        opened = open_bundle(folder, supplied)
        verdict.notes += [
            f"{dataset.name} was read as the first release read it. This release may refuse it, or give other prompts."
            for dataset, _ in opened.plan.datasets
            if dataset.reader == 1
        ]
        (maker := Maker(folder, opened.manifest)).check_workflow(verdict)
        lineage = _check_lineage(opened.manifest, supplied, verdict)
        if files.sha256_file(folder / CONFIG_FILE) != opened.manifest.config_sha256:
            verdict.failed.append(f"manifest: it names another {CONFIG_FILE}")
        verdict.notes += filter(None, map(masking_note, opened.runs))
        recompute(opened, maker, verdict)
        runs = [(point.spec, run.sha256) for point, run in zip(opened.plan.results, opened.runs, strict=True)]
        verdict.tries = with_lineage(verdict.tries, lineage, runs)
    except MissingExtra:
        raise
    except Exception as error:  # a stranger's evidence can be wrong in any way, and must fail by name
        cause = cause_of(str(error)) if isinstance(error, ParetopackError) else f"{type(error).__name__}: {error}"
        verdict.failed.append(f"figures: they cannot be recomputed: {one_line(cause.replace(f'{folder}/', ''), 600)}")
    return verdict, opened


def _check_lineage(manifest: Manifest, supplied: Supplied, verdict: Verdict) -> list[Ancestor]:
    """Returns it with the figures of those that are at hand, which an older manifest does not list."""
    verdict.lineage = manifest.changes()
    parent = manifest.lineage[-1].runs.values() if manifest.lineage else ()
    for entry in manifest.runs:
        if entry.inherited and entry.sha256 not in parent:
            verdict.failed.append(f"lineage: the run at concurrency {entry.concurrency} is not of the earlier bundle")
    at_hand = supplied.bundles() if manifest.lineage else {}
    lineage = []
    for listed in manifest.lineage:
        if listed.sha256 in at_hand:
            lineage.append(_check_ancestor(listed, at_hand[listed.sha256], verdict))
        else:
            lineage.append(listed)
            verdict.not_checked.append(f"What the earlier bundle {listed.sha256[:16]} held: give it with --data.")
    return lineage


def _check_ancestor(listed: Ancestor, bundle: Path, verdict: Verdict) -> Ancestor:
    kept, name = check_contents(bundle, Verdict()), f"lineage: the earlier bundle {listed.sha256[:16]}"
    summary = read_summary(kept[SUMMARY_FILE], "The earlier bundle's summary")
    found = as_ancestor(listed.sha256, listed.signer, Manifest.model_validate_json(kept[MANIFEST_FILE]), summary)
    if listed.figures and any(differences(listed.figures, found.figures)):
        verdict.failed.append(f"{name} had other figures than are listed")
    if found.runs == listed.runs and listed.extra_runs in (None, found.extra_runs):
        verdict.passed.append(f"{name} held the runs that are listed")
    else:
        verdict.failed.append(f"{name} held other runs than are listed")
    return found
