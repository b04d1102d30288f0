"""`plan`'s estimates, on paces that are set here and worked out by hand."""

import json
import shutil

import pytest
from support.project import ROOT, in_process

from paretopack.measure.reference.quick import rehearsed_questions
from paretopack.pipeline.startup import make_plan
from paretopack.plan.changes import in_words
from paretopack.plan.notes import loud_warning
from paretopack.plan.regions import curve_gaps
from paretopack.runs.quick import QuickRun, Replies, save_quick_run
from paretopack.runs.run import Run


@pytest.fixture
def deepseek(offline_project):
    offline_project.config |= {"benchmark": "deepseek-r1", "sweep": {"max_concurrency": 1024}}
    offline_project.config["warmup"] = {"requests": 0}
    return offline_project


def shown(project):
    return json.loads(in_process("plan", project.save(), "--json").stdout)


def with_pace(project, latencies_s):
    plan = make_plan(project.save())
    for spec in (point.spec for point in plan.points if point.spec.concurrency in latencies_s):
        replies = Replies(spec.concurrency, 4, latencies_s[spec.concurrency], 0, 0, 3000, 800)
        save_quick_run(plan.config.output, QuickRun(key=spec.key, facts=spec.facts, performance=replies))


def test_without_a_run_the_time_is_unknown_and_an_example_shows_days(deepseek):
    said = " ".join(in_process("plan", deepseek.save()).stdout.split())
    assert "an unknown time" in said
    assert "concurrency 1 sends 4,388 requests" in said
    assert "days in all" in said
    total = shown(deepseek)["estimate"]
    assert (total["hours"], total["node_hours"], total["output_tokens"]) == (None, None, None)


def test_a_whole_pass_at_concurrency_1_takes_days_and_a_legal_set_avoids_it(deepseek):
    deepseek.config["deployment"] = {"nodes": 2}
    with_pace(deepseek, {1: 60, 1024: 180})
    plan = shown(deepseek)
    lowest = plan["points"][0]["estimate"]
    assert lowest["stage_hours"]["performance"] == pytest.approx(4388 / 60)
    assert lowest["node_hours"] == pytest.approx(2 * lowest["hours"])
    assert lowest["output_tokens"] == 3000 * lowest["requests"]
    assert plan["estimate"]["hours"] == pytest.approx(sum(point["estimate"]["hours"] for point in plan["points"]))
    cheapest = plan["cheapest_points"]
    assert (cheapest["points"][0], curve_gaps(cheapest["points"], 1024)) == (32, [])
    deepseek.config["sweep"]["points"] = cheapest["points"]
    saved = plan["estimate"]["hours"] - shown(deepseek)["estimate"]["hours"]
    assert cheapest["saved_hours"] == pytest.approx(saved)


def test_beyond_the_loads_that_were_seen_the_time_is_a_range(deepseek):
    deepseek.config["sweep"] = {"points": [1, 4], "min_duration_s": 0}
    with_pace(deepseek, {4: 60})
    (deepseek.folder / "results" / "quick" / "damaged.json").write_text("{")
    lowest = shown(deepseek)["points"][0]["estimate"]
    assert (lowest["least_hours"], lowest["hours"]) == pytest.approx((4388 / 240, 4388 / 60))


def test_a_range_counts_the_requests_of_its_faster_end(deepseek):
    deepseek.config["benchmark"] = {"preset": "deepseek-r1", "accuracy": None}
    deepseek.config["sweep"] = {"points": [1, 4], "min_duration_s": 2.2 * 4388}
    with_pace(deepseek, {4: 4})
    assert shown(deepseek)["points"][0]["estimate"]["passes"] == 3  # at 1 s each; at 4 s, one pass would do


def test_the_cheapest_set_does_not_make_points_lose_their_settings(deepseek):
    def said():
        return " ".join(in_process("plan", deepseek.save()).stdout.split())

    deepseek.config["sweep"] = {"points": [1, 2, 4, 8, 16, 32, 64]}
    assert "cheapest legal set" in (plain := said())
    assert "Keep the settings" not in plain
    deepseek.config["sweep"]["points"][-1] = {"concurrency": 64, "deployment": {"batch": 128}}
    assert "Keep the settings of the points that stay" in said()


def test_short_points_are_a_loud_warning_only_when_official(deepseek):
    deepseek.config["sweep"]["min_duration_s"] = 600
    assert loud_warning(make_plan(deepseek.save())) is None
    deepseek.config["submission"] = {"official": True}
    warning = loud_warning(make_plan(deepseek.save()))
    assert "concurrency 1024: min_duration_s is 600, and the rules ask for 1,200 s." in warning
    assert "concurrency 1:" not in warning


def test_questions_that_only_the_reference_client_can_fetch_come_from_its_rehearsal(offline_project):
    recorded = ROOT / "tests" / "reference-client"
    shutil.copytree(recorded / "perf-accuracy-c4", offline_project.folder / "results/work/logs/rehearsal/client")
    offline_project.config["benchmark"]["accuracy"][0]["name"] = "arithmetic"
    plan = make_plan(offline_project.save())
    questions = [json.loads(line)["question"] for line in (recorded / "data" / "acc.jsonl").read_text().splitlines()]
    assert [prompt.text for prompt in rehearsed_questions(plan, plan.config.benchmark.accuracy[0])] == questions


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"start": "serve --batch 32 --tp {tp}"}, "server.start changed from `--batch 64` to `--batch 32`"),
        ({"start": "serve --batch 64 --tp {tp} --eager"}, "server.start gained `--eager`"),
        ({"vars": {"tp": 4}, "env": {"A": "2"}}, "`tp` changed from 8 to 4, and `server.env.A` changed from 1 to 2"),
    ],
)
def test_a_changed_setting_is_named_with_both_values(offline_project, change, said):
    offline_project.config["server"] = {"start": "serve --batch 64 --tp {tp}", "vars": {"tp": 8}, "env": {"A": "1"}}
    old = make_plan(offline_project.save()).points[0].spec
    offline_project.config["server"] |= change
    run = Run(key=old.key, try_number=1, facts=old.facts, server=old.server.model_dump())
    assert in_words(run, make_plan(offline_project.save()).points[0].spec, ["server"]) == said


def test_a_short_warmup_goes_at_its_own_loads_pace_and_no_request_begins_after_the_time(offline_project):
    """Waves of 8 begin at 0, 12 and 24 s. The two warm-up requests meet no others."""
    offline_project.config["benchmark"]["accuracy"] = []
    offline_project.config["sweep"] = {"points": [2, 8], "min_duration_s": 25}
    with_pace(offline_project, {2: 4, 8: 12})
    estimate = shown(offline_project)["points"][1]["estimate"]
    seconds = {stage: hours * 3600 for stage, hours in estimate["stage_hours"].items()}
    assert (estimate["performance_requests"], seconds["performance"], seconds["warmup"]) == pytest.approx((24, 36, 4))
