"""CSV and TSV, as spreadsheets and scripts write them."""

import csv
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from paretopack.base.errors import InputError
from paretopack.datasets.readers.rows import BadRow, Row, Wanted, same_column
from paretopack.datasets.readers.streams import LONGEST_ROW, TextFile

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_ROWS_ABOVE_HEADER = 20
_LONGEST_HEADER = 1 << 20
_LONGEST_NAME = 1000


@dataclass(frozen=True)
class _Line:
    """One of the first, split as a header would be."""

    number: int
    delimiter: str
    cells: list[str]
    found: int  # how many of the wanted columns it names

    @property
    def names(self) -> list[str]:
        return [name for name in map(same_column, self.cells) if name]


def csv_rows(file: TextFile, wanted: Wanted) -> Iterator[Row | BadRow]:
    csv.field_size_limit(LONGEST_ROW)
    top = _find_header(file, wanted)
    header, names = top.cells, [same_column(cell) for cell in top.cells]
    if twice := [column for column in (*wanted.columns, *wanted.also) if names.count(same_column(column)) > 1]:
        raise InputError(f"{file.name}:{top.number}: two columns are called '{twice[0]}'. Rename one.")
    plain = top.delimiter == "\t" and _quotes_are_text(file, top)
    reader = csv.reader(
        itertools.islice(file.lines(), top.number, None),
        delimiter=top.delimiter,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL,
    )
    while True:
        where = f"{file.name}:{top.number + reader.line_num + 1}"
        try:
            cells = next(reader, None)
        except csv.Error:
            raise InputError(f'{where}: a quoted cell is not closed properly. Write a quote within it as "".') from None
        if cells is None:
            return
        if any(cell.strip() for cell in cells[len(header) :]):
            yield BadRow(
                where, f"{len(cells)} cells under {len(header)} columns. Quote a cell that holds {top.delimiter!r}."
            )
        elif any(cell.strip() for cell in cells) and not _is_header(cells, names):
            yield Row(where, dict(itertools.zip_longest(header, cells[: len(header)])))


def _is_header(cells: list[str], names: list[str]) -> bool:
    """It comes again where two exports were joined."""
    pairs = zip(cells, names, strict=False)
    return len(cells) >= len(names) and all(len(c) < _LONGEST_NAME and same_column(c) == name for c, name in pairs)


def _find_header(file: TextFile, wanted: Wanted) -> _Line:
    """The earliest line that names the most wanted columns, unless that is a title."""
    names = set(map(same_column, wanted.columns))
    first = enumerate((line[:_LONGEST_HEADER] for line in itertools.islice(file.lines(), _ROWS_ABOVE_HEADER)), 1)
    lines = [line for number, text in first if (line := _split(number, text.removesuffix("\n"), names))]
    best = max(lines, key=lambda line: line.found, default=_Line(0, ",", [], 0))
    return best if wanted.guesses or not best.found else _below_titles(file.name, best, lines[lines.index(best) + 1 :])


def _split(number: int, text: str, wanted: set[str]) -> _Line | None:
    """At the delimiter that fits best. None for a blank line."""
    ways = []
    for delimiter in _DELIMITERS:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
        if any(cell.strip(_DELIMITERS + " ") for cell in cells):
            # With one column there is no delimiter to quote, so a comma is part of the text.
            found = len(wanted & set(map(same_column, cells)))
            ways.append(_Line(number, delimiter if len(cells) > 1 else _NO_DELIMITER, cells, found))
    return max(ways, key=lambda way: (way.found, len(way.cells)), default=None)


def _below_titles(name: str, first: _Line, below: list[_Line]) -> _Line:
    """A title may be the name of a column, as `Prompt,` above `id,prompt`. A row's cell may be one too."""
    rivals = [line for line in below if line.found == first.found and line.names != first.names]
    if not rivals:
        return first
    rival, place = rivals[0], below.index(rivals[0])
    under = below[place + 1 :]
    if len(first.names) > 1:
        # Within a table, one odd line proves nothing, and the same word in several rows is a value.
        if len(rivals) > 1 or not under or any(len(line.names) == len(first.cells) for line in below[:place]):
            return first
    elif not under or len(under[0].cells) < len(rival.cells):
        if place or not under:
            return first  # one column of prompts, of which one has the word between commas
    elif not place or (len(first.cells) == len(rival.cells) and all(len(one.names) == 1 for one in below[:place])):
        return _below_titles(name, rival, under)
    raise InputError(
        f"{name}: line {first.number} or line {rival.number} could be the header. "
        f"Remove the lines above the header or, if line {rival.number} is data, move it to the end."
    )


def _quotes_are_text(file: TextFile, header: _Line) -> bool:
    """Most writers of TSV quote nothing. Then each line is a whole row, and the quotes may not pair up."""

    def lines() -> Iterator[str]:
        return (line for line in itertools.islice(file.lines(), header.number, None) if line.strip())

    if any(line.count("\t") < len(header.cells) - 1 for line in lines()):
        return False
    reader = csv.reader(lines(), delimiter="\t", skipinitialspace=True, strict=True)
    try:
        return sum(1 for _ in reader) != reader.line_num
    except csv.Error:
        return True
