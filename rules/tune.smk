# In: a passed preflight. Out: trials in the store, which no rule declares, and the tuned file beside the config.


rule run_trials:
    """Try what the strategy asks for, until it has ended. On a cluster, several of these jobs run side by side."""
    input:
        rules.preflight.output,
        rules.describe_system.output,
        rules.fetch_tokenizer.output,
        paths.datasets,
    output:
        paths.lane("{lane}"),
    log:
        paths.log("run_trials-{lane}"),
    conda:
        "../envs/paretopack.yaml"
    resources:
        **pipeline.cluster.lane_resources(),
    params:
        plan=pipeline.frozen_plan,
    script:
        "../scripts/run_trials.py"


rule tune:
    """Choose the points, and write the tuned file and the report. Neither is an output, so no failure deletes one."""
    input:
        lambda wildcards: [paths.lane(name) for name in pipeline.cluster.lanes()],
    log:
        paths.log("tune"),
    localrule: True
    conda:
        "../envs/paretopack.yaml"
    resources:
        client=1,
    params:
        plan=pipeline.frozen_plan,
    script:
        "../scripts/tune.py"
