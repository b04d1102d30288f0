"""The files of a point or a reference run, in the dialects that are published."""

import json
import math
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from paretopack import text
from paretopack.config.load import read_document
from paretopack.errors import InputError

MAX_DOCUMENT_BYTES = 256 << 20
SUMMARY_NAMES = ("result_summary.json", "results_summary.json")
_ACCURACY_FILES = ("accuracy_results.json", "accuracy/accuracy_results.json", "results.json", "accuracy/results.json")
T = TypeVar("T")


class Statistics(Struct):
    total: float | None = None
    percentiles: dict[str, float | None] = {}

    def milliseconds(self) -> dict[str, float | None]:
        known = {key.removesuffix(".0"): value for key, value in self.percentiles.items()}
        return {f"p{p}": None if (ns := known.get(p)) is None else ns / 1e6 for p in ("50", "90", "99")}


class LoadPattern(Struct):
    type: str | None = None
    target_concurrency: int | None = None


class Runtime(Struct):
    n_samples_to_issue: int | None = None


class Settings(Struct):
    load_pattern: LoadPattern | None = None
    runtime: Runtime | None = None


class ClientConfig(Struct):
    settings: Settings | None = None


class ResultSummary(Struct):
    n_samples_completed: int
    n_samples_issued: int | None = None
    n_samples_failed: int = 0
    duration_ns: float | None = None
    legacy_loadgen_window_duration_ns: float | None = None
    complete: bool | None = None
    simulated: bool = False
    ttft: Statistics | None = None
    tpot: Statistics | None = None
    latency: Statistics | None = None
    output_sequence_lengths: Statistics | None = None
    qps: float | None = None
    tps: float | None = None
    e2e_avg_interactivity: float | None = None
    finish_reason_counts: dict[str, int] | None = None
    run_config: Settings | None = None


class Disclosure(Struct):
    concurrency: int | None = None
    region: str | None = None
    offline: str | None = None


def parse_json(content: bytes, name: str) -> Any:
    def number(spelled: str) -> float | None:
        return value if math.isfinite(value := float(spelled)) else None

    try:
        return json.loads(text.decode(content, name), parse_float=number, parse_constant=number)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from None


def read_json(path: Path) -> Any:
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise InputError(f"{path} is larger than {MAX_DOCUMENT_BYTES >> 20} MiB.")
    return parse_json(path.read_bytes(), str(path))


def read(path: Path | None, kind: type[T]) -> T | None:
    """None where there is no such file."""
    if path is None or not path.is_file():
        return None
    data = read_json(path) if path.suffix == ".json" else read_document(path).data
    return convert(data, kind, str(path))


def convert(data: Any, kind: type[T], name: str) -> T:
    try:
        return msgspec.convert(_plain(data), kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{name} is not in a form that paretopack knows: {error}.") from None


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return float(value) if isinstance(value, float) else value


def summary_path(folder: Path) -> Path | None:
    candidates = (folder / place / name for place in ("", "performance") for name in SUMMARY_NAMES)
    return next((path for path in candidates if path.is_file()), None)


def read_scores(folder: Path) -> list[dict[str, Any]]:
    """Scores on the scale that they were published on: a fraction or a percentage is never guessed at."""
    for path in (folder / name for name in _ACCURACY_FILES):
        data = read_json(path) if path.is_file() else None
        if not isinstance(data, dict) or (path.name == "results.json" and "accuracy_scores" not in data):
            continue
        listed = data.get("accuracy_scores", data) or []
        named = listed.items() if isinstance(listed, dict) else ((None, entry) for entry in listed)
        return [_score(name, entry) for name, entry in named if isinstance(entry, dict)]
    return []


def _score(name: str | None, entry: dict[str, Any]) -> dict[str, Any]:
    given, target = entry.get("score"), _number(entry.get("target"))
    score = _number(given)
    return {
        "dataset": str(entry.get("dataset_name") or name),
        "score": score,
        "passed": None if score is None or target is None else score >= target,
        **({"metrics": {metric: _number(value) for metric, value in given.items()}} if isinstance(given, dict) else {}),
    }


def _number(value: Any) -> float | None:
    try:
        return number if math.isfinite(number := float(str(value).removesuffix("%"))) else None
    except ValueError:
        return None
