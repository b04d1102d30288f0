"""`server.reuse`, and servers that die."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from support.bundles import verdict, with_key
from support.project import Project

from paretopack.base.watched import log_tail
from paretopack.pipeline.startup import make_plan
from paretopack.pipeline.watching.status import status_of
from paretopack.plan.sharing import groups
from paretopack.runs.stored import load_run

SERVER = Path(__file__).parents[1] / "support" / "mortal_server.py"


def serve(project, *, start="exec {}", **block):
    command = start.replace("{}", f"{sys.executable} {SERVER} {{port}}")
    project.config["endpoint"]["url"] = "http://127.0.0.1:{port}"
    project.config["server"] = {"start": f"echo x >> starts; {command}", "reuse": True, **block}
    return project


def starts(project):
    return len((project.folder / "starts").read_text().split())


def places(project):
    """By try, such as c1/1."""
    runs = [load_run(folder).run for folder in project.tries()]
    return {f"{run.key.partition('-')[0]}/{run.try_number}": run.place.number for run in runs}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Two settings in turns, the audit run and a search."""
    project = serve(with_key(Project(tmp_path_factory.mktemp("shared") / "project", "")), env={"BATCH": "{batch}"})
    project.config["server"]["vars"] = {"batch": 8}
    project.config["sweep"] |= {
        "points": [1, {"concurrency": 2, "vars": {"batch": 4}}, 3, {"concurrency": 4, "vars": {"batch": 4}}],
        "search": {"over": "concurrency", "start": 5, "limit": 6},
    }
    project.config |= {"slo": {"latency_s": 600}, "audit": {"cached_responses": True}}
    project.run()
    return project


def test_each_setting_is_started_once_for_its_points_the_audit_run_and_the_trials(shared):
    assert starts(shared) == 2
    summary = shared.summary()
    found = {point["id"]: point["instance"] for point in summary["points"] + summary["search"]["trials"]}
    assert {name: one["place"] for name, one in found.items()} == (
        {"c1": 1, "c3": 2, "trial-c5": 4, "trial-c6": 5} | {"c2": 1, "c4": 2}
    )
    assert found["c1"]["id"] == found["trial-c6"]["id"] != found["c2"]["id"] == found["c4"]["id"]
    assert shared.processes() == []


def test_the_tree_tells_each_runs_place_and_the_bundle_verifies(shared):
    place = shared.summary()["points"][2]["instance"]
    written = [yaml.safe_load(path.read_text()) for path in shared.latest.glob("submission/**/server.yaml")]
    assert place in [one["instance"] for one in written]
    steps = [
        yaml.safe_load(path.read_text())["warmup"]["initialization_steps"][0].split()[0]
        for path in shared.latest.glob("submission/**/point.yaml")
    ]
    assert sorted(steps) == ["kept", "kept", "started", "started"]
    assert verdict(shared.bundle, shared.folder / "key.pub").failed == []


def test_a_run_has_its_servers_times_and_only_its_own_part_of_the_log(shared):
    store = make_plan(shared.save()).store
    stored = store.load(shared.summary()["points"][2]["run"])
    assert stored.run.place.start_s > 0
    assert store.stop_s(stored) > 0
    log = (stored.folder / "server.log").read_text()
    assert log.startswith("listening")
    assert log.count("measured request") == stored.run.performance.outcome.issued


def test_turning_reuse_off_measures_nothing_again(shared):
    shared.config["server"]["reuse"] = False
    assert make_plan(shared.save()).to_measure == []


def test_without_reuse_each_point_has_a_start_of_its_own(offline_project):
    project = serve(offline_project, reuse=False)
    project.config["sweep"]["points"] = [1, 2]
    assert len(groups(make_plan(project.save()))) == 2


def test_a_point_with_its_own_server_block_shares_only_if_that_says_so_and_names_the_same_folder(offline_project):
    project = serve(offline_project)
    changes = {2: {}, 3: {"reuse": False}, 4: {"workdir": "tokenizer"}}
    own = [{"concurrency": level, "server": project.config["server"] | change} for level, change in changes.items()]
    project.config["sweep"]["points"] = [1, *own]
    found = groups(make_plan(project.save()))
    assert [[point.spec.id for point in group] for group in found] == [["c1", "c2"], ["c3"], ["c4"]]


@pytest.mark.heavy
def test_a_server_that_dies_or_falls_ill_is_started_again_and_costs_only_the_running_point(offline_project):
    # Each point sends 4 measured requests. The first instance dies in c2, and the second is ill after c3.
    project = serve(offline_project)
    (project.folder / "faults.json").write_text(json.dumps([{"killed_at": 6}, {"ill_after": 4}]))
    project.config["sweep"]["points"] = [1, 2, 3, 4]
    del project.config["benchmark"]["accuracy"]
    output = project.run(status=1)
    assert re.search(r"concurrency 2: the server died: it was killed by SIGKILL.*my last words", output, re.S)
    assert "concurrency 4: starting the server again, since it is not healthy" in output
    assert places(project) == {"c1/1": 1, "c2/1": 2, "c3/1": 1, "c4/1": 1}
    assert [point.spec.id for point in make_plan(project.save()).to_measure] == ["c2"]
    assert project.processes() == []


@pytest.mark.heavy
def test_a_point_that_fails_from_its_start_on_a_used_server_gets_a_fresh_one(offline_project):
    project = serve(offline_project)
    (project.folder / "faults.json").write_text(json.dumps([{"ill_after": 4, "passes_probes": True}]))
    project.config["sweep"]["points"] = [1, 2]
    del project.config["benchmark"]["accuracy"]
    project.run(target="unsigned")
    assert places(project) == {"c1/1": 1, "c2/1": 2, "c2/2": 1}


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("start", "stop", "said"),
    [
        ("{} &", "true", "it was killed by SIGKILL"),
        ("{}; exit $?", None, "it exited with status 137, from SIGKILL"),
        ("{}; sleep 600", None, "nothing listens at http://127.0.0.1"),
    ],
    ids=["daemon", "shell", "unseen"],
)
def test_a_death_stops_a_long_point_even_where_errors_are_allowed(offline_project, start, stop, said):
    project = serve(offline_project, start=start, stop=stop, reuse=False)
    (project.folder / "faults.json").write_text(json.dumps([{"killed_at": 2}]))
    project.config["sweep"]["min_duration_s"] = 3600
    project.config["client"] = {"max_error_rate": 1}
    assert f"the server died: {said}" in project.run(status=1)
    assert said in load_run(project.tries()[0]).run.error
    assert f"the server died: {said}" in status_of(project.save()).points[0].why


def test_a_server_that_cannot_start_is_tried_only_twice(offline_project):
    project = serve(offline_project, start="exit 3 # {}")
    project.config["sweep"]["points"] = [1, 2, 3]
    assert "concurrency 3: not started" in project.run(status=1)
    assert starts(project) == 2


@pytest.mark.heavy
@pytest.mark.skipif(not shutil.which("inference-endpoint"), reason="the reference client is not on PATH")
def test_the_reference_client_shares_a_server_is_warned_of_its_cache_and_stops_at_its_death(offline_project):
    project = serve(offline_project)
    (project.folder / "faults.json").write_text(json.dumps([{"killed_at": 30}]))
    project.config |= {"client": {"engine": "reference", "max_error_rate": 1}}
    project.config["sweep"]["points"] = [1, 2, {"concurrency": 3, "min_passes": 100_000}]
    del project.config["benchmark"]["accuracy"]
    assert "concurrency 3: the server died: it was killed by SIGKILL" in project.run(status=1)
    assert load_run(project.tries()[-1]).run.performance.outcome.issued < 400_000
    assert places(project) == {"c1/1": 1, "c2/1": 2, "c3/1": 3}

    project.config["sweep"]["points"].pop()
    project.run()
    warned = [one for one in project.summary()["findings"] if "the first pass too" in one["message"]]
    assert [(one["rule"], one["point_ids"]) for one in warned] == [("unsalted-prompts", ["c2"])]


def test_the_end_of_a_log_is_shown_without_its_colours(tmp_path):
    (log := tmp_path / "log").write_text("\x1b[1;36m(APIServer pid=1)\x1b[0;0m out of memory\n\x1b[0m\n")
    assert log_tail(log) == ["(APIServer pid=1) out of memory"]
