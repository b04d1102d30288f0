"""`group_by`, through the whole graph."""

import json
import sys

import pyarrow.parquet as pq
import pytest
from scipy.stats import gmean
from support.bundles import edit, forged, verdict, with_key
from support.guard import Guard
from support.project import PERFORMANCE, ROOT, in_process, write_jsonl


@pytest.fixture
def labelled(project):
    write_jsonl(
        project.folder / "prompts.jsonl", [{"prompt": f"{PERFORMANCE} {n}.", "task": t} for n, t in enumerate("abbb")]
    )
    rows = [{"q": f"What is {n} plus 10?", "a": n + 10 + (n == 4), "size": "SSLLL"[n]} for n in range(5)]
    write_jsonl(project.folder / "sums.jsonl", rows)
    del project.config["benchmark"]["accuracy"][0]["target"]
    project.config["sweep"]["points"] = [{"concurrency": 2, "min_passes": 2}]
    return with_key(project)


def test_groups_that_are_added_later_measure_nothing_and_are_recomputed(labelled, endpoint):
    project, benchmark = labelled, labelled.config["benchmark"]
    project.run()
    (point,) = project.summary()["points"]
    assert {"groups", "gap", "judge", "interval", "interval_of"}.isdisjoint({*point, *point["accuracy"][0]})

    endpoint.log.clear()
    benchmark["performance"]["group_by"] = "task"
    benchmark["accuracy"][0]["group_by"] = "size"
    graded = {"name": "graded", "scorer": "command", "command": "sed -E 's/.*is 1[01].*/0.25/;t;s/.*/1/'"}
    benchmark["accuracy"].append(benchmark["accuracy"][0] | graded)
    project.run()
    (point,) = project.summary()["points"]
    scores = [[(group["value"], group["score"]) for group in score["groups"]] for score in point["accuracy"]]
    assert (scores, endpoint.log) == ([[("L", 2 / 3), ("S", 1)], [("L", 1), ("S", 0.25)]], [])

    requests = pq.read_table(project.latest / "requests.parquet").to_pylist()
    rates = [2e9 / sum(one["tpot_ns"] for one in requests if one["sample"] == n) for n in range(4)]
    expected, (tasks,) = [rates[0], sum(rates[1:]) / 3], point["groups"]
    assert [(one["value"], one["requests"]) for one in tasks["values"]] == [("a", 2), ("b", 6)]
    assert [one["tokens_per_s"] for one in tasks["values"]] == pytest.approx(expected)
    assert tasks["geometric_mean"]["tokens_per_s"] == pytest.approx(gmean(expected))

    key = project.folder / "key"
    done = in_process("verify", project.bundle, "--signer", key.with_suffix(".pub"))
    assert (done.returncode, "Geometric mean" in done.stdout, "size: L" in done.stdout) == (0, True, True)
    change = edit("summary.json", "points.0.groups.0.geometric_mean.ttft_ms", 0.001)
    failed = verdict(forged(project.bundle, key, project.folder / "forged", change), key.with_suffix(".pub")).failed
    assert "geometric_mean.ttft_ms is 0.001" in failed[0]


@pytest.mark.heavy
def test_groups_of_data_that_is_not_at_hand_are_not_checked(labelled):
    project, key = labelled, labelled.folder / "key.pub"
    project.config["benchmark"]["performance"] |= {"group_by": "task", "gated": True}
    project.config["endpoint"]["stream"] = False
    project.run()
    mean = project.summary()["points"][0]["groups"][0]["geometric_mean"]
    assert (mean["ttft_ms"], mean["tokens_per_s"], mean["latency_ms"] > 0) == (None, None, True)
    for data, is_unchecked in (([], True), ([project.folder / "prompts.jsonl"], False)):
        result = verdict(project.bundle, key, data)
        assert (result.failed, "The groups of prompts" in json.dumps(result.not_checked)) == ([], is_unchecked)


@pytest.mark.heavy
def test_a_recorded_run_of_the_reference_client_is_grouped_and_judged(project):
    recorded = ROOT / "tests" / "reference-client"
    for name in ("perf", "acc"):
        rows = [json.loads(line) for line in (recorded / "data" / f"{name}.jsonl").read_text().splitlines()]
        write_jsonl(project.folder / f"{name}.jsonl", [row | {"part": "ab"[n >= 8]} for n, row in enumerate(rows)])
    script = {"samples": 32, "tpot_ms": 10, "recorded": str(recorded / "perf-accuracy-c4")}
    (project.folder / "stand-in.json").write_text(json.dumps(script))
    command = [sys.executable, str(ROOT / "tests" / "support" / "stand_in_client.py")]
    project.config["client"] = {"engine": "reference", "command": command}
    project.config["sweep"] |= {"points": [4], "min_passes": 2}
    with Guard() as guard:
        judged = {"scorer": "judge", "judge": {"url": guard.url, "model": "guard"}, "group_by": "part"}
        project.config["benchmark"] |= {
            "sampling": {"max_tokens": 64, "temperature": 0},
            "performance": {"source": "perf.jsonl", "prompt": "text_input", "group_by": "part"},
            "accuracy": [{"source": "acc.jsonl", "name": "arithmetic", "prompt": "question"} | judged],
        }
        project.run()
    (point,) = project.summary()["points"]
    assert [task["requests"] for task in point["groups"][0]["values"]] == [2 * 8, 2 * 24]
    assert [group["score"] for group in point["accuracy"][0]["groups"]] == [0, 2 / 12]  # only 22 and 42 are even
    assert verdict(project.bundle).failed == []
