"""The block `monitor`, from the config to a verified bundle."""

import shutil
import time

import pytest
from support.endpoint import Endpoint
from support.exporter import exporter
from support.project import Project, in_process

PASSWORD = "correct-horse-battery"


def metered(folder, **changes):
    """A GPU that draws 300 W, and a command that says 1,000 W."""

    def dcgm(request):
        return f'DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{{gpu="0"}} {time.monotonic() * 300_000:.0f}\n'

    with Endpoint() as endpoint, exporter(dcgm) as node:
        project = Project(folder, endpoint.url)
        project.config["sweep"]["min_duration_s"] = 1
        project.config |= changes
        project.config["monitor"] = {
            "metrics": node.url.replace("//", f"//me:{PASSWORD}@"),
            "power": "echo 600 | awk '{print}'; echo 400 W",
            "interval_s": 60,  # so that no pause of a busy machine is a gap
            "before": "echo before {point} >> told",
            "after": "echo after {concurrency} >> told; exit 3",
        }
        project.output, project.asked = project.run(), node.asked
        return project


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("user")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        return metered(tmp_path_factory.mktemp("metered") / "project")


def test_energy_is_of_the_window_of_the_figures(measured):
    (point,) = measured.summary()["points"]
    energy = point["energy"]
    assert energy["joules"] == pytest.approx(1000 * point["duration_s"])
    assert energy["joules_per_output_token"] == pytest.approx(energy["joules"] / point["output_tokens"])
    assert [(use["meter"], use["counted"]) for use in energy["meters"]] == [("monitor.power", True), ("dcgm", False)]
    assert point["power_kw"] is None
    assert "2 devices by monitor.power" in measured.output


def test_the_server_counted_what_was_sent_in_the_window(measured):
    (point,) = measured.summary()["points"]
    assert point["server"]["requests"] == point["requests"]["succeeded"]


def test_commands_run_round_the_window_and_cost_no_run(measured):
    assert (measured.folder / "told").read_text() == "before c2\nafter 2\n"
    assert "monitor.after exited with status 3" in measured.output


def test_the_exporters_password_reaches_only_the_exporter(measured):
    assert measured.asked[0][1]["Authorization"] == "Basic bWU6Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5"
    assert not [name for name, content in measured.bundled().items() if PASSWORD.encode() in content]


def test_verify_recomputes_it(measured):
    verdict = in_process("verify", measured.bundle)
    assert "ok        figures: summary.json and the tree follow" in verdict.stdout, verdict.stdout + verdict.stderr
    assert any(name.endswith("monitor/values.zst") for name in measured.bundled())


def test_the_block_is_no_part_of_a_runs_key(measured):
    with pytest.MonkeyPatch.context() as patch:
        patch.delitem(measured.config, "monitor")
        assert measured.plan()[2]["measured"]


@pytest.mark.heavy
@pytest.mark.skipif(not shutil.which("inference-endpoint"), reason="the reference client is not installed")
def test_with_the_reference_client(tmp_path):
    project = metered(tmp_path / "project", client={"engine": "reference"})
    (point,) = project.summary()["points"]
    assert point["energy"]["joules"] == pytest.approx(1000 * point["duration_s"])
    assert (project.folder / "told").read_text() == "before c2\nafter 2\n"
