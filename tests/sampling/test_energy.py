"""Energy against waveforms whose integrals are known."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.exporter import page, recorded, watts

from paretopack.analysis.sampled.energy import Meters
from paretopack.analysis.sampled.integral import Span, Unknown
from paretopack.measure.sampling.probe import Reading
from paretopack.runs.vocabulary import RAPL_JOULES

WINDOW = Span(0.0, 600.0, 1.0)


def moments(end_s=602, seed=1):
    at_s, chance = -2.0, random.Random(seed)
    while at_s < end_s:
        yield at_s
        at_s += chance.uniform(0.75, 1)


def wave(at_s):
    return 400 + 250 * math.sin(at_s / 7)


def wave_j(at_s):
    return 400 * at_s - 1750 * math.cos(at_s / 7)


TRUE_J = wave_j(600) - wave_j(0)


def dcgm(at_s, joules=None, power=None, uuid="GPU-a", more=""):
    labels = f'{{gpu="0",UUID="{uuid}"{more}}}'
    lines = [] if power is None else [f"DCGM_FI_DEV_POWER_USAGE{labels} {power}"]
    lines += [] if joules is None else [f"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{labels} {round(joules * 1000)}"]
    return page(at_s, "\n".join(lines))


def energy(folder, told, span=WINDOW):
    return Meters(recorded(folder, told)).energy(span, 100.0)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.floats(0, 30), st.floats(60, 120))
def test_watts_integrate_to_the_waveform_in_any_window(tmp_path_factory, seed, start_s, end_s):
    told = {"monitor.power": [watts(t, a=wave(t), b=50) for t in moments(122, seed)]}
    found = energy(tmp_path_factory.mktemp("run"), told, Span(start_s, end_s, 1.0))
    true_j = wave_j(end_s) - wave_j(start_s) + 50 * (end_s - start_s)
    assert found.joules == pytest.approx(true_j, rel=0.001)
    assert found.mean_watts == pytest.approx(true_j / (end_s - start_s), rel=0.001)
    assert found.joules_per_output_token == pytest.approx(true_j / (100 * (end_s - start_s)), rel=0.001)
    assert found.metered == "2 devices by monitor.power"


def test_a_load_that_switches_once_a_second_does_not_fool_the_sampler(tmp_path):
    told = {"monitor.power": [watts(t, a=700 if t % 1 < 0.5 else 600) for t in moments()]}
    assert energy(tmp_path, told).mean_watts == pytest.approx(650, rel=0.01)


@pytest.mark.parametrize(("since_s", "until_s"), [(100, 104), (-9, 5), (595, 700)])
def test_a_gap_gives_no_figure(tmp_path, since_s, until_s):
    told = {"monitor.power": [watts(t, a=300, **({} if since_s < t < until_s else {"b": 300})) for t in moments()]}
    with pytest.raises(Unknown, match=r"\(device b\) has no reading"):
        energy(tmp_path, told)


def test_a_gap_outside_the_window_does_no_harm(tmp_path):
    told = {"monitor.power": [watts(t, a=300) for t in moments() if not 10 < t < 50]}
    assert energy(tmp_path, told, Span(100, 200, 1.0)).joules == pytest.approx(30_000)


def test_lines_that_keep_coming_are_sorted_into_devices_even_after_a_late_read(tmp_path):
    times = [t if not 50 < t < 52 else 52.0 for t in range(-1, 602)]
    lines = [(t + n / 1000, value) for t in times for n, value in enumerate((100, 200, 400))]
    lines = zip(sorted(t for t, _ in lines), (value for _, value in lines), strict=True)
    found = energy(tmp_path, {"monitor.power": [watts(t, streamed=True, **{"": value}) for t, value in lines]})
    assert (found.mean_watts, found.meters[0].devices) == (pytest.approx(700), 3)


def test_one_device_that_keeps_printing_is_one_device(tmp_path):
    found = energy(tmp_path, {"monitor.power": [watts(t, streamed=True, **{"": wave(t)}) for t in moments()]})
    assert found.joules == pytest.approx(TRUE_J, rel=0.001)


def test_a_gpu_counts_once_by_its_counter_however_often_it_is_shown(tmp_path):
    def shown(t):
        instances = [dcgm(t, 1e6 + wave_j(t), 9999, more=f',GPU_I_ID="{n}"').values for n in (1, 2)]
        return Reading(t, instances[0] | instances[1])

    other_node = [dcgm(t, power=100, uuid="GPU-b") for t in moments()]
    found = energy(tmp_path, {"a": map(shown, moments()), "alias": map(shown, moments(seed=2)), "b": other_node})
    assert (found.joules, found.metered) == (pytest.approx(TRUE_J + 60_000, rel=0.001), "2 GPUs by DCGM")


def test_the_command_is_not_added_to_dcgm(tmp_path):
    told = {"a": [dcgm(t, power=300) for t in moments()], "monitor.power": [watts(t, wall=1000) for t in moments()]}
    found = energy(tmp_path, told)
    assert found.mean_watts == pytest.approx(1000)
    assert [(use.meter, round(use.joules), use.counted) for use in found.meters] == [
        ("monitor.power", 600_000, True),
        ("dcgm", 180_000, False),
    ]


def test_rapl_wraps_and_adds_to_dcgm(tmp_path):
    def zone(t):
        labels = ("wraps_at_j", "2000.0"), ("zone", "0 package-0")
        return Reading(t, {(RAPL_JOULES, labels): (1e6 + wave_j(t)) % 2000})

    found = energy(tmp_path, {"monitor.rapl": map(zone, moments()), "a": [dcgm(t, power=100) for t in moments()]})
    assert found.joules == pytest.approx(TRUE_J + 60_000, rel=0.001)
    assert found.metered == "1 GPU by DCGM and 1 CPU or memory zone by RAPL"


def test_of_node_exporters_zones_only_packages_and_memory_count(tmp_path):
    zones = [("package", "rapl:0", 100), ("package", "rapl-mmio:0", 100), ("dram", "rapl:0:1", 10)]
    zones += [("core", "rapl:0:0", 80), ("psys", "rapl:1", 150)]
    line = 'node_rapl_{}_joules_total{{index="0",path="/sys/class/powercap/intel-{}"}} {}\n'
    pages = [page(t, "".join(line.format(name, path, w * (t + 9)) for name, path, w in zones)) for t in moments()]
    assert energy(tmp_path, {"node": pages}).mean_watts == pytest.approx(110, rel=1e-4)


def test_a_counter_that_is_reset_loses_one_step_at_most(tmp_path):
    pages = [dcgm(t, wave_j(t) + (1e6 if t < 300 else -wave_j(300))) for t in moments()]
    assert energy(tmp_path / "long", {"a": pages}).joules == pytest.approx(TRUE_J, rel=0.001)
    with pytest.raises(Unknown, match="was reset"):
        energy(tmp_path / "short", {"a": pages}, Span(290, 310, 1.0))


def test_a_counter_that_is_refreshed_every_30_s(tmp_path):
    pages = [dcgm(t, 1e6 + 500 * ((t - 11) // 30 * 30), power=500) for t in moments()]
    meters = Meters(recorded(tmp_path, {"a": pages}))
    assert meters.energy(WINDOW, 1).mean_watts == pytest.approx(500, rel=0.01)
    assert "only every 30 s" in meters.doubts[0]
    with pytest.raises(Unknown, match="fewer than 4 new values"):
        meters.energy(Span(0, 45, 1.0), 1)


def test_an_exporter_that_freezes_gives_no_figure(tmp_path):
    pages = [dcgm(t, 1e6 + wave_j(min(t, 400)), wave(min(t, 400))) for t in moments()]
    with pytest.raises(Unknown, match="stood still"):
        energy(tmp_path, {"a": pages})


def test_a_silent_exporter_may_be_half_of_the_system(tmp_path):
    with pytest.raises(Unknown, match="b gave no reading"):
        energy(tmp_path, {"a": [dcgm(t, power=300) for t in moments()], "b": []})


def test_dcgms_blank_is_no_reading(tmp_path):
    pages = [dcgm(t, power=140737488355328.0 if 7 < t < 8 else 300) for t in moments()]
    assert energy(tmp_path, {"a": pages}).mean_watts == pytest.approx(300)


@pytest.mark.parametrize(
    "printed",
    [
        {"gpu0": 100, "gpu1": 200, "Total": 300},
        {"gpu0": 100, "total_power": 300},
        {"cpu_total": 100, "gpu_total": 200},
        {"admin1": 100, "summit2": 200},
    ],
)
def test_a_total_is_not_added_to_its_parts(tmp_path, printed):
    found = energy(tmp_path, {"monitor.power": [watts(t, **printed) for t in moments()]})
    assert found.mean_watts == pytest.approx(300)


@pytest.mark.parametrize("name", ["gpu_total", "avg", "power.limit", "Voltage", "gpu0_temp"])
def test_a_line_that_is_no_device_gives_no_figure(tmp_path, name):
    with pytest.raises(Unknown, match=f"'{name}'.* may not add up"):
        energy(tmp_path, {"monitor.power": [watts(t, gpu0=300, **{name: 230}) for t in moments()]})


def test_watts_that_freeze_are_doubted_where_there_is_no_counter(tmp_path):
    for until_s, doubts in [(400, ["stood still for 3"]), (700, [])]:
        pages = [dcgm(t, power=wave(min(t, until_s))) for t in moments()]
        meters = Meters(recorded(tmp_path / str(until_s), {"a": pages}))
        meters.energy(WINDOW, 1)
        assert [doubt[14:31] for doubt in meters.doubts] == doubts


def test_node_exporter_may_give_the_zone_as_a_label(tmp_path):
    line = 'node_rapl_joules_total{{index="0",path="/sys/class/powercap/intel-rapl:{}",rapl_zone="{}"}} {}\n'
    zones = [("0", "package", 100), ("0:0", "core", 80), ("0:1", "dram", 10)]
    pages = [page(t, "".join(line.format(path, name, w * (t + 9)) for path, name, w in zones)) for t in moments()]
    assert energy(tmp_path, {"node": pages}).mean_watts == pytest.approx(110, rel=1e-4)


@pytest.mark.parametrize(("names", "doubts"), [(("gpu0", "gpu0 #2"), 1), (("#1", "#2"), 0)])
def test_a_name_that_comes_twice_may_be_two_nodes_or_two_moments(tmp_path, names, doubts):
    meters = Meters(recorded(tmp_path, {"monitor.power": [watts(t, **dict.fromkeys(names, 300)) for t in moments()]}))
    assert (meters.energy(WINDOW, 1).mean_watts, len(meters.doubts)) == (pytest.approx(600), doubts)
