"""The evidence: one record for each request, as zstd-compressed JSON lines."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import zstandard
from msgspec import Struct

from paretopack.base.errors import ParetopackError

_READ_BYTES = 1 << 20
_LONGEST_RECORD_BYTES = 1 << 30


class ToolCall(Struct, omit_defaults=True):
    id: str
    name: str
    arguments: str
    # Set where the call began in the first fragment: how many characters of `arguments` came with it.
    first_chars: int | None = None


class Alternatives(Struct, array_like=True):
    """One token of an answer, and the log-probabilities of the likeliest in its place."""

    token: str
    top: dict[str, float]


class Output(Struct, omit_defaults=True):
    sha256: str
    size: int
    file: str | None = None  # within the run's folder, where it was kept as one


class Done(Struct, omit_defaults=True):
    """What a request to an API without tokens achieved."""

    samples: int
    outputs: list[Output] = []
    audio_s: float | None = None
    poll_ns: int | None = None  # a job had been complete for at most so long when a poll showed it


class Record(Struct, omit_defaults=True, gc=False):
    """Times are nanoseconds since the phase began. A success has no `failure`."""

    index: int  # place in the order of issue
    sample: int  # line of the prompts file, from 0
    salt: str
    issued_ns: int
    sent_ns: int | None  # later than `issued_ns` where a connection had to be opened; None: never sent
    first_ns: int | None  # arrival of the first fragment
    end_ns: int
    text: str
    first_chars: int  # how much of `text` came in the first fragment
    events: int  # those that held output
    finish_reason: str | None
    server_tokens: int | None  # the server's own count of the output
    server_prompt_tokens: int | None
    address: int = 0
    reasoning: str = ""
    first_reasoning_chars: int = 0
    tool_calls: list[ToolCall] | None = None
    failure: str | None = None
    message: str | None = None
    server_cached_tokens: int | None = None  # part of `server_prompt_tokens`
    server_reasoning_tokens: int | None = None  # part of `server_tokens`
    model: str | None = None  # as the reply names it
    logprobs: list[Alternatives] | None = None  # only of a reply that is not streamed
    done: Done | None = None


def read_batches(path: Path) -> Iterator[list[Record]]:
    """Yield the records in the order written, about a megabyte at a time."""
    decoder = msgspec.json.Decoder(Record)
    rest = bytearray()
    with path.open("rb") as file, zstandard.ZstdDecompressor().stream_reader(file) as reader:
        while chunk := reader.read(_READ_BYTES):
            whole, newline, tail = chunk.rpartition(b"\n")
            if newline:
                rest += whole
                yield decoder.decode_lines(rest)
                rest.clear()
            rest += tail
            if len(rest) > _LONGEST_RECORD_BYTES:
                raise ParetopackError(f"{path} holds a record of more than {_LONGEST_RECORD_BYTES >> 30} GiB.")
