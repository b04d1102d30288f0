from paretopack.pipeline.forks import run_job

run_job(snakemake, "sharing.measure_group")
