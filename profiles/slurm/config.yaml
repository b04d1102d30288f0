# Each point is a Slurm job. docs/clusters.md says how to add your site's partition, account and accelerators.
executor: slurm
jobs: 4
# A shared file system may show another node's files late.
latency-wait: 120
set-resources:
  # Whole nodes, so that nothing else disturbs a measurement, and no limit on memory of Snakemake's guessing.
  measure_point: &whole_nodes
    slurm_extra: "'--exclusive'"
    mem_mb: 0
  measure_group: *whole_nodes
  search_load: *whole_nodes
  try_start: *whole_nodes
  run_trials: *whole_nodes
