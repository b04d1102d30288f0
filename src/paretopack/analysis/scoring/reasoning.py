"""Reasoning is not the answer, also where the server leaves it in the text."""

import re
from collections.abc import Callable

from paretopack.analysis.scoring.cut_off import is_cut_off
from paretopack.loadgen.records import Record

# What opens reasoning, and what ends it.
_MARKS = (
    # DeepSeek, Qwen, GLM and Kimi K2. With a prefix: Seed, MiniMax and LongCat. Prompts often ask for the others.
    (r"<(?:\w{1,12}[:_])?think>", r"</(?:\w{1,12}[:_])?think>"),
    (r"<(?:thinking|thought|reasoning)>", r"</(?:thinking|thought|reasoning)>"),
    (r"\[THINK\]", r"\[/THINK\]"),  # Magistral
    ("◁think▷", "◁/think▷"),  # Kimi-VL
    (r"<\|open\|>think<\|sep\|>", r"<\|close\|>think<\|sep\|>"),  # Kimi K3
    (r"<\|channel\|>(?:analysis|commentary)", r"<\|channel\|>final[^<]{0,9}(?:<\|constrain\|>\w+)?<\|message\|>"),
    (r"\Aanalysis(?=[A-Z])", "assistantfinal"),  # gpt-oss as above, where the server skips special tokens
    (r"<\|channel>", r"<channel\|>"),  # Gemma 4
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"<\|content_thinking\|>", r"<\|content_text\|>"),  # Inkling
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    (r"\A\s*Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),  # Apriel
)
_OPENS, _CLOSES = (re.compile("|".join(marks)) for marks in zip(*_MARKS, strict=True))
# Granite's marks are plain words, so the second counts only after the first.
_IN_WORDS = re.compile(r"\s*Here(?: is|'s) my thought process:.*?(?:Here(?: is|'s) my response:|\Z)", re.DOTALL)
# Special tokens around the answer. DeepSeek's have a full-width bar.
_FRAME = re.compile(
    r"<\|(?:open|close)\|>\w+<\|sep\|>|<\|start\|>assistant|<[|\uff5c][\w\u2581]{1,40}[|\uff5c]>|\[END FINAL RESPONSE\]"
    r"|(?:<seed:eos>|<end_of_turn>|<turn\|>|(?<=[^>])</s>)\s*\Z"
)
_LONGEST_BARE_ANSWER = 8  # characters, such as `(B)` under a `max_tokens` of 3


def without_reasoning(text: str) -> str:
    """What follows the last closing mark. Reasoning that is never closed runs to the end."""
    if spoken := _IN_WORDS.match(text):
        text = text[spoken.end() :]
    *thoughts, rest = _CLOSES.split(text)
    if not thoughts and not _OPENS.search(text):
        return _FRAME.sub("", text)
    answer = _FRAME.sub("", _OPENS.split(rest)[0])
    if thoughts and not answer.strip() and (opening := _OPENS.search(thoughts[0])):
        return _FRAME.sub("", thoughts[0][: opening.start()])  # the answer came first
    return answer


def count_closing_marks(text: str) -> int:
    return len(_CLOSES.findall(text))


def outputs_of(records: list[Record], prompt_of: Callable[[Record], str]) -> list[str | None]:
    """Each record's answer. None where the request failed. `prompt_of` gives the text that the model went on from.

    Many chat templates write the opening mark themselves. An output that is cut off before the closing one then has
    no mark at all. The outputs that were finished show whether this is so. With none of those, the prompt must.
    """
    only_closed = any(_CLOSES.search(r.text, 1) and not _OPENS.search(r.text) for r in records)
    ask_prompt = all(r.failure or (is_cut_off(r) and not r.reasoning) for r in records)

    def output(record: Record) -> str:
        if is_cut_off(record) and not record.reasoning and not _CLOSES.search(record.text):
            is_long = len(record.text.strip()) > _LONGEST_BARE_ANSWER
            if only_closed or (ask_prompt and is_long and _ends_in_reasoning(prompt_of(record))):
                return ""
        return without_reasoning(record.text)

    return [None if record.failure else output(record) for record in records]


def _ends_in_reasoning(prompt: str) -> bool:
    last_line = prompt.rstrip().rpartition("\n")[2].removesuffix("<|message|>")
    return any(mark.end() == len(last_line) for mark in _OPENS.finditer(last_line))
