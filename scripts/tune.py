from paretopack.pipeline.forks import run_job

run_job(snakemake, "tuning.finish_tuning")
