"""What the Snakemake rules call: the plan, its paths, and one function for each rule."""
