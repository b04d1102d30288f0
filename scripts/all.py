from paretopack.pipeline.job import run_job
from paretopack.pipeline.submitting import publish

run_job(snakemake, publish)
