"""From a dataset's rows to prompts and right answers."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from paretopack.base import files
from paretopack.base.errors import InputError
from paretopack.config.datasets import Dataset
from paretopack.datasets.conversations import read_conversations
from paretopack.datasets.facts import Amounts, DatasetFacts, Selection
from paretopack.datasets.images import Images
from paretopack.datasets.labels import Labels
from paretopack.datasets.selection import Sample, Selected
from paretopack.datasets.trace.playback import Playback
from paretopack.loadgen.inputs import Blobs, write_inputs
from paretopack.loadgen.requests import read_prompts
from paretopack.loadgen.script import ScriptWriter
from paretopack.loadgen.spec import Prompt

PROMPTS_FILE = "prompts.jsonl"
SCRIPT_FILE = "conversations"
TRACE_FILE = "trace.jsonl"
INPUTS_FILE = "inputs"
_FACTS_FILE = "facts.json"
_ANSWERS_FILE = "answers.json"
_LABELS_FILE = "labels.json"


@dataclass(frozen=True)
class Samples:
    prompts: list[Prompt] = field(default_factory=list)  # a conversation has its opening
    answers: list[list[str]] = field(default_factory=list)  # the right ones of each sample, or of each turn
    places: list[str] = field(default_factory=list)  # where each sample stands in the file
    images: dict[str, str] = field(default_factory=dict)  # the digests of the files beside it that were read
    script: ScriptWriter | None = None  # these two are for conversations
    delay_s: float = 0.0
    selection: Selection | None = None
    rows: list[int] = field(default_factory=list)  # each sample's number among the file's rows, from 1
    playback: Playback | None = None  # of a trace, whose `prompts` are the steady points' sample of it
    blobs: Blobs = field(default_factory=dict)
    labels: list[Labels] = field(default_factory=list)

    def facts(self, sha256: str) -> DatasetFacts:
        amounts = Amounts()
        for prompt in self.prompts:
            amounts.add(prompt)
        sent = self.script.content() if self.script else encode_prompts(self.prompts)
        return DatasetFacts(
            sha256=sha256,
            samples=len(self.prompts),
            prompts_sha256=hashlib.sha256(sent).hexdigest(),
            images_sha256=files.sha256_json(self.images) if self.images else None,
            turns=self.script.turns if self.script else None,
            delay_s=self.delay_s,
            selection=self.selection,
            trace=self.playback.facts if self.playback else None,
            amounts=_if_any(amounts),
        )

    def save(self, folder: Path, facts: DatasetFacts) -> None:
        files.write_json(folder / _FACTS_FILE, facts.model_dump())
        files.write_bytes(folder / PROMPTS_FILE, encode_prompts(self.prompts))
        files.write_json(folder / _ANSWERS_FILE, self.answers)
        files.write_json(folder / _LABELS_FILE, self.labels)
        if self.blobs:
            write_inputs(folder / INPUTS_FILE, self.blobs)
        if self.script:
            files.write_bytes(folder / SCRIPT_FILE, self.script.content())
        if self.playback:
            with files.staged(folder / TRACE_FILE) as scratch, scratch.open("wb") as file:
                file.writelines(self.playback.lines())


def _if_any(amounts: Amounts) -> Amounts | None:
    return None if amounts == Amounts() else amounts


def saved_inputs(folder: Path) -> str | None:
    return str(path) if (path := folder / INPUTS_FILE).is_file() else None


def encode_prompts(prompts: list[Prompt]) -> bytes:
    return msgspec.json.Encoder().encode_lines(prompts)


def saved_samples(folder: Path) -> Samples:
    answers = json.loads((folder / _ANSWERS_FILE).read_bytes())
    return Samples(read_prompts(folder / PROMPTS_FILE), answers, labels=saved_labels(folder))


def saved_labels(folder: Path) -> list[Labels]:
    return msgspec.json.decode((folder / _LABELS_FILE).read_bytes(), type=list[Labels])


def saved_trace(folder: Path) -> Iterator[bytes]:
    """Its lines. The file is opened for the first."""
    with (folder / TRACE_FILE).open("rb") as file:
        yield from file


def saved_facts(folder: Path) -> DatasetFacts:
    return DatasetFacts.model_validate_json((folder / _FACTS_FILE).read_bytes())


def token_ids(prompt: Prompt) -> list[int]:
    return list(map(int, prompt.text.split()))


def read_samples(dataset: Dataset, path: Path, folder: Path | None = None) -> Samples:
    """Images are found in `folder`, or else beside the file."""
    if dataset.is_trace:
        playback = Playback(dataset, path)
        if dataset.samples not in (len(playback.steady), playback.facts.requests):
            _check_count(dataset, playback.rows, playback.rows)
        return Samples(playback.steady, selection=playback.selection, playback=playback)
    if dataset.is_agentic:
        found = read_conversations(path, dataset.file_name)
        samples = Samples(found.openings, found.replies, script=found.script, delay_s=found.delay_s)
        rows = len(samples.prompts)
    else:
        kept = list(selected := Selected(dataset, path, images := _images(dataset, folder or path.parent)))
        samples = Samples(
            [sample.prompt for sample in kept],
            [sample.answers for sample in kept],
            [sample.where for sample in kept],
            images.files,
            selection=selected.selection,
            rows=[sample.number for sample in kept],
            blobs={name: make for sample in kept for name, make in sample.blobs.items()},
            labels=[sample.labels for sample in kept],
        )
        rows = selected.count
    _check_count(dataset, len(samples.prompts), rows)
    return samples


def read_facts(dataset: Dataset, path: Path, check: Callable[[Sample], None] = lambda _: None) -> DatasetFacts:
    """Those of `read_samples`, without keeping the samples. `check` sees each."""
    sha256 = files.sha256_file(path)
    if dataset.is_agentic or dataset.is_trace:
        return read_samples(dataset, path).facts(sha256)
    selected = Selected(dataset, path, images := _images(dataset, path.parent))
    digest, count, amounts = hashlib.sha256(), 0, Amounts()
    for sample in selected:
        check(sample)
        digest.update(encode_prompts([sample.prompt]))
        amounts.add(sample.prompt)
        count += 1
    _check_count(dataset, count, selected.count)
    facts = Samples(images=images.files, selection=selected.selection).facts(sha256)
    return facts.model_copy(
        update={"samples": count, "prompts_sha256": digest.hexdigest(), "amounts": _if_any(amounts)}
    )


def _images(dataset: Dataset, folder: Path) -> Images:
    return Images(None if dataset.is_remote else folder)


def _check_count(dataset: Dataset, count: int, rows: int) -> None:
    """`samples` may count the file's rows, or those that are used."""
    if not count:
        raise InputError(f"{dataset.file_name} holds no samples. Add at least one.")
    if dataset.samples not in (None, count, rows):
        raise InputError(
            f"{dataset.file_name} holds {rows:,} samples, not {dataset.samples:,}. "
            "`samples` only checks the count. Fix it, or use `subsample` for a part of the file."
        )
