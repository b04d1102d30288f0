# From an LLM endpoint to a signed bundle: snakemake --cores 8 --configfile sut.yaml

from snakemake.utils import min_version

from paretopack.pipeline.cluster import WHOLE_CLIENT
from paretopack.pipeline.lifecycle import Pipeline

min_version("9.27")

pipeline = Pipeline(workflow, config)
paths = pipeline.paths

workflow.register_resource("client", WHOLE_CLIENT)


include: "rules/prepare.smk"
include: "rules/measure.smk"
include: "rules/analyze.smk"
include: "rules/submit.smk"
include: "rules/bundle.smk"
include: "rules/partly.smk"
include: "rules/tune.smk"


onstart:
    pipeline.start()


onsuccess:
    pipeline.tell_spending()


onerror:
    pipeline.failed(log)
    pipeline.tell_spending()


results = [
    *rules.package_bundle.output,
    *rules.render_report.output,
    *rules.prepare_upload.output,
    *rules.check_compliance.output,
    *rules.assemble_submission.output,
    *paths.receipts,
    *paths.analyses,
    *paths.datasets,
    paths.tokenizer,
]


rule all:
    """Point `latest` at this plan's results and print the summary. It has no output, so it always runs."""
    default_target: True
    input:
        rules.sign_bundle.output,
        pipeline.signing_inputs,
        results,
    log:
        paths.log("all"),
    localrule: True
    conda:
        "envs/paretopack.yaml"
    resources:
        client=1,
    params:
        plan=pipeline.frozen_plan,
    script:
        "scripts/all.py"


rule unsigned:
    """As `all`, for a machine that holds no key. `paretopack sign` finishes the bundle elsewhere."""
    input:
        results,
    log:
        paths.log("unsigned"),
    localrule: True
    conda:
        "envs/paretopack.yaml"
    resources:
        client=1,
    params:
        plan=pipeline.frozen_plan,
    script:
        "scripts/all.py"
