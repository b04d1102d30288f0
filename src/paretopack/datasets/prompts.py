"""From a dataset's rows to prompts and right answers."""

import hashlib
import json
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import msgspec

from paretopack import files, placeholders
from paretopack.config.benchmark import AccuracyDataset, Dataset
from paretopack.datasets.tables import Row, read_rows, same_column
from paretopack.errors import InputError
from paretopack.loadgen.spec import Prompt

PROMPTS_FILE = "prompts.jsonl"
_ANSWERS_FILE = "answers.json"
_DEFAULT_COLUMN = "prompt"


@dataclass(frozen=True)
class Samples:
    prompts: list[Prompt]
    answers: list[str]  # empty for a performance dataset
    places: list[str]  # where each sample stands in the file

    def digest(self) -> str:
        return hashlib.sha256(encode_prompts(self.prompts)).hexdigest()

    def save(self, folder: Path) -> None:
        files.write_bytes(folder / PROMPTS_FILE, encode_prompts(self.prompts))
        files.write_json(folder / _ANSWERS_FILE, self.answers)


def encode_prompts(prompts: list[Prompt]) -> bytes:
    return msgspec.json.Encoder().encode_lines(prompts)


def saved_answers(folder: Path) -> list[str]:
    answers: list[str] = json.loads((folder / _ANSWERS_FILE).read_bytes())
    return answers


def read_samples(dataset: Dataset, path: Path) -> Samples:
    name = dataset.file_name
    columns = placeholders.text_names(dataset.template) if dataset.template else [dataset.prompt or _DEFAULT_COLUMN]
    answer = [dataset.answer] if isinstance(dataset, AccuracyDataset) else []
    samples = Samples([], [], [])
    for row in read_rows(path, name, dataset.file_format, columns + answer):
        if dataset.template:
            prompt = placeholders.fill_text(dataset.template, {c: _cell(row, c, may_be_empty=True) for c in columns})
        else:
            prompt = _cell(row, columns[0])
        samples.prompts.append(Prompt(prompt))
        samples.answers.extend(_cell(row, column) for column in answer)
        samples.places.append(row.where)
    if not samples.prompts:
        raise InputError(f"{name} holds no samples. Add at least one.")
    return samples


def _cell(row: Row, column: str, *, may_be_empty: bool = False) -> str:
    names = [column] if column in row.cells else [n for n in row.cells if same_column(n) == same_column(column)]
    if len(names) != 1:
        present = ", ".join(name for name in row.cells if name.strip())
        raise InputError(f"{row.where}: there is no column '{column}' here. Name one of: {present}.")
    value = row.cells[names[0]]
    if isinstance(value, bool | int | float | Decimal):
        value = str(value).lower() if value == value else None  # NaN marks a gap
    if value is None or (isinstance(value, str) and not value.strip() and not may_be_empty):
        raise InputError(f"{row.where}: '{column}' is empty. Fill it in, or remove the row.")
    if not isinstance(value, str):
        raise InputError(f"{row.where}: '{column}' holds a {type(value).__name__}. Name a column that holds text.")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InputError(f"{row.where}: '{column}' holds half of a character, such as \\ud83d. Mend it.") from None
    return value
