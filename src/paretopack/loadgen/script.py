"""A file of conversations, each message encoded once, and a turn as pieces of that file.

Every turn sends the whole history. Workers map the file and write slices of it to their sockets, so the histories
take memory once, however many workers and conversations there are, and no turn costs a copy. The file has chat's
messages. For another API, each worker translates it as it starts, and keeps that copy.
"""

import hashlib
import mmap
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from paretopack.loadgen.apis import api_named
from paretopack.loadgen.apis._dialogue import Dialogue
from paretopack.loadgen.requests import SALT_CHARS, request_head, with_limit
from paretopack.loadgen.spec import Phase, Target

SESSION_HEADER = "X-Session-ID"

Span = tuple[int, int]


class Turn(Struct, array_like=True, gc=False):
    history_end: int
    fields: Span  # the request's further fields, such as `tools`
    delay_s: float
    max_tokens: int | None


class Conversation(Struct, array_like=True):
    id: str
    system: Span  # escaped for JSON, without the quotes
    history_start: int
    first_sample: int  # the place of its first turn among all the file's
    turns: list[Turn]


class ScriptWriter:
    """The file is one line with the index, and then the text that it points into."""

    def __init__(self) -> None:
        self.conversations: list[Conversation] = []
        self._text = bytearray()
        self._shared: dict[bytes, Span] = {}
        self.turns = 0

    def add(self, name: str, system: str, steps: list[tuple[list[Any], dict[str, Any], float, int | None]]) -> None:
        """A step has the messages that a turn adds, its further fields, the delay before it and its limit."""
        prompt = self._once(msgspec.json.encode(system)[1:-1])
        fields = [self._once(b"," + msgspec.json.encode(own)[1:-1] if own else b"") for _, own, _, _ in steps]
        conversation = Conversation(name, prompt, len(self._text), self.turns, [])
        for (messages, _, delay_s, limit), span in zip(steps, fields, strict=True):
            self._text += b"," + msgspec.json.encode(messages)[1:-1]
            conversation.turns.append(Turn(len(self._text), span, delay_s, limit))
        self.conversations.append(conversation)
        self.turns += len(steps)

    def _once(self, text: bytes) -> Span:
        if text not in self._shared:
            self._shared[text] = len(self._text), len(self._text) + len(text)
            self._text += text
        return self._shared[text]

    def text(self) -> memoryview:
        return memoryview(self._text)

    def content(self) -> bytes:
        return msgspec.json.encode(self.conversations) + b"\n" + self._text


def read_index(path: Path) -> list[Conversation]:
    with path.open("rb") as file:
        return msgspec.json.decode(file.readline(), type=list[Conversation])


class Script:
    def __init__(self, target: Target, phase: Phase, route: str) -> None:
        self.conversations = read_index(path := Path(phase.prompts_file))
        with path.open("rb") as file:
            whole = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._text = memoryview(whole)[whole.find(b"\n") + 1 :]
        dialogue = api_named(target.api).dialogue
        assert dialogue
        self._dialogue = dialogue
        if dialogue.messages:
            self.conversations, self._text = _translated(self.conversations, self._text, dialogue)
        self._heads = [request_head(address, route, phase) for address in target.addresses]
        self._phase = phase

    def conversation(self, number: int) -> Conversation:
        """They are played in the file's order, over and over."""
        return self.conversations[number % len(self.conversations)]

    def build(self, number: int, place: int, address: int) -> tuple[tuple[int, str, bytes], list[memoryview]]:
        """As `Requests.build`, and then the pieces that follow those bytes."""
        conversation, repeat = self.conversation(number), number // len(self.conversations) + 1
        turn, text = conversation.turns[place], self._text
        # One salt keeps the passes apart. The other, after the system prompt, lets conversations share only that.
        before, after = (conversation_salt(self._phase.salt_seed, name) for name in (str(repeat), conversation.id))
        system = text[slice(*conversation.system)]
        dialogue = self._dialogue
        opening = dialogue.before_system + f"[salt: {before}]\\n\\n".encode()
        fields = dialogue.fields(with_limit(self._phase.body, turn.max_tokens))
        pieces = [
            system,
            memoryview(b"\\n\\n" * bool(system) + f"[salt: {after}]".encode() + dialogue.after_system),
            text[conversation.history_start + 1 : turn.history_end],  # less its first comma
            memoryview(b"]," + msgspec.json.encode(fields)[1:-1]),
            text[slice(*turn.fields)],
            memoryview(b"}"),
        ]
        session = conversation.id if repeat == 1 else f"{conversation.id}__repeat_{repeat}"
        length = len(opening) + sum(map(len, pieces))
        head = b"%s%d\r\n%s\r\n\r\n" % (self._heads[address], length, f"{SESSION_HEADER}: {session}".encode())
        return (conversation.first_sample + place, before + after, head + opening), [p for p in pieces if p]


def _translated(
    conversations: list[Conversation], text: memoryview, dialogue: Dialogue
) -> tuple[list[Conversation], memoryview]:
    assert dialogue.messages
    writer, fields = ScriptWriter(), dict[Span, dict[str, Any]]()
    for conversation in conversations:
        steps, start = [], conversation.history_start
        for turn in conversation.turns:
            if turn.fields not in fields:
                fields[turn.fields] = dialogue.fields(msgspec.json.decode(b"{%s}" % text[slice(*turn.fields)][1:]))
            added = dialogue.messages(msgspec.json.decode(b"[%s]" % text[start + 1 : turn.history_end]))
            steps.append((added, fields[turn.fields], turn.delay_s, turn.max_tokens))
            start = turn.history_end
        writer.add(conversation.id, msgspec.json.decode(b'"%s"' % text[slice(*conversation.system)]), steps)
    return writer.conversations, writer.text()


def conversation_salt(seed: str | None, name: str) -> str:
    """With no seed, the reference client's: 16 bits that are the same in every run."""
    if seed:
        return hashlib.sha256(f"{seed}:{name}".encode()).hexdigest()[:SALT_CHARS]
    return hashlib.blake2b(name.encode(), digest_size=2).hexdigest()
