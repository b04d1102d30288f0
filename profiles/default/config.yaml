# Snakemake's own lock outlives `kill -9`; paretopack holds one that does not.
nolock: true
rerun-incomplete: true
# One failed point must not keep the others from being measured.
keep-going: true
# Each path holds a digest of its inputs and of the code, so the other triggers would only repeat work.
rerun-triggers: mtime
drop-metadata: true
scheduler: greedy
