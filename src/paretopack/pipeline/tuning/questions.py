"""The questions of the accuracy screen, and who scores them."""

from dataclasses import dataclass
from pathlib import Path

from paretopack.config.accuracy import AccuracyDataset
from paretopack.datasets.prompts import Samples, saved_samples
from paretopack.measure.trial import drawn
from paretopack.plan.model import Plan

# The reference client scores only its own whole runs. Ours come near enough to hold one setting against another.
_STAND_INS = {
    "boxed_math_extractor": "boxed",
    "abcd_extractor": "choice",
    "legacy_mlperf_deepseek_r1": "boxed",
    "rouge": "rouge",
    "string_match": "exact",
}
_SLACK = {"pass_at_1": 0.1, "rouge": 0.1}  # any other is too unlike ours to be held against a target


@dataclass(frozen=True)
class Questions:
    numbers: list[int]
    samples: Samples  # just those
    size: int  # of the whole dataset
    scored_as: AccuracyDataset | None  # None: only the length of the answers is compared
    slack: float  # how far its score may lie from the one that the full run gets


def questions_of(plan: Plan, dataset: AccuracyDataset, folder: Path) -> Questions:
    assert plan.config.tune
    every = saved_samples(folder)
    if not every.prompts:
        from paretopack.measure.reference.quick import rehearsed_questions  # slow to import

        prompts = rehearsed_questions(plan, dataset)
        every = Samples(prompts, _clients_answers(plan, dataset, len(prompts)))
    numbers = drawn(len(every.prompts), plan.config.tune.questions, str(plan.seeds.seeds["sample_index_rng_seed"]))
    few = Samples([every.prompts[n] for n in numbers], [every.answers[n] for n in numbers if every.answers])
    changes: dict[str, object] = {"repeats": 1}
    if dataset.client_scores:
        scorer = _STAND_INS.get(dataset.extractor or "") or _STAND_INS.get(dataset.scorer)
        changes |= {"scorer": scorer if few.answers else None, "options": {}, "predefined": None, "extractor": None}
    if dataset.judge:
        changes |= {"scorer": None}
    slack = _SLACK.get(dataset.scorer, 1.0) if dataset.client_scores else 0.0
    scored_as = dataset.model_copy(update=changes)
    return Questions(numbers, few, len(every.prompts), scored_as if scored_as.scorer and numbers else None, slack)


def _clients_answers(plan: Plan, dataset: AccuracyDataset, size: int) -> list[list[str]]:
    """From the table that the client has saved of a dataset that it fetched."""
    import pyarrow.parquet as pq  # slow to import

    name, column = (dataset.predefined or "").partition("::")[0], dataset.answer_column
    for path in sorted(Path(plan.config.output, "dataset_cache", name).rglob("*.parquet")):
        if (file := pq.ParquetFile(path)).metadata.num_rows == size and column in file.schema_arrow.names:
            return [[str(answer)] for answer in file.read([column])[column].to_pylist()]
    return []
