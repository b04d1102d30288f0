"""From one row to one prompt, and its right answers."""

import re
from pathlib import Path
from string import ascii_uppercase

from paretopack.base import placeholders
from paretopack.base.errors import InputError
from paretopack.config.accuracy import AccuracyDataset
from paretopack.config.datasets import Dataset
from paretopack.datasets.images import Images
from paretopack.datasets.inputs.attach import input_columns, whole_answer
from paretopack.datasets.messages import read_messages
from paretopack.datasets.readers.json_rows import lists_of_records
from paretopack.datasets.readers.rows import MISSING, Row, Wanted, look_up, same_column
from paretopack.datasets.readers.tables import read_rows
from paretopack.datasets.trace.columns import USUAL
from paretopack.loadgen.spec import Prompt

_DEFAULT_COLUMN = "prompt"
_NO_CHOICE = ("", "N/A")  # what fills a list up to the longest. MMLU-Pro's own scripts drop it too


class SingleTurns:
    def __init__(self, dataset: Dataset, path: Path, images: Images) -> None:
        self._dataset, self._images = dataset, images
        self._column = dataset.prompt or dataset.tokens or dataset.messages or _DEFAULT_COLUMN
        own = placeholders.text_names(dataset.template) if dataset.template else [self._column]
        own = own if dataset.has_text else []
        self._texts = [] if dataset.tokens or dataset.messages else [name for name in own if name != dataset.choices]
        columns = [*own, *placeholders.text_names(dataset.system or ""), *dataset.images, *input_columns(dataset)]
        columns += filter(None, [dataset.choices])
        self._answer = _answer_column(dataset, path, columns) if isinstance(dataset, AccuracyDataset) else []
        self.wanted = _wanted(dataset, columns + self._answer)
        in_other_form = dataset.template or dataset.messages or dataset.tokens or not dataset.has_text
        self._is_structured = isinstance(dataset, AccuracyDataset) and dataset.has_structured_answers
        self._is_plain = not (in_other_form or self.wanted.guesses or isinstance(dataset, AccuracyDataset))
        self._numbers = self._others = 0

    def read(self, row: Row, *, is_first: bool) -> tuple[Prompt, list[str]]:
        dataset, messages = self._dataset, None
        if {"conversation_id", "turn", "role"} <= row.cells.keys() and row.cells["role"] in ("assistant", "tool"):
            raise InputError(f"{row.where}: this row is a reply within a conversation. Set `format: agentic`.")
        if is_first and self._is_plain:
            self._refuse_if_a_trace(row)
        if not self.wanted.guesses:
            self._refuse_if_ambiguous(row, is_first)
        if not dataset.has_text:
            text = ""
        elif dataset.template:
            text = self._filled(dataset.template, row)
        elif dataset.messages:
            text, messages = read_messages(row, self._column, guesses=self.wanted.guesses)
        elif dataset.choices:
            text = f"{row.text(self._column)}\n{_lettered(row, dataset.choices)}"
        else:
            text = _tokens(row, self._column) if dataset.tokens else row.text(self._column)
        if self._is_plain and text.strip().isdecimal():
            self._numbers += 1
        else:
            self._others += 1
        shown = tuple(url for column in dataset.images for url in self._images.in_cell(row, column))
        system = self._filled(dataset.system, row) if dataset.system else None
        if self._is_structured:
            answers = [whole_answer(row, column, dataset) for column in self._answer]
        else:
            answers = [right for column in self._answer for right in row.texts(column)]
        if dataset.choices:
            first = getattr(dataset, "options", {}).get("first_choice")
            _check_letters(row, answers, first, len(_choices(row, dataset.choices)))
        return Prompt(text, system or None, messages, shown, tokens=bool(dataset.tokens)), answers

    def _filled(self, template: str, row: Row) -> str:
        cells = {
            column: _lettered(row, column) if column == self._dataset.choices else row.text(column, may_be_empty=True)
            for column in placeholders.text_names(template)
        }
        return placeholders.fill_text(template, cells)

    def _refuse_if_a_trace(self, row: Row) -> None:
        """One that is read as a dataset of prompts."""
        names = set(map(same_column, row.cells))
        if (value := look_up(row.cells, self._column)) is not MISSING:
            if str(value).strip().isdecimal() and re.search("tok|len", self._column, re.IGNORECASE):
                raise self._numbers_as_prompts(row.where)
        elif not self._dataset.is_trace and all(
            names & set(map(same_column, USUAL[key])) for key in ("time", "input_tokens")
        ):
            raise InputError(
                f"{row.where}: there is no column '{self._column}', but a time and a length. Set `format: trace`."
            )

    def finish(self) -> None:
        """One prompt may be a number. Where all are, the column holds something else."""
        if self._numbers > 1 and not self._others:
            raise self._numbers_as_prompts(self._dataset.file_name)

    def _numbers_as_prompts(self, where: str) -> InputError:
        return InputError(
            f"{where}: '{self._column}' holds numbers, which would be sent as the prompts. To replay recorded lengths, "
            "set `format: trace` and remove `prompt`; `trace.input_tokens` names such a column. "
            f"To send the numbers, use `template: '{{{self._column}}}'`."
        )

    def _refuse_if_ambiguous(self, row: Row, is_first: bool) -> None:
        """What may as well be several samples, or none."""
        if row.is_whole_file and (keys := lists_of_records(row.cells, self.wanted.columns)):
            raise InputError(
                f"{row.where}: this is one record, but it also holds a list of records. "
                f"Set `records: {keys[0]}` to read those, or put the one record in brackets."
            )
        for column in self._texts:
            if not isinstance(value := look_up(row.cells, column), list) or len(value) < 2:
                continue
            # In a request to OpenAI's completions API, a list is a batch.
            if row.is_whole_file or (column == _DEFAULT_COLUMN and "model" in row.cells):
                raise InputError(
                    f"{row.where}: the list in '{column}' could be {len(value):,} prompts, or the parts of one. "
                    f"For a prompt each, set `records: {column}`. For one prompt, join them in the file."
                )
            is_bare = is_first and len(row.cells) == 1
            if is_bare and same_column(column) in (same_column(one) for one in value if isinstance(one, str)):
                raise InputError(f"{row.where}: this list looks like a table's header. Save the table as CSV.")


def _wanted(dataset: Dataset, columns: list[str]) -> Wanted:
    return Wanted(columns, dataset.records, guesses=dataset.reader == 1)


def _answer_column(dataset: AccuracyDataset, path: Path, columns: list[str]) -> list[str]:
    """A grader of the user's own may need no right answer, so the usual column may then be absent."""
    if dataset.judge and not dataset.answer:
        return []
    if dataset.command and not dataset.answer:
        rows = read_rows(path, dataset.file_name, dataset.file_format, _wanted(dataset, columns))
        first = next((row for row in rows if isinstance(row, Row)), None)
        if first is None or look_up(first.cells, dataset.answer_column) is MISSING:
            return []
    return [dataset.answer_column]


def _choices(row: Row, column: str) -> list[str]:
    if not isinstance(listed := row.structure(column), list):
        inner = f", such as {column}.text" if isinstance(listed, dict) and "text" in listed else ""
        raise row.error(f"""'{column}' holds no list of choices, as in ["red", "blue"]. Name one that does{inner}.""")
    cells = {column: ["" if one is None else one for one in listed]}
    choices = [text.strip() for text in Row(row.where, cells).texts(column, may_be_empty=True)]
    while choices and choices[-1] in _NO_CHOICE:
        choices.pop()
    if not all(choices):  # to drop it would move the letters after it
        raise row.error(f"a choice in '{column}' is empty. Fill it in, or remove the row.")
    if not 2 <= len(choices) <= len(ascii_uppercase):
        raise row.error(f"'{column}' must hold 2 to {len(ascii_uppercase)} choices. Fix it, or remove the row.")
    return choices


def _lettered(row: Row, column: str) -> str:
    return "\n".join(f"{letter}. {text}" for letter, text in zip(ascii_uppercase, _choices(row, column), strict=False))


def _check_letters(row: Row, answers: list[str], first: object, choices: int) -> None:
    if any(len(answer) == 1 and answer in ascii_uppercase[choices:] for answer in map(str.strip, answers)):
        raise row.error("the right answer is a letter that none of the choices gets. Fix it, or remove the row.")
    places = [int(answer) for answer in map(str.strip, answers) if answer.isdecimal() and len(answer) < 10]
    if isinstance(first, int) and any(place - first >= choices for place in places):
        raise row.error("the right answer is a number that none of the choices gets. Check `first_choice`.")


def _tokens(row: Row, column: str) -> str:
    """A list, or a cell of a CSV file that spells one."""
    value = row.value(column)
    if any(isinstance(item, dict | list) for item in (value if isinstance(value, list) else [value])):
        value = ""
    ids = list(map(str, value)) if isinstance(value, list) else str(value).strip("[] ").replace(",", " ").split()
    if not ids or not all(word.isascii() and word.isdecimal() and len(word) < 10 for word in ids):
        raise row.error(f"'{column}' holds no list of token ids. Name a column that does.")
    return " ".join(word.lstrip("0") or "0" for word in ids)
