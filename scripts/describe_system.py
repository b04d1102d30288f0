from paretopack.pipeline.job import run_job
from paretopack.pipeline.preparing import describe_system

run_job(snakemake, describe_system)
