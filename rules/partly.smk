# Targets that do only a part of the plan, and sign nothing. Out: a table, or what is left to measure.

from paretopack.plan.quick import quick_starts

starts = [points[0].receipt for points in quick_starts(pipeline.plan)]


rule try_start:
    """Try one start command, with a little of each load and a few accuracy questions. On a cluster, it is one job."""
    input:
        rules.preflight.output,
        rules.describe_system.output,
        rules.fetch_tokenizer.output,
        paths.datasets,
    output:
        paths.tried("{receipt}"),
    log:
        paths.log("try_start-{receipt}"),
    priority: lambda wildcards: len(starts) - starts.index(wildcards.receipt)
    conda:
        "../envs/paretopack.yaml"
    resources:
        **pipeline.cluster.quick_resources(),
    params:
        plan=pipeline.frozen_plan,
    script:
        "../scripts/try_start.py"


rule quick:
    """Show what each start command did. It fails if any of them did."""
    input:
        [paths.tried(receipt) for receipt in starts],
    log:
        paths.log("quick"),
    localrule: True
    conda:
        "../envs/paretopack.yaml"
    resources:
        client=1,
    params:
        plan=pipeline.frozen_plan,
    script:
        "../scripts/quick.py"


rule some_points:
    """Measure the points that `run --points` names, and say what is left."""
    input:
        paths.of_chosen_points(pipeline.plan),
    log:
        paths.log("some_points"),
    localrule: True
    conda:
        "../envs/paretopack.yaml"
    resources:
        client=1,
    params:
        plan=pipeline.frozen_plan,
    script:
        "../scripts/some_points.py"
