from paretopack.pipeline.job import run_job
from paretopack.pipeline.measuring import measure_point

run_job(snakemake, measure_point)
