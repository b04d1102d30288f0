"""`verify` and `sign`, on bundles that the pipeline made."""

import json
import os
import pty
import re
import shutil
import subprocess

import pytest
from support.bundles import edit, forged, unpacked, verdict, with_key
from support.endpoint import Endpoint
from support.project import BIN, PERFORMANCE, Project, in_process, paretopack, wait_for

from paretopack.base import files
from paretopack.bundle.signing import keys
from paretopack.report import table

pytestmark = pytest.mark.xdist_group("verify")
needs_openssh = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")
POINT = "submission/*/*/results/*/*/r4/"


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    with Endpoint(faults={"wrong-answer": 5}) as endpoint:
        project = with_key(Project(tmp_path_factory.mktemp("verify") / "project", endpoint.url))
        project.config["benchmark"]["accuracy"][0]["target"] = 0.7
        project.config["sweep"] |= {"points": [1, {"concurrency": 4, "accuracy": True}], "min_passes": 2}
        project.run()
    project.key, project.public = project.folder / "key", project.folder / "key.pub"
    return project


def test_exit_status_is_0_for_the_trusted_signer_3_for_none_and_1_for_another(done, tmp_path):
    keys.generate_key(tmp_path / "other")
    signers = [["--signer", done.public], [], ["--signer", tmp_path / "other.pub"], ["--signer", done.key]]
    results = [in_process("verify", done.bundle, *signer) for signer in signers]
    assert [result.returncode for result in results] == [0, 3, 1, 2]
    assert "SIMULATED" in results[0].stdout


def test_json_has_the_recomputed_figures(done):
    result = json.loads(in_process("verify", done.bundle, "--signer", done.public, "--json").stdout)
    assert (result["verified"], result["failed"], result["not_checked"]) == (True, [], [])
    assert result["summary"] == done.summary()


def test_forging_alone_changes_nothing(done, tmp_path):
    assert verdict(forged(done.bundle, done.key, tmp_path, lambda top: None), done.public).failed == []


@pytest.mark.parametrize(
    ("file", "where", "value"),
    [
        ("summary.json", "points.1.system_tps", lambda tps: tps * 1.001),
        ("summary.json", "points.1.ttft_ms.p99", 0.5),
        ("summary.json", "points.1.total.tps_per_user", 9999),
        ("summary.json", "points.0.output_tokens", lambda count: count + 1),
        ("summary.json", "points.0.mean_in_flight", 0.5),
        ("summary.json", "points.1.accuracy.0.score", 1.0),
        ("summary.json", "simulated", False),
        ("summary.json", "status", "official"),
        ("manifest.json", "simulated", False),
        ("details.json", "points.0.timeline.last_issue_s", 99),
        (POINT + "result_summary.json", "tpot.percentiles.90~0", 1),
        (POINT + "result_summary.json", "output_sequence_lengths.total", 9999),
        (POINT + "accuracy_results.json", "accuracy_scores.0.score", 1.0),
        (POINT + "point.yaml", "concurrency", 5),
        (POINT + "point.yaml", "warmup.requests_issued", 0),
    ],
)
def test_a_number_that_is_edited_and_signed_again_is_named(done, tmp_path, file, where, value):
    failed = verdict(forged(done.bundle, done.key, tmp_path, edit(file, where, value)), done.public).failed
    name = where.rpartition(".")[2].replace("~", ".")
    assert [line for line in failed if name in line and re.split(r"[/.]", file)[-2] in line], failed


def test_every_edit_is_reported(done, tmp_path):
    def change(top):
        edit("summary.json", "points.0.qps", 1)(top)
        edit(POINT + "result_summary.json", "duration_ns", 1)(top)
        (top / "report.html").write_text("The fastest ever.")

    result = in_process("verify", forged(done.bundle, done.key, tmp_path, change), "--signer", done.public)
    assert result.returncode == 1
    for words in ("concurrency 1: qps is 1, but the evidence gives", "duration_ns is 1, but", "report.html: it is not"):
        assert words in result.stdout


def swap_evidence(top):
    one, other = sorted(top.glob("runs/*/*/performance.jsonl.zst"))
    shutil.copyfile(other, one)


def change_the_answers(top):
    (path,) = top.glob("workflow/inputs/data/*/sums.jsonl")
    path.write_text(path.read_text().replace('"10"', '"11"'))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (swap_evidence, "is not the file that its run sealed"),
        (change_the_answers, "sums.jsonl has the SHA-256"),
        (edit("summary.json", "points", lambda points: points[1:]), "it has 1 points, and the evidence 2"),
        (edit("runs/c4-*/*/run.json", "try_number", 9), "is not the run that its manifest names"),
        (edit("workflow/sut.yaml", "benchmark.sampling.max_tokens", 7), "differs from the bundle's config"),
        (edit("workflow/sut.yaml", "benchmark.accuracy.0.target", 0.9), "below the target"),
        (edit("workflow/sut.yaml", "benchmark.performance.source", "/etc/passwd"), "outside"),
        (edit("workflow/sut.yaml", "endpoint.ca_file", "../../../key"), "outside"),
        (edit("manifest.json", "runs.0.run", "../../1"), "malformed at runs.0.run"),
        (lambda top: next(top.glob("submission/*/*/docs/soft*")).write_text("# Magic"), "line 1 is"),
        (edit("manifest.json", "tokenizer_sha256", "0" * 64), "another tokenizer"),
        (lambda top: shutil.rmtree(next(top.glob(POINT))), "r4/point.yaml: it is missing"),
    ],
)
def test_forged_evidence_and_configs_are_named(done, tmp_path, change, words):
    failed = verdict(forged(done.bundle, done.key, tmp_path, change), done.public).failed
    assert [line for line in failed if words in line], failed


def test_a_key_from_inside_a_bundle_is_refused(done, tmp_path):
    bundle = forged(done.bundle, done.key, tmp_path, lambda top: shutil.copy(done.public, top))
    assert in_process("verify", bundle).returncode == 3
    result = in_process("verify", bundle, "--signer", unpacked(bundle, tmp_path / "mine") / "key.pub")
    assert (result.returncode, "came out of a bundle" in result.stderr) == (2, True)


@pytest.mark.parametrize("tool", ["ssh-keygen", pytest.param("cosign", marks=pytest.mark.heavy)])
def test_the_commands_in_the_bundles_readme_work_and_can_fail(done, tmp_path, tool):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    blocks = re.findall(r"(?:^    .*\n)+", done.bundled()["README.md"].decode(), re.MULTILINE)
    (script,) = [block for block in blocks if f"    {tool} " in block]
    for path in done.latest.glob("bundle.*"):
        shutil.copy(path, tmp_path)
    shutil.copy(done.public, tmp_path / "KEY.pub")

    def run():
        return subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True, check=False)

    assert (result := run()).returncode == 0, result.stderr
    with (tmp_path / "bundle.tar.gz").open("ab") as file:
        file.write(b"\0")
    assert run().returncode != 0


def test_a_gated_bundle_holds_no_text_and_says_what_it_cannot_recompute(project, tmp_path):
    for dataset in (project.config["benchmark"]["performance"], *project.config["benchmark"]["accuracy"]):
        dataset["gated"] = True
    with_key(project).run()
    contents, public = project.bundled(), project.folder / "key.pub"
    evidence = {name: content for name, content in contents.items() if not name.startswith("workflow/src/")}
    assert not [name for name in evidence if name.endswith(".jsonl.zst") or PERFORMANCE.encode() in evidence[name]]

    alone = verdict(project.bundle, public)
    assert alone.failed == []
    assert [line.partition(":")[0] for line in alone.not_checked] == [
        "Token counts",
        "The score on sums",
        "The audit tests that read the responses",
    ]
    whole = verdict(project.bundle, public, [project.folder])
    assert (whole.failed, whole.not_checked) == ([], [])
    faster = forged(project.bundle, project.folder / "key", tmp_path, edit("summary.json", "points.0.system_tps", 1e6))
    assert "system_tps is 1000000" in verdict(faster, public).failed[0].replace(",", "")


@pytest.fixture
def unsigned(done, tmp_path):
    return shutil.copy(done.bundle, tmp_path / "bundle.tar.gz")


@pytest.fixture
def locked_key(tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "open sesame", "-f", tmp_path / "locked"], check=True)
    return tmp_path / "locked"


@pytest.mark.heavy
def test_the_target_unsigned_needs_no_key_and_sign_finishes_it(project, tmp_path):
    project.config["submission"] = {"signing_key": "elsewhere"}
    refused = paretopack("run", project.save(), "--", "--directory", "unsigned", cwd=project.folder)
    assert (refused.returncode, "There is no file" in refused.stderr, project.tries()) == (2, True, [])
    assert "It is not signed" in project.run(target="unsigned")
    assert [path.name for path in project.latest.glob("bundle*")] == ["bundle.tar.gz"]
    assert not keys.default_key_path().exists()
    keys.generate_key(tmp_path / "key")
    signed = in_process("sign", project.bundle, "--key", tmp_path / "key")
    assert files.sha256_file(project.bundle) in signed.stdout
    assert table.figure(project.summary()["points"][0]["system_tps"]) in signed.stdout
    assert (result := verdict(project.bundle, tmp_path / "key.pub")).trusted
    assert (result.failed, result.not_checked) == ([], [])


def test_a_forged_bundle_is_not_signed(done, tmp_path):
    bundle = forged(done.bundle, done.key, tmp_path, edit("summary.json", "points.0.qps", 1))
    (signature := tmp_path / "bundle.tar.gz.sig").unlink()
    assert in_process("sign", bundle, "--key", done.key).returncode == 1
    assert not signature.exists()


@needs_openssh
def test_a_passphrase_comes_from_a_variable(unsigned, locked_key, monkeypatch):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    assert "has a passphrase" in in_process("sign", unsigned, "--key", locked_key).stderr
    for passphrase, status in (("wrong", 2), ("open sesame", 0)):
        monkeypatch.setenv("PHRASE", passphrase)
        assert in_process("sign", unsigned, "--key", locked_key, "--passphrase-env", "PHRASE").returncode == status
    assert verdict(unsigned, keys.public_key_path(locked_key)).failed == []


@needs_openssh
@pytest.mark.parametrize(("reply", "status"), [(b"y\n", 0), (b"\n", 1)])
@pytest.mark.heavy
def test_on_a_terminal_it_asks_for_the_passphrase_and_for_consent(unsigned, locked_key, monkeypatch, reply, status):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    ours, theirs = pty.openpty()
    command = [BIN / "paretopack", "sign", unsigned, "--key", locked_key]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
    os.close(theirs)
    seen = b""
    for question, answer in ((b"Passphrase", b"open sesame\n"), (b"Sign it?", reply)):
        while question not in seen:
            seen += os.read(ours, 4096)
        os.write(ours, answer)
    assert process.wait(60) == status
    os.close(ours)
    assert b"sesame" not in seen
    assert unsigned.with_name("bundle.tar.gz.sig").exists() == (status == 0)


@needs_openssh
def test_a_key_in_ssh_agent_signs(done, unsigned, tmp_path_factory, monkeypatch):
    socket = tmp_path_factory.mktemp("a") / "s"
    monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
        try:
            wait_for(socket.exists)
            assert "no ssh-agent here holds" in in_process("sign", unsigned, "--key", done.public).stderr
            subprocess.run(["ssh-add", "-q", done.key], check=True)
            assert in_process("sign", unsigned, "--key", done.public).returncode == 0
        finally:
            agent.terminate()
    for name in ("bundle.tar.gz.sig", "bundle.intoto.json"):
        assert unsigned.with_name(name).read_bytes() == (done.latest / name).read_bytes()


def test_a_report_with_another_chart_library_is_unchecked_and_one_with_other_code_fails(done, tmp_path):
    def checked(old, new):
        def change(top):
            (top / "report.html").write_text((top / "report.html").read_text().replace(old, new, 1))

        result = verdict(forged(done.bundle, done.key, tmp_path / new, change), done.public)
        return len(result.not_checked), len(result.failed)

    assert checked("script-src 'sha256-", "script-src 'sha256-A") == (1, 0)
    assert checked("point.throughput", "2 * point.throughput") == (0, 1)
