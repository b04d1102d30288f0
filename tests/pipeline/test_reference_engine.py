"""`engine: reference`, with a stand-in that leaves recorded or made-up run folders."""

import json
import shutil
import signal
import sys
import time

import pytest
import yaml
from support.bundles import edit, forged, verdict
from support.official import errors, warnings
from support.project import PERFORMANCE, ROOT, SAMPLES, wait_for

from paretopack.bundle.signing import keys

RUNS = ROOT / "tests" / "reference-client"


def stand_in(project, **script):
    (project.folder / "stand-in.json").write_text(json.dumps({"samples": SAMPLES, "tpot_ms": 10} | script))
    command = [sys.executable, str(ROOT / "tests" / "support" / "stand_in_client.py")]
    project.config["client"] = project.config.get("client", {}) | {"engine": "reference", "command": command}
    project.config["benchmark"]["accuracy"] = []


def recorded(project, name, concurrency):
    stand_in(project, recorded=str(RUNS / name))
    shutil.copytree(RUNS / "data", project.folder / "data")
    project.config["benchmark"] |= {
        "sampling": {"max_tokens": 64, "temperature": 0},
        "performance": {"source": "data/perf.jsonl", "prompt": "text_input"},
    }
    project.config["sweep"] |= {"points": [concurrency], "min_passes": 2}


def test_the_clients_files_reach_the_tree_unedited_and_our_figures_equal_its_own(project):
    recorded(project, "perf-accuracy-c4", 4)
    accuracy = {"source": "data/acc.jsonl", "name": "arithmetic", "prompt": "question", "scorer": "string_match"}
    project.config["benchmark"]["accuracy"] = [accuracy | {"target": 0.9}]
    assert "/latest/upload/upload.sh\n" in project.run()

    run, (folder,) = RUNS / "perf-accuracy-c4", project.latest.glob("submission/*/*/results/*/*/r4")
    for name in ("config.yaml", "performance/result_summary.json", "accuracy/accuracy_results.json"):
        assert (folder / name.rpartition("/")[2]).read_bytes() == (run / name).read_bytes()
    (point,), theirs = project.summary()["points"], json.loads((folder / "result_summary.json").read_text())
    assert point["system_tps"] == pytest.approx(theirs["tps"], rel=1e-12)
    assert point["tps_per_user"] == pytest.approx(1e9 / theirs["tpot"]["percentiles"]["90.0"], rel=1e-12)
    assert [(score["score"], score["passed"]) for score in point["accuracy"]] == [(0.9, True)]
    assert (point["engine"], point["client"]["version"], point["client"]["dialect"]) == ("reference", "0.1.0", "august")
    # Two of our own, and the eight that the recorded client sent.
    warmup = yaml.safe_load((folder / "point.yaml").read_text())["warmup"]
    assert (warmup["requests_issued"], warmup["requests_completed"]) == (10, 10)
    assert verdict(project.bundle).failed == []
    assert project.bundled()[f"runs/{point['run']}/client/events.jsonl"] == (run / "events.jsonl").read_bytes()
    assert set(errors(project.summary(), "paretopack")) <= {"simulated", "required-fields"}

    project.config["benchmark"]["accuracy"][0]["target"] = 0.91
    assert "below the target of 0.91" in project.run(status=1)
    assert len(project.tries()) == 1


def test_an_adopted_run_discloses_its_own_warm_up_and_is_held_to_its_own_point_yaml(project, tmp_path):
    recorded(project, "perf-accuracy-c4", 4)
    run = shutil.copytree(RUNS / "perf-accuracy-c4", project.folder / "by-hand")
    (run / "point.yaml").write_text("model_precision: NVFP4\nspeculative_decoding: {method: MTP}\n")
    accuracy = {"source": "data/acc.jsonl", "name": "arithmetic", "prompt": "question", "scorer": "string_match"}
    project.config["benchmark"]["accuracy"] = [accuracy]
    project.config["sweep"] = {"points": [{"concurrency": 4, "run": "by-hand"}]}
    project.run()
    (folder,) = project.latest.glob("submission/*/*/results/*/*/r4")
    point, summary = yaml.safe_load((folder / "point.yaml").read_text()), project.summary()
    assert (point["warmup"]["duration_s"], point["warmup"]["requests_completed"]) == (pytest.approx(0.412, abs=1e-3), 8)
    assert point["runtime_settings"]["min_duration_ms"] == 0
    assert "machine: not known" in (folder.parents[3] / "docs" / "README.md").read_text()
    assert [reason.split()[5] for reason in summary["reasons"] if "own point.yaml" in reason] == [
        "model_precision",
        "speculative_decoding",
    ]
    assert "adopted-score" in warnings(summary)

    assert verdict(project.bundle).failed == []
    faster = edit("submission/*/*/results/*/*/r4/result_summary.json", "tps", lambda tps: tps * 1.001)
    assert "tps is" in verdict(forged(project.bundle, keys.default_key_path(), tmp_path, faster)).failed[0]


def test_our_gate_refuses_what_the_client_calls_complete_and_a_higher_rate_recovers_it(project):
    recorded(project, "failed-requests-c8", 8)
    assert "8 of 64 requests failed" in project.run(status=1)
    project.config["client"]["max_error_rate"] = 0.2
    project.run()
    assert project.summary()["points"][0]["requests"] == {"issued": 64, "succeeded": 56, "failed": 8}
    assert "evidence-failures" in errors(project.summary(), "paretopack")
    assert len(project.tries()) == 1


def test_a_run_with_fewer_requests_than_asked_is_invalid(project):
    recorded(project, "perf-accuracy-c4", 4)
    project.config["sweep"]["min_passes"] = 100
    assert "issued only 64 of the 3,200 requests" in project.run(status=1)


@pytest.mark.heavy
def test_a_run_that_falls_short_is_repeated_once_at_its_own_rate(project, endpoint, monkeypatch):
    monkeypatch.setenv("MY_KEY", "a-long-secret-key")
    stand_in(project, dialect="later", tpot_ms=1, echo="MY_KEY")
    project.config["endpoint"]["api_key_env"] = "MY_KEY"
    project.config["sweep"] |= {"points": [1], "min_duration_s": 30}
    # The pilot meets a slower server than the stand-in makes up.
    endpoint.on_request = lambda path, headers, body: PERFORMANCE in str(body) and time.sleep(0.1)
    assert "measuring once more, longer" in project.run()

    first, second = (yaml.safe_load((folder / "client.yaml").read_text()) for folder in project.tries())
    counts = [settings["settings"]["runtime"]["n_samples_to_issue"] for settings in (first, second)]
    # The stand-in takes 54 ms for each: 30 s and a tenth hold 611, and one more is in flight.
    assert counts[0] < 555 < counts[1] == 616
    assert project.summary()["points"][0]["duration_s"] == pytest.approx(616 * 0.054)
    assert second["submission_ref"]["ruleset"] == "mlperf-endpoints-v1.0-2026-10-C1-A"
    assert first["report_dir"] != second["report_dir"]
    assert all(not prompt.startswith(PERFORMANCE) for prompt in endpoint.prompts(PERFORMANCE)), "the pilot is salted"
    assert "lasted only" in json.loads((project.latest / "manifest.json").read_text())["unused_tries"][0]["why"]
    assert not [name for name, content in project.bundled().items() if b"a-long-secret-key" in content]
    assert "secret-masked" in warnings(project.summary())


def test_a_warm_up_log_with_prompts_that_the_bundle_withholds_stays_out_of_the_upload(project):
    stand_in(project)
    project.config["sweep"] |= {"points": [1], "min_duration_s": 0.1}
    project.config["bundle"] = {"responses": False}
    project.run(target="unsigned")
    excerpt = project.latest / "upload" / "shared" / "docs" / "paretopack-bundle"
    assert {path.name for path in excerpt.glob("runs/*/*/*")} == {"run.json", "warmup.jsonl.zst"}
    assert "/pilot.jsonl.zst" in (excerpt / "README.md").read_text()


@pytest.mark.heavy
def test_a_missing_scorer_stops_the_run_in_preflight(project):
    stand_in(project, rehearsal_error="ImportError: nltk is required")
    project.config["benchmark"]["accuracy"] = [
        {"source": "sums.jsonl", "prompt": "q", "answer": "a", "scorer": "rouge", "extractor": "identity_extractor"}
    ]
    output = project.run(status=1)
    assert "ImportError: nltk is required" in output
    assert "pip install nltk evaluate rouge_score" in output
    assert not project.tries()


@pytest.mark.heavy
def test_a_stalled_client_is_stopped_with_its_workers(project):
    stand_in(project, hang=True)
    project.config["client"]["stall_timeout_s"] = 1
    assert "no request ended for 2 s" in project.run(status=1)
    assert not project.processes()


@pytest.mark.heavy
def test_no_process_of_the_client_outlives_a_killed_pipeline(project):
    stand_in(project, hang=True)
    pipeline = project.start()
    wait_for(lambda: any("worker" in process.info["cmdline"] for process in project.processes()))
    for process in project.processes():
        if "snakemake" in " ".join(process.info["cmdline"]):
            process.send_signal(signal.SIGKILL)
    pipeline.communicate()
    wait_for(lambda: not project.processes())
    assert not project.plan()[2]["measured"]
