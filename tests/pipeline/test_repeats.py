"""`sweep.repeats`, and `diff` on what the pipeline really writes."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from unittest import mock

import pytest
from support.bundles import verdict, with_key
from support.client_runs import client_config, write_run
from support.endpoint import Endpoint
from support.project import BIN, PERFORMANCE, ROOT, Project, in_process, reproduce, write_jsonl

from paretopack.pipeline.startup import make_plan
from paretopack.plan.selection import only
from paretopack.plan.sharing import groups
from paretopack.simulator.answers import answer
from paretopack.simulator.batcher import Speed


def ids(points):
    return [point.spec.id for point in points]


def performance(endpoint):
    return [json.dumps(body) for _, _, body in endpoint.log if PERFORMANCE in str(body)]


def test_repeats_go_round_by_round_and_move_no_key(offline_project):
    offline_project.config["sweep"] |= {"points": [1, {"concurrency": 2, "repeats": 2}], "rates": [5]}
    offline_project.config["sweep"]["offline"] = "dedicated"
    offline_project.config["server"] = {"start": f"{sys.executable} -V {{port}}", "reuse": True}
    offline_project.config["endpoint"]["url"] = "http://127.0.0.1:{port}"
    before = make_plan(offline_project.save())
    offline_project.config["sweep"]["repeats"] = 3
    plan = make_plan(offline_project.save())
    rounds = [["c1", "c2", "offline", "r5"], ["c1_2", "c2_2", "offline_2", "r5_2"], ["c1_3", "offline_3", "r5_3"]]
    assert list(map(ids, groups(plan))) == rounds
    assert [point.spec.key for point in plan.decisions[:4]] == [point.spec.key for point in before.decisions[:4]]
    assert len({point.spec.series for point in plan.decisions}) == 11
    assert not any(point.accuracy for point in plan.repeats)
    assert ids(only(plan, ["2,5"]).to_measure) == ["c2", "r5", "c2_2", "r5_2", "r5_3"]


def test_the_plan_counts_the_repeats(offline_project):
    def hours(repeats):
        offline_project.config["sweep"] = {"points": [2, 4], "min_duration_s": 360, "repeats": repeats}
        return json.loads(in_process("plan", offline_project.save(), "--json").stdout)["min_hours"]

    assert (hours(1), hours(3)) == pytest.approx((0.2, 0.6))


@pytest.mark.heavy
def test_raised_repeats_are_added_and_then_verified_reproduced_and_extended(project, endpoint, tmp_path):
    with_key(project).config["sweep"] |= {"points": [1, 2], "offline": "dedicated", "rates": [50]}
    project.config["sweep"]["min_duration_s"] = 0.05
    project.run()
    first = project.summary()
    assert "repeats" not in first
    project.config["sweep"]["repeats"] = 3
    output = project.run()
    summary = project.summary()
    assert "0 points and 8 repeats to measure, 4 kept" in output
    assert summary["points"] == first["points"]
    assert [run["id"] for run in summary["repeats"]] == [
        f"{n}_{r}" for r in (2, 3) for n in ("c1", "c2", "offline", "r50")
    ]
    ended = [
        (project.folder / "results/runs" / run["run"] / "run.json").stat().st_mtime_ns for run in summary["repeats"]
    ]
    assert ended == sorted(ended)
    assert len(set(sent := performance(endpoint))) == len(sent)
    assert len(list((project.latest / "submission").glob("**/point.yaml"))) == 3
    details = json.loads((project.latest / "details.json").read_text())
    assert {one["state"] for one in details["tries"]} == {"used"}
    assert len(details["points"]) == 4
    with (project.latest / "points.csv").open(encoding="utf-8-sig") as file:
        assert [row["repeat"] for row in csv.DictReader(file)] == [""] * 4 + ["2"] * 4 + ["3"] * 4
    checked = in_process("verify", project.bundle, "--signer", project.folder / "key.pub")
    assert checked.returncode == 0, checked.stdout
    assert "Nothing was measured now" not in output
    assert "Nothing was measured now" in project.run()

    with Endpoint() as auditors:
        options = "--signer", project.folder / "key.pub", "--output", tmp_path / "again", "--endpoint", auditors.url
        said = reproduce(project.bundle, *options).stdout
    assert sorted(performance(auditors)) == sorted(sent)
    assert "4 points and 8 repeats" in said

    later = Project(tmp_path / "later", endpoint.url)
    for path in [*project.latest.glob("bundle.*"), *project.folder.glob("key*")]:
        shutil.copy(path, later.folder)
    later.config["submission"] = {"signing_key": "key", "extends": "bundle.tar.gz"}
    later.config["sweep"] = project.config["sweep"] | {"repeats": 4}
    assert "0 points and 4 repeats to measure, 12 kept" in later.run()
    checked = in_process("verify", later.bundle, "--signer", later.folder / "key.pub", "--data", project.bundle)
    assert checked.returncode == 0, checked.stdout
    assert "withdrawn" not in checked.stdout


@pytest.mark.heavy
def test_a_slower_server_is_worse_and_the_reverse_is_better(tmp_path):
    sides = []
    for step_ms in (3, 24):
        with Endpoint(Speed(step_ms=step_ms, sequence_ms=0, prompt_token_ms=0)) as endpoint:
            sides.append(project := with_key(Project(tmp_path / f"step-{step_ms}", endpoint.url)))
            write_jsonl(
                project.folder / "sums.jsonl", [{"q": f"What is {n} plus 10?", "a": str(n + 10)} for n in range(20)]
            )
            project.config["sweep"]["min_passes"] = 6
            project.run()
    fast, slow = sides
    for a, b in ((fast.latest, slow.latest), (fast.bundle, slow.bundle)):
        ended = in_process("diff", a, b, "--json")
        rows = {row["figure"]: row for row in json.loads(ended.stdout)["rows"]}
        assert ended.returncode == 1
        assert (rows["throughput"]["verdict"], rows["throughput"]["noise"]) == ("worse", "within runs")
        assert rows["accuracy"]["note"] == "of 20 questions, 0 lost and 0 won"
    assert "Verdict: better" in in_process("diff", slow.latest, fast.latest).stdout

    with Endpoint(Speed(step_ms=3, sequence_ms=0, prompt_token_ms=0)) as endpoint:
        options = "--signer", slow.folder / "key.pub", "--output", tmp_path / "again", "--endpoint", endpoint.url
        ended = reproduce(slow.bundle, *options)
    assert ended.returncode == 1
    assert "NOT reproduced, but BETTER than claimed" in ended.stdout


@pytest.mark.heavy
def test_accuracy_is_paired_by_question(project, tmp_path):
    write_jsonl(project.folder / "sums.jsonl", [{"q": f"What is {n} plus 10?", "a": str(n + 10)} for n in range(40)])
    project.config["benchmark"]["accuracy"][0] |= {"target": 0.1, "repeats": 2}
    for attempt, wrong in ((1, range(20)), (2, range(1, 34))):

        def answers(prompt, wrongs=wrong, **options):
            return answer(prompt, wrong=any(f"is {n} plus" in prompt for n in wrongs))

        project.config["sweep"]["attempt"] = attempt
        with mock.patch("paretopack.simulator.server.answer", answers):
            project.run()
        shutil.copytree(project.latest, tmp_path / str(attempt))
    *_, row = json.loads(in_process("diff", tmp_path / "1", tmp_path / "2", "--json").stdout)["rows"]
    assert (row["a"], row["b"], row["note"]) == (0.5, 0.175, "of 40 questions, 14 lost and 1 won")
    assert (row["change"], row["verdict"]) == (pytest.approx(-0.65), "worse")


@pytest.mark.heavy
def test_repeats_beside_a_search_and_the_audit_run_count_in_the_budget(project):
    project.config |= {"slo": {"latency_s": 600}, "audit": {"cached_responses": True}}
    project.config["sweep"] |= {"repeats": 2, "search": {"over": "concurrency", "limit": 2}}
    project.run()
    summary = project.summary()
    assert [run["id"] for run in (*summary["search"]["trials"], *summary["repeats"])] == [
        "trial-c1",
        "trial-c2",
        "c2_2",
    ]
    assert verdict(project.bundle).failed == []
    assert "2 (repeat 2)" in in_process("inspect", project.bundle).stdout
    run = project.folder / "results/runs" / summary["repeats"][0]["run"]
    assert json.loads(in_process("inspect", run, "--json").stdout)["points"][0]["id"] == "c2_2"
    project.config["sweep"]["repeats"] = 4
    project.config["budget"] = {"requests": 8}
    assert "It will send about 12 requests" in in_process("plan", project.save()).stdout
    assert "concurrency 2 (repeat 4)" in project.run(status=1)
    states = json.loads(in_process("status", project.save(), "--json").stdout)["points"]
    assert [one["id"] for one in states if one["state"] != "done"] == ["c2_4"]


@pytest.mark.heavy
def test_conversations_repeat(project):
    shutil.copy(ROOT / "config/workloads/conversations.jsonl", project.folder)
    project.config["benchmark"] |= {
        "performance": {"source": "conversations.jsonl", "format": "agentic"},
        "accuracy": [],
    }
    project.config["sweep"]["repeats"] = 2
    project.run()
    assert verdict(project.bundle).failed == []
    rows = json.loads(in_process("diff", project.latest, project.bundle, "--json").stdout)["rows"]
    assert ("end-to-end tokens/s", [2, 2]) in [(row["unit"], row["runs"]) for row in rows]


@pytest.mark.heavy
def test_the_reference_client_repeats_and_an_adopted_run_does_not(project):
    (project.folder / "stand-in.json").write_text(json.dumps({"samples": 4, "tpot_ms": 10}))
    command = [sys.executable, str(ROOT / "tests/support/stand_in_client.py")]
    write_run(project.folder / "run", client_config(4, 4, model="simulated-model"), 4, 4)
    project.config["client"] = {"engine": "reference", "command": command}
    project.config["benchmark"]["accuracy"] = []
    project.config["sweep"] |= {"points": [2, {"concurrency": 4, "run": "run"}], "repeats": 2}
    project.run()
    assert [run["id"] for run in project.summary()["repeats"]] == ["c2_2"]
    assert verdict(project.bundle).failed == []


@pytest.mark.heavy
def test_a_repeat_of_an_inherited_run_on_another_server_is_left_out(tmp_path):
    project = with_key(Project(tmp_path / "project", "http://127.0.0.1:{port}"))
    del project.config["benchmark"]["accuracy"]
    project.config["server"] = {"start": f"exec {BIN}/paretopack simulate --port {{port}}"}
    project.run()
    shutil.copytree(project.latest, project.folder / "old")
    project.config["server"]["start"] += " --step-ms 1"
    project.config["submission"]["extends"], project.config["sweep"]["repeats"] = "old/bundle.tar.gz", 2
    project.run()
    assert [one["point_ids"] for one in project.summary()["findings"] if one["rule"] == "repeat-differs"] == [["c2_2"]]
    assert verdict(project.bundle, project.folder / "key.pub").failed == []
    found = json.loads(in_process("diff", project.folder / "old", project.latest, "--json").stdout)
    assert (found["same_runs"], found["rows"][0]["runs"]) == (True, [1, 1])


@pytest.mark.heavy
def test_the_nightly_gate_of_the_docs_passes_and_then_stops_a_slower_server(project):
    recipe = re.search(r"## A nightly gate\s+```sh\n(.*?)```", (ROOT / "docs/diff.md").read_text(), re.DOTALL)[1]
    for step_ms, status in ((5, 0), (100, 1)):
        with Endpoint(Speed(step_ms=step_ms, sequence_ms=0, prompt_token_ms=0)) as tonight:
            project.config["endpoint"]["url"] = tonight.url
            project.save()
            env = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
            ended = subprocess.run(["sh", "-c", recipe], cwd=project.folder, env=env, capture_output=True, check=False)
        assert ended.returncode == status, ended.stdout + ended.stderr
    assert (project.folder / "diff.md").read_text().startswith("**Verdict: worse")
