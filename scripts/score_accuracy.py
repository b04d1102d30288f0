from paretopack.pipeline.job import run_job
from paretopack.pipeline.scoring import score_accuracy

run_job(snakemake, score_accuracy)
