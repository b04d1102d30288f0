"""The stages before the first measurement."""

import shutil
from pathlib import Path

import msgspec

from paretopack import __version__, files
from paretopack.datasets import download, tokenizer
from paretopack.datasets.prompts import PROMPTS_FILE, encode_prompts
from paretopack.datasets.synthetic import warmup_prompts
from paretopack.errors import ParetopackError
from paretopack.loadgen.requests import read_prompts
from paretopack.pipeline.job import Job
from paretopack.pipeline.paths import DATASET_FILE
from paretopack.pipeline.planning import read_dataset
from paretopack.system import source
from paretopack.system.facts import Client
from paretopack.system.hardware import capture_host


def describe_system(job: Job) -> None:
    src = job.plan.config.submission.src
    pipeline = source.git_state(source.workflow_folder())
    client = Client(capture_host(), __version__, pipeline, source.git_state(Path(src)) if src else None)
    files.write_bytes(job.paths.system, msgspec.json.encode(client))


def fetch_dataset(job: Job) -> None:
    identity = job.wildcards["dataset"]
    dataset, facts = job.plan.datasets[job.paths.dataset_ids.index(identity)]
    original = download.download(dataset.source, facts.sha256) if dataset.is_remote else Path(dataset.source)
    with files.staged(job.paths.dataset(identity)) as folder:
        folder.mkdir()
        copy = shutil.copyfile(original, folder / DATASET_FILE)
        if files.sha256_file(copy) != facts.sha256:
            raise ParetopackError(f"{original} changed while the pipeline ran. Run again.")
        read_dataset(dataset, copy).save(folder)


def fetch_tokenizer(job: Job) -> None:
    tokenizer.fetch_tokenizer(job.plan.config.benchmark.tokenizer, job.plan.inputs["tokenizer"], job.paths.tokenizer)


def prepare_warmup(job: Job) -> None:
    performance = read_prompts(job.paths.datasets[0] / PROMPTS_FILE)
    with files.staged(job.paths.warmup) as folder:
        folder.mkdir()
        for point in job.plan.pending:
            seed = f"{job.plan.seeds.seeds['model_seed']}:c{point.concurrency}"
            prompts = warmup_prompts(performance, point.warmup_requests, seed)
            (folder / job.paths.warmup_prompts(point).name).write_bytes(encode_prompts(prompts))
