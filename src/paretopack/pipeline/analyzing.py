"""The stage that turns a run into figures."""

import msgspec

from paretopack import console, files, text
from paretopack.analysis.metrics import analyze
from paretopack.analysis.tokens import TokenCounter
from paretopack.errors import ParetopackError
from paretopack.loadgen.records import read_batches
from paretopack.pipeline.job import Job
from paretopack.pipeline.results import simulated_mark, stored_run
from paretopack.report.table import figure
from paretopack.submission.checks import point_warnings
from paretopack.submission.curve import MeasuredPoint


def analyze_point(job: Job) -> None:
    paths, point = job.paths, job.point
    stored = stored_run(paths, point)
    outcome = stored.performance.outcome
    with files.staged(paths.table(point.receipt)) as table:
        records = read_batches(stored.checked(stored.performance.file))
        figures = analyze(records, TokenCounter(paths.tokenizer), table)
        if not figures or (figures.issued, figures.succeeded) != (outcome.issued, outcome.succeeded):
            raise ParetopackError(f"the records in {stored.folder} do not add up to the counts in its run.json.")
    files.write_bytes(paths.figures(point.receipt), msgspec.json.encode(figures))
    if point.run:
        return
    metrics = figures.metrics()
    console.say(
        f"{point.label}{simulated_mark(job.plan, stored)}: {figure(metrics['system_tps'])} tokens/s, "
        f"{figure(metrics['tps_per_user'])} per user, TTFT P90 {figure(metrics['ttft_ms']['p90'])} ms "
        f"({text.count(figures.issued, 'request')} in {text.duration(figures.duration_s)})"
    )
    for _, message, remedy in point_warnings(MeasuredPoint(point, stored, figures, [])):
        console.say(f"{point.label}: warning: {message} {remedy or ''}")
