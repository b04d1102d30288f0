"""Runs the real graph's jobs in the test's own process.

Snakemake starts a Python for each job, which is most of a small run's time. Here it only reads the Snakefile and says
which jobs are due, and their scripts run in that order. Tests of signals, locks and scheduling use `Project.snakemake`.
"""

import contextlib
import io
import logging
import runpy
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

from snakemake import api
from snakemake.settings.enums import Quietness, RerunTrigger

from paretopack.base import console
from paretopack.base.errors import ParetopackError
from paretopack.pipeline.command import hand_over
from paretopack.pipeline.forks import stage_named
from paretopack.pipeline.job import Job
from paretopack.pipeline.paths import Paths
from paretopack.pipeline.startup import begin, plan_to_run
from paretopack.plan.quick import as_quick
from paretopack.plan.tuning_space import as_tuning
from paretopack.system.source import workflow_folder


def run_stages(config, target="all"):
    """The exit status, and all that was said."""
    with contextlib.redirect_stdout(said := io.StringIO()), contextlib.redirect_stderr(said):
        try:
            succeeded = run_plan(plan_to_run(config), target)
        except ParetopackError as error:
            console.say(str(error))
            succeeded = False
    return int(not succeeded), said.getvalue()


def run_plan(plan, target):
    paths, waiting = Paths(plan), _due_jobs(plan, target)
    plan = {"quick": as_quick, "tune": as_tuning}.get(target, replace)(plan)
    begin(replace(plan, signs=target == "all"), paths)
    failed = []
    while ready := [job for job in waiting if not any(other in waiting + failed for other in job["after"])]:
        waiting.remove(job := max(ready, key=lambda job: job["priority"]))
        if _status_of(job, paths):
            failed.append(job)
        else:
            assert all(map(Path.exists, job["output"])), "the job and its rule disagree on a path"
    return not failed


def _status_of(job, paths):
    with mock.patch("paretopack.pipeline.forks.run_job") as called:
        runpy.run_path(job["script"], {"snakemake": mock.Mock()})
    return Job.thawed(paths.frozen_plan, **job["wildcards"]).run(stage_named(called.call_args.args[1]))


def _due_jobs(plan, target):
    hand_over(plan)
    quiet = api.OutputSettings(dryrun=True, quiet={Quietness.ALL}, skip_plugin_handlers=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), api.SnakemakeApi(quiet) as snakemake:
        logging.getLogger("snakemake.logging").handlers.clear()
        loaded = snakemake.workflow(api.ResourceSettings(cores=1), snakefile=workflow_folder() / "Snakefile")
        loaded.dag(api.DAGSettings(targets={target}, rerun_triggers={RerunTrigger.MTIME}))
        workflow = loaded._workflow
        workflow._prepare_dag(forceall=False, ignore_incomplete=True, lock_warn_only=True)
        workflow._build_dag()
        workflow.dag.update_priority()
        due = {
            job: {
                "script": str(Path(job.rule.basedir.get_path_or_uri(secret_free=True), job.rule.script)),
                "wildcards": dict(job.wildcards.items()),
                "output": list(map(Path, job.output)),
                "priority": job.priority,
            }
            for job in workflow.dag.needrun_jobs()
        }
        for job, described in due.items():
            described["after"] = [due[other] for other in workflow.dag.job_dependencies(job) if other in due]
    return list(due.values())
