"""Each cause is named where its evidence shows, and not where a healthy system looks much the same."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paretopack.analysis.figures import Timeline
from paretopack.analysis.limits import slots, tracks
from paretopack.analysis.metrics import analyze
from paretopack.analysis.table import Table
from paretopack.loadgen.records import Record
from paretopack.loadgen.spec import Health
from paretopack.runs.diagnosis import diagnose
from paretopack.runs.diagnosis.evidence import Salted, Traffic
from paretopack.runs.diagnosis.streams import client_behind
from paretopack.runs.series import Series, Signal

SECONDS = range(61)


def series(part="engine 0", source="server", **signals):
    """A signal is a constant, or a function of the second."""
    return [
        Series(Signal[name.upper()], source, part, list(SECONDS), [at(t) if callable(at) else at for t in SECONDS])
        for name, at in signals.items()
    ]


def traffic(**known):
    return Traffic(**{"loaded_s": 60, "end_s": 60, "ended": 600, "in_flight": 16, "salted": Salted(0, 100)} | known)


def rising(rate):
    return lambda t: rate * t


def halting(t):
    """It stands still from second 20 to second 30."""
    return 100 * (t - min(max(t - 20, 0), 10))


VLLM = {"running": 16, "kv_usage": 0.5, "preemptions": 0, "requests": rising(10)}
AILING = [
    ("server-queue", "100% of the time: 8.0 on average, while 8.0 ran", series(running=8, waiting=8)),
    ("server-kv-cache", "at least 95% full for 100%", series(kv_usage=0.99)),
    ("server-kv-cache", "preempted a request 60 times", series(preemptions=rising(1))),
    ("server-prefix-hits", "served 80%", series(prefix_hits=rising(960), prefix_queries=rising(1200))),
    ("server-prefix-hits", "hit rate was 97%", series(prefix_hit_rate=0.97)),
    ("server-uneven-replicas", "1 stood idle (b)", series("a", running=16) + series("b", running=0)),
    ("server-uneven-replicas", "a ran 13.0", series("a", running=13) + series("b", running=3)),
    ("server-restart", "by second 30", series(output_tokens=lambda t: 100 * (t % 30) if t < 60 else 3000)),
    ("server-restart", "start time changed", series(started_at=lambda t: 1e9 + 500 * (t > 9))),
    ("server-other-traffic", "held 20.0", series(running=20)),
    ("server-other-traffic", "ended 900 requests", series(requests=rising(15))),
    ("server-stalls", "10.0 s", series(**VLLM, output_tokens=halting, prompt_tokens=halting)),
    ("device-clock", "1,000 of 1,980 MHz", series(clock=lambda t: 1980 if t < 9 else 1000, utilization=1)),
    ("device-clock", "b ran at 900", series("a", clock=1980) + series("b", clock=900)),
    ("device-xid", "XID 79 on engine 0, by second 10", series(xid=lambda t: 79 * (t > 9))),
]
HEALTHY = {
    "no metrics": [],
    "the first requests' queue drains": series(running=8, waiting=lambda t: max(8 - t // 5, 0)),
    "a request waits now and then": series(running=15, waiting=lambda t: t % 7 == 0),
    "the chat template is cached": series(prefix_hits=rising(2000), prefix_queries=rising(3100)),
    "an earlier run's hit rate fades": series(prefix_hit_rate=lambda t: 0.99 - t / 2000),
    "a worker only prefills": series("decode", running=15, prompt_tokens=rising(9), output_tokens=rising(900))
    + series("prefill", running=1, prompt_tokens=rising(900), output_tokens=rising(10), requests=rising(10)),
    "too few requests for two replicas": series("a", running=3) + series("b", running=0),
    "a router counts its worker's requests": series("frontend", "router", running=16) + series(running=16),
    "a balancer hides two replicas": series(output_tokens=lambda t: 100 * t * (1 + 9 * (t % 2)), running=99),
    "tokens are counted when a request ends": series(running=16, output_tokens=halting, prompt_tokens=halting),
    "a long prompt fills the cache": series(
        **VLLM | {"kv_usage": rising(0.01)}, output_tokens=halting, prompt_tokens=halting
    ),
    "an unused device sleeps": series("a", clock=1980, utilization=1) + series("b", clock=120, utilization=0),
    "an old error's code lingers": series(xid=31),
}


@pytest.mark.parametrize(("rule", "evidence", "readings"), AILING)
def test_a_cause_is_named_with_its_evidence(rule, evidence, readings):
    (found,) = diagnose(readings, traffic())
    assert (found.cause, evidence in found.message) == (rule, True), found


@pytest.mark.parametrize("name", HEALTHY)
def test_nothing_is_said_where(name):
    assert diagnose(HEALTHY[name], traffic()) == []


def test_requests_that_all_wait_for_their_first_token_are_no_stall():
    def waves(t):
        """Every 10 s, 16 prompts of 1,000 tokens have been computed, in one step of 8 s. The answers take 2 s."""
        return 16 * ((t + 2) // 10)

    readings = series(
        **VLLM | {"requests": lambda t: 16 * (t // 10)},
        prompt_tokens=lambda t: 1000 * waves(t),
        output_tokens=lambda t: 100 * (waves(t) + waves(t - 1)),
    )
    for now_s in range(12, 61):
        assert not diagnose(readings, traffic(ended=16 * (now_s // 10), loaded_s=now_s, end_s=now_s))


def test_streams_that_were_seen_to_flow_outweigh_the_servers_counter():
    readings = series(**VLLM, output_tokens=halting, prompt_tokens=halting)
    assert not diagnose(readings, traffic(workers=[Health(looks=900)]))
    assert not diagnose(readings, traffic(workers=[Health(looks=0)]))  # each answer ended between two looks
    assert diagnose(readings, traffic(workers=[Health(looks=900, silent_looks=2)]))


def test_what_the_load_asks_for_is_no_finding():
    assert not diagnose(series(running=8, waiting=8), traffic(queues_by_design=True))
    assert not diagnose(series(prefix_hits=rising(960), prefix_queries=rising(1200)), traffic(salted=None))


def test_what_happened_outside_the_window_is_no_finding():
    earlier = series(xid=lambda t: 79 * (t > 9), started_at=lambda t: 500 * (t > 9), waiting=lambda t: 9 * (t < 29))
    assert not diagnose(earlier, traffic(start_s=30))


def test_the_workers_tell_of_stalls_and_of_their_own_lag():
    stalled, lagging = Health(looks=100, silent_looks=20, longest_silence_s=4), Health(vacant_s=16 * 30)
    assert "at least 4.0 s" in diagnose([], traffic(workers=[stalled]))[0].message
    assert "50% of the load" in client_behind(traffic(workers=[lagging]))
    assert not diagnose([], traffic(workers=[Health(looks=1000, silent_looks=5)]))


class Words:
    counted_plain = 0

    def count_records(self, records):
        return [50] * len(records), [49] * len(records)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("places", [8, 16])
def test_without_metrics_a_queue_shows_as_a_ceiling_and_a_slow_first_token_does_not(tmp_path, places, seed):
    rng, users, free, records = random.Random(seed), [0.0] * 16, [0.0] * places, []
    for index in range(400):
        issued = users.pop(users.index(min(users)))
        began = max(issued, free.pop(free.index(min(free))))
        first = began + (0.02 if places == 8 else rng.uniform(0.5, 1.5))
        users.append(end := first + rng.uniform(0.8, 1.2))
        free.append(end)
        times = (int(at_s * 1e9) for at_s in (issued, issued, first, end))
        records.append(Record(index, 0, "", *times, "a b", 1, 50, "stop", None, None))
    figures = analyze([records], Words(), tmp_path / "table")
    found = slots(Table(tmp_path / "table"), 16, figures)
    assert (found and found.count) == (8 if places == 8 else None)


def test_two_days_of_many_devices_become_one_short_track_with_its_gaps():
    day = [t for t in range(0, 172_800, 60) if not 43_200 <= t < 86_400]
    clocks = [Series(Signal.CLOCK, "dcgm", f"gpu {n}", day, [1000 + 10 * n] * len(day)) for n in range(72)]
    (track,) = tracks(clocks, 0, Timeline(172_800, 172_800, None, None, [0] * 80, []))
    assert (track.parts, len(track.mean), track.low[0], track.high[0]) == (72, 80, 1000, 1710)
    assert track.mean[21:40] == [None] * 19


@given(
    st.dictionaries(st.sampled_from(Signal), st.lists(st.floats(0, 1e12), min_size=1, max_size=6)), st.integers(0, 9)
)
def test_any_readings_can_be_diagnosed_and_drawn(readings, ended):
    made = [Series(signal, "s", "", list(range(len(values))), values) for signal, values in readings.items()]
    assert all("nan" not in found.message.split() for found in diagnose(made, traffic(ended=ended)))
    assert all(len(track.mean) == 4 for track in tracks(made, 0, Timeline(5, 5, None, None, [0] * 4, [])))
