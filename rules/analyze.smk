# In: a point's receipt. Out: its figures and its scores, from the evidence alone.


rule analyze_point:
    """Count the tokens, and compute the point's metrics."""
    input:
        paths.receipt("{receipt}"),
        rules.fetch_tokenizer.output,
        paths.datasets[0],
    output:
        paths.figures("{receipt}"),
        paths.table("{receipt}"),
    log:
        paths.log("analyze_point-{receipt}"),
    priority: 2000  # ahead of the next measurement, so that results show as they come
    localrule: True
    conda:
        "../envs/paretopack.yaml"
    resources:
        client=1,
    params:
        plan=pipeline.frozen_plan,
    script:
        "../scripts/analyze_point.py"


rule score_accuracy:
    """Score the point's answers. A missed target fails the job."""
    input:
        paths.receipt("{receipt}"),
        rules.fetch_tokenizer.output,
        paths.datasets,
    output:
        paths.scores("{receipt}"),
    log:
        paths.log("score_accuracy-{receipt}"),
    priority: 2000
    localrule: True
    conda:
        "../envs/paretopack.yaml"
    resources:
        client=1,
    params:
        plan=pipeline.frozen_plan,
    script:
        "../scripts/score_accuracy.py"


rule check_offline:
    """Hold a dedicated Offline run to the throughput at C_max, as soon as both exist."""
    input:
        paths.awaited([paths.figures(p.receipt) for p in pipeline.plan.offline_pair]),
    output:
        paths.ordering,
    log:
        paths.log("check_offline"),
    priority: 2000
    localrule: True
    conda:
        "../envs/paretopack.yaml"
    resources:
        client=1,
    params:
        plan=pipeline.frozen_plan,
    script:
        "../scripts/check_offline.py"
