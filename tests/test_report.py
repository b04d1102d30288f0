import itertools

from hypothesis import given
from hypothesis import strategies as st

from paretopack.loadgen.spec import Phase, Tally
from paretopack.measure.progress import Progress
from paretopack.report import charts

values = st.floats(0.01, 1e6)


@given(st.lists(st.tuples(values, values), min_size=1, max_size=12))
def test_no_corner_of_the_pareto_curve_claims_more_than_a_measured_point(pairs):
    corners = charts.steps(charts.frontier(pairs), min)
    assert all(any(x <= mx and y <= my for mx, my in pairs) for x, y in corners)
    assert all(a[0] == b[0] or a[1] == b[1] for a, b in itertools.pairwise(corners))


def test_between_two_points_a_chart_shows_the_worse_value():
    assert charts.steps([(1, 10), (4, 50)], min) == [(1, 10), (4, 10), (4, 50)]
    assert charts.steps([(1, 10), (4, 50)], max) == [(1, 10), (1, 50), (4, 50)]


def test_a_figure_that_was_not_measured_is_not_drawn():
    point = {"concurrency": 1, "system_tps": 5.0, "tps_per_user": None, "ttft_ms": {"p90": 3.0}}
    assert [len(chart.marks) for chart in charts.official_charts([point])] == [0, 1, 1, 0]


def test_the_progress_line_shows_rate_ttft_failures_and_time_left():
    progress = Progress("c4", Phase("", {}, 4, min_passes=2), samples=100)
    line = progress.describe(Tally(succeeded=48, failed=2, ttft_ns=48 * 30_000_000), elapsed_s=10)
    assert line == "c4: 4.80 req/s, TTFT 30 ms, 2 failed, 48 ok, 30 s left"
