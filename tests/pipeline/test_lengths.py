"""A warm-up that fails, and lengths that are not those asked for, are findings."""

import pytest
from support.bundles import verdict
from support.project import PERFORMANCE


def said(project, rule):
    return [finding["message"] for finding in project.summary()["findings"] if finding["rule"] == rule]


def test_a_failed_warm_up_is_a_finding(project, endpoint):
    def refuse_the_warm_up(path, headers, body):
        warming = any(project.folder.glob("results/runs/*/*.partial")) and PERFORMANCE not in str(body)
        endpoint.simulator.faults = {"http-500": 1} if warming else {}

    project.config["benchmark"]["accuracy"] = []
    endpoint.on_request = refuse_the_warm_up
    project.run()
    assert [message[:40] for message in said(project, "warmup-failed")] == ["2 of 2 warm-up requests failed: HTTP 500"]
    assert verdict(project.bundle).failed == []


def cut_prompt(body):
    body["messages"][-1]["content"] = " ".join(body["messages"][-1]["content"].split()[:20])


def synthetic(output_tokens):
    return {"performance": {"synthetic": {"input_tokens": 100, "output_tokens": output_tokens}, "samples": 4}}


@pytest.mark.parametrize(
    ("benchmark", "server", "expected"),
    [
        (synthetic([10, 60]), lambda body: None, None),
        (synthetic(40), lambda body: body.update(max_tokens=4), ("answers", "shorter", 4, 40)),
        (synthetic(10), lambda body: body.update(max_tokens=30), ("answers", "longer", 30, 10)),
        (synthetic(10), cut_prompt, ("prompts", "shorter", 20, 100)),
        ({"sampling": {"max_tokens": 500}}, lambda body: None, None),
        ({"sampling": {"max_tokens": 500}}, lambda body: body.update(max_tokens=8), ("answers", "shorter", 8, 500)),
    ],
    ids=["as-asked", "capped", "limit-ignored", "prompt-cut", "ends-by-itself", "context-full"],
)
@pytest.mark.heavy
def test_lengths_far_from_those_asked_for_are_a_finding(project, endpoint, benchmark, server, expected):
    project.config["benchmark"] |= {"accuracy": [], "sampling": {}} | benchmark
    project.config["endpoint"]["extra_body"] = {"stream_options": {"include_usage": True}}
    endpoint.on_request = lambda path, headers, body: body and server(body)
    output = project.run()
    wording = "4 of 4 {} were far {} than asked for: {} tokens on average, not {}."
    assert said(project, "lengths-differ") == ([wording.format(*expected)] if expected else [])
    assert ("than asked for" in output) == bool(expected)
    assert said(project, "warmup-failed") == []
