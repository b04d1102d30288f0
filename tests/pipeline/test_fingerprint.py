"""A fingerprint, from the config to `diff`."""

import json
import shutil
from unittest import mock

import pytest
from support.bundles import verdict, with_key
from support.endpoint import Endpoint
from support.project import PERFORMANCE, Project, in_process, reproduce

from paretopack.simulator.answers import answer

PROBE = "Begin at once"


@pytest.fixture
def probed(tmp_path):
    with Endpoint() as endpoint:
        project = with_key(Project(tmp_path / "project", endpoint.url))
        del project.config["benchmark"]["accuracy"]
        project.config["fingerprint"] = {"probes": 40}
        yield project, endpoint


def model_in(a, b, *options):
    return json.loads(in_process("diff", a, b, "--json", *options).stdout)["model"]


def test_it_is_added_without_measuring_again_and_tells_another_model(probed, tmp_path):
    project, endpoint = probed

    def kept(name, **changes):
        project.config |= changes
        project.run()
        return shutil.copytree(project.latest, tmp_path / name)

    without, sent = kept("without", fingerprint=False), len(endpoint.prompts(PERFORMANCE))
    assert "fingerprint" not in project.summary()
    project.config["fingerprint"] = {"probes": 40}
    assert json.loads(in_process("plan", project.save(), "--json").stdout)["estimate"]["requests"] == 81
    trusted = kept("trusted")
    assert (len(endpoint.prompts(PROBE)), len(endpoint.prompts(PERFORMANCE))) == (81, sent)
    found = verdict(project.bundle, project.folder / "key.pub")
    assert (found.failed, found.not_checked, project.summary()["fingerprint"]["logprobs"]) == ([], [], False)
    assert model_in(without, without) is None
    assert "A has no fingerprint" in model_in(without, trusted)["notes"][0]
    assert "very same fingerprint" in model_in(trusted, trusted)["notes"][0]

    renewed = kept("renewed", fingerprint={"probes": 40, "attempt": 2})
    assert (model_in(trusted, renewed)["verdict"], len(endpoint.prompts(PERFORMANCE))) == ("same", sent)

    project.config["benchmark"]["sampling"]["temperature"] = 1
    assert "1 point to measure" in in_process("plan", project.save()).stdout
    again = kept("again", sweep=project.config["sweep"] | {"attempt": 2})
    assert {body["temperature"] for _, _, body in endpoint.log if PROBE in str(body)} == {0}
    assert model_in(trusted, again / "bundle.tar.gz")["verdict"] == "same"
    with mock.patch("paretopack.simulator.server.answer", lambda prompt, **_: answer(prompt, other_model=True)):
        other = kept("other", sweep={"points": [3], "min_duration_s": 0, "attempt": 3})
    assert "Model: DIFFERENT" in " ".join(in_process("diff", trusted, other).stdout.split())


@pytest.mark.heavy
def test_probes_that_get_no_word_fail_the_run_and_keep_the_points(probed):
    project, endpoint = probed
    with mock.patch(
        "paretopack.simulator.server.answer", lambda prompt, **_: [""] * 50 if PROBE in prompt else ["a", " b"]
    ):
        assert "raise `fingerprint.max_tokens`" in project.run(status=1)
    assert (len(endpoint.prompts(PROBE)), project.plan()[2]["measured"]) == (1, True)


@pytest.mark.heavy
def test_it_goes_with_a_search_alone_a_bundle_without_responses_and_a_reproduction(probed, tmp_path):
    project, endpoint = probed
    project.config |= {"slo": {"latency_s": 600}, "bundle": {"responses": False}}
    project.config["sweep"] = {"search": {"over": "concurrency", "limit": 2}, "min_duration_s": 0}
    project.run()
    assert verdict(project.bundle, project.folder / "key.pub").failed == []
    run = project.folder / "results/runs" / project.summary()["fingerprint"]["run"]
    assert json.loads(in_process("inspect", run, "--json").stdout)["points"][0]["id"] == "fingerprint"
    reproduce(project.bundle, "--endpoint", endpoint.url, "--output", output := tmp_path / "again")
    assert "--data" in model_in(project.bundle, output)["notes"][0]
    assert model_in(project.bundle, output, "--data", run, "--data", output / "runs")["verdict"] == "same"
