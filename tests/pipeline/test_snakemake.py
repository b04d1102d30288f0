"""The workflow as Snakemake's users expect one to behave."""

import subprocess

import pytest
from support.bundles import verdict
from support.project import BIN, ROOT


def test_looking_at_the_graph_sends_nothing_and_finds_no_lint(project, endpoint):
    assert "measure_point" in project.snakemake("--dry-run")
    assert 'label = "measure_point' in project.snakemake("--dag")
    assert "Congratulations" in project.snakemake("--lint")
    assert (endpoint.log, (project.folder / "results").exists()) == ([], False)


def test_snakemakes_own_report_holds_ours(project):
    project.run()
    project.snakemake("--report", "workflow.html")
    assert "report.html" in (project.folder / "workflow.html").read_text()
    assert project.bundle.is_file()


@pytest.mark.heavy
def test_it_is_a_module_of_another_workflow(project):
    project.save()
    (project.folder / "Snakefile").write_text(
        f"""
module paretopack:
    snakefile: "{ROOT}/Snakefile"
    config: {{"sut": "sut.yaml"}}

use rule * from paretopack as pp_*

rule archive:
    input: rules.pp_package_bundle.output, rules.pp_sign_bundle.output
    output: directory("archive")
    params: note=config["note"]
    shell: "mkdir {{output}} && cp {{input}} {{output}}"
"""
    )
    command = [BIN / "snakemake", "--cores", "8", "archive", "pp_all", "--config", "note=ours"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert verdict(project.folder / "archive" / "bundle.tar.gz").failed == []
    assert project.bundle.is_file()


@pytest.mark.heavy
def test_a_server_gets_the_users_thread_limits_and_not_snakemakes(offline_project, monkeypatch):
    monkeypatch.setenv("MKL_NUM_THREADS", "48")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    offline_project.config["endpoint"]["url"] = "http://127.0.0.1:{port}"
    offline_project.config["server"] = {"start": "printenv > seen; paretopack simulate --port {port}"}
    offline_project.snakemake()
    seen = (offline_project.folder / "seen").read_text().splitlines()
    assert [line for line in seen if line.startswith(("OMP_NUM", "MKL_NUM"))] == ["MKL_NUM_THREADS=48"]
