"""A short form of `config/llamacpp.yaml`, against the real server. `make llamacpp` supplies it."""

import os
import shutil

import gguf
import numpy as np
import pytest
import yaml
from support.bundles import verdict
from support.project import ROOT

FOLDER = ROOT / "config" / "llamacpp"
WEIGHTS = FOLDER / "runtime" / "smollm2.gguf"
pytestmark = pytest.mark.skipif(
    not WEIGHTS.is_file() and not os.environ.get("PARETOPACK_TEST_ALL"), reason="run `make llamacpp` first"
)


@pytest.fixture
def example(offline_project):
    project = offline_project
    project.config = config = yaml.safe_load((ROOT / "config" / "llamacpp.yaml").read_text())
    (project.folder / "llamacpp" / "runtime").mkdir(parents=True)
    shutil.copy(FOLDER / "prompts.jsonl", project.folder / "llamacpp")
    capitals = (FOLDER / "capitals.jsonl").read_text().splitlines(keepends=True)
    (project.folder / "llamacpp" / "capitals.jsonl").write_text("".join(capitals[:12]))
    for path in (FOLDER / "runtime").iterdir():
        (project.folder / "llamacpp" / "runtime" / path.name).symlink_to(path)
    config |= {"output": "results", "warmup": {"requests": 1}}
    config["benchmark"]["sampling"]["max_tokens"] = 4
    config["sweep"]["min_duration_s"] = 0
    for point in config["sweep"]["points"][4:]:
        point["min_passes"] //= 4
    return project


@pytest.mark.heavy
def test_seven_points_pass_the_gate_and_the_checker_objects_only_to_the_name(example):
    example.run()
    summary = example.summary()
    errors = [f["rule"] for f in summary["findings"] if (f["source"], f["severity"]) == ("official checker", "error")]
    assert errors == ["model-name-valid"]
    assert (summary["simulated"], summary["system"]["framework"][:10]) == (False, "llama.cpp ")
    assert [point["concurrency"] for point in summary["points"]] == [1, 2, 4, 8, 16, 32, 64]
    assert [score["passed"] for point in summary["points"] for score in point["accuracy"]] == [True] * 4
    for point in summary["points"]:
        log = example.bundled()[f"runs/{point['run']}/server.log"].decode()
        assert f"n_slots = {point['concurrency']}" in log
        assert point["output_tokens"] == pytest.approx(point["server_usage"]["server_tokens"], rel=0.1)
    assert not example.processes()
    assert {result["status"] for result in summary["audit"]} == {"passed", "not tested"}
    assert verdict(example.bundle).failed == []


def test_a_broken_model_fails_the_gate(example):
    weights = example.folder / "llamacpp" / "runtime" / WEIGHTS.name
    weights.unlink()
    shutil.copy(WEIGHTS, weights)
    for tensor in gguf.GGUFReader(weights, "r+").tensors:
        if "attn_q" in tensor.name:
            tensor.data[:] = np.roll(tensor.data, 17, axis=0)
    example.config["sweep"]["points"] = [4]
    example.config["client"] = {"max_error_rate": 0.9}  # so that only the gate can stop it
    assert "below the target of 0.8" in example.run(status=1)
    assert not list(example.folder.rglob("*.sig"))


@pytest.mark.heavy
def test_a_setting_that_the_config_does_not_show_is_named(example):
    """The second start reads another number of slots from a file."""
    server = example.config["server"]
    server["start"] = "echo >> starts; " + server["start"].replace("{concurrency}", "$(wc -l < starts)")
    example.config["sweep"]["points"] = [1, 2]
    example.config["benchmark"] |= {"accuracy": [], "sampling": {"max_tokens": 1}}
    example.run()
    (said,) = [finding["message"] for finding in example.summary()["findings"] if finding["rule"] == "settings-changed"]
    changed = "`default_generation_settings.n_ctx` changed from 2048 to 1024, `total_slots` changed from 1 to 2."
    assert said.endswith(f"concurrency 2: {changed}")
