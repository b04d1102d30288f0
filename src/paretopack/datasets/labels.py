"""The cells that say which group a sample is in, and which question it is. They never change which rows are used."""

import unicodedata
from collections.abc import Callable, Iterator

from paretopack.base.errors import InputError
from paretopack.base.text import one_line
from paretopack.config.accuracy import AccuracyDataset
from paretopack.config.datasets import Dataset
from paretopack.datasets.readers.rows import MISSING, BadRow, Row, look_up

Labels = dict[str, str]  # one sample's, by column as the config spells it. Empty where the row has no such cell
_MOST_GROUPS = 500


class LabelReader:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._id = dataset.id if isinstance(dataset, AccuracyDataset) else None
        self.columns = list(dict.fromkeys([*dataset.group_by, *filter(None, [self._id])]))
        self._values: dict[str, set[str]] = {column: set() for column in dataset.group_by}
        self._present = ""

    def read(self, row: Row) -> Labels:
        if not self.columns:
            return {}
        self._present = self._present or one_line(", ".join(name for name in row.cells if name.strip()), 2000)
        labels = {column: _label(row, column) for column in self.columns}
        if self._id and not labels[self._id]:
            raise InputError(f"{row.where}: there is no id in '{self._id}'. The columns are: {self._present}.")
        for column, values in self._values.items():
            values.add(labels[column])
            if len(values) > _MOST_GROUPS:
                raise InputError(f"{row.where}: '{column}' has over {_MOST_GROUPS} values. Group by one with fewer.")
        return labels

    def finish(self) -> None:
        for column, values in self._values.items():
            if values == {""}:
                raise InputError(
                    f"{self._dataset.file_name}: no row has a value in '{column}', which `group_by` names. "
                    f"The columns are: {self._present}."
                )


def twins_without_pairs(datasets: list[AccuracyDataset], labels_of: Callable[[int], list[Labels]]) -> Iterator[str]:
    """`labels_of` takes a place among `datasets`."""

    def ids(place: int) -> set[str]:
        return {labels[datasets[place].id or ""] for labels in labels_of(place)}

    names = [dataset.name for dataset in datasets]
    for place, twin in enumerate(datasets):
        if twin.twin_of and twin.id and (own := ids(place)) and own.isdisjoint(ids(names.index(twin.twin_of))):
            yield (
                f"No id of {twin.name}, such as '{one_line(min(own), 60)}', is an id of {twin.twin_of}. "
                "Give the twin's `id` the column that names its plain question, or remove that key."
            )


def _label(row: Row, column: str) -> str:
    """No error is a `BadRow`, since to skip the row would change the prompts."""
    if (value := look_up(row.cells, column)) is MISSING or value is None or value != value:
        return ""
    if isinstance(value, list):
        raise InputError(f"{row.where}: '{column}' holds a list. Name one item, as {column}.0.")
    try:
        return unicodedata.normalize("NFC", " ".join(row.text(column, may_be_empty=True).split()))
    except BadRow as error:
        raise InputError(str(error)) from None
