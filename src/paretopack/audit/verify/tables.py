"""`points.csv`, `requests.parquet` and `croissant.json`, against what the evidence gives."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq

from paretopack.analysis.curve import Curve
from paretopack.audit.verify.differences import ABSENT, differences, shown
from paretopack.audit.verify.maker import Maker
from paretopack.audit.verify.opened import Opened
from paretopack.base.jsonfile import read_json
from paretopack.bundle.croissant import CROISSANT_FILE, POINTS_FILE, REQUESTS_FILE, croissant
from paretopack.bundle.verdict import Verdict
from paretopack.report import exports
from paretopack.submission.summary import Summary

_FILES = (POINTS_FILE, REQUESTS_FILE, CROISSANT_FILE)


def check_tables(
    opened: Opened, curve: Curve, said: Summary, tables: list[Path], scratch: Path, maker: Maker, verdict: Verdict
) -> None:
    """`said` is the bundle's own summary, which is compared with the evidence elsewhere."""
    folder = opened.folder
    if missing := [name for name in _FILES if not (folder / name).is_file()]:
        if maker.is_installed or len(missing) < len(_FILES):  # an older bundle has none of them
            verdict.failed += [f"{name}: it is missing" for name in missing]
        return
    exports.write_points(said, scratch / POINTS_FILE)
    exports.write_requests(said, tables, scratch / REQUESTS_FILE)
    for name, compare in ((POINTS_FILE, _in_points), (REQUESTS_FILE, _in_requests)):
        for column, is_known in compare(folder / name, scratch / name):
            if is_known or maker.is_installed:
                verdict.failed.append(f"{name}: its column {shown(column)} is not what the evidence gives")
            else:
                verdict.not_checked.append(f"{name}: this version does not know its column {shown(column)}.")
    right = croissant(curve, list(opened.manifest.datasets), folder)
    for where, theirs, ours in differences(read_json(folder / CROISSANT_FILE), right):
        if maker.is_installed or (where.endswith(("sha256", "@id")) and ABSENT not in (theirs, ours)):
            verdict.failed.append(f"{CROISSANT_FILE}: {where} is {shown(theirs)}, but the evidence gives {shown(ours)}")
        elif not maker.is_earlier:
            verdict.not_checked.append(f"{CROISSANT_FILE}: {where} is {shown(theirs)}, and not as this version has it.")


def _in_points(claimed: Path, found: Path) -> Iterator[tuple[str, bool]]:
    """Each column that differs, and whether this version writes one of its name."""
    theirs, ours = _columns(claimed), dict(_columns(found))
    for name, cells in theirs:
        if name not in ours or len(cells) != len(ours[name]) or not all(map(_is_same, cells, ours[name])):
            yield name, name in ours


def _columns(path: Path) -> list[tuple[str, list[str]]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [(name, cells) for name, *cells in zip(*csv.reader(file), strict=True)]


def _is_same(one: str, other: str) -> bool:
    try:
        return one == other or math.isclose(float(one), float(other), rel_tol=1e-9)
    except ValueError:
        return False


def _in_requests(claimed: Path, found: Path) -> Iterator[tuple[str, bool]]:
    """One column at a time is in memory."""
    theirs, ours = pq.ParquetFile(claimed), pq.ParquetFile(found)
    for name in theirs.schema_arrow.names:
        is_known = name in ours.schema_arrow.names
        has_rows = theirs.metadata.num_rows == ours.metadata.num_rows
        if not (is_known and has_rows and theirs.read([name]).column(0).equals(ours.read([name]).column(0))):
            yield name, is_known
