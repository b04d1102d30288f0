"""Reads back what earlier jobs wrote."""

import json

import msgspec

from paretopack.analysis.figures import Figures, Score
from paretopack.datasets.tokenizer import describe_tokenizer
from paretopack.errors import ParetopackError
from paretopack.measure.store import Store, StoredRun, load_run
from paretopack.pipeline.paths import Paths
from paretopack.plan.model import Plan, Point
from paretopack.submission.curve import Curve, MeasuredPoint


def stored_run(paths: Paths, point: Point) -> StoredRun:
    receipt = json.loads(paths.receipt(point.receipt).read_bytes())
    stored = load_run(Store(paths.plan.config.output).folder / receipt["run"])
    if stored.sha256 != receipt["sha256"]:
        raise ParetopackError(f"{stored.folder} changed while the pipeline ran. Run again.")
    return stored


def load_curve(paths: Paths) -> Curve:
    points = [
        MeasuredPoint(
            point,
            stored_run(paths, point),
            msgspec.json.decode(paths.figures(point.receipt).read_bytes(), type=Figures),
            msgspec.json.decode(paths.scores(point.receipt).read_bytes(), type=list[Score]) if point.accuracy else [],
        )
        for point in paths.plan.points
    ]
    return Curve(paths.plan, points, describe_tokenizer(paths.tokenizer))


def simulated_mark(plan: Plan, stored: StoredRun) -> str:
    return " (simulated)" if plan.config.system.simulated or stored.system.simulated else ""
