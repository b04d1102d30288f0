"""A trace as the workers read it, and its requests as bytes.

The file has one line for each request, in the order of time. Workers read it as they go, and make a prompt's text
just before it is due, so their memory does not grow with the trace.
"""

import hashlib
import uuid
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from paretopack.loadgen.apis import api_named
from paretopack.loadgen.requests import SALT_CHARS, request_head, with_limit
from paretopack.loadgen.spec import Phase, Prompt, Target
from paretopack.loadgen.words import Words


class Entry(Struct, array_like=True, omit_defaults=True, gc=False):
    """One request. A length of 0 is not known, which only a request with a `prompt` allows."""

    at_ns: int  # since the first
    input_tokens: int
    output_tokens: int
    block_tokens: int = 0
    block_ids: str = ""  # of the prompt's first blocks, with spaces between them
    prompt: Prompt | None = None

    def shared_blocks(self) -> list[tuple[str, int]]:
        """Each id with its tokens. The last block may be short."""
        size, starts = self.block_tokens, range(0, self.input_tokens, self.block_tokens or self.input_tokens or 1)
        pairs = zip(self.block_ids.split(), starts, strict=False)
        return [(name, min(size, self.input_tokens - start)) for name, start in pairs]


def read_entries(lines: Iterable[bytes]) -> Iterator[Entry]:
    return map(msgspec.json.Decoder(Entry).decode, lines)


def prompt_text(words: Words, entry: Entry, index: int) -> bytes:
    """What no id stands for is this request's own. An id holds no space, so none is named like that."""
    blocks = entry.shared_blocks()
    if rest := entry.input_tokens - sum(tokens for _, tokens in blocks):
        blocks.append((f"request {index}", rest))
    return words.text(blocks)


def run_salt(seed: str | None) -> str:
    """One for all requests, so that they share with each other and with no other run."""
    return hashlib.sha256(f"{seed}:trace".encode()).hexdigest()[:SALT_CHARS] if seed else ""


class TraceRequests:
    """Generated text comes from the salt, and recorded text has the salt in front."""

    def __init__(self, target: Target, phase: Phase) -> None:
        self.salt = run_salt(phase.salt_seed)
        self._api, self._fields, self._words = api_named(target.api), phase.body, Words(self.salt)
        self._heads = [request_head(to, self._api.route, phase) if self._api.route else b"" for to in target.addresses]
        self._gap = uuid.uuid4().hex

    def body(self, entry: Entry, index: int) -> bytes:
        fields = with_limit(self._fields, entry.output_tokens)
        if entry.prompt:
            return msgspec.json.encode(self._api.body(fields, entry.prompt, f"[{self.salt}] " if self.salt else ""))
        before, _, after = msgspec.json.encode(self._api.body(fields, Prompt(self._gap), "")).partition(
            self._gap.encode()
        )
        return b"".join((before, prompt_text(self._words, entry, index), after))

    def request(self, body: bytes, address: int) -> bytes:
        return b"%s%d\r\n\r\n%s" % (self._heads[address], len(body), body) if self._api.route else body
