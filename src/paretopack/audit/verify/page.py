"""`report.html` against the summary, whichever version drew it.

A page of this version is drawn again, and must be the same. Of any other page, the figures and the status must be the
summary's, and every script, style and tag must come from the source in its bundle. A page of the first release is then
put together again from those checked parts, which leaves no room for anything else. A page of an unknown version stays
unchecked, because its script could show anything.
"""

import base64
import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from paretopack.audit.verify.claims import Known, leaves, numbers_in
from paretopack.audit.verify.differences import ABSENT, differences, shown
from paretopack.audit.verify.maker import Maker
from paretopack.audit.verify.page_parts import PageParts
from paretopack.base import files
from paretopack.bundle.manifest import DETAILS_FILE, REPORT_FILE, SUMMARY_FILE
from paretopack.bundle.verdict import Verdict
from paretopack.report import html, table
from paretopack.submission.summary import Summary

_TEMPLATES = "workflow/src/paretopack/report/page"
# Of a805944: the digest of that folder, and of the script that it puts in a page.
_FIRST_TEMPLATES = "59a4bf504aa45846c78851effa51262d5c726e98b32b9b434b1dc1ecd4ec320c"
_FIRST_SCRIPT = "cK5RgzCp0lfx9NbQQqqS6psy56kAtbFWjxA7m6d1SBU="
_FACT = "fact "
_WORDED = re.compile(
    rf".*(\.{_FACT}.*|\.(accuracy|scores|slo|search))", re.DOTALL
)  # another version may word these anew
# An older page has fewer fields than today's, but none lacks these.
_ALWAYS_DRAWN = re.compile(
    r"status|simulated|reasons|points|findings(\[\d+]\.(severity|message))?"
    r"|points\[\d+]\.(concurrency|system_tps|tps_per_user|requests(\.(issued|failed))?|accuracy)"
)
_AFRESH = "`paretopack compare` draws it afresh."
_MOST_NAMED = 5


def check_report(maker: Maker, summary: Summary, verdict: Verdict) -> None:
    """`summary` is the bundle's own, which is compared with the evidence elsewhere."""
    folder = maker.folder
    if not (folder / REPORT_FILE).is_file():
        verdict.failed.append(f"{REPORT_FILE}: it is missing")
        return
    details = (folder / DETAILS_FILE).read_bytes() if (folder / DETAILS_FILE).is_file() else b"{}"
    page = (folder / REPORT_FILE).read_bytes()
    try:
        right = html.render_report((folder / SUMMARY_FILE).read_bytes(), details)
    except Exception:  # a summary can be wrong in any way
        verdict.failed.append(f"{REPORT_FILE}: no report can be drawn of {SUMMARY_FILE} and {DETAILS_FILE}")
        return
    doubts, same_library = list[str](), _library_hash(page) == _library_hash(right)
    page, right = (html.essence(one, any_library=True) for one in (page, right))
    if page != right:
        theirs, ours = PageParts(page), PageParts(right)
        problems = [*_in_the_data(theirs, ours, doubts), *_in_the_table(theirs, ours, summary, doubts)]
        is_first = _has_first_templates(maker)
        # All the text of a page that can be put together again comes from its data and its table.
        rebuilt = is_first and _is_first_releases(page, theirs, maker)
        problems += [] if rebuilt else [*_in_the_text(theirs, ours, maker, summary), *_foreign_code(theirs, maker)]
        if problems or maker.is_installed or (is_first and not rebuilt):
            said = "".join(f"; {problem}" for problem in problems[:_MOST_NAMED])
            verdict.failed.append(f"{REPORT_FILE}: it is not the report of {SUMMARY_FILE}{said}")
            return
        if not is_first:
            doubts.insert(
                0, "an unknown version drew it. Its figures agree, but its scripts and styles could show others"
            )
    if not doubts and not same_library:
        doubts.append("its chart library is not the installed one, and could show anything")
    if doubts:
        verdict.not_checked.append(f"{REPORT_FILE}: {'; '.join(doubts[:_MOST_NAMED])}. {_AFRESH}")
    else:
        verdict.passed.append(f"report: {REPORT_FILE} shows {SUMMARY_FILE}, and holds nothing else")


def _in_the_data(theirs: PageParts, ours: PageParts, doubts: list[str]) -> Iterator[str]:
    """What the page's script draws. `doubts` gains what this version cannot judge."""
    if "data" not in theirs.blocks:
        return
    try:
        (said,), (right,) = (_with_named_facts(json.loads(page.blocks["data"])) for page in (theirs, ours))
    except (ValueError, TypeError, RecursionError):
        yield "its data is not that of one result"
        return
    for where, one, other in differences(said, right):
        if one is ABSENT and not _ALWAYS_DRAWN.fullmatch(where):
            continue
        if other is ABSENT:
            doubts.append(f"this version does not know {where}, which is {shown(one)}")
        elif _WORDED.fullmatch(f".{where}") and isinstance(one, str) and numbers_in(one) == numbers_in(str(other)):
            doubts.append(f"{where} is worded {shown(one)}")
        else:
            yield f"{where} is {shown(one)}, but {SUMMARY_FILE} gives {shown(other)}"


def _with_named_facts(value: Any) -> Any:
    """A list of facts becomes a mapping, since another version may have more of them or fewer."""
    if isinstance(value, dict):
        return {name: _with_named_facts(item) for name, item in value.items()}
    if not isinstance(value, list):
        return value
    if not value or not all(isinstance(pair, list) and list(map(type, pair)) == [str, str] for pair in value):
        return list(map(_with_named_facts, value))
    facts: dict[str, str] = {}
    for name, text in value:
        facts[_FACT + name + (f" {len(facts)}" if _FACT + name in facts else "")] = text
    return facts


def _in_the_table(theirs: PageParts, ours: PageParts, summary: Summary, doubts: list[str]) -> Iterator[str]:
    """What a reader without JavaScript sees."""
    if not ours.points or not theirs.points:
        yield from ["it has no table of points"] if len(ours.points) > 1 else []
        return
    (columns, *rows), (our_columns, *our_rows) = theirs.points, ours.points
    if len(rows) != len(our_rows):
        yield f"its table has {len(rows)} points, and {SUMMARY_FILE} {len(our_rows)}"
    # For conversations, an older page has the plain table's column where today's has another.
    if unknown := [name for name in columns if name not in (*our_columns, *table.COLUMNS)]:
        doubts.append(f"this version does not know its column {shown(unknown[0])}")
    for row, our_row, point in zip(rows, our_rows, summary.points, strict=False):
        right = dict(zip(table.COLUMNS, table.row(point), strict=True)) | dict(zip(our_columns, our_row, strict=True))
        if len(row) != len(columns):
            yield f"its row for {our_row[0]} has {len(row)} cells under {len(columns)} columns"
        for column, cell in zip(columns, row, strict=False):
            if numbers_in(cell) != numbers_in(right.get(column, cell)):
                yield f"{column} at {our_row[0]} is {shown(cell)}, but {SUMMARY_FILE} gives {shown(right[column])}"


def _in_the_text(theirs: PageParts, ours: PageParts, maker: Maker, summary: Summary) -> Iterator[str]:
    values = list(leaves(json.loads((maker.folder / SUMMARY_FILE).read_bytes())))
    cells = [cell for point in summary.points for cell in table.row(point)]
    text = "\n".join([*ours.texts, *cells, *(value for value in values if isinstance(value, str))])
    figures = [value for value in values if isinstance(value, int | float)]
    known = Known(text, figures, maker.text_under("report/"), official=summary.status == "official")
    for claim in filter(None, map(known.false_claim, sorted(set(theirs.texts) - set(ours.texts)))):
        yield f"it says {shown(claim)}, which {SUMMARY_FILE} does not give"
    for mark in [summary.status, *["simulated"] * summary.simulated]:
        if not any(re.match(rf"(?i){mark}(?![\w-])", text) for text in theirs.texts):
            yield f"it does not say that the result is {mark}"


def _foreign_code(theirs: PageParts, maker: Maker) -> Iterator[str]:
    source, markup = maker.text_under("report/"), maker.text_under("report/", without=(".js", ".css"))
    lines = {line.strip() for line in source.splitlines()} | {'"use strict";'}
    for kind, blocks in (("script", theirs.scripts), ("style", theirs.styles)):
        for line in (line.strip() for block in blocks for line in block.splitlines()):
            if line not in lines and line not in markup:
                yield f"it holds a {kind} that is not in the bundle's source: {shown(line)}"
                break
    for tag, names in dict.fromkeys((tag, tuple(attributes)) for tag, attributes in theirs.tags):
        unknown = [name for name in names if not re.search(rf"(?i)[\s'\"]{re.escape(name)}[=\s>'\"]", markup)]
        if unknown or not re.search(rf"(?i)<{re.escape(tag)}\b", markup):
            yield f"it holds markup that is not in the bundle's source: <{' '.join([tag, *unknown])}>"


def _has_first_templates(maker: Maker) -> bool:
    return files.sha256_json(files.digests(files.files_under(maker.folder / _TEMPLATES))) == _FIRST_TEMPLATES


def _is_first_releases(page: bytes, parts: PageParts, maker: Maker) -> bool:
    """The bundle's templates are used only because their digest shows that they are our own."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined, TemplateError

    script = "".join(parts.scripts)
    if base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() != _FIRST_SCRIPT:
        return False
    loader = FileSystemLoader(maker.folder / _TEMPLATES)
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    try:
        drawn = jinja.get_template("report.html.jinja").render(
            results=json.loads(data := parts.blocks["data"]),
            columns=parts.points[0],
            rows=[parts.points[1:]],
            data=data.replace("<", "\\u003c"),
            script=script,
            script_hash=_FIRST_SCRIPT,
            library="",
            library_hash="",
        )
    except (TemplateError, LookupError, TypeError):
        return False
    return drawn.encode() == page


def _library_hash(page: bytes) -> list[bytes]:
    return re.findall(rb"script-src 'sha256-([^']*)'", page)[:1]
