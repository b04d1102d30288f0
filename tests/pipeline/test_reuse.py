"""A finished measurement is never repeated by accident, and never used once it is stale."""

import json
import os
import shutil

import pytest
from support.bundles import verdict, with_key
from support.project import ACCURACY, PERFORMANCE, SAMPLES, write_jsonl

from paretopack.bundle.signing import keys


def runs_of(project):
    return [point["run"] for point in project.summary()["points"]]


def test_snakemakes_reasons_to_rerun_send_nothing_and_give_the_same_bytes(project, endpoint, tmp_path):
    project.run()
    bundle, signature = project.bundle.read_bytes(), (project.latest / "bundle.tar.gz.sig").read_bytes()
    endpoint.log.clear()

    def unchanged(output):
        assert endpoint.log == []
        assert project.bundle.read_bytes() == bundle
        assert (project.latest / "bundle.tar.gz.sig").read_bytes() == signature
        return output

    written_ns = project.bundle.stat().st_mtime_ns
    unchanged(project.snakemake())
    assert project.bundle.stat().st_mtime_ns == written_ns
    unchanged(project.snakemake("-F"))
    assert project.bundle.stat().st_mtime_ns > written_ns
    for path in project.folder.rglob("*"):
        os.utime(path)
    shutil.rmtree(project.folder / ".snakemake")
    unchanged(project.run())
    project.folder = shutil.copytree(project.folder, tmp_path / "copy", copy_function=shutil.copyfile)
    unchanged(project.run())
    for name in ("work", "builds"):
        shutil.rmtree(project.folder / "results" / name)
    unchanged(project.run())


def test_disclosures_targets_and_right_answers_change_the_result_but_send_nothing(project, endpoint):
    project.run()
    endpoint.log.clear()
    project.config["submission"] = {"organization": "Acme"}
    project.config["endpoint"]["model"] = "simulated-model"  # the one that was found, now written down
    project.config["benchmark"]["accuracy"][0]["target"] = 0.5
    sums = project.folder / "sums.jsonl"
    sums.write_text(sums.read_text().replace('"a": "10"', '"a": "99"'))
    prompts = project.folder / "prompts.jsonl"
    prompts.write_bytes(prompts.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    project.run()
    assert (project.latest / "submission" / "Acme").is_dir()
    assert project.summary()["points"][0]["accuracy"][0]["score"] == 0.8
    project.config["benchmark"]["accuracy"][0]["target"] = 0.81
    assert "below the target of 0.81" in project.run(status=1)
    assert not project.latest.exists()
    assert endpoint.log == []


@pytest.mark.heavy
def test_a_seed_changed_measures_again_and_changed_back_sends_nothing(project, endpoint):
    project.run()
    bundle, first = project.bundle.read_bytes(), endpoint.prompts(PERFORMANCE)
    project.config["benchmark"]["seeds"] = {"model_seed": 7}
    assert project.plan()[2]["why"] == "the seeds changed"
    project.run()
    assert len(set(endpoint.prompts(PERFORMANCE))) == 2 * len(first)
    assert project.bundle.read_bytes() != bundle
    del project.config["benchmark"]["seeds"]
    endpoint.log.clear()
    project.run()
    assert (endpoint.log, project.bundle.read_bytes(), len(project.tries())) == ([], bundle, 2)


@pytest.mark.heavy
def test_another_dataset_or_model_measures_again_and_keeps_the_old_runs(project, endpoint):
    project.run()
    seen = runs_of(project)
    write_jsonl(project.folder / "prompts.jsonl", [{"prompt": "Something new."}])
    project.run()
    assert len(endpoint.prompts("Something new.")) == project.summary()["points"][0]["requests"]["issued"] == 1
    seen += runs_of(project)
    project.config["endpoint"]["model"] = endpoint.simulator.model = "other"
    project.run()
    assert json.loads(project.bundled()["summary.json"])["model"] == "other"
    assert len({*seen, *runs_of(project)}) == len(project.tries()) == 3


@pytest.mark.heavy
def test_an_emptied_store_never_brings_the_old_figures_back(project):
    project.run()
    before = project.summary()["points"][0]
    shutil.rmtree(project.folder / "results" / "runs")
    project.run()
    after = json.loads(project.bundled()["summary.json"])["points"][0]
    assert after["run"] == before["run"]
    assert after["duration_s"] != before["duration_s"]


def test_a_new_point_measures_only_itself_where_kept_answers_cover_the_regions(project, endpoint):
    project.config["sweep"]["points"] = [1, 4, 16, 64]
    project.run()

    def add(level):
        project.config["sweep"]["points"].append(level)
        endpoint.log.clear()
        pending = {c: point for c, point in project.plan().items() if not point["measured"]}
        assert endpoint.log == []
        project.run()
        assert len(endpoint.prompts(PERFORMANCE)) == SAMPLES * len(pending)
        return pending, len(endpoint.prompts(ACCURACY))

    pending, questions = add(32)
    assert (list(pending), questions) == ([32], 0)
    # The regions become 1, 2-17, 18-257 and 258-4096: 64 has answers for the medium one.
    pending, questions = add(4096)
    assert (list(pending), questions) == ([4096], 5)


@pytest.mark.heavy
def test_a_new_highest_point_can_need_answers_of_a_kept_one_and_plan_says_so(project, endpoint):
    project.config["sweep"]["points"] = [1, 4, 16, 32, 40]
    project.run()
    assert [c for c, point in project.plan().items() if point["accuracy"]] == [1, 4, 40]
    project.config["sweep"]["points"] = [1, 4, 16, 32, 512]  # the medium region is now 10 to 65
    plan = project.plan()
    assert [c for c, point in plan.items() if not point["measured"]] == [32, 512]
    assert "lacks the accuracy answers" in plan[32]["why"]
    endpoint.log.clear()
    project.run()
    assert len(endpoint.prompts(PERFORMANCE)) == 2 * SAMPLES


def test_another_attempt_has_fresh_salts_and_the_bundle_lists_the_first(project, endpoint):
    project.run()
    (first,) = runs_of(project)
    project.config["sweep"]["points"] = [{"concurrency": 2, "attempt": 2}]
    project.run()
    assert len(set(endpoint.prompts(PERFORMANCE))) == 2 * SAMPLES
    assert [entry["run"] for entry in json.loads(project.bundled()["manifest.json"])["unused_tries"]] == [first]


def test_a_model_swapped_behind_the_url_is_not_added_to_the_curve(project, endpoint):
    project.run()
    endpoint.simulator.model = "other"
    endpoint.log.clear()
    project.config["sweep"]["points"] = [1, 2]
    assert "measured 'simulated-model'" in project.run(status=1)
    assert not endpoint.prompts()


def test_damaged_evidence_is_named_and_never_used(project, endpoint):
    project.run()
    endpoint.log.clear()
    path = project.tries()[0] / "performance.jsonl.zst"
    path.write_bytes(path.read_bytes()[::-1])
    assert f"{path} is missing or damaged" in project.run(status=1)
    shutil.rmtree(project.folder / "results" / "work")
    assert f"{path} is missing or damaged" in project.run(status=1)
    assert (project.latest.exists(), endpoint.log) == (False, [])


def test_one_changed_bit_in_any_stored_file_is_named(project, endpoint):
    project.run()
    endpoint.log.clear()
    stored = sorted(path for path in project.tries()[0].rglob("*") if path.is_file())
    assert {"run.json", "run.json.sha256", "performance.jsonl.zst"} < {path.name for path in stored}
    for path in stored:
        original = path.read_bytes()
        at = original.index(b'"issued": ') + 10 if path.name == "run.json" else 20  # a digit, so that it still parses
        path.write_bytes(original[:at] + bytes([original[at] ^ 1]) + original[at + 1 :])
        assert path.name in project.run(status=1)
        path.write_bytes(original)
    project.run()
    assert endpoint.log == []


@pytest.mark.heavy
def test_another_key_signs_the_same_bundle_again(project, endpoint):
    project.run()
    first = verdict(project.bundle)
    with_key(project).run()
    assert verdict(project.bundle, project.folder / "key.pub").failed == []
    del project.config["submission"]
    keys.default_key_path().unlink()
    project.run()
    again = verdict(project.bundle)
    assert (again.failed, again.sha256, again.signer != first.signer) == ([], first.sha256, True)
    assert len(endpoint.prompts(PERFORMANCE)) == SAMPLES
