"""What a user has when a sweep stops halfway, what lies beside a whole report, and `clean`."""

import csv
import json
import os
from unittest import mock

import pyarrow.parquet as pq
import pytest
from support.endpoint import Endpoint
from support.project import BIN, SAMPLES, Project, in_process, write_jsonl


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """A whole result of one point. Then a second point, whose target is missed."""
    home = {"XDG_CONFIG_HOME": str(tmp_path_factory.mktemp("home"))}
    with Endpoint() as endpoint, mock.patch.dict(os.environ, home):
        return _tell(Project(tmp_path_factory.mktemp("halfway"), endpoint.url))


def _tell(project):
    project.config["name"] = "=1+1"
    project.said = project.run()
    project.first = project.latest.resolve()
    assert not (project.folder / "results" / "partial").exists()
    project.config["sweep"]["points"] = [{"concurrency": 2, "accuracy": False}, {"concurrency": 3, "accuracy": True}]
    write_jsonl(project.folder / "sums.jsonl", [{"q": f"What is {n} plus 10?", "a": "0"} for n in range(5)])
    project.run(status=1)
    return project


def test_a_missed_target_leaves_a_report_that_says_it_is_partial(story):
    partial = story.folder / "results" / "partial"
    summary = json.loads((partial / "summary.json").read_text())
    assert (summary["partial"], summary["status"]) == (True, "unofficial")
    assert [(point["id"], [s["passed"] for s in point["accuracy"]]) for point in summary["points"]] == [
        ("c2", []),
        ("c3", [False]),
    ]
    assert [f["point_ids"] for f in summary["findings"] if f["rule"] == "accuracy-target"] == [["c3"]]
    assert "PARTIAL, and not signed" in (partial / "report.html").read_text().partition("<main>")[0]
    assert not [path for path in partial.iterdir() if "bundle" in path.name]


def test_the_last_whole_result_stays_at_hand_but_is_not_the_latest(story):
    assert not story.latest.exists()
    assert (story.folder / "results" / "last-good").resolve() == story.first


def test_inspect_tells_a_missed_target_once_and_names_the_last_whole_result(story):
    said = " ".join(in_process("inspect", story.folder / "results").stdout.split())
    assert said.count("below the target") == 1
    assert f"An older, whole result is in {story.folder}/results/last-good." in said


def test_the_points_and_the_requests_lie_beside_the_report(story):
    (point,) = json.loads((story.first / "summary.json").read_text())["points"]
    with (story.first / "points.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["system"], row["simulated"], row["id"], row["accuracy"]) == ("'=1+1", "true", "c2", "sums=1.0")
    assert (float(row["system_tps"]), float(row["ttft_p90_ms"])) == (point["system_tps"], point["ttft_ms"]["p90"])
    requests = pq.read_table(story.first / "requests.parquet").to_pydict()
    assert (requests["point"], requests["simulated"]) == (["c2"] * SAMPLES, [True] * SAMPLES)
    assert sum(requests["output_tokens"]) == point["output_tokens"]


def test_an_unofficial_result_ends_with_its_table_and_without_the_rules_objections(story):
    assert story.said.count("This result is unofficial") == 1
    assert "official checker" not in story.said
    assert "the rules ask" not in story.said.lower()
    assert story.said.rstrip().splitlines()[-1].split()[0] == "2"


def test_a_point_that_is_still_to_come_is_named_as_missing(project):
    project.config["sweep"]["points"] = [1, 2]
    project.config["benchmark"]["accuracy"] = []
    project.config["server"] = {"start": f"test {{concurrency}} = 1 && exec {BIN}/paretopack simulate --port {{port}}"}
    project.config["endpoint"]["url"] = "http://127.0.0.1:{port}"
    project.run(status=1)
    summary = json.loads((project.folder / "results" / "partial" / "summary.json").read_text())
    assert ([point["id"] for point in summary["points"]], summary["missing"]) == (["c1"], ["c2"])
    assert "1 of 2 points" in summary["reasons"][0]
    for run, stays in zip(sorted(project.tries(), reverse=True), (True, False), strict=True):
        assert in_process("clean", project.save(), "--run", run, "--yes").returncode == 0
        assert (project.folder / "results" / "partial").exists() == stays


@pytest.mark.heavy
def test_clean_removes_what_is_derived_and_a_run_only_when_named_and_confirmed(project):
    project.run()
    old = project.latest.resolve()
    project.config["sweep"]["attempt"] = 2
    project.run()
    unused, serving = sorted(project.tries(), key=lambda folder: folder.name)
    name, config, bundle = f"{unused.parent.name}/1", project.save(), project.bundle.read_bytes()

    listed = in_process("clean", config, "--dry-run")
    assert f"builds/{old.name}" in listed.stdout
    assert name in listed.stdout
    assert serving.parent.name not in listed.stdout
    assert in_process("clean", config, "--run", name).returncode == 2
    assert in_process("clean", config, "--run", "../..", "--yes").returncode == 2
    assert old.exists()

    (copy := old.with_name("submitted")).mkdir()
    assert in_process("clean", config).returncode == 0
    assert copy.exists()
    assert (old.exists(), unused.exists(), project.bundle.read_bytes()) == (False, True, bundle)
    said = project.run()
    assert "0 points to measure" in said
    assert "Damaged" not in said

    assert in_process("clean", config, "--run", name, "--run", serving, "--yes").returncode == 0
    project.run()
    assert project.summary()["points"][0]["run"].endswith("/3")  # no salt is used twice
