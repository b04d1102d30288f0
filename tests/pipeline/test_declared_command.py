"""`deployment.command`: how a server that paretopack did not start was started."""

import json

import pytest
import yaml
from support.bundles import verdict

from paretopack.base.errors import InputError
from paretopack.pipeline.startup import make_plan

SHARED = "touch started \\\n  --config '{\"tp\": 8}' # <b>{concurrency}</b>\n"
OWN = "touch started --batch 3"


@pytest.mark.heavy
def test_it_is_disclosed_for_each_point_and_measures_nothing_again(project):
    project.config["sweep"]["points"] = [2, {"concurrency": 3, "deployment": {"command": OWN}}]
    project.run(target="unsigned")
    (readme,) = project.latest.glob("submission/*/*/src/*/README.md")
    assert "no start command is known for concurrency 2." in readme.read_text()

    project.config["deployment"] = {"command": SHARED}
    assert "0 points to measure, 2 kept" in project.run()
    for name, command in (("r2", SHARED), ("r3", OWN)):
        point = project.latest / "upload" / name
        assert yaml.safe_load((point / "server_configs" / "declared.yaml").read_text()) == {"start": command}
        assert command.strip() in json.loads((point / "system_desc.json").read_text())["config_summary_notes"]
    _, first, second = readme.read_text().split("\n## ")
    assert "\n    touch started \\\n      --config '{\"tp\": 8}' # <b>{concurrency}</b>\n" in first
    assert (f"\n    {OWN}\n" in second, "no start command" in readme.read_text()) == (True, False)
    assert not list(project.folder.rglob("started"))
    assert verdict(project.bundle).failed == []

    project.config |= {"output": "next", "submission": {"extends": str(project.bundle.resolve())}}
    project.config["deployment"] = {"command": "a newer one"}
    project.config["sweep"]["points"] = [2, 3, 4]
    commands = [point.spec.deployment.command for point in make_plan(project.save()).points]
    assert commands == [SHARED, OWN, "a newer one"]


def test_a_secret_in_it_is_refused(offline_project):
    offline_project.config["deployment"] = {"command": "vllm serve --api-key made-up-key"}
    with pytest.raises(InputError, match=r"deployment\.command: .*--api-key"):
        make_plan(offline_project.save())
