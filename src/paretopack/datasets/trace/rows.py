"""A trace's rows as requests, in the file's order and on its own clock."""

import math
from collections.abc import Iterator
from pathlib import Path

from paretopack.base.errors import InputError
from paretopack.base.text import one_line
from paretopack.config.datasets import Dataset, Format, format_of
from paretopack.datasets.images import Images
from paretopack.datasets.readers.rows import MISSING, Row, Wanted, look_up, same_column
from paretopack.datasets.readers.streams import unzipped
from paretopack.datasets.selection import Sifted
from paretopack.datasets.single_turns import SingleTurns
from paretopack.datasets.trace import cells
from paretopack.datasets.trace.columns import COUNTED_APART, MAY_BE_A_LATENCY, MOONCAKE, USUAL
from paretopack.loadgen.trace import Entry

_BLOCK_TOKENS = 512  # Mooncake's


class TraceRows(Sifted[Entry]):
    def __init__(self, dataset: Dataset, path: Path) -> None:
        self._settings = settings = dataset.trace_settings
        self._turns = None if dataset.is_generated else SingleTurns(dataset, path, Images(None))
        self._named = {key: getattr(settings, key) for key in USUAL}
        columns = [column for key, named in self._named.items() for column in ([named] if named else USUAL[key])]
        columns += COUNTED_APART
        columns += self._turns.wanted.columns if self._turns else []
        super().__init__(dataset, path, _table_format(dataset, path), Wanted(columns, dataset.records))
        self._times: cells.Times | None = None
        self._columns: dict[str, str | None] = {}
        self._apart: list[str] = []

    def __iter__(self) -> Iterator[Entry]:
        return self._usable()

    def _read(self, row: Row, number: int) -> Entry:
        at_ns = (self._times or self._find_columns(row)).read(row)
        asked, said = (
            cells.tokens(row, column, apart) if (column := self._columns[key]) else 0
            for key, apart in (("input_tokens", self._apart), ("output_tokens", []))
        )
        if self._turns:
            return Entry(at_ns, asked, said, prompt=self._turns.read(row, is_first=number == 1)[0])
        if not ((column := self._columns["block_ids"]) and (ids := cells.block_ids(row, column))):
            return Entry(at_ns, asked, said)
        size = self._settings.block_tokens or _BLOCK_TOKENS
        # With a size that the user gave, the ids may stand for only the beginning of a prompt.
        if len(ids) > math.ceil(asked / size) or (len(ids) < asked // size and not self._settings.block_tokens):
            raise row.error(f"the ids in '{column}' do not fit blocks of {size:,} tokens. Set `trace.block_tokens`.")
        return Entry(at_ns, asked, said, size, " ".join(ids))

    def _find_columns(self, row: Row) -> cells.Times:
        """By the first row."""
        needed = ["time"] if self._turns else ["time", "input_tokens", "output_tokens"]
        needed += ["input_tokens"] if self._settings.context_tokens else []
        needed += ["block_ids"] if self._settings.block_tokens else []
        present = one_line(", ".join(name for name in row.cells if name.strip()), 2000)
        for key, named in self._named.items():
            names = set(map(same_column, [named] if named else USUAL[key]))
            found = [name for name in row.cells if same_column(name) in names]
            if named and (named in found or (not found and look_up(row.cells, named) is not MISSING)):
                found = [named]
            if len(found) > 1:
                raise InputError(f"{row.where}: '{found[0]}' or '{found[1]}' could be `trace.{key}`. Set it to one.")
            if not found and (named or key in needed):
                lacking = f"there is no column '{named}'" if named else f"no column has a usual name for `{key}`"
                text = (
                    " For recorded text, name its column in `prompt`."
                    if key == "input_tokens" and not self._turns
                    else ""
                )
                raise InputError(f"{row.where}: {lacking}. Set `trace.{key}` to one of: {present}.{text}")
            self._columns[key] = found[0] if found else None
        outer, dot, last = (self._columns["input_tokens"] or "").rpartition(".")
        self._apart = [outer + dot + name for name in COUNTED_APART] if same_column(last) == "input tokens" else []
        self._refuse_a_likely_latency(row)
        # Other traces use Mooncake's names for seconds, but they have fractions, or blocks of another size.
        is_mooncake = self._columns == MOONCAKE and self._settings.block_tokens in (None, _BLOCK_TOKENS)
        self._times = cells.Times(self._columns["time"] or "", self._settings, "ms" if is_mooncake else None)
        return self._times

    def _refuse_a_likely_latency(self, row: Row) -> None:
        column, dated = self._columns["time"] or "", [name for name, cell in row.cells.items() if cells.is_moment(cell)]
        is_guess = not self._named["time"] and same_column(column) in map(same_column, MAY_BE_A_LATENCY)
        if is_guess and dated and column not in dated:
            raise InputError(f"{row.where}: '{column}' or '{dated[0]}' could be `trace.time`. Set it to one.")


def _table_format(dataset: Dataset, path: Path) -> Format:
    """`format` is taken, so the name's ending tells, or else the first character. Parquet tells by itself."""
    if dataset.is_on_hub:
        return "shards"
    if (named := format_of(dataset.source or "")) not in (None, "text"):
        return named or "csv"
    with path.open("rb") as packed:
        head = unzipped(packed, dataset.file_name).read(263)
    if head[257:] == b"ustar\0":  # from Hugging Face, and given to `verify` as a file
        return "shards"
    return "jsonl" if head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1] in (b"{", b"[") else "csv"
