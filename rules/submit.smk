# In: every point's figures and scores. Out: the official tree, the summary, the report and the folders to upload.


rule assemble_submission:
    """Write the official tree."""
    input:
        paths.analyses,
        paths.datasets,
        rules.fetch_tokenizer.output,
    output:
        directory(paths.tree),
    log:
        paths.log("assemble_submission"),
    localrule: True
    conda:
        "../envs/paretopack.yaml"
    resources:
        client=1,
    params:
        plan=pipeline.frozen_plan,
    script:
        "../scripts/assemble_submission.py"


rule check_compliance:
    """Run the official checker and our own checks, and write the summary with their findings."""
    input:
        rules.assemble_submission.output,
        paths.analyses,
        paths.datasets,
        rules.fetch_tokenizer.output,
    output:
        paths.summary,
    log:
        paths.log("check_compliance"),
    localrule: True
    conda:
        "../envs/paretopack.yaml"
    resources:
        client=1,
    params:
        plan=pipeline.frozen_plan,
    script:
        "../scripts/check_compliance.py"


rule render_report:
    """Write the report, and the timelines and histograms that it shows, and its tables for other tools."""
    input:
        rules.check_compliance.output,
        paths.analyses,
        paths.datasets,
        rules.fetch_tokenizer.output,
    output:
        paths.details,
        report(paths.report, category="Results"),
        paths.points_csv,
        paths.requests,
    log:
        paths.log("render_report"),
    localrule: True
    conda:
        "../envs/paretopack.yaml"
    resources:
        client=1,
    params:
        plan=pipeline.frozen_plan,
    script:
        "../scripts/render_report.py"


rule prepare_upload:
    """Write one run folder for each point, as MLCommons' tool takes them, and the script that uploads them."""
    input:
        paths.bundle,
        rules.assemble_submission.output,
        rules.check_compliance.output,
        paths.analyses,
        paths.datasets,
        rules.fetch_tokenizer.output,
    output:
        directory(paths.upload),
    log:
        paths.log("prepare_upload"),
    localrule: True
    conda:
        "../envs/paretopack.yaml"
    resources:
        client=1,
    params:
        plan=pipeline.frozen_plan,
    script:
        "../scripts/prepare_upload.py"
