"""Sorts requests by time, in little memory. A log is often written in the order in which they ended."""

import heapq
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

import msgspec

from paretopack.loadgen.trace import Entry

_RUN_BYTES = 8 << 20
_LINE_BYTES = 128  # what a line weighs in memory, beyond its text


def in_order(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Requests of one moment keep the file's order."""
    encode, decode = msgspec.json.Encoder().encode, msgspec.json.Decoder(Entry).decode
    with ExitStack() as stack:
        runs: list[Iterable[bytes]] = []
        held: list[bytes] = []
        size = 0
        for entry in entries:
            at_ns, entry.at_ns = entry.at_ns, 0  # the time may not fit 64 bits
            held.append(line := b"%d %s\n" % (at_ns, encode(entry)))
            if (size := size + len(line) + _LINE_BYTES) >= _RUN_BYTES:
                runs.append(run := stack.enter_context(tempfile.TemporaryFile()))
                run.writelines(sorted(held, key=_time))
                run.seek(0)
                held, size = [], 0
        for line in heapq.merge(*runs, sorted(held, key=_time), key=_time):
            time, _, rest = line.partition(b" ")
            entry = decode(rest)
            entry.at_ns = int(time)
            yield entry


def _time(line: bytes) -> int:
    return int(line[: line.index(b" ")])
