"""Graders and targets, through the whole graph."""

import json

from support.bundles import verdict
from support.project import ACCURACY, PERFORMANCE, reproduce


def graded_by(project, script, **more):
    (project.folder / "grade.sh").write_text(script)
    dataset = {"source": "sums.jsonl", "prompt": "q", "scorer": "command", "command": "sh grade.sh"}
    project.config["benchmark"]["accuracy"] = [dataset | more]


def test_a_broken_grader_gives_no_score_and_grading_again_sends_nothing(project, endpoint):
    graded_by(project, "test -e mended || exit 1; sed s/.*/1/")
    assert "sums was not graded" in project.run()
    (score,) = project.summary()["points"][0]["accuracy"]
    assert (score["score"], "status 1" in score["not_graded"]) == (None, True)
    endpoint.log.clear()

    project.config["benchmark"]["accuracy"][0]["target"] = "99.9% of 0.9"
    assert "was not graded" in project.run(status=1)
    del project.config["benchmark"]["accuracy"][0]["target"]
    (project.folder / "mended").touch()
    project.run()
    assert (project.summary()["points"][0]["accuracy"][0]["score"], endpoint.log) == (1, [])


def test_a_bundles_grader_runs_only_when_trusted(project, endpoint, tmp_path):
    graded_by(project, f"touch {tmp_path}/ran; sed s/.*/0.5/", target=0.5, repeats=2)
    project.run()
    (tmp_path / "ran").unlink()
    result = verdict(project.bundle)
    assert (result.failed, "verify runs none" in result.not_checked[0]) == ([], True)
    assert "sh grade.sh" in reproduce(project.bundle, "--list-commands").stdout
    done = reproduce(project.bundle, "--endpoint", endpoint.url, "--output", tmp_path / "again")
    assert (done.returncode, "--trust-bundle" in done.stderr, (tmp_path / "ran").exists()) == (2, True, False)

    endpoint.log.clear()
    done = reproduce(project.bundle, "--endpoint", endpoint.url, "--output", tmp_path / "again", "--points", "2")
    found = json.loads((tmp_path / "again" / "reproduction.json").read_text())
    assert (len(endpoint.prompts(PERFORMANCE)), endpoint.prompts(ACCURACY), (tmp_path / "ran").exists()) == (
        4,
        [],
        False,
    )
    assert (found["failures"], found["rows"][-1]["holds"], found["accuracy_not_checked"]) == ([], None, ["sums"])
    assert "accuracy on sums was NOT checked" in done.stdout
