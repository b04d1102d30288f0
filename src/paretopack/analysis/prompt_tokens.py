"""Our own count of a request's input: its words, its salt and, where the tokenizer has one, its chat template."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from paretopack.analysis.chat_template import load_chat_template
from paretopack.analysis.tokens import TokenCounter
from paretopack.datasets.prompts import PROMPTS_FILE, SCRIPT_FILE, Samples, saved_trace
from paretopack.loadgen.apis import api_named
from paretopack.loadgen.loads import Load, Trace
from paretopack.loadgen.requests import SALT_CHARS, read_prompts
from paretopack.loadgen.script import Conversation, Turn
from paretopack.loadgen.spec import Prompt
from paretopack.loadgen.trace import prompt_text, read_entries, run_salt
from paretopack.loadgen.words import Words
from paretopack.runs.run import PhaseRun

# The most that a server may add to a request unseen, in tokens.
_SPECIAL, _TEMPLATE, _EACH_MESSAGE, _TOOLS = 6, 40, 8, 600
_MOST_CHARS = 2_000_000


@dataclass(frozen=True)
class Sent:
    """The performance dataset."""

    prompts: Sequence[Prompt]
    script: bytes = b""  # for conversations, their file
    trace: Callable[[], Iterable[bytes]] | None = None  # for a replay, its lines


def saved_dataset(folder: Path, load: Load) -> Sent:
    if isinstance(load, Trace):
        return Sent([], trace=lambda: saved_trace(folder))
    script = folder / SCRIPT_FILE
    return Sent([], script.read_bytes()) if script.exists() else Sent(read_prompts(folder / PROMPTS_FILE))


def read_dataset(samples: Samples | None, load: Load) -> Sent | None:
    if isinstance(load, Trace) and samples and samples.playback:
        return Sent([], trace=samples.playback.lines)
    return Sent(samples.prompts, samples.script.content() if samples.script else b"") if samples else None


class PromptCounter:
    def __init__(self, sent: Sent, phase: PhaseRun, tokenizer: Path, api: str, samples: Collection[int]) -> None:
        """Only `samples` will be asked for."""
        self._sent, self._phase, self._counter = sent, phase, TokenCounter(tokenizer)
        variables = (phase.request.get("chat_template_kwargs") or {}) | {"add_generation_prompt": True}
        self._is_chat = "messages" in api_named(api).takes
        self._template = load_chat_template(tokenizer, variables)
        self._chars = 0
        self._replayed = {n: line for n, line in enumerate(sent.trace() if sent.trace else ()) if n in samples}

    @property
    def is_tired(self) -> bool:
        """Whether it has counted enough for a check."""
        return self._chars > _MOST_CHARS

    def count(self, index: int, sample: int) -> tuple[int, int] | None:
        """The tokens, and how many more an honest server may count. None where they cannot be told, as of images."""
        if self._sent.script:
            return self._of_turn(*self._turns[sample]) if 0 <= sample < len(self._turns) else None
        if self._sent.trace:
            return self._of_entry(sample) if sample in self._replayed else None
        if not 0 <= sample < len(self._sent.prompts):
            return None
        prompt, seed = self._sent.prompts[sample], self._phase.salt_seed
        salt = hashlib.sha256(f"{seed}:{index}".encode()).hexdigest()[:SALT_CHARS] if seed else ""
        if prompt.tokens:
            return len(prompt.text.split()) + len(salt), _SPECIAL
        # A shared prefix has a salt of its own, which is about as long.
        return self._of_prompt(prompt, f"[{salt}] " * (2 if prompt.shared else 1) if salt else "")

    def _of_entry(self, sample: int) -> tuple[int, int] | None:
        (entry,), salt = read_entries([self._replayed[sample]]), run_salt(self._phase.salt_seed)
        if entry.prompt:
            return self._of_prompt(entry.prompt, f"[{salt}] " if salt else "")
        return self._of_prompt(Prompt(prompt_text(self._words, entry, sample).decode()), "")

    def _of_prompt(self, prompt: Prompt, lead: str) -> tuple[int, int] | None:
        if not self._is_chat:
            return self._tokens(lead + prompt.text), _SPECIAL
        messages = api_named("chat").body({}, prompt, lead)["messages"]
        return self._of_messages(messages, self._phase.request.get("tools"))

    def _of_turn(self, conversation: Conversation, turn: Turn) -> tuple[int, int] | None:
        text = self._text
        system = msgspec.json.decode(b'"%s"' % text[slice(*conversation.system)])
        history = msgspec.json.decode(b"[%s]" % text[conversation.history_start + 1 : turn.history_end])
        fields = msgspec.json.decode(b"{%s}" % text[slice(*turn.fields)][1:])
        salt = "0123456789abcdef"[: SALT_CHARS if self._phase.salt_seed else 4]
        opening = {"role": "system", "content": f"[salt: {salt}]\n\n{system}\n\n[salt: {salt}]"}
        found = self._of_messages([opening, *history], fields.get("tools") or self._phase.request.get("tools"))
        return found and (found[0], found[1] + 2 * len(salt))

    def _of_messages(self, messages: list[dict[str, Any]], tools: object) -> tuple[int, int] | None:
        parts = [part for one in messages if isinstance(one.get("content"), list) for part in one["content"]]
        if any(part.get("type") != "text" for part in parts):
            return None
        if not (tools or parts) and (rendered := self._render(messages)):
            return self._tokens(rendered), _SPECIAL
        described = msgspec.json.format(msgspec.json.encode(tools), indent=0).decode() if tools else ""
        tokens = self._tokens("\n".join([*_strings(messages), described]))
        return tokens, _TEMPLATE + _EACH_MESSAGE * len(messages) + (_TOOLS + self._tokens(described) if tools else 0)

    def _render(self, messages: list[dict[str, Any]]) -> str | None:
        try:
            return self._template(messages)
        except Exception:  # a template is a stranger's program, and may raise anything
            return None

    def _tokens(self, text: str) -> int:
        self._chars += len(text)
        return self._counter.count([text])[0]

    @cached_property
    def _words(self) -> Words:
        return Words(run_salt(self._phase.salt_seed))

    @cached_property
    def _text(self) -> bytes:
        return self._sent.script.partition(b"\n")[2]

    @cached_property
    def _turns(self) -> list[tuple[Conversation, Turn]]:
        index = msgspec.json.decode(self._sent.script.partition(b"\n")[0], type=list[Conversation])
        return [(one, turn) for one in index for turn in one.turns]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        yield from _strings([item for name, item in value.items() if name not in ("role", "type")])
