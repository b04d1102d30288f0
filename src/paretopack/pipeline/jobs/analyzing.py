"""The stages that turn a run into figures."""

import msgspec

from paretopack.analysis.asked import asked_of
from paretopack.analysis.billing import billing_of
from paretopack.analysis.consistency.examine import examine
from paretopack.analysis.curve import MeasuredPoint
from paretopack.analysis.groups.tasks import has_tasks, tasks_of
from paretopack.analysis.point import figures_of
from paretopack.analysis.prompt_tokens import saved_dataset
from paretopack.base import console, files, text
from paretopack.datasets.prompts import SCRIPT_FILE, saved_labels, saved_trace
from paretopack.loadgen.script import read_index
from paretopack.pipeline.job import Job
from paretopack.pipeline.jobs.partial import after_point
from paretopack.pipeline.jobs.results import load_figures, simulated_mark, stored_run
from paretopack.plan.spec import Decision
from paretopack.report.samples import rate
from paretopack.report.table import figure
from paretopack.submission.checks.offline import OF_OFFLINE
from paretopack.submission.checks.point import OF_FIGURES
from paretopack.submission.checks.records import OF_RECORDS
from paretopack.submission.checks.replies import OF_REPLIES
from paretopack.submission.checks.terms import OF_TERMS
from paretopack.submission.compliance import refuse_errors


def analyze_point(job: Job, point: Decision | None = None) -> None:
    paths, point = job.paths, point or job.point
    stored, label = stored_run(job, point), point.spec.label
    dataset, load = paths.datasets[0], point.spec.load
    asked = asked_of(job.plan, point.spec, saved_trace(dataset))
    with files.staged(paths.table(point.receipt)) as table:
        figures = figures_of(job.plan, point.spec, stored, paths.tokenizer, table, asked)
        script = read_index(dataset / SCRIPT_FILE) if point.spec.is_agentic else []
        figures.consistency = examine(job.plan, point.spec, stored, figures, table, script, asked)
        figures.billing = billing_of(job.plan, stored, table, paths.tokenizer, lambda: saved_dataset(dataset, load))
        if has_tasks(job.plan, point.spec):
            figures.groups = tasks_of(job.plan.config.benchmark.performance.group_by, saved_labels(dataset), table)
    files.write_bytes(paths.figures(point.receipt), msgspec.json.encode(figures))
    for finding in OF_RECORDS.run(None, figures.consistency):
        console.say(f"{label}: {finding.severity}: {finding.message} {finding.remedy}")
    if point.run:
        return
    after_point(job, point)
    shown = figures.published()
    said = [f"{rate(shown.throughput)} samples/s" if figures.worked else f"{figure(shown.system_tps)} tokens/s"]
    if figures.ttft_ns:
        said += [f"{figure(shown.tps_per_user)} per user", f"TTFT P90 {figure(shown.ttft_ms['p90'])} ms"]
    else:
        said += [f"latency P90 {figure(shown.latency_ms['p90'])} ms"]
    said += [f"SLO {'met' if figures.goodput.met else 'missed'}"] if figures.goodput else []
    console.say(
        f"{label}{simulated_mark(job.plan, stored)}: {', '.join(said)} "
        f"({text.count(figures.issued, 'request')} in {text.duration(figures.duration_s)}"
        f"{', steady window' if shown.basis == 'steady_state' else ''})"
    )
    measured = MeasuredPoint(point, stored, figures, [])
    found = [*OF_FIGURES.run(None, measured), *OF_REPLIES.run(None, measured)]
    for finding in (*found, *OF_TERMS.run(None, job.plan.config, measured)):
        console.say(f"{label}: warning: {finding.message} {finding.remedy or ''}")


def check_offline(job: Job) -> None:
    findings = OF_OFFLINE.run(None, job.plan.c_max, *(load_figures(job, point) for point in job.plan.offline_pair))
    if job.plan.config.submission.official:
        refuse_errors(findings)
    for finding in findings:
        console.say(f"Offline: warning: {finding.message} {finding.remedy}")
    files.write_json(job.paths.ordering, msgspec.to_builtins(findings))
