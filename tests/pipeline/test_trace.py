"""A trace from the config to a bundle that verifies and reproduces."""

import itertools
import json
import shutil

import numpy as np
import pytest
from support.bundles import edit, forged, verdict, with_key
from support.endpoint import Endpoint
from support.project import ROOT, Project, in_process, reproduce, write_jsonl

from paretopack.analysis.consistency import invariants
from paretopack.analysis.consistency.rows import from_records
from paretopack.loadgen.loads import Trace
from paretopack.runs.stored import load_run
from paretopack.simulator.batcher import Speed

# Two requests at a time, of 40 ms each.
NARROW = Speed(step_ms=10, sequence_ms=0, prompt_token_ms=0, max_batch=2)
LLAMACPP = ROOT / "config" / "llamacpp" / "runtime"
TIMES_MS = [0, 400, 800, *[1200] * 60, 4000, 4400]


def traced(folder, url, **keys):
    project = with_key(Project(folder, url))
    rows = [
        {"timestamp": at, "input_length": 600 + n, "output_length": 4, "hash_ids": [0, 1 + n]}
        for n, at in enumerate(TIMES_MS)
    ]
    write_jsonl(folder / "trace.jsonl", rows)
    project.config["benchmark"]["performance"] = {
        "source": "trace.jsonl",
        "format": "trace",
        "trace": {"steady_samples": 8},
    } | keys
    return project


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    with Endpoint(NARROW) as endpoint:
        project = traced(tmp_path_factory.mktemp("trace") / "project", endpoint.url)
        project.config |= {"slo": {"ttft_s": 0.6}, "sweep": {"points": [2], "speeds": [4], "min_duration_s": 0}}
        project.output, project.sent = project.run(), replayed(endpoint)
    return project


def replayed(endpoint):
    return sorted(text for text in endpoint.prompts() if len(text) > 2000 and not text.startswith("["))


def test_the_result_sets_the_trace_beside_the_steady_point_and_names_the_burst(done):
    summary = done.summary()
    steady, replay = summary["points"]
    assert [replay[name] for name in ("id", "kind", "speed", "concurrency")] == ["x4", "trace", 4, None]
    assert (replay["requests"]["issued"], replay["output_tokens"], len(done.sent)) == (65, 260, 65)
    assert not {"speed", "arrivals"} & set(steady)
    (burst,) = [burst for burst in replay["arrivals"]["bursts"] if burst["requests"] > 2]
    assert (burst["from_s"], burst["to_s"], burst["requests"]) == (1, 1.5, 60)
    assert burst["missed"] >= 30  # the server takes at least 1.2 s over them
    traffic = summary["traffic"]
    assert traffic["prefix_reuse"] == 64 * 512 / sum(range(600, 665))
    assert traffic["replays"][0]["share_of_steady"] == replay["goodput"]["system_tps"] / steady["goodput"]["system_tps"]
    assert "At x4, the SLO broke in" in done.output
    assert "steady, at 2" in done.output
    assert not {"lengths-differ", "records-contradict"} & {finding["rule"] for finding in summary["findings"]}
    assert all(point["measured"] for point in done.plan().values())


def test_it_verifies_and_a_hidden_burst_does_not(done, tmp_path):
    assert verdict(done.bundle, done.folder / "key.pub").failed == []
    bundle = forged(done.bundle, done.folder / "key", tmp_path, edit("summary.json", "points.1.arrivals.bursts", []))
    assert any("speed 4: arrivals.bursts" in line for line in verdict(bundle, done.folder / "key.pub").failed)


@pytest.mark.parametrize("at_hand", [True, False])
def test_records_that_leave_the_traces_times_or_order_contradict_it(done, at_hand):
    stored = load_run(next(path for path in done.tries() if path.parent.name.startswith("x4")))
    expected = invariants.Expected(
        Trace(8, 4),
        salt_seed=stored.performance.salt_seed,
        span_s=4.4,
        at_ns=np.array(TIMES_MS) * 1e6 if at_hand else None,
    )

    def said(column="issued", place=0, change=0):
        rows = from_records(stored.records(stored.performance), invariants.record_faults(expected))
        getattr(rows, column)[place] += change
        return " ".join([*rows.texts.faults, *invariants.of_builtin_phase(expected, stored.performance, rows)])

    assert said() == ""
    assert ("trace's times" if at_hand else "before the request ahead") in said("issued", 30, -1e6)
    assert ("trace's times" if at_hand else "the trace takes 1.1 s") in said("issued", -1, -1e6)
    assert "another request than the trace has" in said("sample", 3, 1)


@pytest.mark.heavy
def test_a_reproduction_sends_the_same_requests(done, tmp_path):
    with Endpoint(NARROW) as endpoint:
        reproduce(done.bundle, "--signer", done.folder / "key.pub", "--output", tmp_path, "--endpoint", endpoint.url)
        assert replayed(endpoint) == done.sent
    found = json.loads((tmp_path / "reproduction.json").read_text())
    assert (found["failures"], found["extra_points"]) == ([], ["speed 4"])


def test_a_run_of_a_trace_can_be_inspected(done):
    folder = next(path for path in done.tries() if path.parent.name.startswith("x4"))
    assert " x4 " in in_process("inspect", folder).stdout


@pytest.mark.heavy
def test_a_private_trace_stays_out_of_the_bundle_which_still_verifies(tmp_path, endpoint):
    project = traced(tmp_path / "private", endpoint.url, gated=True)
    project.config |= {
        "slo": {"ttft_s": 5},
        "sweep": {"speeds": [20], "rates": [{"rate": 50, "gap_cv": 2}, 50], "min_duration_s": 0},
    }
    project.run()
    assert [point["id"] for point in project.summary()["points"]] == ["r50", "r50cv2", "x20"]
    assert not [name for name in project.bundled() if "trace.jsonl" in name]
    without = verdict(project.bundle, project.folder / "key.pub")
    assert (without.failed, any("give the trace" in line for line in without.not_checked)) == ([], True)
    given = shutil.copyfile(project.folder / "trace.jsonl", tmp_path / "renamed")
    whole = verdict(project.bundle, project.folder / "key.pub", [given])
    assert (whole.failed, any("give the trace" in line for line in whole.not_checked)) == ([], False)


@pytest.mark.heavy
def test_a_search_finds_the_highest_speed_and_no_two_trials_share_a_prompt(tmp_path):
    with Endpoint(Speed(step_ms=25, sequence_ms=0, prompt_token_ms=0, max_batch=1)) as endpoint:  # ten a second
        project = traced(tmp_path / "search", endpoint.url)
        rows = [{"time_s": n / 4, "text": f"Recorded question {n}", "out": 4} for n in range(16)]
        write_jsonl(project.folder / "trace.jsonl", rows)
        project.config["benchmark"]["performance"] |= {"prompt": "text", "trace": {"output_tokens": "out"}}
        project.config |= {"slo": {"ttft_s": 0.5}, "sweep": {"search": {"over": "speed", "start": 1.5, "precision": 1}}}
        output = project.run()
        asked = endpoint.prompts("Recorded")
    search = project.summary()["search"]
    assert (search["best"], search["missed"]) == (3, 6)  # the last waits 0.25 s at the one, and 0.9 s at the other
    assert "The highest speed that meets the SLO is 3" in output
    assert len(set(asked)) == len(asked) == 48
    assert verdict(project.bundle, project.folder / "key.pub").failed == []


@pytest.mark.heavy
@pytest.mark.skipif(not (LLAMACPP / "smollm2.gguf").is_file(), reason="run `make llamacpp` first")
def test_llamacpp_counts_the_recorded_lengths_and_caches_the_recorded_prefixes(offline_project):
    project, rows = offline_project, [(40, 3, [0, 1, 2]), (50, 5, [0, 1, 3, 4]), (37, 2, [0, 5, 6]), (20, 4, [7, 8])]
    names = ("time_s", "input_tokens", "output_tokens", "block_ids")
    write_jsonl(
        project.folder / "trace.jsonl",
        [dict(zip(names, (n, *row), strict=True)) for n, row in enumerate([*rows, rows[0]])],
    )
    start = f"exec {LLAMACPP}/env/bin/llama-server -m {LLAMACPP}/smollm2.gguf --host 127.0.0.1 --port {{port}}"
    project.config = {
        "endpoint": {
            "url": "http://127.0.0.1:{port}",
            "api": "completions",
            "extra_body": {"stream_options": {"include_usage": True}},
        },
        "server": {"start": f"{start} -t 1 -np 1 -c 512 --offline --no-ui --cache-ram 0", "reuse": True},
        "benchmark": {"performance": {"source": "trace.jsonl", "format": "trace", "trace": {"block_tokens": 16}}},
        "sweep": {"speeds": [1, 1.1]},
        "warmup": {"requests": 0},
    }
    project.run()
    for stored in map(load_run, project.tries()):  # the second follows a request with the same ids as its first
        records = sorted(itertools.chain(*stored.records(stored.performance)), key=lambda one: one.index)
        assert [(one.server_prompt_tokens, one.server_tokens) for one in records] == [
            row[:2] for row in (*rows, rows[0])
        ]
        assert [one.server_cached_tokens for one in records] == [0, 32, 16, 0, 0]
