from paretopack.pipeline.analyzing import analyze_point
from paretopack.pipeline.job import run_job

run_job(snakemake, analyze_point)
