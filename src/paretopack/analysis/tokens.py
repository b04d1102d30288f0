"""Output tokens: the reference tokenizer, applied once to each reassembled response."""

import json
from functools import cached_property
from pathlib import Path

from paretopack.analysis.chat_template import Message, Renderer, load_chat_template
from paretopack.analysis.encoders import encoder_in
from paretopack.base.errors import InputError
from paretopack.datasets.tokenizer import takes_servers_counts
from paretopack.datasets.warmup import estimated_tokens
from paretopack.loadgen.records import Record, ToolCall

_USER = {"role": "user", "content": ""}


class TokenCounter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.counted_plain = 0  # responses with reasoning or tool calls that the chat template does not render
        self._encoder = encoder_in(folder)

    def count(self, texts: list[str]) -> list[int]:
        lengths = iter(self._encoder.lengths([text for text in texts if text]))
        return [next(lengths) if text else 0 for text in texts]

    def decode(self, ids: list[int]) -> str:
        return self._encoder.decode(ids)

    def count_records(self, records: list[Record]) -> tuple[list[int], list[int]]:
        """The tokens of each whole response, and of what followed its first fragment."""
        whole, later = [0] * len(records), [0] * len(records)
        plain: list[tuple[int, str, int]] = []  # a record's place, a text of its, and the first fragment's share
        for index, record in enumerate(records):
            if record.tool_calls or (record.reasoning and self._template_keeps[0]):
                whole[index], later[index] = self._count_structured(record)
                continue
            plain.append((index, record.text, record.first_chars))
            if record.reasoning:
                plain.append((index, record.reasoning, record.first_reasoning_chars))
                self.counted_plain += 1
        # What follows a seam is the same with the first fragment and without it, and is counted once.
        seams = [(text, first, self._encoder.seam(text, first)) for _, text, first in plain]
        heads = self.count([text[:seam] for text, _, seam in seams])
        later_heads = self.count([text[first:seam] for text, first, seam in seams])
        tails = self.count([text[seam:] for text, _, seam in seams])
        for (index, _, _), head, later_head, tail in zip(plain, heads, later_heads, tails, strict=True):
            whole[index] += head + tail
            later[index] += later_head + tail
        return whole, later

    def _count_structured(self, record: Record) -> tuple[int, int]:
        calls = record.tool_calls or []
        keeps_reasoning, keeps_calls = self._template_keeps

        def count(text: str, reasoning: str, calls: list[ToolCall]) -> tuple[int, bool]:
            """The tokens, and whether the template rendered all of it."""
            templated = (reasoning if keeps_reasoning else "", calls if keeps_calls else [])
            through = self._render(_message(text, *templated)) if any(templated) else None
            if through is None:
                return sum(self.count([text, reasoning, *map(_plain, calls)])), False
            plain = ["" if keeps_reasoning else reasoning, *([] if keeps_calls else map(_plain, calls))]
            return max(self.count([through])[0] - self._frame_tokens, 0) + sum(self.count(plain)), not any(plain)

        later_calls = [
            call if call.first_chars is None else ToolCall("", "", call.arguments[call.first_chars :])
            for call in calls
            if call.first_chars is None or call.first_chars < len(call.arguments)
        ]
        later = count(record.text[record.first_chars :], record.reasoning[record.first_reasoning_chars :], later_calls)
        whole, all_rendered = count(record.text, record.reasoning, calls)
        self.counted_plain += not all_rendered
        return whole, later[0]

    @cached_property
    def _template_keeps(self) -> tuple[bool, bool]:
        """Whether the chat template renders reasoning, and tool calls. Some drop them without a word."""
        mark = "paretopack_mark"
        with_reasoning = self._render(_message("text", mark, [])) or ""
        with_call = self._render(_message("", "", [ToolCall("123456789", mark, "{}")])) or ""
        return mark in with_reasoning, mark in with_call

    @cached_property
    def _frame_tokens(self) -> int:
        return self.count([self._render(_message("", "", [])) or ""])[0]

    def _render(self, message: Message) -> str | None:
        try:
            return self._template([_USER, message])
        except Exception:  # a template is a stranger's program, and may raise anything
            return None

    @cached_property
    def _template(self) -> Renderer:
        return load_chat_template(self._folder)


class ServersCounts(TokenCounter):
    """For a model with no tokenizer. A reply's usage stands for its text, hidden reasoning included."""

    def __init__(self) -> None:
        self.counted_plain = 0

    def count(self, texts: list[str]) -> list[int]:
        """Only estimates, from which no figure comes."""
        return estimated_tokens(texts)

    def decode(self, ids: list[int]) -> str:
        raise InputError("Token ids need benchmark.tokenizer.")

    def count_records(self, records: list[Record]) -> tuple[list[int], list[int]]:
        """A reply that states no usage gets the fewest tokens that it can have had: one for each fragment."""
        whole = [record.server_tokens or record.events for record in records]
        return whole, [_after_the_first(record, tokens) for record, tokens in zip(records, whole, strict=True)]


def _after_the_first(record: Record, tokens: int) -> int:
    """Usage does not tell the first fragment's tokens. Where fragments hold several, its share of the text does."""
    if not record.reasoning:  # hidden reasoning came before any fragment
        tokens -= record.server_reasoning_tokens or 0
    if record.events < 2:
        return 0
    if tokens <= record.events + 1:  # the end of a sequence is a token with no fragment
        return max(tokens - 1, 0)
    calls = record.tool_calls or []
    first = record.first_chars + record.first_reasoning_chars + sum(call.first_chars or 0 for call in calls)
    chars = len(record.text) + len(record.reasoning) + sum(len(call.arguments) for call in calls)
    return max(tokens - max(round(tokens * first / max(chars, 1)), 1), record.events - 1)


def counter_in(folder: Path) -> TokenCounter:
    return ServersCounts() if takes_servers_counts(folder) else TokenCounter(folder)


def counter_for(folder: Path) -> TokenCounter | None:
    """For a run of the reference client. None for a `tiktoken.model`, where that client's own counts stand.

    It runs the tokenizer's code, which in Kimi-K3 is also the chat template, and so counts reasoning as we cannot.
    """
    return counter_in(folder) if takes_servers_counts(folder) or (folder / "tokenizer.json").is_file() else None


def _plain(call: ToolCall) -> str:
    return call.name + call.arguments


def _message(text: str, reasoning: str, calls: list[ToolCall]) -> Message:
    message: Message = {"role": "assistant", "content": text}
    if reasoning:
        message["reasoning_content"] = reasoning
    if calls:
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _parsed(call.arguments)}}
            for call in calls
        ]
    return message


def _parsed(arguments: str) -> object:
    """Templates expect a mapping, where the wire has JSON text."""
    try:
        value = json.loads(arguments)
    except (ValueError, RecursionError):
        return arguments
    return value if isinstance(value, dict) else arguments
