"""How much of a trace's input a prefix cache of any size could serve, in bounded memory."""

import hashlib

from paretopack.loadgen.trace import Entry

_MOST_BLOCKS = 1 << 17


class Reuse:
    """Exact for up to `_MOST_BLOCKS` different blocks. Beyond that, those whose digests are lowest stand for all."""

    def __init__(self) -> None:
        self._tokens = 0  # in all blocks that have an id
        self._longest: dict[int, int] = {}  # by the digest of a block's id and those ahead of it
        self._below = 1 << 64

    def add(self, entry: Entry) -> None:
        chain = hashlib.blake2b(digest_size=8)
        for name, tokens in entry.shared_blocks():
            self._tokens += tokens
            chain.update(f"{name} ".encode())
            if (key := int.from_bytes(chain.digest())) < self._below and self._longest.get(key, 0) < tokens:
                self._longest[key] = tokens
        while len(self._longest) > _MOST_BLOCKS:
            self._below //= 2
            self._longest = {key: tokens for key, tokens in self._longest.items() if key < self._below}

    @property
    def tokens(self) -> int:
        return max(self._tokens - sum(self._longest.values()) * ((1 << 64) // self._below), 0)
