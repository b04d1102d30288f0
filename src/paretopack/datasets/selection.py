"""Which rows of a file become samples: all of them, all that can be read, or a seeded sample of those."""

import heapq
import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from paretopack.base.errors import InputError
from paretopack.base.text import count
from paretopack.config.datasets import Dataset, Format
from paretopack.datasets import batches
from paretopack.datasets.bad_rows import BadRows
from paretopack.datasets.facts import DatasetFacts, Selection
from paretopack.datasets.images import Images
from paretopack.datasets.inputs.attach import attach
from paretopack.datasets.labels import LabelReader, Labels
from paretopack.datasets.readers.rows import BadRow, Row, Wanted
from paretopack.datasets.readers.streams import MAX_DATASET_BYTES
from paretopack.datasets.readers.tables import read_rows
from paretopack.datasets.single_turns import SingleTurns
from paretopack.loadgen.inputs import Blobs
from paretopack.loadgen.spec import Prompt

_MOST_ROWS = 20_000_000
_MOST_BAD_ROWS = 10_000  # to look for, where they are not skipped
_DISCLOSED_ROWS = 20
_FATES = {"skip": "left out", "shorten": "shortened", "send": "sent all the same"}
_Read = TypeVar("_Read")


class Sample(NamedTuple):
    number: int  # among the file's rows, from 1
    where: str
    prompt: Prompt
    answers: list[str]
    blobs: Blobs
    labels: Labels


class Sifted(Generic[_Read]):
    """What a file's rows give, one at a time. The bad ones are named all at once, or left out."""

    _turns: SingleTurns | None  # where the rows hold prompts

    def __init__(self, dataset: Dataset, path: Path, file_format: Format, wanted: Wanted) -> None:
        self.count = 0  # of the rows so far
        self._dataset, self._path, self._format, self._wanted = dataset, path, file_format, wanted
        self._bad, self._first_bad = BadRows(dataset.file_name), list[int]()

    @property
    def selection(self) -> Selection | None:
        """Known once all have been read."""
        if not (self._bad.count or self._dataset.subsample):
            return None
        return Selection(rows=self.count, skipped=self._bad.count, first_skipped=self._first_bad)

    def _read(self, row: Row, number: int) -> _Read:
        raise NotImplementedError

    def _usable(self) -> Iterator[_Read]:
        dataset, bad = self._dataset, self._bad
        for row in read_rows(self._path, dataset.file_name, self._format, self._wanted):
            self.count += 1
            if self.count > _MOST_ROWS:
                raise InputError(f"{dataset.file_name} has more than {_MOST_ROWS:,} rows. Use a part of it.")
            try:
                if isinstance(row, BadRow):
                    raise row
                read = self._read(row, self.count)
            except BadRow as error:
                bad.add(error)
                if len(self._first_bad) < _DISCLOSED_ROWS:
                    self._first_bad.append(self.count)
                if bad.count >= _MOST_BAD_ROWS and (bad.count == self.count or not dataset.skip_bad_rows):
                    break
                continue
            yield read
        rest = "The rest of the file was not read. " if bad.count >= _MOST_BAD_ROWS else ""
        if bad.count and bad.count == self.count:
            raise bad.error(f"{rest}No row can.", most=3)
        if bad.count and not dataset.skip_bad_rows:
            raise bad.error(f"{rest}To go on without such rows, set `skip_bad_rows: true`. The result then says so.")
        if self._turns:
            self._turns.finish()


class Selected(Sifted[Sample]):
    """The samples come one at a time, so that a plan needs no memory for them."""

    _turns: SingleTurns

    def __init__(self, dataset: Dataset, path: Path, images: Images) -> None:
        self._turns, self._size, self._images = SingleTurns(dataset, path, images), 0, images
        self._labels = LabelReader(dataset)
        wanted = replace(self._turns.wanted, also=(*self._turns.wanted.also, *self._labels.columns))
        super().__init__(dataset, path, dataset.file_format, wanted)

    def __iter__(self) -> Iterator[Sample]:
        if not (size := self._dataset.batch_size):
            return self._chosen()
        return (batches.split if self._dataset.documents else batches.joined)(self._chosen(), size)

    def _chosen(self) -> Iterator[Sample]:
        if not (subsample := self._dataset.subsample):
            return self._usable()
        draw = random.Random(subsample.seed).random  # the one stream that Python keeps from version to version
        drawn = heapq.nsmallest(subsample.size, self._usable(), key=lambda _: draw())
        if len(drawn) < subsample.size:
            raise InputError(f"{self._dataset.file_name} holds only {count(len(drawn), 'sample')}. Lower `subsample`.")
        return iter(sorted(drawn, key=lambda sample: sample.number))

    def _usable(self) -> Iterator[Sample]:
        yield from super()._usable()
        self._labels.finish()

    def _read(self, row: Row, number: int) -> Sample:
        prompt, answers = self._turns.read(row, is_first=number == 1)
        prompt, blobs = attach(row, prompt, self._dataset, self._images)
        self._size += len(prompt.text) + len(prompt.system or "") + sum(map(len, prompt.texts))
        if self._size > MAX_DATASET_BYTES:
            raise InputError(f"{row.where}: the prompts so far are over {MAX_DATASET_BYTES >> 30} GiB. Use fewer.")
        return Sample(number, row.where, prompt, answers, blobs, self._labels.read(row))


def disclosures(dataset: Dataset, facts: DatasetFacts) -> Iterator[str]:
    """Which rows a result leaves out, in words."""
    if trace := facts.trace:
        settings = dataset.trace_settings
        if trace.outside_window:
            yield (
                f"A window of {dataset.name} is used, from {trace.from_s:,.6g} s "
                f"to {trace.from_s + trace.span_s:,.6g} s. It leaves out {count(trace.outside_window, 'request')}."
            )
        if trace.too_long:
            total = trace.requests + (trace.too_long if settings.too_long == "skip" else 0)
            yield (
                f"{trace.too_long:,} of the {total:,} requests of {dataset.name} are too long for a context of "
                f"{settings.context_tokens:,} tokens, and are {_FATES[settings.too_long]}."
            )
    if not (selection := facts.selection):
        return
    if selection.skipped:
        numbers = ", ".join(map(str, selection.first_skipped))
        more = " and others" if selection.skipped > len(selection.first_skipped) else ""
        yield (
            f"{selection.skipped:,} of the {selection.rows:,} rows of {dataset.name} could not be read, and are left "
            f"out: number {numbers}{more}."
        )
    if subsample := dataset.subsample:
        yield (
            f"{dataset.name} is a random sample of {subsample.size:,} of its {selection.rows - selection.skipped:,} "
            f"rows, drawn with the seed {subsample.seed}."
        )
