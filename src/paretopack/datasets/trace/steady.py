"""The dataset of the steady points: a sample of the trace's requests, without their times and shared prefixes."""

import math
import random

from msgspec.structs import replace

from paretopack.loadgen.spec import Prompt
from paretopack.loadgen.trace import Entry
from paretopack.loadgen.words import Words

_CANDIDATES = 32  # for each sample
_TEXT_CANDIDATES = 4


class SteadySample:
    """Lengths have long tails, so a plain sample's means are far off. This one is spread evenly over both lengths."""

    def __init__(self, size: int) -> None:
        self._size, self._seen, self._kept = size, 0, list[Entry]()
        self._draw = random.Random(0).random  # the one stream that Python keeps from version to version

    def add(self, entry: Entry) -> None:
        self._seen += 1
        if len(self._kept) < self._size * (_TEXT_CANDIDATES if entry.prompt else _CANDIDATES):
            self._kept.append(replace(entry, block_ids=""))
        elif (place := int(self._draw() * self._seen)) < len(self._kept):
            self._kept[place] = replace(entry, block_ids="")

    def entries(self) -> list[Entry]:
        """Bands of input length, each sorted by output length, and then one from each equal share of that list."""
        if len(kept := self._kept) <= self._size:
            return kept
        by_input = sorted(kept, key=lambda entry: entry.input_tokens or len(entry.prompt.text if entry.prompt else ""))
        band = math.ceil(len(kept) / math.isqrt(self._size))
        lined = [
            entry
            for start in range(0, len(kept), band)
            for entry in sorted(by_input[start : start + band], key=lambda entry: entry.output_tokens)
        ]
        shares = (lined[n * len(kept) // self._size : (n + 1) * len(kept) // self._size] for n in range(self._size))
        chosen, behind_in, behind_out = [], 0.0, 0.0
        scale_in, scale_out = (sum(lengths) / len(kept) or 1 for lengths in zip(*map(_lengths, kept), strict=True))
        for share in shares:  # from each, the one that keeps both sums nearest to the trace's
            mean_in, mean_out = (sum(lengths) / len(share) for lengths in zip(*map(_lengths, share), strict=True))
            behind_in, behind_out = behind_in + mean_in, behind_out + mean_out
            errors = [
                abs(behind_in - one.input_tokens) / scale_in + abs(behind_out - one.output_tokens) / scale_out
                for one in share
            ]
            chosen.append(best := share[errors.index(min(errors))])
            behind_in, behind_out = behind_in - best.input_tokens, behind_out - best.output_tokens
        return sorted(chosen, key=lambda entry: entry.at_ns)


def _lengths(entry: Entry) -> tuple[int, int]:
    return entry.input_tokens, entry.output_tokens


def steady_prompts(entries: list[Entry]) -> list[Prompt]:
    words = Words("steady")
    return [
        replace(
            entry.prompt or Prompt(words.text([(str(number), entry.input_tokens)]).decode()),
            max_tokens=entry.output_tokens or None,
        )
        for number, entry in enumerate(entries)
    ]
