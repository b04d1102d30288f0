"""The requests that a replay sends: those of the window, in the order of time, fitted to the context."""

import hashlib
import math
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path

import msgspec

from paretopack.base.errors import InputError
from paretopack.base.text import count, duration
from paretopack.config.datasets import MOST_SYNTHETIC_TOKENS, Dataset
from paretopack.config.trace import TEMPLATE_TOKENS
from paretopack.datasets.facts import TraceFacts
from paretopack.datasets.trace.order import in_order
from paretopack.datasets.trace.reuse import Reuse
from paretopack.datasets.trace.rows import TraceRows
from paretopack.datasets.trace.steady import SteadySample, steady_prompts
from paretopack.datasets.warmup import estimated_tokens
from paretopack.loadgen.trace import Entry

_SECOND_NS = 10**9
_LONGEST_DAYS = 90  # the analysis holds nanoseconds in floats


class Playback:
    """Reads the file once. The requests wait in a file that has no name, and so needs no cleaning up."""

    def __init__(self, dataset: Dataset, path: Path) -> None:
        self._name, self._settings = dataset.file_name, dataset.trace_settings
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._outside = self._too_long = self._longest = self._from_ns = 0
        rows, steady, reuse = TraceRows(dataset, path), SteadySample(self._settings.steady_samples), Reuse()
        encode, digest = msgspec.json.Encoder().encode, hashlib.sha256()
        requests = asked = said = longest = last_ns = in_second = peak = 0
        for entry in self._from_zero(self._fitted(self._windowed(in_order(rows)))):
            self._file.write(line := encode(entry) + b"\n")
            digest.update(line)
            steady.add(entry)
            reuse.add(entry)
            tokens = entry.input_tokens or _estimated_tokens(entry)
            requests, asked, said = requests + 1, asked + tokens, said + entry.output_tokens
            in_second = in_second + 1 if entry.at_ns // _SECOND_NS == last_ns // _SECOND_NS else 1
            longest, peak, last_ns = max(longest, tokens + entry.output_tokens), max(peak, in_second), entry.at_ns
        self._refuse_if_unfit(requests)
        sample = steady.entries()
        if sum(entry.input_tokens for entry in sample) > MOST_SYNTHETIC_TOKENS:
            raise InputError(
                f"The steady points' prompts would be over {MOST_SYNTHETIC_TOKENS:,} tokens. "
                "Lower `trace.steady_samples`."
            )
        self.steady, self.selection, self.rows = steady_prompts(sample), rows.selection, rows.count
        self.facts = TraceFacts(
            sha256=digest.hexdigest(),
            requests=requests,
            input_tokens=asked,
            output_tokens=said,
            longest_tokens=longest,
            from_s=self._from_ns / 1e9,
            span_s=last_ns / 1e9,
            peak_per_s=peak,
            prefix_reuse=reuse.tokens / asked if dataset.is_generated else None,
            outside_window=self._outside,
            too_long=self._too_long,
            steady_lengths=[(0 if one.prompt else one.input_tokens, one.output_tokens) for one in sample],
        )

    def lines(self) -> Iterator[bytes]:
        """For one reader at a time."""
        self._file.seek(0)
        yield from iter(self._file.readline, b"")

    def _windowed(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        settings, first_ns = self._settings, None
        from_ns = round(settings.from_s * 1e9)
        until_ns = round(settings.until_s * 1e9) if settings.until_s else math.inf
        for entry in entries:
            first_ns = entry.at_ns if first_ns is None else first_ns
            entry.at_ns -= first_ns
            if from_ns <= entry.at_ns < until_ns:
                yield entry
            else:
                self._outside += 1

    def _fitted(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        """A prompt loses its end, and so keeps what it shares. An answer is cut only to leave the prompt half."""
        choice, context = self._settings.too_long, self._settings.context_tokens
        room = (context or 0) - TEMPLATE_TOKENS
        for entry in entries:
            if context and (tokens := entry.input_tokens + entry.output_tokens) > room:
                self._too_long, self._longest = self._too_long + 1, max(self._longest, tokens)
                if choice == "skip":
                    continue
                if choice == "shorten":
                    entry.input_tokens = min(entry.input_tokens, max(room - entry.output_tokens, room // 2))
                    entry.output_tokens = min(entry.output_tokens, room - entry.input_tokens)
                    entry.block_ids = " ".join(name for name, _ in entry.shared_blocks())
            yield entry

    def _from_zero(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        for number, entry in enumerate(entries):
            self._from_ns = self._from_ns if number else entry.at_ns
            entry.at_ns -= self._from_ns
            if entry.at_ns > _LONGEST_DAYS * 86400 * _SECOND_NS:
                raise InputError(
                    f"{self._name} spans more than {_LONGEST_DAYS} days. "
                    "Check `trace.time_unit` and its earliest and latest times, or set `trace.until_s`."
                )
            yield entry

    def _refuse_if_unfit(self, requests: int) -> None:
        settings = self._settings
        if self._too_long and (settings.too_long == "refuse" or not requests):
            raise InputError(
                f"{self._name} has {count(self._too_long, 'request')} too long for a context of "
                f"{settings.context_tokens:,} tokens. The longest needs {self._longest + TEMPLATE_TOKENS:,}. "
                f"Set `trace.too_long` to {'`skip`, ' if settings.too_long == 'refuse' else ''}`shorten` or `send`."
            )
        if not requests and self._outside:
            raise InputError(
                f"{self._name} has no request in the window that starts {duration(settings.from_s)} after its first. "
                "Change `trace.from_s` or `trace.until_s`."
            )
        if not requests:
            raise InputError(f"{self._name} holds no requests. Add at least one.")


def _estimated_tokens(entry: Entry) -> int:
    return sum(estimated_tokens([entry.prompt.system or "", entry.prompt.text])) if entry.prompt else 0
