from paretopack.pipeline.job import run_job
from paretopack.pipeline.preflight import preflight

run_job(snakemake, preflight)
