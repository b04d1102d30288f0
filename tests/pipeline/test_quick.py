"""`run --quick` and `run --points`, and what `plan` makes of their runs."""

import json

import pytest
from support.project import ACCURACY, PERFORMANCE, in_process, write_jsonl
from support.stages import run_plan

from paretopack.base.errors import InputError
from paretopack.pipeline.startup import plan_to_run
from paretopack.plan.proposals import propose
from paretopack.plan.selection import only


def test_a_quick_run_sends_a_little_and_leaves_the_points_untouched(project, endpoint):
    write_jsonl(project.folder / "prompts.jsonl", [{"prompt": f"{PERFORMANCE} {n}."} for n in range(30)])
    write_jsonl(project.folder / "sums.jsonl", [{"q": f"What is {n} plus 1?", "a": str(n + 1)} for n in range(40)])
    before = project.plan()
    assert before[2]["estimate"]["hours"] is None
    assert "8 of 8 right" in project.run(target="quick")
    tried = endpoint.prompts(PERFORMANCE)
    assert (len(tried), len(endpoint.prompts(ACCURACY)), project.tries()) == (4, 8, [])
    assert not list((project.folder / "results").rglob("bundle.*"))
    point = project.plan()[2]
    assert (point["why"], point["estimate"]["basis"]) == ("no run is stored", "a quick run at 2 (simulated)")
    assert point["estimate"]["requests"] == 2 + 30 + 40
    project.run()
    assert [folder.name for folder in project.tries()] == ["1"]
    assert not set(tried) & set(endpoint.prompts(PERFORMANCE)[4:])
    project.run(target="quick")
    assert project.bundle.is_file()


def test_every_distinct_start_is_tried_from_the_highest_load_down_and_past_a_failure(offline_project):
    project = offline_project
    project.config["endpoint"]["url"] = "http://127.0.0.1:{port}"
    start = "echo {batch} >> starts; test {batch} != 64 && exec paretopack simulate --port {port} --step-ms 1"
    project.config["server"] = {"start": start, "vars": {"batch": 8}}
    project.config["sweep"]["points"] = [1, 2, {"concurrency": 4, "vars": {"batch": 64}}]
    said = project.run(status=1, target="quick")
    assert (project.folder / "starts").read_text().split() == ["64", "8"]
    rows = [line.split() for line in said.splitlines() if line.split()[:1] in (["1"], ["2"], ["4"])]
    assert [(row[0], "FAILED" in row, "ok" in row) for row in rows] == [
        ("4", True, False),
        ("2", False, True),
        ("1", False, True),
    ]
    assert not project.processes()
    assert project.plan()[4]["estimate"]["stage_hours"]["start"] > 0


def test_chosen_points_have_the_keys_and_the_accuracy_of_the_whole_plan(project, capsys):
    project.config["sweep"]["points"] = [1, 2, 3]
    whole = plan_to_run(project.save())
    assert run_plan(only(whole, ["1, 3"]), "some_points")
    said = capsys.readouterr().out
    assert "Left to measure: concurrency 2." in said
    assert f"The result so far: {project.folder}/results/partial/report.html" in said
    assert propose(plan_to_run(project.save())) == []  # the step from 1 to 3 says nothing of that from 2 to 3
    assert [folder.parent.name for folder in project.tries()] == [whole.points[0].spec.key, whole.points[2].spec.key]
    assert not list((project.folder / "results").rglob("bundle.*"))
    points = project.plan()
    assert [(p["measured"], p["accuracy"]) for p in points.values()] == [(True, False), (False, False), (True, True)]
    assert points[2]["estimate"]["basis"] == "a run at 1 and a run at 3 (simulated)"
    assert not only(plan_to_run(project.save()), ["2"]).postponed
    for wrong in ("5", ",", "1-3"):
        with pytest.raises(InputError, match="The plan has: 1, 2, 3"):
            only(whole, [wrong])

    project.config["benchmark"]["sampling"]["max_tokens"] = 9
    project.config["sweep"]["min_passes"] = 2
    point = project.plan()[1]
    assert point["why"] == "`max_tokens` changed from 6 to 9, and `min_passes` changed from 1 to 2"
    assert point["estimate"]["hours"] is None  # longer replies have another pace


def test_plan_tells_of_a_missed_target_before_a_run_has_failed_on_it(project):
    write_jsonl(project.folder / "sums.jsonl", [{"q": "What is 1 plus 1?", "a": a} for a in "23"])
    project.config["benchmark"]["accuracy"][0]["target"] = 0.5
    project.run(target="unsigned")
    assert "Nothing to measure" in in_process("plan", project.save()).stdout
    project.config["benchmark"]["accuracy"][0]["target"] = 0.9
    said = in_process("plan", project.save()).stdout
    assert "target is missed" in said
    assert "Nothing to measure" not in said
    (finding,) = json.loads(in_process("plan", project.save(), "--json").stdout)["findings"]
    assert (finding["rule"], finding["point_ids"]) == ("accuracy-target", ["c2"])


@pytest.mark.parametrize(("meter", "status"), [("echo 300", 0), ("echo N/A", 1)])
def test_a_meter_that_gives_no_reading_fails_the_quick_run(project, meter, status):
    project.config["monitor"] = {"power": meter}
    project.config["benchmark"]["accuracy"] = []
    assert ("no reading from monitor.power" in project.run(status, target="quick")) == bool(status)


def test_a_steady_window_is_not_promised_of_a_short_point(offline_project):
    offline_project.config["sweep"] |= {"steady_window": True, "min_duration_s": 1}
    shown = json.loads(in_process("plan", offline_project.save(), "--json").stdout)
    assert shown["with_steady_window"]["min_hours"] > 600 / 3600
    assert any(note.startswith("A steady window lasts 600 s or more") for note in shown["notes"])
