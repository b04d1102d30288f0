"""`inspect` of one try, and of results that nothing vouches for."""

import json
import shutil

import pytest
from support.bundles import edit, forged, unpacked, with_key
from support.endpoint import Endpoint
from support.project import ROOT, SAMPLES, Project, in_process

pytestmark = pytest.mark.xdist_group("inspect-runs")


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    with Endpoint() as endpoint:
        project = with_key(Project(tmp_path_factory.mktemp("inspect") / "project", endpoint.url))
        project.run()
    return project


def inspected(path):
    done = in_process("inspect", path, "--json")
    return done.returncode, json.loads(done.stdout)


def test_a_run_has_the_figures_of_its_point(done):
    status, found = inspected(done.tries()[0])
    (ours,), (published,) = found["points"], done.summary()["points"]
    assert (status, found["simulated"]) == (0, True)
    for name in ("id", "concurrency", "requests", "system_tps", "tps_per_user", "ttft_ms", "run", "run_sha256"):
        assert ours[name] == published[name]


def test_a_killed_try_is_said_to_be_so_and_a_changed_run_too(done, tmp_path):
    (run,) = done.tries()
    killed = shutil.copytree(run, tmp_path / run.parent.name / "2.partial", ignore=shutil.ignore_patterns("run.json*"))
    status, found = inspected(killed)
    (point,) = found["points"]
    assert (status, point["concurrency"], point["requests"]["issued"], point["system_tps"]) == (1, 2, SAMPLES, None)
    assert "killed" in point["problems"][0]
    records = killed / "performance.jsonl.zst"
    for content in (records.read_bytes()[:40], b"no zstd"):
        records.write_bytes(content)
        assert "killed" in in_process("inspect", killed).stdout
    (shutil.copytree(run, killed.with_name("1")) / records.name).write_bytes(b"")
    assert "At try 1: performance.jsonl.zst is not as it was sealed." in in_process("inspect", killed.parent).stdout


def test_an_output_folder_with_only_a_failed_try_shows_the_servers_error(project, endpoint):
    with Endpoint(faults={"http-500": 7}) as failing:
        project.config["endpoint"]["url"], project.config["sweep"]["min_passes"] = failing.url, 4
        project.run(status=1)
    status, found = inspected(project.folder / "results")
    assert (status, "500" in " ".join(found["points"][0]["problems"])) == (1, True)
    assert "its tries" in found["notes"][0]


def test_a_partial_result_is_preferred_to_an_older_whole_one_and_said_to_be_so(done, tmp_path):
    shutil.copytree(done.latest, tmp_path / "out" / "latest")
    (partial := tmp_path / "out" / "partial").mkdir()
    summary = done.summary() | {"partial": True, "missing": ["concurrency 64"]}
    (partial / "summary.json").write_text(json.dumps(summary))
    status, found = inspected(partial.parent)
    assert (status, found["partial"], found["missing"]) == (0, True, ["concurrency 64"])
    for arguments in (["inspect"], ["compare", "--output", tmp_path / "page.html"]):
        shown = " ".join(in_process(*arguments, partial.parent).stdout.split())
        assert all(words in shown for words in ("PARTIAL", "Missing: concurrency 64.", "An older, whole result"))
    summary["points"][0]["accuracy"][0]["gates"][0] |= {"value": 0.6, "passed": False}
    (partial / "summary.json").write_text(json.dumps(summary))
    status, found = inspected(partial.parent)
    assert (status, "0.6, below the target of 0.9" in found["points"][0]["problems"][0]) == (1, True)


def test_a_forged_bundle_whose_signature_holds_is_called_neither_valid_nor_verified(done, tmp_path):
    bundle = forged(done.bundle, done.folder / "key", tmp_path, edit("summary.json", "status", "official"))
    shown = in_process("inspect", bundle).stdout
    assert ("Valid" in shown, "Not checked: the signature; the figures" in shown) == (False, True)
    options = ["--signer", done.folder / "key.pub", "--output", tmp_path / "page.html"]
    assert "verified" not in in_process("compare", bundle, *options).stdout
    assert ">Said to be official<" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("name", ["1-builtin", "1-reference"])
def test_the_runs_and_the_tree_of_an_older_bundle_give_its_figures(name, tmp_path):
    top = unpacked(ROOT / "tests" / "formats" / name / "bundle.tar.gz", tmp_path)
    published = json.loads((top / "summary.json").read_text())["points"]
    for point in published:
        status, found = inspected(top / "runs" / point["run"])
        assert (status, found["points"][0]["problems"]) == (0, [])
        assert found["points"][0]["system_tps"] == pytest.approx(point["system_tps"])
    status, found = inspected(top / "submission")
    in_tree = [point["system_tps"] for point in published if point["kind"] != "rate"]
    assert (status, sorted(point["system_tps"] for point in found["points"])) == (0, pytest.approx(sorted(in_tree)))


def test_a_killed_try_of_the_reference_client_is_read_from_its_events(tmp_path):
    client = tmp_path / f"c4-{'0' * 16}" / "1.partial" / "client"
    client.mkdir(parents=True)
    events = (ROOT / "tests" / "reference-client" / "perf-accuracy-c4" / "events.jsonl").read_bytes()
    (client / "events.jsonl").write_bytes(events[:100_000])
    status, found = inspected(client.parent)
    (point,) = found["points"]
    assert (status, "killed" in point["problems"][0], point["failures"]) == (1, True, {"abandoned": 4})
