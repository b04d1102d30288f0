"""A point that is kept from an earlier bundle reruns as it was started then."""

import json
import shutil

import pytest
import yaml
from support.bundles import edit, forged, unpacked, verdict, with_key
from support.endpoint import Endpoint
from support.project import BIN, Project, reproduce
from support.stages import run_stages

from paretopack.base import placeholders
from paretopack.base.errors import InputError

pytestmark = pytest.mark.xdist_group("own-servers")
OLD, NEW = "old {braces} 2 env-old file-old", "new {braces} 4 env-new file-new"


def server(log, word):
    said = f'echo "{word} {{{{braces}}}} {{concurrency}} $WORD $(cat word.txt)" >> {log}'
    start = f"{said} && exec {BIN}/paretopack simulate --port $SERVER_PORT"
    return {"start": start, "env": {"WORD": f"env-{word}", "SERVER_PORT": "{port}"}, "files": ["word.txt"]}


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own-servers")
    project, log = with_key(Project(folder / "project", "http://127.0.0.1:{port}")), folder / "starts"
    del project.config["benchmark"]["accuracy"]
    for word, points in (("old", [2]), ("new", [2, 4])):
        (project.folder / "word.txt").write_text(f"file-{word}")
        project.config["server"], project.config["sweep"]["points"] = server(log, word), points
        project.run()
        shutil.copytree(project.latest, project.folder / word)
        project.config["submission"]["extends"] = "old/bundle.tar.gz"
    assert log.read_text().splitlines() == [OLD, NEW]
    return project, log


@pytest.mark.heavy
def test_the_bundles_own_config_starts_each_point_as_it_was_measured(extended, tmp_path):
    project, log = extended
    assert verdict(project.bundle, project.folder / "key.pub").failed == []
    config = unpacked(project.bundle, tmp_path) / "workflow" / "sut.yaml"
    assert str(project.folder) not in config.read_text()
    log.write_text("")
    status, output = run_stages(config, "unsigned")
    assert (status, sorted(log.read_text().splitlines())) == (0, [NEW, OLD]), output


@pytest.mark.heavy
def test_reproduce_finds_the_settings_in_the_run_where_an_older_config_lacks_them(extended, tmp_path):
    project, log = extended
    older = forged(
        project.bundle, project.folder / "key", tmp_path, edit("workflow/sut.yaml", "sweep.points.0.server", None)
    )
    options = [older, "--signer", project.folder / "key.pub", "--output", tmp_path / "again"]
    listed = reproduce(*options, "--list-commands").stdout
    assert "WORD=env-old" in listed.split("at concurrency 4")[0]
    log.write_text("")
    done = reproduce(*options, "--trust-bundle", "--points", "2")
    assert log.read_text().splitlines() == [OLD], done.stdout + done.stderr


def test_no_points_own_command_runs_without_trust(extended, tmp_path):
    project, log = extended
    log.write_text("")
    with Endpoint() as endpoint:
        reproduce(project.bundle, "--endpoint", endpoint.url, "--output", tmp_path, "--points", "2")
    assert json.loads((tmp_path / "reproduction.json").read_text())["rows"]
    assert (log.read_text(), "echo" in str(yaml.safe_load((tmp_path / "sut.yaml").read_text()))) == ("", False)


@pytest.mark.parametrize("text", ["{a}", "{{a}}", "${a}", "${{a}}", '{"a": {b}}', "{a}{b}", "{ a }"])
def test_a_recorded_command_is_filled_in_to_itself(text):
    assert placeholders.fill_command(placeholders.as_literal(text), {}) == text


def test_a_points_own_server_is_checked_as_the_top_one(project):
    project.config["sweep"]["points"] = [{"concurrency": 2, "server": {"start": "serve {size}"}}]
    with pytest.raises(InputError, match=r"(?s)there is none.*\{size\} has no value"):
        project.plan()
