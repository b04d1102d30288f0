"""Energy covers the window of the figures, on the requests' clock."""

import json

import msgspec
import pytest
from support.exporter import recorded, watts
from support.records import record

from paretopack.analysis import shapes
from paretopack.analysis.metrics import analyze
from paretopack.analysis.sampled.point import sampled_of
from paretopack.analysis.steady.steady_state import steady_state
from paretopack.analysis.table import Table
from paretopack.analysis.tokens import TokenCounter
from paretopack.base import files
from paretopack.loadgen.loads import ClosedLoop
from paretopack.runs.monitored import SOURCES_FILE
from paretopack.runs.run import Run, SealedFile
from paretopack.runs.stored import StoredRun
from paretopack.simulator.answers import TOKENIZER

ORIGIN_S, FIRST_S = 500, 20  # of the requests' clock on the sampler's, and of the first request on the former


def test_the_steady_window_has_its_own_energy(tmp_path):
    """One user's requests follow each other for 1,200 s. The meter reads the requests' clock, in watts."""
    (tmp_path / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    starts_ms = [1000 * FIRST_S + 10_000 * n for n in range(120)]
    records = [record(n, at, at + 100, at + 10_000) for n, at in enumerate(starts_ms)]
    figures = analyze([records], TokenCounter(tmp_path), tmp_path / "table")
    figures.steady_state = steady_state(table := Table(tmp_path / "table"), 10, ClosedLoop(1))
    figures.timeline = shapes.timeline(table, figures)
    assert figures.published().basis == "steady_state"

    folder = tmp_path / "run"
    sources = recorded(folder, {"monitor.power": [watts(ORIGIN_S + t, a=t) for t in range(1300)]}).sources
    sources.origin_s = ORIGIN_S
    (folder / SOURCES_FILE).write_bytes(msgspec.json.encode(sources))
    sealed = {name: SealedFile(digest, 0) for name, digest in files.digests(files.files_under(folder)).items()}
    energy = sampled_of(
        StoredRun(folder, Run(key="c1", try_number=1, facts={}, files=sealed), ""), figures, table
    ).energy

    window = figures.steady_state.window
    opens_s, closes_s = FIRST_S + 100 * window.super_pass_start, FIRST_S + 100 * window.super_pass_end + 90
    assert energy.joules == pytest.approx((closes_s**2 - opens_s**2) / 2)
    assert energy.joules_per_output_token == pytest.approx(energy.mean_watts / (figures.total_tokens / 1200))
    assert energy.total.joules == pytest.approx((1220**2 - 20**2) / 2)
