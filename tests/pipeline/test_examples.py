"""Every example of a workload runs through the whole graph, into a bundle that verifies."""

import shutil

import pytest
import yaml
from support.bundles import verdict
from support.project import ROOT
from support.stages import run_stages
from support.triton import TRITON, needs_triton

from paretopack.config.load import load_config
from paretopack.measure.machine import check_commands
from paretopack.plan.from_files import plan_from_files

REAL_MODELS = {"detection", "embeddings", "recommendation", "rerank", "speech"}  # in test_real_models.py
NAMES = sorted({path.stem for path in (ROOT / "config" / "workloads").glob("*.yaml")} - REAL_MODELS)
MARKS = {"triton": [needs_triton]}


@pytest.mark.parametrize("name", [pytest.param(name, marks=MARKS.get(name, [])) for name in NAMES])
@pytest.mark.heavy
def test_an_example_gives_a_bundle_that_verifies(tmp_path, name):
    for folder in ("demo", "workloads"):
        shutil.copytree(ROOT / "config" / folder, tmp_path / "config" / folder)
    (tmp_path / "config" / "triton").symlink_to(TRITON)
    status, output = run_stages(tmp_path / "config" / "workloads" / f"{name}.yaml")
    assert status == 0, output
    result = verdict(tmp_path / "results" / name / "latest" / "bundle.tar.gz")
    assert (result.failed, result.summary.simulated) == ([], True)
    assert all(point.throughput and not point.requests.failed for point in result.summary.points)


@pytest.mark.parametrize("path", sorted((ROOT / "config" / "clusters").glob("*.yaml")), ids=lambda path: path.stem)
def test_a_clusters_example_plans_and_its_commands_parse(path):
    plan = plan_from_files(load_config(path), path)
    assert (bool(plan.points), list(check_commands(plan))) == (True, [])
    if manifest := plan.points[0].spec.server.start.partition("<<END")[2].partition("END")[0]:
        (container,) = yaml.safe_load(manifest)["spec"]["containers"]
        assert container["args"][0].endswith(f" {plan.points[0].spec.concurrency}")


@pytest.mark.parametrize("name", NAMES)
def test_an_example_is_a_valid_config(name):
    assert load_config(ROOT / "config" / "workloads" / f"{name}.yaml").config.name == name
