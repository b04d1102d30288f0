"""Answers and prompts whose lengths are far from those that were asked for."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretopack.analysis.asked import Asked
from paretopack.analysis.figures import Departure
from paretopack.analysis.table import Table
from paretopack.config.datasets import Dataset
from paretopack.loadgen.records import Record

_TOLERANCE = 0.1
_SLACK_TOKENS = 2  # text that is tokenized again may have a token more or less, and a special token has no text
_TEMPLATE_TOKENS = 256  # what the salt and a chat template may add to a prompt


class Lengths:
    def __init__(self, dataset: Dataset, request: dict[str, Any], asked: Asked | None = None) -> None:
        limit = request.get("max_completion_tokens") or request.get("max_tokens")
        unknown = Asked(np.array([np.nan]), np.array([np.nan]))
        # A trace that is not at hand may have had any limits.
        self._limits = (asked or unknown).limits(None if dataset.is_trace and not asked else limit)
        self._inputs = (asked or unknown).input_tokens
        self._to_the_limit = bool(request.get("ignore_eos") or (asked and np.isfinite(asked.output_tokens).all()))
        self._extra = len((dataset.system or "").encode()) + _TEMPLATE_TOKENS  # no token is less than a byte
        self._found: dict[str, Departure] = {}

    def watching(self, batches: Iterable[list[Record]]) -> Iterator[list[Record]]:
        """Holds the server's count of each generated prompt against its length."""
        for records in batches:
            told = [one for one in records if one.server_prompt_tokens and 0 <= one.sample < len(self._inputs)]
            got = np.array([one.server_prompt_tokens for one in told])
            asked = self._inputs[[one.sample for one in told]]
            self._note("prompts", "shorter", got, asked, _is_short(got, asked))
            self._note("prompts", "longer", got, asked, _is_long(got - self._extra, asked))
            yield records

    def finish(self, table: Table) -> list[Departure]:
        pieces = zip(table.columns("sample", "output_tokens"), table.matches("finish_reason", "length"), strict=True)
        for (sample, got), cut_off in pieces:
            asked = self._limits.take(sample.astype(int), mode="clip")
            self._note("answers", "shorter", got, asked, _is_short(got, asked) & (cut_off | self._to_the_limit))
            self._note("answers", "longer", got, asked, _is_long(got, asked))
        return list(self._found.values())

    def _note(self, what: str, way: str, got: NDArray[Any], asked: NDArray[Any], chosen: NDArray[np.bool_]) -> None:
        if chosen.any():
            found = self._found.setdefault(what + way, Departure(what, way))
            found.count += int(chosen.sum())
            found.tokens += int(got[chosen].sum())
            found.asked_tokens += int(asked[chosen].sum())


def _is_short(got: NDArray[Any], asked: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(got < asked * (1 - _TOLERANCE) - _SLACK_TOKENS)


def _is_long(got: NDArray[Any], asked: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(got > asked * (1 + _TOLERANCE) + _SLACK_TOKENS)
