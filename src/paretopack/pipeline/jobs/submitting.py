"""The stages from the points' figures to a checked tree."""

import msgspec

from paretopack.base import files
from paretopack.base.errors import ParetopackError
from paretopack.bundle.excerpt import write_excerpt
from paretopack.pipeline.job import Job
from paretopack.pipeline.jobs.results import load_curve
from paretopack.pipeline.jobs.screening import refuse_secrets_in_tree
from paretopack.submission.compliance import refuse_errors
from paretopack.submission.summary import Summary
from paretopack.submission.tree import handover, write


def assemble_submission(job: Job) -> None:
    curve = load_curve(job)
    if len(models := sorted({measured.model for measured in curve.results})) > 1:
        raise ParetopackError(f"The runs measured different models: {', '.join(models)}. Set endpoint.model.")
    write.write_tree(curve, job.paths.tree)
    refuse_secrets_in_tree(job)


def check_compliance(job: Job) -> None:
    from paretopack.submission.judgement import judge  # the checker is slow to import

    paths = job.paths
    summary = judge(load_curve(job), paths.tree)
    if job.plan.config.submission.official:
        then = f"\n  The tree is in {paths.tree}. With submission.official off, it is signed as it is."
        refuse_errors(summary.findings, then)
    files.write_json(paths.summary, msgspec.to_builtins(summary))


def prepare_upload(job: Job) -> None:
    curve, paths = load_curve(job), job.paths
    official = msgspec.json.decode(paths.summary.read_bytes(), type=Summary).status == "official"
    with files.staged(paths.upload) as folder:
        folder.mkdir(exist_ok=True)
        if not curve.plan.config.work:  # MLPerf Endpoints takes only tokens
            write_excerpt(curve, paths.bundle, handover.copy_tree(curve, paths.tree, folder))
            handover.write_script(curve, folder, official=official)
