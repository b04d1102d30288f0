"""The whole chain, through real Snakemake, as the README has a user run it."""

import base64
import hashlib
import json
import re
import shutil
import subprocess
import tarfile

import pytest
import yaml
from submission_checker import SubmissionChecker
from support.endpoint import Endpoint
from support.project import ACCURACY, BIN, PERFORMANCE, ROOT, SAMPLES, Project, in_process, paretopack

NAME = "<script>alert(1)</script> [bold]rack"


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """A legal curve, measured once for all the tests here."""
    folder = tmp_path_factory.mktemp("chain")
    with Endpoint() as endpoint:
        project = Project(folder / "my project", endpoint.url)
        assert paretopack("keygen", project.folder / "key").returncode == 0
        (project.folder / "src").mkdir()
        (project.folder / "src" / "serve.sh").write_text("#!/bin/sh\n")
        project.config |= {
            "name": NAME,
            "submission": {
                "signing_key": "key",
                "src": "src",
                "model": {"precision": "FP8", "link": "https://example.org"},
            },
            "sweep": {"max_concurrency": 40, "min_duration_s": 0.2},
        }
        project.output = project.snakemake()
        project.endpoint, project.prompts = endpoint, endpoint.prompts()
        yield project


pytestmark = pytest.mark.xdist_group("chain")


def test_the_summary_counts_what_the_endpoint_saw(done):
    summary = done.summary()
    points = summary["points"]
    assert (summary["format"], summary["status"], summary["simulated"]) == (1, "unofficial", True)
    assert [point["concurrency"] for point in points] == [1, 2, 4, 8, 16, 32, 40]
    assert sum(point["requests"]["issued"] for point in points) == sum(PERFORMANCE in p for p in done.prompts)
    for point in points:
        issued = point["requests"]["issued"]
        assert (issued % SAMPLES, point["requests"]["failed"], point["output_tokens"]) == (0, 0, 6 * issued)
        assert point["duration_s"] >= 0.2
        assert point["system_tps"] == point["total"]["system_tps"] == point["output_tokens"] / point["duration_s"]
        assert point["tps_per_user"] == 1000 / point["tpot_ms"]["p90"]
    scored = {point["region"]: point["accuracy"][0] for point in points if point["accuracy"]}
    assert list(scored) == ["low_latency", "low_concurrency", "med_concurrency", "high_concurrency"]
    assert all((score["dataset"], score["score"], score["passed"]) == ("sums", 1, True) for score in scored.values())
    assert "SIMULATED" in done.output


def test_performance_and_warm_up_are_salted_and_accuracy_is_not(done):
    questions = [prompt for prompt in done.prompts if ACCURACY in prompt]
    assert sorted(questions) == sorted([f"What is {n} plus 10?" for n in range(5)] * 4)
    others = [re.fullmatch(r"\[([0-9a-f]{16})\] (.+)", prompt) for prompt in done.prompts if ACCURACY not in prompt]
    assert len({match[1] for match in others}) == len(others)
    warm_up = [match[2] for match in others if PERFORMANCE not in match[2]]
    assert len(set(warm_up)) == len(warm_up) == 1 + 7 * 2  # preflight's request, and two at each point


def test_the_official_checker_objects_only_to_the_models_name(done):
    report = SubmissionChecker(done.latest / "submission" / "unnamed").run()
    assert [error.rule for error in report.errors] == ["model-name-valid"]
    bundled = json.loads(done.bundled()["summary.json"])
    assert report.errors[0].message in bundled["reasons"]
    assert {warning.rule for warning in report.warnings} <= {finding["rule"] for finding in bundled["findings"]}


def test_the_tree_discloses_what_happened(done):
    (folder,) = done.latest.glob("submission/*/*/results/*/*/r40")
    point, result = (
        yaml.safe_load((folder / "point.yaml").read_text()),
        json.loads((folder / "result_summary.json").read_text()),
    )
    ours = done.summary()["points"][-1]
    assert (point["offline"], point["warmup"]["requests_issued"], point["warmup"]["concurrency"]) == ("elected", 2, 2)
    assert "{2}/{0}".format(*point["warmup"]["link_logs"].split()) in done.bundled()
    assert result["ttft"]["percentiles"]["90.0"] / 1e6 == ours["ttft_ms"]["p90"]
    assert result["output_sequence_lengths"]["total"] / (result["duration_ns"] / 1e9) == ours["system_tps"]
    assert all(yaml.safe_load(path.read_text())["simulated"] for path in folder.iterdir())


def test_no_other_job_runs_during_a_measurement(done):
    events = (done.folder / "jobs.log").read_text().splitlines()
    starts = [place for place, event in enumerate(events) if event == "start measure_point"]
    assert len(starts) == 7
    for place in starts:
        assert sum(event.startswith("start") - event.startswith("end") for event in events[:place]) == 0
        assert events[place + 1] == "end measure_point"


def test_each_point_has_an_id_by_which_findings_name_it(done):
    summary = done.summary()
    ids = {point["concurrency"]: point["id"] for point in summary["points"]}
    assert list(ids.values()) == ["c1", "c2", "c4", "c8", "c16", "c32", "c40"]
    assert [point["id"] for point in done.plan().values()] == list(ids.values())
    about_points = [finding for finding in summary["findings"] if finding["points"]]
    assert about_points
    assert all(finding["point_ids"] == [ids[level] for level in finding["points"]] for finding in about_points)


def test_names_stay_text(done):
    page = (done.latest / "report.html").read_text()
    assert ("<script>alert" in page, "&lt;script&gt;alert(1)" in page, NAME in done.output) == (False, True, True)


def test_the_bundle_is_whole_and_holds_nothing_private(done):
    contents = done.bundled()
    sums = dict(reversed(line.split("  ", 1)) for line in contents.pop("SHA256SUMS").decode().splitlines())
    assert sums == {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    assert contents["summary.json"] == (done.latest / "summary.json").read_bytes()
    assert sum(name.endswith("/performance.jsonl.zst") for name in contents) == 7
    assert re.search(rb"^snakemake==\d", contents["workflow/requirements.txt"], re.MULTILINE)
    assert any(name.endswith("src/implementation/serve.sh") for name in contents)
    assert b"signing_key" not in contents["workflow/sut.yaml"]
    for path in (done.folder.parent, ROOT):
        assert not [name for name, content in contents.items() if f"{path}/".encode() in content]


def test_it_verifies_and_the_statement_names_the_bundle(done):
    assert paretopack("verify", done.bundle, "--signer", done.folder / "key.pub").returncode == 0
    statement = json.loads(base64.b64decode(json.loads((done.latest / "bundle.intoto.json").read_text())["payload"]))
    assert statement["subject"][0]["digest"] == {"sha256": hashlib.sha256(done.bundle.read_bytes()).hexdigest()}
    assert statement["predicateType"] == "https://slsa.dev/provenance/v1"


@pytest.mark.parametrize("part", ["bundle.tar.gz", "..", "submission"])
def test_inspect_gives_the_same_figures_from_the_bundle_the_output_and_the_tree(done, part):
    path = done.folder / "results" if part == ".." else done.latest / part
    result = json.loads(in_process("inspect", path, "--json").stdout)
    assert (result["valid"], result["simulated"]) == (True, True)
    for theirs, ours in zip(result["points"], done.summary()["points"], strict=True):
        for name in ("concurrency", "region", "requests", "output_tokens", "total"):
            assert theirs[name] == ours[name]
        assert [score["passed"] for score in theirs["accuracy"]] == [score["passed"] for score in ours["accuracy"]]


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")
def test_openssh_accepts_the_bundle_and_refuses_one_changed_byte(done, tmp_path):
    (signers := tmp_path / "signers").write_text("acme " + (done.folder / "key.pub").read_text())
    command = [
        "ssh-keygen",
        "-Y",
        "verify",
        "-f",
        signers,
        "-I",
        "acme",
        "-n",
        "paretopack",
        "-s",
        f"{done.bundle}.sig",
    ]
    content = bytearray(done.bundle.read_bytes())
    assert subprocess.run(command, input=content, capture_output=True, check=False).returncode == 0
    content[len(content) // 2] ^= 1
    assert subprocess.run(command, input=content, capture_output=True, check=False).returncode != 0


def test_the_unpacked_bundle_runs_the_same_graph_with_the_plain_command(done, tmp_path):
    with tarfile.open(done.bundle) as archive:
        archive.extractall(tmp_path / "audit", filter="data")
    (workflow,) = tmp_path.glob("audit/*/workflow")
    done.endpoint.log.clear()
    command = [BIN / "snakemake", "--cores", "8", "--configfile", "sut.yaml"]
    rerun = subprocess.run(command, cwd=workflow, capture_output=True, text=True, check=False)
    assert rerun.returncode == 0, rerun.stderr
    theirs = json.loads((workflow / "results" / "latest" / "summary.json").read_text())["points"]
    assert [point["requests"] for point in theirs] == [point["requests"] for point in done.summary()["points"]]
    assert sorted(done.endpoint.prompts(PERFORMANCE)) == sorted(p for p in done.prompts if PERFORMANCE in p)


@pytest.mark.heavy
def test_init_writes_a_config_that_runs_from_an_empty_folder(tmp_path, endpoint):
    (folder := tmp_path / "empty" / "default").mkdir(parents=True)  # its name shadows Snakemake's profile
    assert paretopack("init", f"{endpoint.url}/v1", cwd=folder.parent).returncode == 0
    assert paretopack("init", endpoint.url, cwd=folder.parent).returncode == 2
    config = folder.parent / "sut.yaml"
    assert len(json.loads(paretopack("plan", config, "--json").stdout)["points"]) == 7
    assert len(endpoint.prompts()) == 1  # the one with which init proves the route
    config.write_text(config.read_text().replace("max_concurrency: 64", "points: [32]").replace("_s: 30", "_s: 0"))
    done = paretopack("run", "sut.yaml", "--", "--dry-run", cwd=folder.parent)
    assert "measure_point" in done.stdout
    assert len(endpoint.prompts()) == 1
    done = paretopack("run", "sut.yaml", "--", "--directory", "run_unsigned", cwd=folder.parent)
    assert (done.returncode, "Check: " in done.stdout, "not signed" in done.stdout) == (0, True, False), done.stderr
    assert (folder.parent / "results" / "latest" / "bundle.tar.gz.sig").is_file()


def test_the_demo_is_a_legal_curve():
    points = json.loads(paretopack("plan", ROOT / "config" / "demo.yaml", "--json").stdout)["points"]
    assert (len(points), sum(point["accuracy"] for point in points)) == (7, 4)


@pytest.mark.heavy
def test_plain_snakemake_merges_configs_and_the_bundle_holds_the_whole(project):
    (more := project.folder / "more.yaml").write_text("benchmark: {accuracy: []}\nname: first")
    said = project.snakemake(more, "--config", "name=second", "sweep={points: [3]}")
    bundled = yaml.safe_load(project.bundled()["workflow/sut.yaml"])
    assert (bundled["name"], [point["concurrency"] for point in bundled["sweep"]["points"]]) == ("second", [3])
    assert not project.summary()["points"][0]["accuracy"]
    assert said.partition("1 point to measure")[0].count("\n") <= 1  # Snakemake names the profile before it reads us
