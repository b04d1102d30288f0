"""Writes readings into a try's folder. A killed sampler leaves files that can be read."""

import threading
from collections import Counter
from pathlib import Path

import msgspec
import zstandard

from paretopack.base import secrets
from paretopack.base.secret_shapes import mask_tokens
from paretopack.base.text import one_line
from paretopack.measure.sampling.probe import Key, Reading
from paretopack.runs.monitored import INDEX_FILE, MOST_VALUES, VALUES_FILE, Column, Problem, Row
from paretopack.runs.vocabulary import is_known, is_metered

_MOST_COLUMNS = {True: 10_000, False: 1000}  # of a source, by whether the vocabulary knows them
_MOST_PROBLEMS = 20  # of a source
# Energy needs every reading. Other metrics are kept ever less often: after this share of the time so far, by whether
# the vocabulary knows them. Two days then leave about 10,000 values of a known one, and 1,000 of any other.
_KEPT_AFTER = {True: 1 / 1800, False: 1 / 120}


class Writer:
    def __init__(self, folder: Path, zero_s: float, hidden: list[str]) -> None:
        self._zero_s, self._hidden = zero_s, hidden
        self._index, self._values = (folder / INDEX_FILE).open("ab", 0), (folder / VALUES_FILE).open("ab", 0)
        self._packer = zstandard.ZstdCompressor(level=3).compressobj()
        self._lock = threading.Lock()
        self._columns: dict[tuple[str, Key, bool], int] = {}
        self._widths: Counter[tuple[str, bool]] = Counter()
        self._kept_s: dict[tuple[str, bool], float] = {}
        self._said: dict[str, set[str]] = {}
        self._count, self._closed = 0, False

    def add(self, source: str, reading: Reading, age_s: float) -> None:
        """`age_s` counts from the start or the end of the measured window. At 0, every value is kept."""
        with self._lock:
            due = {known: self._is_due(source, known, reading.at_s, age_s) for known in (True, False)}
            row = Row(round(reading.at_s - self._zero_s, 4), [], [])
            for key, value in reading.values.items():
                kept = due[is_known(key[0])] or is_metered(key[0])
                if kept and (column := self._column(source, key, reading.streamed)) is not None:
                    row.columns.append(column)
                    row.values.append(value)
            self._count += len(row.values)
            if row.values and self._count <= MOST_VALUES and not self._closed:
                line = self._packer.compress(msgspec.json.encode(row) + b"\n")
                self._append(VALUES_FILE, line + self._packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))
        if self._count > MOST_VALUES:
            self.tell(source, reading.at_s, f"a run keeps {MOST_VALUES:,} values at most. Raise monitor.interval_s")

    def tell(self, source: str, at_s: float, text: str, *, spoils: bool = False) -> None:
        with self._lock:
            said = self._said.setdefault(source, set())
            if text not in said and (spoils or len(said) < _MOST_PROBLEMS):
                said.add(text)
                self._note(Problem(source, round(at_s - self._zero_s, 4), one_line(self._safe(text)), spoils))

    def close(self) -> None:
        with self._lock:
            self._append(VALUES_FILE, self._packer.flush())
            self._closed = True
            self._index.close()
            self._values.close()

    def _is_due(self, source: str, known: bool, at_s: float, age_s: float) -> bool:
        if due := at_s - self._kept_s.get((source, known), -1e9) >= age_s * _KEPT_AFTER[known]:
            self._kept_s[source, known] = at_s
        return due

    def _column(self, source: str, key: Key, streamed: bool) -> int | None:
        if (source, key, streamed) not in self._columns:
            name, labels = key
            if self._widths[source, known := is_known(name)] >= _MOST_COLUMNS[known]:
                return None
            self._widths[source, known] += 1
            self._columns[source, key, streamed] = len(self._columns)
            safe = {label: secrets.MASK if secrets.looks_secret(label) else self._safe(text) for label, text in labels}
            self._note(Column(source, name, safe, streamed))
        return self._columns[source, key, streamed]

    def _safe(self, text: str) -> str:
        return mask_tokens(secrets.redact(text, [*self._hidden, *secrets.url_passwords(text)]))

    def _note(self, entry: Column | Problem) -> None:
        self._append(INDEX_FILE, msgspec.json.encode(entry) + b"\n")

    def _append(self, name: str, data: bytes) -> None:
        try:
            while data and not self._closed:
                data = data[(self._index if name == INDEX_FILE else self._values).write(data) :]
        except OSError:  # the disk is full. What is written so far stays readable only if nothing follows it
            self._closed = True
