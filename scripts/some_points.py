from paretopack.pipeline.forks import run_job

run_job(snakemake, "trying.show_rest")
