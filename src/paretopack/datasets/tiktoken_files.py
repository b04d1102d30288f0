"""A tokenizer that comes as `tiktoken.model`, as Kimi's does. Its code is read as text, and never run."""

import ast
import base64
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from paretopack.base.errors import InputError

RANKS_FILE = "tiktoken.model"
_CONVERT = "Convert the tokenizer to a tokenizer.json, and name that folder."
_RESERVED = 256  # special tokens, after the ordinary ones
# Kimi's tokenizer cuts a text at these lengths, and so makes other tokens there.
_LONGEST_TEXT, _LONGEST_RUN = 400_000, 25_000
_MOST_STEPS = 1000  # in working out a pattern

# Kimi's pattern: Chinese characters go apart from other letters, and the rest is split as for o200k.
_UPPER, _LOWER = (rf"[{cased}\p{{Lm}}\p{{Lo}}\p{{M}}&&[^\p{{Han}}]]" for cased in (r"\p{Lu}\p{Lt}", r"\p{Ll}"))
_WORDS = [rf"[^\r\n\p{{L}}\p{{N}}]?{_UPPER}{a}{_LOWER}{b}(?i:'s|'t|'re|'ve|'m|'ll|'d)?" for a, b in ("*+", "+*")]
KIMI_PATTERN = "|".join([r"[\p{Han}]+", *_WORDS, r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"])


@dataclass(frozen=True)
class Tiktoken:
    ranks: dict[bytes, int]
    special: dict[str, int]
    pattern: str


def read_tiktoken(folder: Path) -> Tiktoken:
    ranks = _ranks(folder / RANKS_FILE)
    first = max(ranks.values()) + 1
    names = {number: f"<|reserved_token_{number}|>" for number in range(first, first + _RESERVED)}
    names |= {number: name for number, name in _added_tokens(folder).items() if first <= number < 1 << 31 and name}
    return Tiktoken(ranks, {name: number for number, name in names.items()}, _pattern(folder))


def pieces(text: str) -> Iterator[str]:
    """Those that are encoded apart."""
    if len(text) <= _LONGEST_RUN:
        yield text
        return
    for start in range(0, len(text), _LONGEST_TEXT):
        part, last = text[start : start + _LONGEST_TEXT], 0
        for run in re.finditer(r"\s+|\S+", part):
            for cut in range(run.start() + _LONGEST_RUN, run.end(), _LONGEST_RUN):
                yield part[last:cut]
                last = cut
        yield part[last:]


def _ranks(path: Path) -> dict[bytes, int]:
    content, ranks = path.read_bytes().removeprefix(b"\xef\xbb\xbf"), {}
    if content.startswith(b"version https://git-lfs"):
        raise InputError(f"The tokenizer's {RANKS_FILE} is a Git LFS pointer. Run `git lfs pull`.")
    for number, line in enumerate(content.splitlines(), 1):
        if not line.strip():
            continue
        try:
            token, rank = line.split()
            ranks[base64.b64decode(token, validate=True)] = int(rank)
        except ValueError:
            raise InputError(f"Line {number} of the tokenizer's {RANKS_FILE} is not a token and its rank.") from None
    # The library would crash on either, and only at the text that needs it.
    if any(bytes([byte]) not in ranks for byte in range(256)) or sorted(ranks.values()) != list(range(len(ranks))):
        raise InputError(f"The tokenizer's {RANKS_FILE} lacks some tokens, or gives a rank twice. Fetch it again.")
    return ranks


def _added_tokens(folder: Path) -> dict[int, str]:
    path = folder / "tokenizer_config.json"
    try:
        added = json.loads(path.read_bytes()).get("added_tokens_decoder") if path.is_file() else None
        return {int(number): str(token["content"]) for number, token in (added or {}).items()}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"The special tokens in the tokenizer's {path.name} cannot be read: {error}") from None


def _pattern(folder: Path) -> str:
    """What the tokenizer's code gives as `pat_str`. Kimi's, where there is no such code."""
    found = set()
    for path in sorted(folder.glob("tokenization_*.py")):
        try:
            found |= _Source(path.read_bytes()).patterns()
        except (ValueError, SyntaxError, RecursionError, MemoryError):
            raise InputError(f"Only running {path.name} would tell its pat_str. {_CONVERT}") from None
    if len(found) > 1:
        raise InputError(f"The tokenizer's code has more than one pat_str. {_CONVERT}")
    return found.pop() if found else KIMI_PATTERN


class _Source:
    """Works out strings that are written out, named, added or joined. Anything else is a ValueError."""

    def __init__(self, source: bytes) -> None:
        self._nodes, self._steps = list(ast.walk(ast.parse(source))), 0
        self._assigned: dict[str | None, list[ast.expr]] = {}
        for node in self._nodes:
            if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self._assigned.setdefault(_name(target), []).append(node.value)

    def patterns(self) -> set[str]:
        passed = [node.value for node in self._nodes if isinstance(node, ast.keyword) and node.arg == "pat_str"]
        return set(map(self._text, passed or self._assigned.get("pat_str", []) + self._assigned.get("PAT_STR", [])))

    def _text(self, node: ast.expr) -> str:
        self._steps += 1
        match node:
            case _ if self._steps > _MOST_STEPS:
                pass
            case ast.Constant(value=str(text)):
                return text
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self._text(left) + self._text(right)
            case ast.Call(ast.Attribute(between, "join"), [ast.List(items) | ast.Tuple(items)], []):
                return self._text(between).join(map(self._text, items))
            case ast.Name() | ast.Attribute() if len(values := self._assigned.get(_name(node), [])) == 1:
                return self._text(values[0])
        raise ValueError


def _name(node: ast.expr) -> str | None:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None
