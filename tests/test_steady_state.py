import json

import msgspec
import numpy as np
import pyhomogeneity
import pymannkendall
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from submission_checker.models.file.point_config import PointConfig
from support.client_runs import client_config, inspected, write_run

from paretopack.analysis.steady import series
from paretopack.analysis.steady.plateaus import Passes, detect
from paretopack.analysis.tokens import TokenCounter
from paretopack.simulator.answers import TOKENIZER

# Whole numbers of a narrow range, so that there are ties.
SERIES = st.lists(st.integers(1, 30), min_size=4, max_size=60).map(lambda values: np.array(values, float))


@given(SERIES)
def test_the_trend_test_agrees_with_pymannkendall(values):
    with np.errstate(all="ignore"):
        theirs = pymannkendall.hamed_rao_modification_test(values)
    expected = theirs.p if theirs.var_s > 0 else pymannkendall.original_test(values).p
    assert series.trend_p(values) == pytest.approx(expected, abs=1e-9)


@given(SERIES)
def test_the_change_point_test_agrees_with_pyhomogeneity(values):
    with np.errstate(all="ignore"):
        theirs = pyhomogeneity.pettitt_test(values, sim=None)
    at, p = series.pettitt(values)
    assert (at, p) == (theirs.cp, pytest.approx(min(theirs.p, 1)))


@given(SERIES)
def test_the_slope_and_the_interval_agree_with_scipy(values):
    assert series.slope(values) == pytest.approx(scipy.stats.linregress(range(len(values)), values).slope, abs=1e-9)
    few = values[:20]
    expected = scipy.stats.t.ppf(0.975, len(few) - 1) * scipy.stats.sem(few)
    assert series.half_width(few) == pytest.approx(expected, rel=1e-4, abs=1e-9)


def test_the_interval_covers_the_mean_of_a_correlated_series_as_often_as_it_says():
    rng, covered = np.random.default_rng(1), 0
    for _ in range(400):
        noise = rng.normal(size=402)
        values = noise[2:] + noise[1:-1] + noise[:-2]
        covered += abs(values.mean()) <= series.half_width(values)
    assert 0.92 <= covered / 400 <= 0.98


def found(levels, seed=0, pass_s=100.0, noise=0.005):
    """For a run whose TPOT is at these levels, pass by pass."""
    rng, count = np.random.default_rng(seed), len(levels)
    scales = {"tpot_p50": 1.0, "tpot_p90": 1.1}
    metrics = {name: np.array(levels) * scale * rng.normal(1, noise, count) for name, scale in scales.items()}
    starts = np.arange(count) * pass_s
    result = detect(Passes(100, metrics, starts, starts + pass_s, np.full(count, 100.0)), 600)
    disclosed = {"concurrency": 1, "runtime_settings": {"runtime": {}}, "steady_state": msgspec.to_builtins(result)}
    assert all(r.passed for r in PointConfig(**disclosed)._check_results if r.rule.startswith("steady-state"))
    return result


def extent(result):
    return result.window.super_pass_start, result.window.super_pass_end


SEEDS = pytest.mark.parametrize("seed", range(10))


@SEEDS
@pytest.mark.parametrize("ramp", [[], [4, 7, 9], [30, 14], list(np.linspace(6, 9.3, 8))])
def test_a_ramp_is_left_out(seed, ramp):
    result = found(ramp + [10] * 20, seed)
    assert (result.status, result.verdict) == ("windowable", "STEADY STATE")
    assert extent(result) == (len(ramp), len(ramp) + 19)


@SEEDS
@pytest.mark.parametrize(("before", "after", "level"), [(20, 10, 13), (15, 15, 11.5), (10, 20, 13), (12, 12, 7)])
def test_after_a_step_the_first_plateau_counts_and_the_shift_is_disclosed(seed, before, after, level):
    result = found([5, 8] + [10] * before + [level] * after, seed)
    assert (result.status, result.verdict, extent(result)) == ("windowable", "anomaly", (2, before + 1))
    assert (result.anomaly.super_pass, result.anomaly.change) == (before + 2, pytest.approx(level / 10 - 1, abs=0.01))
    assert not result.drift


@SEEDS
@pytest.mark.parametrize(("end", "verdict"), [(15, "drifting_up"), (7, "drifting_down")])
def test_a_drift_after_the_window_is_no_level_shift(seed, end, verdict):
    result = found([10] * 24 + list(np.linspace(10, end, 16)), seed)
    assert (result.status, result.verdict, result.anomaly) == ("windowable", verdict, None)
    assert extent(result)[0] == 0
    assert 23 <= extent(result)[1] <= 28
    assert np.sign(result.drift["tpot_p50"].slope_ms_per_pass) == np.sign(end - 10)


@SEEDS
def test_a_run_that_drifts_throughout_has_no_official_window(seed):
    result = found(list(np.linspace(10, 20, 30)), seed)
    assert result.status != "windowable"
    assert (result.verdict, result.drift["tpot_p90"].state) == ("not found", "Drifting Up")


@pytest.mark.parametrize(
    ("levels", "pass_s", "status"),
    [
        ([], 100, "partial_dataset"),
        ([10] * 3, 1000, "insufficient_passes"),
        ([10, 14] * 10, 1000, "insufficient_passes"),
        ([10, 10, 10, float("nan")], 1000, "insufficient_passes"),
        ([10] * 4, 149, "insufficient_duration"),
        ([10] * 4, 150, "windowable"),
    ],
)
def test_the_status_says_what_is_lacking(levels, pass_s, status):
    assert found(levels, pass_s=pass_s).status == status


@pytest.mark.parametrize(("concurrency", "samples", "passes"), [(32, 32, 5), (8, 50, 6), (4, 2, 400)])
def test_the_windows_throughput_is_the_true_one_though_requests_come_in_waves(tmp_path, concurrency, samples, passes):
    """Each request has 101 tokens and takes 200.05 s. Tokens over the issue span would be up to a quarter too high."""
    (tmp_path / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    count = samples * passes
    run = write_run(
        tmp_path / "run",
        client_config(concurrency, count),
        count,
        samples,
        tokens=lambda n: 101,
        tpot_ms=lambda n: 2000,
    )
    (point,) = inspected(run, TokenCounter(tmp_path))
    assert (point["basis"], point["tps_per_user"]) == ("steady_state", pytest.approx(0.5))
    assert (point["system_tps"], point["qps"]) == pytest.approx((concurrency * 101 / 200.05, concurrency / 200.05))
    low, high = point["steady_state"]["ci95"]["system_tps"]
    assert low <= point["system_tps"] <= high < 1.01 * low


def test_passes_that_were_sent_in_one_burst_are_no_window(tmp_path):
    (tmp_path / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    run = write_run(tmp_path / "run", client_config(32, 32), 32, 8, tokens=lambda n: 101, tpot_ms=lambda n: 20)
    (point,) = inspected(run, TokenCounter(tmp_path))
    assert (point["steady_state"]["status"], point["steady_state"].get("window")) == ("insufficient_passes", None)
