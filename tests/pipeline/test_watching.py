"""Lost causes, progress and `status`, as a user meets them."""

import json
import os
import signal
import threading

import pytest
from support.project import ACCURACY, PERFORMANCE, in_process, wait_for

from paretopack.base import console
from paretopack.measure.lost_cause import LostCause


def status(project):
    ended = in_process("status", project.folder / "sut.yaml", "--json")
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


def states(project):
    return {point["id"]: point["state"] for point in status(project)["points"]}


def test_one_error_stops_a_long_point_and_no_question_is_asked(project, endpoint, monkeypatch):
    def fail_the_third(path, headers, body):
        endpoint.simulator.faults = {"http-500": 1} if len(endpoint.prompts(PERFORMANCE)) == 3 else {}

    endpoint.on_request = fail_the_third
    monkeypatch.setattr(console.ProgressLine, "show", lambda self, line: console.say(line))
    project.config["sweep"]["min_duration_s"] = 3600
    output = project.run(status=1)
    assert "of measuring, since 1 request failed, and max_error_rate is 0 (1 x HTTP 500: " in output
    line = [line for line in output.splitlines() if "point 1 of 1, measuring: " in line][-1]
    assert "tokens/s" in line
    assert line.endswith("60 min left in all")
    assert not endpoint.prompts(ACCURACY)
    (point,) = status(project)["points"]
    assert (point["state"], "HTTP 500" in point["why"]) == ("failed", True)


def test_a_target_out_of_reach_is_announced_before_the_last_question_and_all_are_asked(project, endpoint, monkeypatch):
    announced, say, in_time = threading.Event(), console.say, []

    def hear(message):
        say(message)
        if "can no longer be met" in message:
            announced.set()

    monkeypatch.setattr(console, "say", hear)
    endpoint.simulator.faults = {"wrong-answer": 1}
    endpoint.on_request = lambda path, headers, body: "4 plus" in str(body) and in_time.append(announced.wait(60))
    project.config["benchmark"]["accuracy"][0]["target"] = 0.3  # the fourth wrong answer of five decides it
    project.config["sweep"]["points"] = [1]
    output = project.run(status=1)
    assert "target of 0.3 on sums can no longer be met: with 4 wrong in 4 answers, the score is at most 0.2" in output
    assert (in_time, len(endpoint.prompts(ACCURACY))) == ([True], 5)
    assert states(project) == {"c1": "failed"}
    project.config["benchmark"]["accuracy"][0]["target"] = 0
    project.save()
    assert states(project) == {"c1": "done"}


def test_questions_that_fail_are_not_blamed_on_the_model(project, endpoint):
    def fail_the_questions(path, headers, body):
        endpoint.simulator.faults = {"http-500": 1} if len(endpoint.prompts(ACCURACY)) > 1 else {}

    endpoint.on_request = fail_the_questions
    project.config["benchmark"]["accuracy"][0]["target"] = 0.9
    project.config["sweep"]["points"] = [1]
    output = project.run(status=1)
    assert ("HTTP 500" in output, "can no longer be met" in output) == (True, False)


@pytest.mark.parametrize(
    "settings",
    [
        {"client": {"stop_early": False}},
        {"slo": {"ttft_s": 60}, "sweep": {"search": {"over": "concurrency", "limit": 2}, "min_duration_s": 0}},
    ],
    ids=["turned off", "a trial"],
)
def test_a_run_that_is_not_to_be_stopped_has_no_such_monitor(project, endpoint, monkeypatch, settings):
    monkeypatch.setattr(LostCause, "observe", lambda self, pulse: "it would have been stopped")
    project.config |= settings
    project.run(target="unsigned")
    assert set(states(project).values()) == {"done"}


@pytest.fixture
def second_point_running(project, endpoint):
    project.config["sweep"]["points"] = [1, {"concurrency": 2, "min_duration_s": 3600}, 4]
    project.save()
    assert states(project) == {"c1": "waiting", "c2": "waiting", "c4": "waiting"}
    assert not (project.folder / "results").exists()
    process = project.start()
    try:
        wait_for(lambda: list(project.folder.glob("results/runs/c2-*/*/performance*")))
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.mark.heavy
def test_status_and_plan_follow_a_run_and_its_death(project, second_point_running):
    wait_for(lambda: status(project)["points"][1]["tokens_per_s"])
    assert states(project) == {"c1": "done", "c2": "running", "c4": "waiting"}
    assert 3000 < status(project)["left_s"] < 4000
    assert "(simulated): 1 of 3 done. A run is under way" in in_process("status", project.folder / "sut.yaml").stdout
    assert project.plan()[2]["why"] == "another run is measuring it now"

    for process in project.processes():
        process.send_signal(signal.SIGSTOP)  # so that none hears of the others' end
    for process in project.processes():
        process.kill()
    wait_for(lambda: not status(project)["running"], timeout_s=60)  # until the kernel has closed their files
    assert states(project) == {"c1": "done", "c2": "failed", "c4": "waiting"}
    assert project.plan()[2]["why"] == "its last try never ended"
