"""However a response is cut for counting, its counts are the library's for the whole text and for the later text."""

import base64
import json
import random
from collections import Counter

import pytest
import tiktoken
from support.project import ROOT
from support.ranks import write_tiktoken
from tokenizers import Tokenizer

from paretopack.analysis.encoders import encoder_in
from paretopack.analysis.tokens import TokenCounter
from paretopack.datasets.tiktoken_files import pieces, read_tiktoken
from paretopack.loadgen.records import Record

BITS = [
    *("the", "Hello", "there", "HTTPServer", "don't", "I'LL", "'s", "1234", "3.14", "x_1", "();", "...", "-", "'"),
    *(" ", " ", " ", " ", "  ", "\n", "\r\n", " \n", "\t", "\x1c", "\x85", "\xa0", "\u2028", "\u3000", "\u200b"),
    *("中", "中文", "\u3002", "\uff0c", "\u3007", "\u2e80", "々", "ひらがな", "カナ", "한국어", "ไทย", "हिन्दी"),
    *("العربية", "עברית", "Привет", "λόγος", "ǅ", "e\u0301", "\u0301", "²", "👩\u200d💻", "<|", "<|im_end|>", "[BOS]"),
]


def varied(draw):
    def bit():
        if draw.random() < 0.9:
            return draw.choice(BITS)
        return chr(
            draw.choice([draw.randrange(0xD800), draw.randrange(0x4E00, 0xA000), draw.randrange(0xE000, 0x32000)])
        )

    return "".join(bit() for _ in range(draw.randrange(40)))


def record(text, first, reasoning="", first_reasoning=0):
    return Record(0, 0, "", 0, 0, 1, 2, text, first, 2, "stop", None, None, 0, reasoning, first_reasoning)


def write_greedy_tiktoken(folder, code="", special=("[BOS]", "<|im_end|>")):
    """Its tokens are common runs of bytes, across every kind of boundary, so that a wrong cut changes a count."""
    draw = random.Random(0)
    sample = "".join(varied(draw) for _ in range(1000)).encode()
    runs = Counter(sample[at : at + size] for size in range(2, 8) for at in range(len(sample) - size))
    tokens = [*(bytes([byte]) for byte in range(256)), *(run for run, _ in runs.most_common(20_000))]
    lines = (b"%s %d\n" % (base64.b64encode(token), rank) for rank, token in enumerate(tokens))
    (write_tiktoken(folder, code) / "tiktoken.model").write_bytes(b"".join(lines))
    added = {len(tokens) + place: {"content": name} for place, name in enumerate(special)}
    (folder / "tokenizer_config.json").write_text(json.dumps({"added_tokens_decoder": added}))
    read = read_tiktoken(folder)
    theirs = tiktoken.Encoding("x", pat_str=read.pattern, mergeable_ranks=read.ranks, special_tokens=read.special)
    return folder, lambda text: sum(len(theirs.encode(piece, allowed_special="all")) for piece in pieces(text))


def demo(folder):
    folder.joinpath("tokenizer.json").write_bytes((ROOT / "config/demo/tokenizer/tokenizer.json").read_bytes())
    theirs = Tokenizer.from_file(folder / "tokenizer.json").compile()
    return folder, lambda text: len(theirs.encode(text, add_special_tokens=False))


@pytest.mark.parametrize(
    "make",
    [
        write_greedy_tiktoken,
        lambda folder: write_greedy_tiktoken(folder, r"pat_str = r'\S+\s*|\s+'"),
        lambda folder: write_greedy_tiktoken(folder, special=["the "]),
        demo,
    ],
    ids=["Kimi's pattern", "a pattern that joins a space to the word before", "a special token with a space", "json"],
)
def test_counts_of_text_in_many_scripts_cut_anywhere(tmp_path, make):
    folder, count = make(tmp_path)
    draw = random.Random(1)
    texts = [(varied(draw), varied(draw) if draw.random() < 0.2 else "") for _ in range(6000)]
    records = [record(a, draw.randint(0, len(a)), b, draw.randint(0, len(b))) for a, b in texts]
    counter = TokenCounter(folder)
    assert counter.count_records(records) == (
        [count(one.text) + count(one.reasoning) for one in records],
        [count(one.text[one.first_chars :]) + count(one.reasoning[one.first_reasoning_chars :]) for one in records],
    )
    assert counter.counted_plain == sum(bool(one.reasoning) for one in records)


@pytest.mark.parametrize(
    "text",
    ["中\u3002" + "there" * 6000, "Hello there " * 40_000, "Hello there " * 4000],
    ids=["a long run", "a very long text", "a long text"],
)
def test_a_long_text_is_cut_where_kimi_cuts_it(tmp_path, text):
    folder, count = write_greedy_tiktoken(tmp_path)
    firsts = [0, 1, 3]
    counts = TokenCounter(folder).count_records([record(text, first) for first in firsts])
    assert counts == ([count(text)] * 3, [count(text[first:]) for first in firsts])


@pytest.mark.parametrize(
    ("text", "seam"), [("Hello there you", 11), ("中文中文中文中文\u3002中", 8), ("Hello there", 11)]
)
def test_with_kimis_pattern_the_rest_of_a_text_is_counted_once(tmp_path, text, seam):
    assert encoder_in(write_tiktoken(tmp_path)).seam(text, 5) == seam
