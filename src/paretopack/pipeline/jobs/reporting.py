"""The stages that show the result."""

import shlex

import msgspec

from paretopack.base import files
from paretopack.base.errors import ParetopackError
from paretopack.bundle.signing import keys
from paretopack.pipeline.job import Job
from paretopack.pipeline.jobs.results import load_curve
from paretopack.pipeline.jobs.screening import as_published
from paretopack.pipeline.jobs.tries import all_tries
from paretopack.plan.serving import history
from paretopack.report import ages, exports, html, terminal
from paretopack.submission.details import details_bytes
from paretopack.submission.summary import Summary
from paretopack.submission.tree import handover


def render_report(job: Job) -> None:
    paths = job.paths
    files.write_bytes(paths.details, details := details_bytes(curve := load_curve(job), all_tries(job, curve)))
    files.write_bytes(paths.report, html.render_report(paths.summary.read_bytes(), details))
    summary = msgspec.json.decode(paths.summary.read_bytes(), type=Summary)
    exports.write_points(summary, paths.points_csv)
    exports.write_requests(summary, [paths.table(point.receipt) for point in job.plan.results], paths.requests)


def publish(job: Job) -> None:
    """Point `latest` at this plan's results, having made sure that they are of the runs that serve it."""
    paths, plan = job.paths, job.plan
    result = msgspec.json.decode(paths.summary.read_bytes(), type=Summary)
    serving = [history(plan, point.spec).serving(point.accuracy) for point in plan.results]
    digests = [stored and as_published(job, stored).sha256 for stored in serving]
    if digests != [point.run_sha256 for point in result.every_run]:
        raise ParetopackError(f"{paths.build} was not made from the runs in the store. Delete it, and run again.")
    for stored in filter(None, serving):  # this may be the only job that runs
        for name in stored.run.files:
            stored.checked(name)
    with files.staged(paths.latest) as link:
        link.symlink_to(paths.build.relative_to(paths.output))
    files.remove(paths.partial)
    files.remove(paths.last_good)
    terminal.print_what_matters(result)
    if all(point.run for point in plan.decisions) and not plan.search:
        terminal.print_item(ages.nothing_measured(result.every_run), "")
    _print_places(job, result)
    terminal.print_figures(result)


def _print_places(job: Job, result: Summary) -> None:
    paths, plan = job.paths, job.plan
    bundle = paths.latest / paths.bundle.name
    print(f"Report: {paths.latest / paths.report.name}\nBundle: {bundle}")
    if plan.signs:
        public_key = keys.public_key_path(keys.signing_key_path(plan.config.submission.signing_key))
        print("Check:  " + shlex.join(["paretopack", "verify", str(bundle), "--signer", str(public_key)]))
    elif not paths.signature.exists():
        print("It is not signed. Where the key is: paretopack sign bundle.tar.gz --key KEY")
    if load_curve(job).by_reference_client:
        official = result.status == "official"
        lead = "To upload" if official else "MLCommons would reject this result. To try the upload, marked as a test"
        script = shlex.join(["sh", str(paths.latest / paths.upload.name / handover.SCRIPT)])
        print(f"\n{lead}, export PRISM_USER_API_TOKEN and run:\n  {script}")
