"""A diff as Markdown, for a pull request, and as a page. The results' text stays text in both."""

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from paretopack import report
from paretopack.audit.diff import words
from paretopack.audit.diff.model import Diff
from paretopack.base.console import printable

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$]")
_LINKING = re.compile(r"(?<=[@#])(?=\w)|(?<=:)(?=//)|(?<=www)(?=\.)")  # what a forge would make a mention or a link


def markdown(found: Diff) -> str:
    lines = [f"**{words.headline(found)}**", ""]
    for grid in (grid for grid in words.grids(found) if grid.rows):
        rules = [":--" if name in grid.left else "--:" for name in grid.columns]
        rows = [grid.columns, rules, *(map(_literal, cells) for cells in grid.rows)]
        lines += [f"### {grid.title}", "", *(f"| {' | '.join(cells)} |" for cells in rows), ""]
    lines += [*(f"- {_literal(note)}" for note in words.notes(found)), "", words.LEGEND]
    return "\n".join(lines) + "\n"


def _literal(text: str) -> str:
    return _LINKING.sub("&#8203;", _MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split()))))


def page(found: Diff) -> str:
    loader = FileSystemLoader([Path(__file__).parent, Path(report.__file__).with_name("page")])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return pages.get_template("diff.html.jinja").render(found=found, words=words)
