from paretopack.pipeline.job import run_job
from paretopack.pipeline.submitting import package_bundle

run_job(snakemake, package_bundle)
