"""Reads what was sampled as series in the vocabulary: from a sealed run, or from a try as it runs."""

import statistics
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import msgspec
import zstandard

from paretopack.base.errors import ParetopackError
from paretopack.runs.monitored import INDEX_FILE, MOST_VALUES, SOURCES_FILE, VALUES_FILE, Column, Problem, Row, Sources
from paretopack.runs.series import FRONTEND, Series, Signal
from paretopack.runs.stored import StoredRun
from paretopack.runs.vocabulary import MEANINGS, Meaning, usual_spelling

_MOST_POINTS = 2000
_READ_BYTES = 1 << 12  # small, since zstd can unpack to 30,000 times the size
_LONGEST_ROW_BYTES = 1 << 20
_BLANK = 1e11  # DCGM's numbers for "not supported" lie above this, and no reading in our units does


@dataclass
class Track:
    """Every reading of one signal of one part, on the sampler's clock."""

    meaning: Meaning
    source: str
    part: str
    column: Column  # the first of those that feed it
    at_s: "array[float]" = field(default_factory=lambda: array("d"))
    values: "array[float]" = field(default_factory=lambda: array("d"))

    def add(self, at_s: float, value: float) -> None:
        value *= self.meaning.scale
        if self.meaning.meter and not 0 <= value < _BLANK:
            return
        if not self.at_s or at_s > self.at_s[-1] or (self.column.streamed and at_s == self.at_s[-1]):
            self.at_s.append(at_s)
            self.values.append(value)
        elif at_s == self.at_s[-1]:
            self.values[-1] = self.values[-1] + value if self.meaning.adds else max(self.values[-1], value)

    def devices(self) -> list["Track"]:
        """A command that keeps printing gives its devices in bursts, and pauses in between."""
        count = _burst_size(self.at_s) if self.column.streamed else 1
        if count == 1:
            return [self]
        names = (f"{self.part} #{n + 1}" for n in range(count))
        return [
            Track(self.meaning, self.source, name, self.column, self.at_s[n::count], self.values[n::count])
            for n, name in enumerate(names)
        ]


def _burst_size(at_s: "array[float]") -> int:
    """The commonest, so that a late read, which joins two bursts, does not double the power."""
    gaps = [later - earlier for earlier, later in pairwise(at_s[:20_000])]
    left_s, pause_s = sum(gaps) / 2, 0.0
    for pause_s in sorted(gaps):  # most of the time passes in pauses
        if (left_s := left_s - pause_s) < 0:
            break
    ends = [0, *(n for n, gap in enumerate(gaps, 1) if gap > pause_s / 2)]
    return min(statistics.multimode(b - a for a, b in pairwise(ends)), default=len(gaps) + 1)


class Readings:
    def __init__(self, folder: Path, sources: Sources) -> None:
        """`folder` is the run's."""
        self.sources = sources
        self.problems: list[Problem] = []
        self.heard: dict[str, float] = {}  # when each source first gave a reading
        self._folder = folder
        self._tracks: dict[tuple[int, str, str], Track] = {}
        self._fed: list[list[Track]] = []  # by each column
        self._source_of: list[str] = []
        self._index_at = self._values_at = self._count = 0
        self._unpacker, self._rest = zstandard.ZstdDecompressor().decompressobj(), b""

    def catch_up(self) -> "Readings":
        """Read what was written since the last call."""
        path, decode = self._folder / VALUES_FILE, msgspec.json.Decoder(Row).decode_lines
        end = path.stat().st_size  # first, so that the index has every column that these rows use
        self.read_index()
        with path.open("rb") as file:
            file.seek(self._values_at)
            while piece := file.read(min(_READ_BYTES, end - self._values_at)):
                self._values_at += len(piece)
                whole, _, self._rest = (self._rest + self._unpacker.decompress(piece)).rpartition(b"\n")
                for row in decode(whole):
                    self._add(row)
                if len(self._rest) > _LONGEST_ROW_BYTES or self._count > MOST_VALUES:
                    raise ValueError("it holds more than a sampler writes")
        return self

    def read_index(self) -> None:
        with (self._folder / INDEX_FILE).open("rb") as file:
            file.seek(self._index_at)
            whole, newline, _ = file.read().rpartition(b"\n")
        self._index_at += len(whole + newline)
        for entry in msgspec.json.Decoder(Column | Problem).decode_lines(whole):
            if isinstance(entry, Problem):
                self.problems.append(entry)
            else:
                self._source_of.append(entry.source)
                self._fed.append(list(self._tracks_of(entry)))

    def _tracks_of(self, column: Column) -> Iterator[Track]:
        name = usual_spelling(column.name)
        for rank, meaning in enumerate(MEANINGS):
            if meaning.name == name and meaning.fits(column.labels):
                part = meaning.part_of(column.labels)
                yield self._tracks.setdefault((rank, column.source, part), Track(meaning, column.source, part, column))

    def _add(self, row: Row) -> None:
        self._count += max(len(row.values), 1)
        self.heard.setdefault(self._source_of[row.columns[0]], row.at_s)
        for column, value in zip(row.columns, row.values, strict=True):
            for track in self._fed[column]:
                track.add(row.at_s, value)

    def tracks(self) -> list[Track]:
        """With nothing that is told twice."""
        first: dict[tuple[str, Signal, str], str] = {}
        found: list[Track] = []
        for _, track in sorted(self._tracks.items()):
            meaning = track.meaning
            kind = track.source, meaning.signal, meaning.part
            if track.values and first.setdefault(kind, meaning.name) == meaning.name:
                found += track.devices()
        parts: defaultdict[Signal, set[str]] = defaultdict(set)
        for track in found:
            parts[track.meaning.signal].add(track.part)
        servers = {track.source for track in found if track.meaning.signal is Signal.RUNNING}

        def counts(track: Track) -> bool:
            signal = track.meaning.signal
            if track.part == FRONTEND:  # its workers tell of the same requests, except those that it holds back
                return signal is Signal.WAITING or parts[signal] == {FRONTEND}
            return signal is not Signal.STARTED_AT or track.source in servers

        return list(filter(counts, found))

    def series(self) -> list[Series]:
        """Long ones are thinned. Readings from before the performance phase have negative times."""
        if (origin_s := self.sources.origin_s) is None:
            return []
        found = []
        for track in self.tracks():
            step = -(-len(track.at_s) // _MOST_POINTS)
            kept = sorted({*range(0, len(track.at_s), step), len(track.at_s) - 1})
            at_s, values = [round(track.at_s[n] - origin_s, 4) for n in kept], [track.values[n] for n in kept]
            found.append(Series(track.meaning.signal, track.source, track.part, at_s, values))
        return found


def readings_of(stored: StoredRun) -> Readings | None:
    """None for a run in which nothing was sampled."""
    if not {SOURCES_FILE, INDEX_FILE, VALUES_FILE} <= stored.run.files.keys():
        return None
    stored.checked(INDEX_FILE)
    stored.checked(VALUES_FILE)
    try:
        sources = msgspec.json.decode(stored.checked(SOURCES_FILE).read_bytes(), type=Sources)
        return Readings(stored.folder, sources).catch_up()
    except (msgspec.MsgspecError, zstandard.ZstdError, ValueError, IndexError) as error:
        raise ParetopackError(
            f"the readings in {(stored.folder / VALUES_FILE).parent} cannot be read: {error}"
        ) from None


def series_of(stored: StoredRun) -> list[Series]:
    readings = readings_of(stored)
    return readings.series() if readings else []
