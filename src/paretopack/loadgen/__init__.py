"""The built-in load generator. It knows nothing of MLPerf or Snakemake."""
