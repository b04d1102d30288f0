# In: a passed preflight. Out: a run in the store, which no rule declares, and a receipt for it.


rule measure_point:
    """Start the server, warm up, measure and ask the accuracy questions. On a cluster, this is the point's job."""
    input:
        pipeline.measuring_inputs,
    output:
        paths.receipt("{receipt}"),
    log:
        paths.log("measure_point-{receipt}"),
    wildcard_constraints:
        receipt=pipeline.receipts(measured=True),
    priority: pipeline.measuring_priority
    conda:
        "../envs/paretopack.yaml"
    resources:
        **pipeline.cluster.resources(),
    params:
        plan=pipeline.frozen_plan,
    script:
        "../scripts/measure_point.py"


rule keep_point:
    """Write the receipt of a stored run, or adopt one that was made by hand."""
    input:
        pipeline.measuring_inputs,
    output:
        paths.receipt("{receipt}"),
    log:
        paths.log("keep_point-{receipt}"),
    wildcard_constraints:
        receipt=pipeline.receipts(measured=False),
    priority: pipeline.measuring_priority
    localrule: True
    conda:
        "../envs/paretopack.yaml"
    resources:
        client=1,
    params:
        plan=pipeline.frozen_plan,
    script:
        "../scripts/measure_point.py"


rule measure_group:
    """Measure, analyze and score the points that share one start of the server. On a cluster, they are one job."""
    input:
        rules.preflight.output,
        rules.describe_system.output,
        rules.prepare_warmup.output,
        rules.fetch_tokenizer.output,
        paths.datasets,
    output:
        paths.group("{group}"),
    log:
        paths.log("measure_group-{group}"),
    priority: pipeline.group_priority
    conda:
        "../envs/paretopack.yaml"
    resources:
        **pipeline.cluster.resources(),
    params:
        plan=pipeline.frozen_plan,
    script:
        "../scripts/measure_group.py"


rule search_load:
    """Find the highest load that meets the SLO. It measures, analyzes and scores its trials, one after another."""
    input:
        rules.preflight.output,
        rules.describe_system.output,
        rules.prepare_warmup.output,
        rules.fetch_tokenizer.output,
        paths.datasets,
    output:
        paths.search,
    log:
        paths.log("search_load"),
    conda:
        "../envs/paretopack.yaml"
    resources:
        **pipeline.cluster.resources(),
    params:
        plan=pipeline.frozen_plan,
    script:
        "../scripts/search_load.py"
