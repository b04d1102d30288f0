"""One run of the real graph on an ailing simulator, read as a user and an auditor would."""

import json

import pytest
from support.bundles import edit, forged, verdict, with_key
from support.endpoint import Endpoint
from support.project import Project

from paretopack.simulator.batcher import Speed
from paretopack.submission.checks.limits import REMEDIES


@pytest.fixture(scope="module")
def ailing(tmp_path_factory):
    faults = {"queue": 1, "prefix-hits": 1, "slow-clock": 12}
    with Endpoint(Speed(step_ms=10), faults=faults) as endpoint:
        project = with_key(Project(tmp_path_factory.mktemp("ailing"), endpoint.url))
        project.config["sweep"] = {"points": [6], "min_duration_s": 4, "min_passes": 20}
        project.config["monitor"] = {"metrics": [f"{endpoint.url}/dcgm/metrics"], "interval_s": 0.1}
        return project, project.run()


def test_each_cause_is_a_warning_of_its_point_and_is_said_during_the_run(ailing):
    project, said = ailing
    summary = project.summary()
    found = {one["rule"]: one for one in summary["findings"] if one["rule"] in REMEDIES}
    assert found.keys() - {"server-stalls"} == {"server-queue", "server-prefix-hits", "device-clock"}
    for rule, finding in found.items():
        assert (finding["severity"], finding["point_ids"]) == ("warning", ["c6"]), rule
        assert finding["message"] not in summary["reasons"]
    assert "1,188 of 1,980 MHz" in found["device-clock"]["message"]
    assert said.count("[server-queue]: Requests waited") == 1


def test_verify_recomputes_them_and_fails_a_summary_that_hides_one(ailing, tmp_path):
    project, _ = ailing
    key, public = project.folder / "key", project.folder / "key.pub"
    assert verdict(project.bundle, public).failed == []
    hide = edit("summary.json", "findings", lambda found: [one for one in found if one["rule"] != "server-queue"])
    failed = verdict(forged(project.bundle, key, tmp_path, hide), public).failed
    assert any("leave out server-queue" in line for line in failed), failed


def test_the_report_gets_the_series(ailing):
    (point,) = json.loads((ailing[0].latest / "details.json").read_text())["points"]
    tracks = {track["signal"]: track["mean"] for track in point["timeline"]["tracks"]}
    assert max(filter(None, tracks["running"])) == 2
    assert min(filter(None, tracks["clock_mhz"])) == 1190  # to three digits
