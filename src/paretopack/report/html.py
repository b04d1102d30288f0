"""The reports: one file each, whose own policy forbids it to fetch anything."""

import base64
import functools
import gzip
import hashlib
import importlib.metadata
import re
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from paretopack.analysis.tries import worth_showing
from paretopack.report import groups, overview, promise, reproduction
from paretopack.report.interactivity import curve_table
from paretopack.report.model import Result
from paretopack.report.page_data import page_data
from paretopack.submission.details import Details
from paretopack.submission.summary import Summary

_PAGE = Path(__file__).with_name("page")
_SCRIPTS = (
    *("text", "plot", "address", "typed", "kinds", "curves", "answers", "sketch"),
    *("charts", "run", "needs", "scenarios", "table", "traffic", "export", "filters", "main"),
)
_PACKED_LIBRARY = re.compile(rb'(?<=id="library">)[A-Za-z0-9+/=]*')
_LIBRARY_HASH = re.compile(rb"(?<=script-src 'sha256-)[A-Za-z0-9+/=]*")


def render_report(summary: bytes, details: bytes) -> bytes:
    return render_results(
        [Result(msgspec.json.decode(summary, type=Summary), msgspec.json.decode(details, type=Details))]
    )


def render_results(results: list[Result]) -> bytes:
    data, (library, library_hash) = page_data(results), _library()
    script = '"use strict";\n' + "\n".join((_PAGE / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    return _render(
        "report",
        results=data,
        groups=overview.groups(data),
        overview=overview,
        tables=[curve_table(result.summary.points, result.summary.agentic) for result in results],
        tunings=[result.summary.tuning for result in results],
        promise=promise,
        breakdowns=[groups.breakdowns(result.summary) for result in results],
        left=groups.LEFT,
        tries=[worth_showing(result.details.tries) for result in results],
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
        script=script,
        script_hash=_hash(script.encode()),
        library=library,
        library_hash=library_hash,
    ).encode()


def render_with_charts(page: str, scripts: tuple[str, ...], data: object, **values: object) -> bytes:
    """`data` is for the scripts, and `values` are for the template."""
    library, library_hash = _library()
    script = '"use strict";\n' + "\n".join((_PAGE / f"{name}.js").read_text("utf-8") for name in scripts)
    return _render(
        page,
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
        script=script,
        script_hash=_hash(script.encode()),
        library=library,
        library_hash=library_hash,
        **values,
    ).encode()


def essence(page: bytes, *, any_library: bool = False) -> bytes:
    """Less the packed library, whose bytes vary with zlib. The page's policy runs only that of the hash given."""
    page = _PACKED_LIBRARY.sub(b"", page, 1)
    return _LIBRARY_HASH.sub(b"", page, 1) if any_library else page


@functools.cache
def _library() -> tuple[str, str]:
    """plotly.js, from Plotly's Python package. Packed, it takes two fifths of the room."""
    source = Path(str(importlib.metadata.distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
    content = source.read_bytes()
    return base64.b64encode(gzip.compress(content, 6, mtime=0)).decode(), _hash(content)


def _hash(script: bytes) -> str:
    return base64.b64encode(hashlib.sha256(script).digest()).decode()


def render_reproduction(result: dict[str, Any]) -> str:
    return _render(
        "reproduction",
        result=result,
        words=reproduction,
        rows=[reproduction.row(entry) for entry in result["rows"]],
        differences=[reproduction.difference_row(entry) for entry in result["differences"]],
    )


def _render(page: str, **values: object) -> str:
    return _templates().get_template(f"{page}.html.jinja").render(values)


@functools.cache
def _templates() -> Environment:
    loader = FileSystemLoader(_PAGE)
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def preload() -> None:
    """For a process that forks jobs, since each point writes a report."""
    _library()
    _templates().get_template("report.html.jinja")
