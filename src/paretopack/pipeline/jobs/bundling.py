"""The stages that pack and sign."""

import json

from paretopack.base import files
from paretopack.bundle import package
from paretopack.bundle.signing import keys, sign
from paretopack.datasets.prompts import saved_facts
from paretopack.pipeline.derived import drop_stale_signature, refuse_damage
from paretopack.pipeline.job import Job
from paretopack.pipeline.jobs.results import load_curve
from paretopack.pipeline.jobs.screening import refuse_secrets_in_bundle
from paretopack.pipeline.paths import DATASET_FILE, IMAGES_FOLDER


def package_bundle(job: Job) -> None:
    paths = job.paths
    refuse_damage(paths, paths.packed)
    originals = [folder / DATASET_FILE for folder in paths.datasets]
    tables = [paths.table(point.receipt) for point in job.plan.results]
    facts = list(map(saved_facts, paths.datasets))
    images = [files.files_under(folder / IMAGES_FOLDER) for folder in paths.datasets]
    parts = package.Parts(paths.build, paths.tree, paths.tokenizer, originals, images, facts, tables)
    manifest = package.package_bundle(load_curve(job), parts, paths.bundle)
    refuse_secrets_in_bundle(job)
    drop_stale_signature(paths)
    files.write_json(paths.manifest, manifest)


def sign_bundle(job: Job) -> None:
    paths = job.paths
    refuse_damage(paths, [paths.bundle, paths.manifest])
    key = keys.load_private_key(keys.signing_key_path(job.plan.config.submission.signing_key))
    sign.sign_bundle(paths.bundle, json.loads(paths.manifest.read_bytes()), key)
