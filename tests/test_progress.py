from paretopack.measure.extent import Extent
from paretopack.measure.monitor import Pulse, Step
from paretopack.measure.progress import Progress
from paretopack.runs.live import Standing, time_left


def line_for(**told):
    progress, left_s = Progress("c4"), Extent(100, 4, min_passes=2).left_s(50, 10)
    progress.begin(Step.PERFORMANCE)
    return progress.describe(Pulse(Step.PERFORMANCE, 10, 48, 2, doing="measuring", left_s=left_s, **told))


def test_the_progress_line_shows_rates_ttft_failures_and_time_left():
    line = line_for(ttft_s=48 * 0.03, output_tokens=12_000)
    assert line == "c4, measuring: 1,200 tokens/s, 4.80 req/s, TTFT 30 ms, 2 failed, 48 ok, 30 s left"


def test_tokens_that_are_not_counted_are_called_a_guess_or_left_out():
    assert line_for(likely_tokens_each=100).startswith("c4, measuring: about 480 tokens/s, 4.80 req/s, 2 failed")
    assert line_for().startswith("c4, measuring: 4.80 req/s")


def test_times_add_up_unless_the_points_run_side_by_side():
    states = {"done": 500, "running": 60, "waiting": 100, "failed": 700}
    points = [Standing(id=state, label=state, state=state, left_s=left_s) for state, left_s in states.items()]
    assert (time_left(points), time_left(points, side_by_side=True)) == ((160, False), (100, True))
