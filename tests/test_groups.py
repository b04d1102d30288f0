"""Groups, intervals and gaps. The expected values are SciPy's, or worked out by hand."""

import json
import math
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats
from support.project import ROOT, write_jsonl

from paretopack.analysis.groups import intervals
from paretopack.analysis.groups.scores import break_down
from paretopack.analysis.groups.tasks import tasks_of
from paretopack.analysis.scoring.accuracy import score_answers
from paretopack.base.errors import InputError
from paretopack.config.accuracy import AccuracyDataset
from paretopack.config.datasets import Dataset
from paretopack.datasets.prompts import Samples, read_samples
from paretopack.loadgen.records import Record
from paretopack.loadgen.spec import Prompt


def wilson(right, size):
    return pytest.approx(tuple(stats.binomtest(right, size).proportion_ci(method="wilson")))


def scored(*datasets):
    """Each is its settings and its rows: the labels, the right answer, and each repeat's output."""
    scores, graded = [], []
    for name, (settings, rows) in zip(("plain", "twin"), datasets, strict=False):
        repeats = len(rows[0]) - 2
        dataset = AccuracyDataset(**{"source": f"{name}.csv", "scorer": "exact", "repeats": repeats} | settings)
        samples = Samples([Prompt("?")] * len(rows), [[row[1]] for row in rows], labels=[row[0] for row in rows])
        outputs = [(sample, output) for sample, row in enumerate(rows) for output in row[2:]]
        records = [
            Record(n, sample, "", 0, 0, 0, 1, output or "", 0, 1, "stop", 1, 1, failure=None if output else "stall")
            for n, (sample, output) in enumerate(outputs)
        ]
        scores.append(score_answers(dataset, samples, [records], 1.0, on_graded=graded.append)[0])
    break_down(scores, graded)
    return scores[-1]


def rows_of(outputs, **labels):
    """A `y` is right, and a `-` is a failed request."""
    return [
        ({column: values[n] for column, values in labels.items()}, "y", None if output == "-" else output)
        for n, output in enumerate(outputs)
    ]


@pytest.mark.parametrize(("right", "size"), [(0, 1), (0, 20), (7, 20), (49, 49), (1150, 1200)])
def test_right_and_wrong_get_wilsons_interval(right, size):
    assert intervals.of_marks([[1.0]] * right + [[0.0]] * (size - right)) == wilson(right, size)


def test_repeats_and_rows_of_one_id_do_not_narrow_an_interval():
    rows = [({"g": "a"}, "y", *output * 50) for output in "yyyn"]
    assert scored(({"group_by": "g"}, rows)).groups[0].interval == wilson(3, 4)
    assert scored(({"id": "id"}, rows_of("yyyyyynn", id="11223344"))).interval == wilson(3, 4)


def test_fractional_marks_get_the_spread_that_they_have():
    added = stats.norm.ppf(0.975) ** 2
    values, weights = np.array([0.2, 0.4, 0.9] * 10 + [0, 1]), np.array([1] * 30 + [added / 2] * 2)
    error = math.sqrt(np.cov(values, aweights=weights, bias=True) / weights.sum())
    expected = stats.norm.interval(0.95, np.average(values, weights=weights), error)
    assert intervals.of_marks([[0.2], [0.4], [0.9]] * 10) == pytest.approx(expected)


@pytest.mark.parametrize("size", [8, 60])
@pytest.mark.parametrize("shape", [(0.3, 0.3), (5, 0.3), (4, 6)])
def test_the_interval_of_repeated_questions_holds_the_truth_19_times_in_20(size, shape):
    rng, truth, held = np.random.default_rng(0), shape[0] / sum(shape), 0
    for _ in range(400):
        marks = [(rng.random(rng.integers(1, 9)) < chance).tolist() for chance in rng.beta(*shape, size)]
        low, high = intervals.of_marks(marks)
        held += low <= truth <= high
    assert held >= stats.binom.ppf(0.01, 400, 0.95)


def test_each_column_has_its_groups_and_a_failed_request_counts_as_wrong():
    score = scored(({"group_by": ["g", "h"]}, rows_of("yyn-y", g="bbbaa", h=["x", "", "", "", ""])))
    found = [(one.column, one.value, one.samples, one.unanswered, one.score) for one in score.groups]
    assert found == [("g", "a", 2, 1, 0.5), ("g", "b", 3, 0, 2 / 3), ("h", "", 4, 1, 0.5), ("h", "x", 1, 0, 1)]
    assert (score.interval, score.groups[1].interval) == (wilson(3, 5), wilson(2, 3))


def test_a_scorer_with_only_metrics_names_the_one_that_is_grouped():
    rows = [({"g": "a"}, "red green blue", "blue green red"), ({"g": "b"}, "red green", "red green")]
    score = scored(({"scorer": "rouge", "group_by": "g"}, rows))
    assert (score.interval_of, [one.score for one in score.groups]) == ("rougeL", pytest.approx([1 / 3, 1]))


def category(path):
    return json.dumps({"category": path})


def test_a_pooled_scorer_grades_each_group_again():
    rows = [({"g": "a"}, "A > B > C", category("A > B > C")), ({"g": "a"}, "A", category("X"))] * 3
    rows += [({"g": "b"}, "A", category("A"))] * 4
    first, second = scored(({"scorer": "hierarchical_f1", "group_by": "g"}, rows)).groups
    assert first.score == 9 / 12  # levels, where the mean of the marks is 1 / 2
    without_each = np.array([6 / 9, 9 / 11] * 3)
    half = stats.t.ppf(0.975, 5) * math.sqrt(5 * without_each.var())
    assert first.interval == pytest.approx((0.75 - half, 1))
    assert (second.score, second.interval) == (1, wilson(4, 4))


def test_blocks_that_agree_give_a_metric_without_bounds_no_interval():
    assert intervals.jackknife(0.0, [0.0] * 10, 50, None) is None
    assert intervals.jackknife(2.0, [1.0, 3.0], 2, None) == pytest.approx(stats.t.interval(0.95, 1, 2.0))


def test_a_paired_gap_counts_each_id_once_and_has_bonett_and_prices_interval():
    plain = {"id": "id"}, rows_of("yyyyyyyynn", id="0123456789")
    rows = rows_of("nnnnyyyyyn" + "nn" + "y", id="0123456789" + "01" + "X", family="a" * 10 + "bb" + "c")
    gap = scored(plain, ({"twin_of": "plain", "id": "id", "group_by": "family"}, rows)).gap
    lost, won = (4 + 1) / 12, (1 + 1) / 12
    expected = stats.norm.interval(0.95, lost - won, math.sqrt((lost + won - (lost - won) ** 2) / 12))
    assert (gap.against, gap.twin_samples, gap.unpaired) == ("pairs", 10, 1)
    assert (gap.plain, gap.twin, gap.gap, gap.interval) == (0.8, 0.5, pytest.approx(0.3), pytest.approx(expected))
    found = [(one.value, one.twin_samples, one.plain, one.gap) for one in gap.groups]
    assert found == [("a", 10, 0.8, pytest.approx(0.3)), ("b", 2, 1, 1), ("c", 0, None, None)]


def test_an_unpaired_gap_has_newcombes_interval_and_says_what_it_is_held_against():
    plain = {"group_by": "Hazard"}, rows_of("y" * 56 + "n" * 14, Hazard="a" * 60 + "b" * 10)
    rows = rows_of("y" * 48 + "n" * 32, hazard="a" * 50 + "c" * 30, family="f" * 80)
    gap = scored(plain, ({"twin_of": "plain", "group_by": ["hazard", "family"]}, rows)).gap
    (low, high), (its_low, its_high) = (wilson(*counts).expected for counts in ((56, 70), (48, 80)))
    expected = 0.2 - math.hypot(0.8 - low, its_high - 0.6), 0.2 + math.hypot(high - 0.8, 0.6 - its_low)
    assert (gap.gap, gap.interval) == (pytest.approx(0.2), pytest.approx(expected))
    assert [(one.value, one.against, one.plain_samples, one.gap) for one in gap.groups] == [
        ("a", "group", 60, pytest.approx(56 / 60 - 48 / 50)),
        ("c", "group", 0, None),
        ("f", "all", 70, pytest.approx(0.2)),
    ]


def test_the_paired_gap_of_a_pooled_scorer_is_between_pooled_scores():
    settings, truths = {"scorer": "hierarchical_f1", "id": "id"}, ["A > B > C", "A", "A"]
    plain = [({"id": str(n)}, truth, category(truth)) for n, truth in enumerate(truths)]
    twin = [({"id": "0"}, "A > B > C", category("A > B > C")), ({"id": "1"}, "A", category("X"))]
    gap = scored((settings, plain), (settings | {"twin_of": "plain"}, twin)).gap
    assert (gap.plain, gap.twin, gap.gap, gap.interval) == (1, 0.75, 0.25, (-1, 1))


def table_of(path, rows):
    names = ("sample", "ttft_ns", "tpot_ns", "latency_ns", "output_tokens")
    columns = {name: pa.array([row[n] for row in rows], pa.int64()) for n, name in enumerate(names)}
    pq.write_table(pa.table(columns), path, row_group_size=2)
    return path


def test_a_task_is_the_mean_of_its_prompts_and_a_prompts_rate_the_inverse_of_its_mean_tpot(tmp_path):
    ms = 1_000_000
    rows = [(0, 10 * ms, 10 * ms, 50 * ms, 5), (0, 30 * ms, 30 * ms, 150 * ms, 5), (1, 60 * ms, 100 * ms, 300 * ms, 3)]
    rows += [(2, 90 * ms, 25 * ms, 800 * ms, 9), (2, None, None, None, None)]
    (tasks,) = tasks_of(["c"], [{"c": "x"}, {"c": "x"}, {"c": "y"}], table_of(tmp_path / "t", rows))
    found = [(t.requests, t.failed, t.ttft_ms, t.tokens_per_s, t.latency_ms, t.output_tokens) for t in tasks.values]
    assert found == [(3, 0, (20 + 60) / 2, (50 + 10) / 2, (100 + 300) / 2, 4), (2, 1, 90, 40, 800, 9)]
    mean = tasks.geometric_mean
    assert (mean.ttft_ms, mean.tokens_per_s, mean.latency_ms) == pytest.approx((60, stats.gmean([30, 40]), 400))


def test_a_figure_that_one_task_lacks_has_no_geometric_mean(tmp_path):
    rows = [(0, None, None, 2_000_000, None), (1, 1_000_000, None, 8_000_000, None)]
    (tasks,) = tasks_of(["c"], [{"c": "x"}, {"c": "y"}], table_of(tmp_path / "t", rows))
    assert [(t.ttft_ms, t.tokens_per_s, t.output_tokens) for t in tasks.values] == [(None, None, None), (1, None, None)]
    mean = tasks.geometric_mean
    assert (mean.ttft_ms, mean.tokens_per_s, mean.latency_ms) == (None, None, pytest.approx(4))


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.parquet"])
def test_labels_follow_their_rows_and_never_change_which_are_used(tmp_path, name):
    rows = [{"prompt": f"P{n}" * (n != 1), "Level": None if n % 3 == 0 else f" {n} "} for n in range(9)]
    path = tmp_path / name
    write_jsonl(path, rows) if name.endswith("l") else pq.write_table(pa.Table.from_pylist(rows), path)
    settings = {"source": name, "skip_bad_rows": True, "subsample": 6}
    samples = read_samples(Dataset(**settings, group_by="level"), path)
    assert samples.prompts == read_samples(Dataset(**settings), path).prompts
    assert samples.labels == [{"level": one.text[1] * (int(one.text[1]) % 3 > 0)} for one in samples.prompts]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"group_by": "hazzard"}, "no row has a value in 'hazzard'.*prompt, answer, tags"),
        ({"group_by": "tags", "skip_bad_rows": True}, "holds a list"),
        ({"group_by": "prompt"}, "over 500 values"),
        ({"id": "seed"}, ":1: there is no id in 'seed'"),
    ],
)
def test_a_column_that_cannot_group_is_refused(tmp_path, settings, expected):
    write_jsonl(path := tmp_path / "a.jsonl", [{"prompt": f"P{n}", "answer": "a", "tags": ["x"]} for n in range(501)])
    with pytest.raises(InputError, match=expected):
        read_samples(AccuracyDataset(source=path.name, scorer="exact", **settings), path)


BY_POWER = {"BAT0/status": "Discharging", "BAT0/power_now": 12_050_000}
BY_CURRENT = {"BAT1/status": "Discharging", "BAT1/current_now": -500_000, "BAT1/voltage_now": 11_000_000}
MOUSE = {"mouse/scope": "Device", "mouse/online": 1, "mouse/status": "Discharging"}


@pytest.mark.parametrize(
    ("supplies", "expected"),
    [
        (BY_POWER | MOUSE | {"AC/online": 0}, (0, "12.050000\n")),
        (BY_POWER | BY_CURRENT, (0, "17.550000\n")),
        (BY_POWER | {"AC/online": 1}, (1, "")),
        (BY_POWER | {"BAT0/status": "Charging"}, (1, "")),
        ({}, (1, "")),
    ],
)
def test_the_battery_meter_gives_watts_only_on_battery(tmp_path, supplies, expected):
    for name, value in supplies.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"{value}\n")
    done = subprocess.run(
        ["sh", ROOT / "config/meters/battery.sh", tmp_path], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stdout) == expected
