"""`tune` through the real graph, on a server whose setting decides what goes wrong."""

import json
from dataclasses import replace
from unittest import mock

import pytest
import yaml
from support.bundles import verdict
from support.project import in_process, paretopack
from support.slurm import OPTIONS, cluster, needs_slurm
from support.stages import run_stages
from support.tuning import record, tunable

from paretopack.pipeline.tuning import lanes
from paretopack.plan.tuning.problem import Budget, Candidate, Problem, Setting, Step

MODES = ["good", "large", "dies", "wrong", "short"]


def every_setting_once(problem, history, **_):
    """The product's strategy would pass over some, as the machine's pace falls out."""
    steps = [Step(c) for c in problem.candidates if c.concurrency == 2 or c.setting.name == "mode=good"]
    steps += [Step(s.candidate, True) for s in steps[1:] if s.candidate.values["mode"] in ("good", "wrong", "short")]
    steps.sort(key=lambda step: [c.setting for c in problem.candidates].index(step.candidate.setting))
    return [step for step in steps if step not in [result.step for result in history]][:1]


def tuned_once(project):
    with mock.patch.object(lanes, "next_steps", every_setting_once):
        return project.run(target="tune")


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    project = tunable(tmp_path_factory.mktemp("tune"), MODES, trial_s=0.5)
    tuned_once(project)
    return project


@pytest.mark.xdist_group("tune")
class TestOneSearch:
    def test_a_setting_that_breaks_is_a_result(self, tuned):
        trials = {trial["vars"]["mode"]: trial for trial in record(tuned)["trials"]}
        assert (trials["large"]["outcome"], trials["dies"]["outcome"]) == ("out of memory", "crashed")
        assert "CUDA out of memory" in trials["large"]["detail"]
        assert "illegal instruction" in trials["dies"]["detail"]

    def test_wrong_or_shortened_answers_win_no_point(self, tuned):
        found = record(tuned)
        screens = {one["vars"]["mode"]: one for one in found["screens"]}
        assert [(mode, one["score"], one["outcome"] == "ok") for mode, one in screens.items()] == [
            ("good", 1, True),
            ("wrong", 0, False),
            ("short", 1, False),
        ]
        assert "to 3 tokens from 6" in screens["short"]["detail"]
        assert [(p["concurrency"], p["vars"]) for p in found["points"]] == [
            (1, {"mode": "good"}),
            (2, {"mode": "good"}),
        ]

    def test_loads_share_a_start(self, tuned):
        assert (tuned.folder / "starts").read_text().split()[:5] == MODES
        assert record(tuned)["starts"] == 5

    def test_a_second_command_tries_nothing_again_and_keeps_an_edited_file(self, tuned):
        path, before = tuned.folder / "sut.tuned.yaml", tuned.tries()
        path.write_text((written := path.read_text()) + "# mine\n")
        assert "sut.tuned.edited-1.yaml" in tuned_once(tuned)
        assert (tuned.tries(), path.read_text()) == (before, written)
        assert (tuned.folder / "sut.tuned.edited-1.yaml").read_text().endswith("# mine\n")

    def test_plan_counts_the_stored_trials_under_a_new_value_and_a_new_budget(self, tuned):
        tuned.save()
        changes = ["-C", f"tune.vars.mode={['other', *MODES]}", "-C", "tune.budget.trials=10"]
        plan = json.loads(in_process("plan", tuned.folder / "sut.yaml", "--json", *changes).stdout)
        assert {name: plan["tuning"][name] for name in ("settings", "stored_trials", "trials")} == {
            "settings": 6,
            "stored_trials": 6,
            "trials": 4,
        }

    def test_the_tuned_file_gives_a_bundle_that_discloses_the_search(self, tuned):
        status, said = run_stages(tuned.folder / "sut.tuned.yaml")
        assert (status, "2 points to measure, 0 kept" in said, "Promised" in said) == (0, True, True), said
        summary, bundled = tuned.summary(), tuned.bundled()
        assert [(one["promised_system_tps"], one["system_tps"]) for one in summary["tuning"]["points"]] == [
            (promise["system_tps"], point["system_tps"])
            for promise, point in zip(record(tuned)["points"], summary["points"], strict=True)
        ]
        assert json.loads(bundled["workflow/inputs/tuning.json"]) == record(tuned)
        config, manifest = yaml.safe_load(bundled["workflow/sut.yaml"]), json.loads(bundled["manifest.json"])
        assert "tune" not in config
        assert [point["vars"] for point in config["sweep"]["points"]] == [{"mode": "good"}] * 2
        assert manifest["unused_tries"] == manifest["other_tries"] == []
        assert b"<h2>Tuning" in bundled["report.html"]
        found = verdict(tuned.bundle, tuned.folder / "key.pub")
        assert (found.failed, found.not_checked) == ([], [])

    @pytest.mark.heavy
    def test_a_point_or_a_sampling_that_was_changed_after_the_search_is_named(self, tuned):
        config = yaml.safe_load((tuned.folder / "sut.tuned.yaml").read_text())
        config["sweep"]["points"][1]["vars"]["mode"], config["benchmark"]["sampling"]["max_tokens"] = "fine", 7
        (tuned.folder / "changed.yaml").write_text(yaml.safe_dump(config))
        said = " ".join(run_stages(tuned.folder / "changed.yaml")[1].split())
        assert (
            "At concurrency 2, the point was added or changed after the search. The trials had other sampling" in said
        )


def test_a_server_that_is_never_ready_leaves_no_tuned_file_and_is_tried_again(tmp_path):
    project = tunable(tmp_path, ["hangs"], points=[1], budget={"trials": 1})
    project.config["server"]["ready_timeout_s"] = 0.1
    for tries in (1, 2):
        said = project.run(status=1, target="tune")
        assert ("never ready" in said, "no tuned file" in said, len(project.tries())) == (True, True, tries), said
    assert not list(project.folder.glob("*.tuned.*"))


@pytest.mark.heavy
def test_a_failed_start_is_tried_again_after_its_cause_is_fixed(tmp_path):
    project = tunable(tmp_path, ["good", "late", "lacking"], points=[{"concurrency": 2, "vars": {"mode": "mine"}}])
    del project.config["benchmark"]["accuracy"]
    guard = "case {mode} in late) test -f fixed || sleep 600;; lacking) test -f fixed || exit 1;; esac; "
    project.config["server"] |= {"start": guard + project.config["server"]["start"], "ready_timeout_s": 2}

    def outcomes():
        with mock.patch.object(lanes, "next_steps", each_once):
            return project.run(target="tune"), {
                one["vars"]["mode"]: one["outcome"] for one in record(project)["trials"]
            }

    def each_once(problem, history, **_):
        return [Step(one) for one in problem.candidates if one not in [result.candidate for result in history]][:1]

    said, found = outcomes()
    assert found == {"good": "ok", "late": "never ready", "lacking": "crashed"}
    assert ("`tune.start_attempt: 2`" in " ".join(said.split()), "in place of your mine" in said) == (True, True)
    (project.folder / "fixed").touch()
    project.config["server"]["ready_timeout_s"] = 60
    assert outcomes()[1] == found | {"late": "ok"}
    project.config["tune"]["start_attempt"] = 2
    assert set(outcomes()[1].values()) == {"ok"}
    assert (project.folder / "starts").read_text().split() == ["good", "late", "lacking"]


@pytest.mark.heavy
def test_the_real_strategy_cuts_a_slow_trial_and_rejects_short_answers_with_no_accuracy_data(tmp_path):
    project = tunable(tmp_path, ["good", "slow", "short"], points=[2], trial_s=3)
    del project.config["benchmark"]["accuracy"]
    said = project.run(target="tune")
    outcomes = {trial["vars"]["mode"]: trial["outcome"] for trial in record(project)["trials"]}
    assert outcomes == {"good": "ok", "slow": "cut short", "short": "shortened its answers"}
    assert [point["vars"] for point in record(project)["points"]] == [{"mode": "good"}]
    assert "Warning: `sweep.points` are kept, and are NOT A LEGAL CURVE" in said


def test_chosen_concurrencies_that_are_no_legal_curve_fail_the_command(tmp_path):
    project = tunable(tmp_path, ["good"])
    project.config["sweep"] = {"max_concurrency": 64}
    with mock.patch.object(lanes, "next_steps", lambda *given, **_: every_setting_once(*given)[: len(given[1]) < 1]):
        del project.config["benchmark"]["accuracy"]
        said = project.run(status=1, target="tune")
    assert "NOT A LEGAL CURVE. The rules ask for 7 to 32 points; this curve has 1" in said
    assert "This is not a legal curve" in next(project.folder.rglob("tuning.html")).read_text()


def test_two_lanes_take_other_settings_within_one_budget_and_a_dead_lane_holds_none(tmp_path):
    candidates = tuple(Candidate(Setting(name, {"mode": name}), level) for name in "ab" for level in (1, 2))
    problem = Problem(candidates, Budget(trials=8), screens=False, legal=False)
    one, other = lanes.Lane(tmp_path, "1"), lanes.Lane(tmp_path, "2")
    with other.alive():
        with one.alive():
            first, _ = one.take(problem, [])
            assert other.take(replace(problem, budget=Budget(trials=1)), []) == (None, True)
            assert other.take(problem, [])[0].candidate.setting != first.candidate.setting
        assert lanes.Lane(tmp_path, "2").take(problem, [])[0] == first


@needs_slurm
@pytest.mark.heavy
@pytest.mark.xdist_group("slurm")
def test_settings_are_tried_in_several_jobs_and_only_json_is_printed(tmp_path):
    project = tunable(tmp_path, ["good", "fine"], jobs=2, budget={"trials": 6}, trial_s=2)
    # No server is ready until both jobs have started one.
    both = "echo $SLURM_JOB_ID >> jobs; until [ $(sort -u jobs | wc -l) = 2 ]; do sleep 0.1; done; "
    project.config["server"] |= {"start": both + project.config["server"]["start"], "ready_timeout_s": 200}
    with cluster():
        done = paretopack("tune", "--slurm", "--json", project.save(), "--", *OPTIONS, cwd=project.folder)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert {trial["outcome"] for trial in found["trials"]} <= {"ok", "cut short"}
    assert (len(found["trials"]) <= 6, [point["concurrency"] for point in found["points"]]) == (True, [1, 2])
