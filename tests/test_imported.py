"""Files that aiperf, guidellm and `vllm bench serve` wrote, in `inspect`, `compare` and `diff`."""

import copy
import json
import random
import shutil

import numpy as np
import pytest
from support.project import ROOT, in_process

from paretopack.audit.inspect.results import results_in
from paretopack.base.errors import InputError
from paretopack.report.page_data import page_data

FILES = ROOT / "tests" / "imported"
AIPERF = FILES / "aiperf/curve/c4/profile_export_aiperf.json"
SWEEP = FILES / "guidellm/sweep.json"
DEFAULTS = FILES / "vllm/defaults.json"
APPENDED = FILES / "vllm/appended.json"


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def inspected(path):
    ended = in_process("inspect", path, "--json")
    found = json.loads(ended.stdout)
    assert ended.returncode == (not found["valid"])
    return found


def vllm(path, **changes):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(lines(APPENDED)[1] | changes))
    return path


def ids(result):
    return [point.id for point in result.summary.every_run]


def test_aiperfs_figures_follow_from_its_records_by_the_definitions_that_we_state():
    (point,) = inspected(AIPERF)["points"]
    records = lines(AIPERF.with_name("profile_export.jsonl"))
    measured = [one["metrics"] for one in records if one["metadata"]["benchmark_phase"] == "profiling"]
    ttft, latency, tokens = (np.array([one[name]["value"] for one in measured]) for name in measured[0])
    tpot = (latency - ttft) / (tokens - 1)
    for name, values in (("ttft_ms", ttft), ("tpot_ms", tpot), ("latency_ms", latency)):
        assert list(point[name].values()) == pytest.approx(np.percentile(values, [50, 90, 99]))
    assert point["tps_per_user"] == pytest.approx(1000 / np.percentile(tpot, 90))
    assert (point["id"], point["requests"]["issued"], point["output_tokens"]) == ("c4", 24, tokens.sum())
    phase_s = 26.894434 - 25.186372  # from its start_time to its end_time
    assert (point["duration_s"], point["system_tps"]) == pytest.approx((phase_s, tokens.sum() / phase_s), rel=1e-4)
    assert (point["imported"]["tool"], point["engine"]) == ("aiperf", "aiperf 0.13.0")


def test_guidellms_tpot_leaves_out_the_first_token_and_its_latency_is_in_milliseconds():
    points, benchmarks = inspected(SWEEP)["points"], json.loads(SWEEP.read_text())["benchmarks"]
    assert [point["id"] for point in points] == ["c1", "c8", "r8cv0max8"]
    for point, benchmark in zip(points, benchmarks, strict=True):
        requests = benchmark["requests"]["successful"]
        start, first, last, end = np.array([list(one["info"]["timings"].values()) for one in requests]).T * 1000
        tokens = np.array([one["output_tokens"] for one in requests])
        for name, values in (
            ("ttft", first - start),
            ("tpot", (last - first) / (tokens - 1)),
            ("latency", end - start),
        ):
            assert point[f"{name}_ms"]["p90"] == pytest.approx(np.percentile(values, 90, method="inverted_cdf"), 1e-4)
    # A request that was cut off at the time limit gave 2 tokens, and is no failure.
    assert (points[1]["system_tps"], points[1]["output_tokens"], points[1]["valid"]) == (145, 288, True)
    assert "It cut off 1 request at its end." in points[1]["notes"]


def test_vllms_appended_runs_are_a_curve_with_its_tpot():
    points = inspected(APPENDED)["points"]
    assert [point["id"] for point in points] == ["c1", "c4"]
    for point, run in zip(points, lines(APPENDED), strict=True):
        assert list(point["latency_ms"].values()) == pytest.approx(np.percentile(run["latencies"], [50, 90, 99]) * 1000)
        assert point["tps_per_user"] == 1000 / run["p90_tpot_ms"]
        assert point["system_tps"] == pytest.approx(12 * 16 / run["duration"])


def test_a_figure_that_the_file_lacks_is_null():
    (point,) = inspected(DEFAULTS)["points"]
    assert (point["kind"], point["tps_per_user"], point["ttft_ms"]["p90"]) == ("offline", None, None)
    assert point["ttft_ms"]["p99"] > 0
    assert set(point["latency_ms"].values()) == {None}
    assert any("--metric-percentiles 50,90,99" in note for note in point["notes"])
    (point,) = inspected(FILES / "aiperf/whole")["points"]
    assert {*point["ttft_ms"].values(), *point["tpot_ms"].values(), point["tps_per_user"]} == {None}


def test_vllms_zeros_and_stand_ins_are_no_figures(tmp_path):
    zeros = {f"{at}_tpot_ms": 0.0 for at in ("median", "p90", "p99")}
    (point,) = inspected(vllm(tmp_path / "a.json", total_output_tokens=12, model_id="m", **zeros))["points"]
    assert (point["system_tps"], point["output_tokens"], point["tpot_ms"]["p90"], point["simulated"]) == (None,) * 4


@pytest.mark.parametrize(
    ("path", "name", "failures", "problem"),
    [
        ("aiperf/failing", "r10", {"http_500": 4}, "4 of 20 requests failed."),
        ("guidellm/failing.json", "c4", {"unknown": 4}, "4 of 20 requests failed."),
        ("vllm/failing.json", "r10cv2", {"unknown": 2}, "2 of 10 requests failed."),
    ],
)
def test_a_failed_request_makes_a_run_invalid(path, name, failures, problem):
    (point,) = inspected(FILES / path)["points"]
    assert (point["id"], point["failures"], point["problems"], point["valid"]) == (name, failures, [problem], False)


def test_a_cancelled_run_is_invalid(tmp_path):
    (path := tmp_path / "a.json").write_text(json.dumps(json.loads(AIPERF.read_text()) | {"was_cancelled": True}))
    assert inspected(path)["points"][0]["problems"] == ["It was cancelled."]


def test_aiperfs_folders_are_one_curve_with_its_repeats_and_without_its_warm_up():
    (result,) = results_in(FILES / "aiperf/curve", [])
    assert ids(result) == ["c1", "c4", "c1_2"]
    assert "run_0001" in result.summary.points[0].path
    with pytest.raises(InputError, match="may be the warm-up"):
        results_in(AIPERF.parent / "phases/warmup" / AIPERF.name, [])


def test_other_lengths_and_other_folders_are_other_curves(tmp_path):
    for level in (1, 4):
        vllm(tmp_path / "mixed" / f"short{level}.json", max_concurrency=level, total_input_tokens=1200 + 100 * level)
        vllm(tmp_path / "mixed" / f"long{level}.json", max_concurrency=level, total_input_tokens=48_000)
        for speed, system in enumerate("ab", 1):
            vllm(tmp_path / "two" / system / f"c{level}" / "r.json", max_concurrency=level, output_throughput=speed)
    found = {result.summary.dataset: ids(result) for result in results_in(tmp_path / "mixed", [])}
    assert found == {f"unnamed, about {tokens} tokens in and 20 out": ["c1", "c4"] for tokens in ("120", "4,000")}
    found = {result.summary.name: ids(result) for result in results_in(tmp_path / "two", [])}
    assert found == {"a": ["c1", "c4"], "b": ["c1", "c4"]}


def test_a_vllm_sweep_counts_each_run_once_and_shows_the_earliest(tmp_path):
    runs = [
        vllm(tmp_path / f"run={number}.json", run_number=number, date=f"20260301-10000{number}", output_throughput=tps)
        for number, tps in enumerate([100, 120])
    ]
    vllm(tmp_path / "warmup.json", run_number=-1, date="20260301-090000")
    (tmp_path / "summary.json").write_text(json.dumps([json.loads(path.read_text()) for path in runs], indent=4))
    found = inspected(tmp_path)
    assert [(point["id"], point["system_tps"]) for point in found["points"]] == [("c4", 100), ("c4_2", 120)]
    assert found["notes"] == ["Left out, from warmup.json: It is a sweep's warm-up."]


def test_compare_marks_them_beside_our_own_and_gives_the_definitions(tmp_path):
    shutil.copytree(ROOT / "tests/reference-client/perf-accuracy-c4", tmp_path / "all/ours/c4")
    shutil.copy(SWEEP, tmp_path / "all")
    said = in_process("compare", tmp_path / "all", APPENDED, "--output", tmp_path / "report.html").stdout
    assert "all (imported)" in said
    assert "definitions of guidellm" in said
    assert "definitions of vllm bench serve" in said
    ours, theirs = page_data(results_in(tmp_path / "all", []))
    assert (ours["status"], theirs["status"]) == ("unofficial", "imported")
    assert any("its own TPOT includes TTFT" in finding["message"] for finding in theirs["findings"])
    assert [point.get("imported", {}).get("tool") for point in inspected(tmp_path / "all")["points"]] == [
        None,
        *["guidellm"] * 3,
    ]


def test_diff_judges_their_repeats_and_refuses_other_prompts(tmp_path):
    for name, tps, tokens in (("a", 100, 1200), ("b", 80, 1200), ("long", 80, 48_000)):
        for number, wobble in enumerate((1, 1.004, 0.996)):
            changes = {"output_throughput": tps * wobble, "total_input_tokens": tokens}
            vllm(tmp_path / name / f"{number}.json", date=f"20260301-10000{number}", **changes)
    found = json.loads(in_process("diff", tmp_path / "a", tmp_path / "b", "--json").stdout)
    assert (found["verdict"], found["b"]["status"], found["rows"][0]["runs"]) == ("worse", "imported", [3, 3])
    assert found["rows"][0]["change"] == pytest.approx(-0.2)
    ended = in_process("diff", tmp_path / "a", tmp_path / "long")
    assert "a prompt has 100 tokens in A and 4,000 in B" in " ".join(ended.stderr.split())


def test_no_address_or_header_is_shown(tmp_path):
    export = json.loads(AIPERF.read_text())
    export["input_config"]["endpoint"] |= {"urls": ["https://me:hunter2@host"], "headers": {"X-Key": "hunter2"}}
    export["input_config"]["datasets"] = [{"type": "file", "path": "C:\\hunter2\\chat.jsonl"}]
    (path := tmp_path / "a.json").write_text(json.dumps(export))
    (result,) = results_in(path, [])
    assert result.summary.dataset == "chat"
    assert "hunter2" not in repr(result)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_another_way_is_found_and_reads_the_same(tmp_path, encoding):
    saved = json.dumps(json.loads(SWEEP.read_text()), indent=8, sort_keys=True).replace("\n", "\r\n")
    (tmp_path / SWEEP.name).write_bytes(saved.encode(encoding))
    assert inspected(tmp_path)["points"] == inspected(SWEEP)["points"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (AIPERF.read_text()[:900], "is not valid JSON"),
        (APPENDED.read_text()[:-50], "Line 2 of"),
        ('{"a": 1}', "no result of aiperf, guidellm or vllm"),
        (AIPERF.read_text().replace('"ms"', '"sec"'), "Invalid enum value 'sec'"),
        (AIPERF.read_text().replace('"2026-12-29T', '"29/12/2026 '), "start_time"),
        (json.dumps(lines(APPENDED)[0] | {"ramp_up_strategy": "linear"}), "Its load is a ramp"),
    ],
    ids=["cut", "cut-line", "other", "unit", "date", "ramp"],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, content, message):
    (path := tmp_path / "a.json").write_text(content)
    with pytest.raises(InputError, match=message):
        results_in(path, [])


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        if key not in ("requests", "percentiles", "latencies", "queue_times"):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("path", [AIPERF, FILES / "guidellm/failing.json", FILES / "vllm/failing.json"])
def test_a_damaged_field_gives_a_message_or_a_result_and_never_a_crash(tmp_path, path):
    rng, whole, refused = random.Random(18), json.loads(path.read_text()), 0
    for _ in range(100):
        holder, key = rng.choice(list(places(damaged := copy.deepcopy(whole))))
        holder[key] = rng.choice([None, -1, 0, 1e-320, 1e308, 10**400, "", "x", "inf", "nan", [], [1], {}, True])
        (tmp_path / "a.json").write_text(json.dumps(damaged))
        try:
            page_data(results := results_in(tmp_path / "a.json", []))
        except InputError:
            refused += 1
            continue
        for point in results[0].summary.points:
            assert np.isfinite([point.system_tps or 0, point.tps_per_user or 0, point.duration_s or 0]).all()
    assert 0 < refused < 100
