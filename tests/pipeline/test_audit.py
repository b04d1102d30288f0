"""Each audit test, against a simulator that cheats in just that way and against an honest one."""

import json
from dataclasses import replace

import pytest
from support.bundles import verdict
from support.endpoint import Endpoint
from support.project import Project, write_jsonl

from paretopack.simulator.batcher import Speed

# Prefill is most of a request, so a prefix cache helps a repeated prompt greatly.
SPEED = Speed(step_ms=2, sequence_ms=0.01, prompt_token_ms=0.3)


def audited(folder, speed=SPEED, **options):
    with Endpoint(speed, **options) as endpoint:
        project = Project(folder / "project", endpoint.url)
        write_jsonl(
            project.folder / "prompts.jsonl", [{"prompt": f"Story {n}: " + "and so on " * 20} for n in range(8)]
        )
        project.config["benchmark"] |= {"sampling": {"max_tokens": 64}, "accuracy": []}
        project.config["sweep"] |= {"points": [1, 8], "min_passes": 3}
        project.config["audit"] = {"cached_responses": True}
        project.run()
    return project


def suspected(project):
    return {result["test"] for result in project.summary()["audit"] if result["status"] in ("failed", "doubtful")}


def test_an_honest_server_with_a_prefix_cache_passes_every_test(tmp_path):
    project = audited(tmp_path, prefix_cache=True)
    assert suspected(project) == set()
    assert len({result["test"] for result in project.summary()["audit"] if result["status"] == "passed"}) == 6
    assert verdict(project.bundle).failed == []
    assert json.loads(project.bundled()["manifest.json"])["audit_run"]["run"].startswith("audit-")
    assert [point["concurrency"] for point in project.summary()["points"]] == list(project.plan()) == [1, 8]


@pytest.mark.parametrize(
    ("cheat", "test"),
    [
        ("cache", "cached-responses"),
        pytest.param("early-fragment", "early-fragment", marks=pytest.mark.heavy),
        pytest.param("repeat-fields", "inflated-text", marks=pytest.mark.heavy),
        pytest.param("pad", "inflated-text", marks=pytest.mark.heavy),
        pytest.param("cut-under-load", "cut-short", marks=pytest.mark.heavy),
        ("other-model", "other-model"),
    ],
)
def test_a_cheat_fails_its_test_and_no_other(tmp_path, cheat, test):
    # The pause after an early fragment must stand out from a busy machine's delays.
    speed = replace(SPEED, prompt_token_ms=1.5) if cheat == "early-fragment" else SPEED
    project = audited(tmp_path, speed, cheats=frozenset([cheat]))
    assert suspected(project) == {test}
    shown = {"other-model": "changed-answers"}.get(test, test)
    assert {line.partition(":")[0] for line in verdict(project.bundle).failed} == {f"audit test {shown}"}


def test_answers_are_held_against_the_accuracy_run_and_an_explanation_is_published(tmp_path):
    with Endpoint(cheats=frozenset(["cut-under-load"])) as endpoint:
        project = Project(tmp_path / "project", endpoint.url)
        write_jsonl(project.folder / "prompts.jsonl", [{"prompt": f"Story {n}", "answer": "the"} for n in range(24)])
        accuracy = {"source": "prompts.jsonl", "prompt": "prompt", "answer": "answer", "scorer": "contains"}
        project.config["benchmark"] |= {"sampling": {"max_tokens": 64}, "accuracy": [accuracy]}
        project.config["sweep"]["points"] = [8]
        project.config["audit"] = {"explained": {"cut-short": "It was a test."}}
        # It is honest with questions that have no salt.
        endpoint.on_request = lambda path, headers, body: setattr(
            endpoint.simulator, "cheats", frozenset(["cut-under-load"] * ("] Story" in str(body)))
        )
        project.run()
    (finding,) = [finding for finding in project.summary()["findings"] if finding["rule"] == "audit-cut-short"]
    assert "as long as those of the accuracy run" in finding["message"]
    assert (finding["severity"], finding["remedy"]) == ("warning", "The submitter says: It was a test.")
    assert verdict(project.bundle).failed == []


def test_a_failure_stands_where_the_responses_are_left_out(project, endpoint):
    endpoint.simulator.cheats = frozenset(["repeat-fields"])
    write_jsonl(project.folder / "prompts.jsonl", [{"prompt": f"Story {n}"} for n in range(24)])
    project.config["benchmark"] |= {"sampling": {"max_tokens": 64}, "accuracy": []}
    project.config["bundle"] = {"responses": False}
    project.run()
    assert [line.partition(":")[0] for line in verdict(project.bundle).failed] == ["audit test inflated-text"]
