from paretopack.pipeline.job import run_job
from paretopack.pipeline.submitting import render_report

run_job(snakemake, render_report)
