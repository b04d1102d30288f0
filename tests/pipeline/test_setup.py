"""What changes the system measures again, also where the run's key does not hold it."""

import json
import shutil

import pytest
from support.project import Project

SERVE = 'exec paretopack simulate --port "$1" --step-ms {}\n'


def launching(folder):
    project = Project(folder, "http://127.0.0.1:{port}")
    del project.config["benchmark"]["accuracy"]
    for name, step_ms in (("fast", 1), ("slow", 50)):
        (folder / name).mkdir()
        (folder / name / "serve.sh").write_text(SERVE.format(step_ms))
    project.config["server"] = {"start": "sh serve.sh {port}", "workdir": "fast"}
    return project


@pytest.mark.heavy
def test_another_workdir_is_measured_again_and_the_first_is_kept_for_a_return(tmp_path):
    project = launching(tmp_path / "project")
    project.run()
    fast = project.summary()["points"][0]
    project.config["name"], project.config["server"]["workdir"] = "slow", "slow"
    assert "1 point to measure, 0 kept" in project.run()
    assert project.summary()["points"][0]["latency_ms"]["p50"] >= 6 * 50
    project.config["server"]["workdir"] = "./fast/"
    assert project.plan()[2]["run"] == fast["run"] != project.summary()["points"][0]["run"]
    assert json.loads((project.tries()[0] / "run.json").read_text())["place"]["number"] == 1


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    project = launching(tmp_path_factory.mktemp("setup") / "project")
    for name, content in (("a/c.yaml", "1"), ("b/c.yaml", "2"), ("engine.yaml", "1"), ("made.yaml", "0")):
        (project.folder / "fast" / name).parent.mkdir(exist_ok=True)
        (project.folder / "fast" / name).write_text(content)
    start = 'echo $$ > made.yaml; : --config=engine.yaml "$FLAGS" "$HF_TOKEN" $HOME; sh serve.sh {port}'
    project.config["server"] |= {"start": start, "files": ["a/c.yaml", "b/c.yaml"]}
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("FLAGS", raising=False)
        project.run(target="unsigned")
    return project


def write(name, content):
    return lambda project, patch: (project.folder / "fast" / name).write_text(content)


@pytest.mark.xdist_group("setup")
@pytest.mark.parametrize(
    ("change", "why"),
    [
        (write("serve.sh", SERVE.format(2)), "./serve.sh changed"),
        (write("engine.yaml", "2"), "./engine.yaml changed"),
        (lambda *both: [write("a/c.yaml", "2")(*both), write("b/c.yaml", "1")(*both)], "server.files changed"),
        (lambda project, patch: patch.setenv("FLAGS", "--fp8"), "$FLAGS changed"),
        (
            lambda project, patch: project.config["endpoint"].update(url="http://127.0.0.1:{port}/b"),
            "endpoint.url changed",
        ),
        (lambda project, patch: None, None),  # a copy of the project
        (write("made.yaml", "what a later start wrote"), None),
        (lambda project, patch: patch.setenv("HF_TOKEN", "another-token"), None),
        (lambda project, patch: patch.setenv("HOME", "/elsewhere"), None),
        (lambda project, patch: project.config["endpoint"].update(url="http://localhost:{port}/v1"), None),
        (lambda project, patch: project.config.update(deployment={"nodes": 2}), None),  # only a cluster's job obeys it
    ],
)
def test_the_plan_names_what_changed(measured, tmp_path, monkeypatch, change, why):
    project = Project(tmp_path / "unused", "")
    project.folder, project.config = (
        shutil.copytree(measured.folder, tmp_path / "copy"),
        json.loads(json.dumps(measured.config)),
    )
    change(project, monkeypatch)
    point = project.plan()[2]
    assert (None if point["measured"] else point["why"]) == why


def test_more_urls_under_one_system_id_are_measured_again(project, endpoint):
    project.config["system"] = {"id": "rack"}
    project.run()
    project.config["endpoint"]["url"] = "http://elsewhere.invalid"
    assert project.plan()[2]["measured"]
    project.config["endpoint"]["url"] = [endpoint.url, "http://elsewhere.invalid"]
    assert project.plan()[2]["why"] == "the number of URLs changed"
