"""The user's own config with other values filled in. Its comments and its spelling stay."""

import contextlib
import io
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import CommentMark, YAMLError
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from ruamel.yaml.tokens import CommentToken

from paretopack.base.errors import InputError
from paretopack.config import slips
from paretopack.config.yaml_reader import Document, Written, read_yaml

_BARE = re.compile(r"[A-Za-z][\w./-]*|\./[\w./-]+", re.ASCII)
_NOT_TEXT = ("null", "true", "false", "yes", "no", "on", "off", "none", "nil")
_MOST_INLINE_LEVELS = 2  # above these, what is new is written in block style


class _AsWritten(VersionedResolver):
    """Takes every value for text, so that `True`, `~` and `1e3` are written back as they were typed."""

    @property
    def versioned_resolver(self) -> Any:
        return {"": [("tag:yaml.org,2002:null", re.compile("^$"))]}


def rewritten(document: Document, wanted: dict[str, Any]) -> str | None:
    """Text that reads as `wanted`. None where that cannot be had from the document, as with some uses of aliases."""
    yaml = YAML()
    yaml.Resolver, yaml.preserve_quotes, yaml.width = _AsWritten, True, 1 << 20
    yaml.indent(**_indents(document.text))
    with contextlib.suppress(YAMLError, InputError):
        tree = _changed(yaml.load(document.text.replace("\r\n", "\n")), document.data, wanted, 0)
        yaml.dump(tree, written := io.StringIO())
        slips.settle(again := read_yaml(written.getvalue(), document.name))
        if again.data == wanted and not again.problems:
            return written.getvalue()
    return None


def as_typed(value: str | list[str]) -> Any:
    """A variable's value as the number or the boolean that is spelled so, if any is."""
    if isinstance(value, list):
        return list(map(as_typed, value))
    if re.fullmatch(r"true|false|0|-?[1-9]\d{0,14}", value):
        return {"true": True, "false": False}[value] if value[0] in "tf" else int(value)
    return float(value) if re.fullmatch(r"-?\d+\.\d+", value) and str(float(value)) == value else value


def _indents(text: str) -> dict[str, int]:
    def first(pattern: str, default: int) -> int:
        found = re.search(rf"^( *)\w+:[ \t]*(?:#.*)?\r?\n(?:[ \t]*(?:#.*)?\r?\n)*\1( *){pattern}", text, re.MULTILINE)
        return len(found[2]) if found else default

    mapping = first(r" \w", 1) + 1
    offset = first("- ", mapping)
    return {"mapping": mapping, "sequence": offset + 2, "offset": offset}


def _changed(node: Any, old: Any, new: Any, depth: int) -> Any:
    if old == new:
        return node
    if isinstance(node, CommentedMap) and isinstance(new, dict):
        for key in reversed([key for key in new if key not in old or old[key] != new[key]]):
            if key in node:
                was_inline = not _is_block(node[key])
                node[key] = _changed(node[key], old[key], new[key], depth + 1)
                if was_inline and _is_block(node[key]):
                    _move_comments_down(node, key)
            else:  # a comment at the end of a block belongs to what follows it
                place = len(node) if node.fa.flow_style() or depth > _MOST_INLINE_LEVELS else 0
                node.insert(place, key, _node(new[key], depth + 1))
    elif isinstance(node, CommentedSeq) and isinstance(new, list) and len(old) == len(new):
        for index, item in enumerate(new):
            node[index] = _changed(node[index], old[index], item, depth + 1)
    else:
        return _node(new, depth)
    if depth <= _MOST_INLINE_LEVELS and (isinstance(new, list) or "points" in new or not depth):
        node.fa.set_block_style()
    return node


def _is_block(node: Any) -> bool:
    return isinstance(node, CommentedMap | CommentedSeq) and bool(node) and not node.fa.flow_style()


def _move_comments_down(parent: CommentedMap, key: str) -> None:
    """The lines below a value belong below the block that it has become. The library joins them to the line's end."""
    token = parent.ca.items.get(key, [None] * 4)[2] or (parent[key].ca.comment or [None])[0]
    parent[key].ca.comment = None
    parent.ca.items.setdefault(key, [None] * 4)[2] = None
    if not token:
        return
    own, _, below = token.value.partition("\n")
    if own:
        parent.ca.items[key][2] = CommentToken(f" {own}\n", CommentMark(0))
    node = parent[key]
    while _is_block(node[last := len(node) - 1 if isinstance(node, list) else list(node)[-1]]):
        node = node[last]
    if below:
        place = 0 if isinstance(node, list) else 2
        node.ca.items.setdefault(last, [None] * 4)[place] = CommentToken(f"\n{below}", CommentMark(0))


def _node(value: Any, depth: int) -> Any:
    if isinstance(value, dict):
        node: Any = CommentedMap({key: _node(item, depth + 1) for key, item in value.items()})
    elif isinstance(value, list):
        node = CommentedSeq([_node(item, depth + 1) for item in value])
    elif isinstance(value, str):
        return value if _BARE.fullmatch(value) and value.lower() not in _NOT_TEXT else DoubleQuotedScalarString(value)
    else:
        return value.text if isinstance(value, Written) else "null" if value is None else str(value).lower()
    (node.fa.set_flow_style if depth > _MOST_INLINE_LEVELS else node.fa.set_block_style)()
    return node
