"""Text to tokens and back, for each form in which a tokenizer is published."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

from tokenizers import Tokenizer

from paretopack.base.errors import InputError
from paretopack.datasets.tiktoken_files import KIMI_PATTERN, RANKS_FILE, pieces, read_tiktoken
from paretopack.datasets.tokenizer import vocabulary_file
from paretopack.loadgen.limits import usable_cores

# No match of Kimi's pattern goes on from a visible character to a space, or from Chinese to its punctuation.
# The pattern never looks back, and looks ahead only from white space. So each side splits as it does in the whole.
_KIMI_SEAM = re.compile(r"\S(?= )|[\u4e00-\u9fa5](?=[\u3002\uff0c])")
_CHARS_WORTH_THREADS = 100_000


class Encoder(Protocol):
    def lengths(self, texts: list[str]) -> list[int]:
        """In tokens, with none added at either end."""

    def seam(self, text: str, start: int) -> int:
        """A place from `start` on where a cut changes no token of `text`, nor of `text[start:]`. The end is one."""

    def decode(self, ids: list[int]) -> str: ...


def encoder_in(folder: Path) -> Encoder:
    return _Tiktoken(folder) if vocabulary_file(folder).name == RANKS_FILE else _HuggingFace(folder)


class _HuggingFace:
    def __init__(self, folder: Path) -> None:
        try:
            self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        except (ValueError, OSError) as error:
            raise InputError(f"The tokenizer's tokenizer.json cannot be loaded: {error}") from None

    def lengths(self, texts: list[str]) -> list[int]:
        encoded = self._tokenizer.encode_batch(texts, add_special_tokens=False, padding=None, truncation=None)
        return list(map(len, encoded))

    def seam(self, text: str, start: int) -> int:
        """Normalizers and prefixes may reach across any other, and this library is fast enough to count twice."""
        return len(text)

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=False))


class _Tiktoken:
    def __init__(self, folder: Path) -> None:
        import tiktoken  # few tokenizers need it

        read = read_tiktoken(folder)
        self._openings = {name[:2] for name in read.special}
        self._threads = ThreadPoolExecutor(usable_cores())  # kept, since the library has a cache for each thread
        self._has_seams = read.pattern == KIMI_PATTERN and not any(map(_KIMI_SEAM.search, read.special))
        try:
            self._encoding = tiktoken.Encoding(
                RANKS_FILE, pat_str=read.pattern, mergeable_ranks=read.ranks, special_tokens=read.special
            )
        except ValueError as error:
            raise InputError(f"The tokenizer's pat_str cannot be used: {error}") from None

    def lengths(self, texts: list[str]) -> list[int]:
        try:
            if sum(map(len, texts)) < _CHARS_WORTH_THREADS:
                return list(map(self._length, texts))
            return list(self._threads.map(self._length, texts))
        except BaseException as error:
            # The library panics where a pattern matches nothing, and the class of a panic cannot be imported.
            if not (isinstance(error, ValueError) or type(error).__name__ == "PanicException"):
                raise
            raise InputError(f"The tokenizer's pat_str fails on a text: {error}") from None

    def seam(self, text: str, start: int) -> int:
        found = _KIMI_SEAM.search(text, start) if self._has_seams and start >= 0 else None
        # A text that is encoded in pieces would be cut elsewhere without its beginning.
        return found.end() if found and len(next(pieces(text))) == len(text) else len(text)

    def _length(self, text: str) -> int:
        return sum(map(self._length_of_piece, pieces(text)))

    def _length_of_piece(self, text: str) -> int:
        # Allowing special tokens costs more than encoding a short text.
        if any(opening in text for opening in self._openings):
            return len(self._encoding.encode(text, allowed_special="all"))
        return len(self._encoding.encode(text, disallowed_special=()))

    def decode(self, ids: list[int]) -> str:
        try:
            return self._encoding.decode(ids)
        except (KeyError, OverflowError):
            raise InputError(f"A prompt has a token id that the tokenizer's {RANKS_FILE} lacks.") from None
