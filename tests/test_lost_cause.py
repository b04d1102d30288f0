"""When a try is stopped, when a target is out of reach, and when a job on another machine counts as live."""

import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paretopack.analysis.scoring.reach import best_if_missed
from paretopack.config.benchmark import Target
from paretopack.measure.extent import Extent
from paretopack.measure.lost_cause import LostCause
from paretopack.measure.monitor import Pulse, Step
from paretopack.measure.reference.feeds import Completed, Counted, Growing, LogFeed, Started
from paretopack.runs import live

THOUSAND = Extent(100, 4, min_passes=10)
TEN_MINUTES = Extent(100, 4, min_duration_s=600)


def pulse(extent, elapsed_s, ended, failed, step=Step.PERFORMANCE, cause="http_500"):
    left_s, most = extent.left_s(ended, elapsed_s), extent.most_requests(ended, elapsed_s)
    return Pulse(step, elapsed_s, ended - failed, failed, {cause: failed}, left_s=left_s, most_requests=most)


@pytest.mark.parametrize(
    ("max_error_rate", "told", "stops"),
    [
        (0, pulse(TEN_MINUTES, 4, 40, 1), True),
        (0, pulse(TEN_MINUTES, 4, 40, 0), False),
        (0, pulse(TEN_MINUTES, 550, 5500, 1), False),  # nearly done
        (0, pulse(TEN_MINUTES, 550, 20, 1), True),  # but not where its pass takes far longer
        (0, pulse(THOUSAND, 4, 40, 1, Step.WARMUP), False),
        (0, pulse(THOUSAND, 4, 40, 1, Step.ACCURACY), True),
        (0, pulse(THOUSAND, 4, 40, 1, Step.ACCURACY, "no_output"), False),
        (0.01, pulse(THOUSAND, 4, 40, 10), False),  # 10 of 1,000 is allowed
        (0.01, pulse(THOUSAND, 4, 40, 11), True),
        (0.01, pulse(TEN_MINUTES, 4, 40, 30), False),  # a bad start, with some 6,000 requests to come
        (0.01, pulse(TEN_MINUTES, 60, 600, 300), True),
    ],
)
def test_a_try_stops_only_when_it_is_lost_and_far_from_done(max_error_rate, told, stops):
    assert bool(LostCause("c4", max_error_rate).observe(told)) is stops


def test_an_hour_of_measuring_is_not_thrown_away_for_a_minute_of_questions():
    monitor = LostCause("c4", 0)
    monitor.observe(pulse(THOUSAND, 3600, 1000, 0))
    monitor.end(Step.PERFORMANCE)
    assert monitor.observe(pulse(THOUSAND, 6, 100, 1, Step.ACCURACY)) is None


@given(st.integers(1, 500), st.integers(1, 2000), st.floats(0.1, 300), st.floats(2, 599))
def test_no_steady_run_ends_with_more_requests_than_were_thought_possible(samples, slots, latency_s, elapsed_s):
    issued = slots * (1 + int(600 / latency_s))
    most = Extent(samples, slots, min_duration_s=600).most_requests(slots * int(elapsed_s / latency_s), elapsed_s)
    assert most >= issued or elapsed_s > 600 - latency_s


def test_a_target_over_several_datasets_or_points_counts_the_rest_as_right():
    samples, both = {"a": 100, "b": 300}, Target(datasets=["a", "b"], min=0.9)
    assert best_if_missed(both, {"a": 0.6}, samples, 4) is None
    assert best_if_missed(both, {"a": 0.2}, samples, 4) == pytest.approx(0.8)
    assert best_if_missed(both.model_copy(update={"mean_of_points": True}), {"a": 0.2}, samples, 4) is None


@pytest.mark.parametrize(("age_s", "state"), [(5, "running"), (600, "failed")])
def test_a_job_on_another_machine_is_live_while_it_writes(tmp_path, age_s, state):
    note = {"point": {"id": "c4", "label": "c4", "state": "running"}, "key": "c4-0", "host": "node.invalid"}
    note |= {"simulated": False, "sweep": [], "side_by_side": True, "began_at": 0, "written_at": time.time() - age_s}
    (path := live.note_path(tmp_path, "c4")).parent.mkdir()
    path.write_text(json.dumps(note))
    path.with_name("c8.json").write_text('{"point": ')
    assert [note.point.state for note in live.read_notes(tmp_path)] == [state]


def test_the_log_of_a_stored_run_of_the_reference_client_gives_its_phases(pytestconfig):
    (log,) = pytestconfig.rootpath.glob("tests/formats/1-reference/store/runs/c4-*/1/client.log")
    news = [(one.name, one.kind) if isinstance(one, Started) else one for one in LogFeed(log).news()]
    phases = [("performance", "performance"), Counted(1, 0), Completed(8), ("sums", "accuracy"), Completed(5)]
    assert news == [Counted(0, 0), *phases, Counted(13, 0)]


@given(st.lists(st.binary(max_size=6).map(lambda piece: piece.replace(b"\0", b"\n")), max_size=8))
def test_a_growing_file_gives_each_line_once_however_it_is_written(tmp_path_factory, pieces):
    path = tmp_path_factory.mktemp("growing") / "log"
    file, lines = Growing(path), []
    for piece in pieces:
        with path.open("ab") as writing:
            writing.write(piece)
        lines += file.new_lines()
    assert lines == b"".join(pieces).split(b"\n")[:-1]
