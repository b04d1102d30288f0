"""A run's figures in consecutive parts of it, from which the noise within the run is judged."""

from collections.abc import Mapping

import numpy as np

from paretopack.analysis.distribution import Values
from paretopack.audit.diff.figures import Signal
from paretopack.audit.diff.statistics import Noise, within_run
from paretopack.submission.summary import PointSummary

COLUMNS = ("index", "issued_ns", "latency_ns", "ttft_ns", "tpot_ns", "output_tokens")
MOST_BATCHES = 8
_FEWEST_BATCHES = 3


def noises(columns: Mapping[str, Values], point: PointSummary) -> dict[Signal, Noise]:
    """A part holds at least as many requests as were in flight together. A run of too few has no known noise."""
    index, kept = columns["index"], np.isfinite(columns["latency_ns"])
    if point.basis == "steady_state" and point.steady_state and (window := point.steady_state.window):
        passes = index // window.super_pass_size
        kept &= (passes >= window.super_pass_start) & (passes <= window.super_pass_end)
    rows = np.flatnonzero(kept)[np.argsort(index[kept])]
    is_offline = point.kind == "offline"
    together = 2 if is_offline else max(point.concurrency or point.mean_in_flight or 1, 2)
    if (count := min(int(len(rows) / together), MOST_BATCHES)) < _FEWEST_BATCHES:
        return {}
    parts, tokens, latency = np.array_split(rows, count), columns["output_tokens"], columns["latency_ns"]
    found: dict[Signal, list[float] | Values] = {
        "turns": [tokens[part].sum() / latency[part].sum() for part in parts],
        "tpot": [_p90(columns["tpot_ns"][part]) for part in parts],
        "ttft": [_p90(columns["ttft_ns"][part]) for part in parts],
        "latency": [_p90(latency[part]) for part in parts],
        **_rates(columns, rows, count, is_offline),
    }
    usable = {signal: values for signal, values in found.items() if np.isfinite(values).all() and np.mean(values) > 0}
    return {signal: within_run(values) for signal, values in usable.items()}


def _p90(values: Values) -> float:
    known = values[np.isfinite(values)]
    return float(np.percentile(known, 90)) if len(known) else np.nan


def _rates(columns: Mapping[str, Values], rows: np.ndarray, count: int, is_offline: bool) -> dict[Signal, Values]:
    """In equal spans of time, while load was offered. A request counts by the share of its life spent in each."""
    began, lasted = columns["issued_ns"][rows], np.maximum(columns["latency_ns"][rows], 1)
    if is_offline:  # all were issued at once, so each counts as it ends
        began, lasted = began + lasted - 1, np.ones(len(rows))
    edges = np.linspace(columns["issued_ns"][rows].min(), began.max(), count + 1)
    done = np.array([np.clip((edge - began) / lasted, 0, 1) for edge in edges])
    return {"tokens": np.diff(done @ columns["output_tokens"][rows]), "requests": np.diff(done.sum(axis=1))}
