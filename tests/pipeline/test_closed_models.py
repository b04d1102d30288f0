"""A provider's own API and a model with no tokenizer, from `init` to `reproduce`."""

import json
import shutil

import pytest
import yaml
from support.bundles import verdict
from support.endpoint import Endpoint
from support.project import ROOT, SAMPLES, in_process, reproduce
from support.provider import Provider, listing, response
from support.wire import Scripted

from paretopack.analysis.metrics import analyze
from paretopack.analysis.tokens import ServersCounts
from paretopack.base.errors import InputError, ParetopackError
from paretopack.config.load import load_config
from paretopack.loadgen.records import Record
from paretopack.measure.probe_requests import send_probes
from paretopack.system.target import make_target

KEY = "sk-0123456789abcdefgh"
ANSWERS = {
    api: (ROOT / "tests" / "streams" / "apis" / f"{api}-text.http").read_bytes() for api in ("messages", "responses")
}


def rules(project):
    return {finding["rule"]: finding["message"] for finding in project.summary()["findings"]}


def test_messages_with_the_servers_counts_is_scored_verified_and_reproduced(offline_project, monkeypatch, tmp_path):
    project = offline_project
    monkeypatch.setenv("MY_KEY", KEY)
    del project.config["benchmark"]["tokenizer"]
    with Endpoint(api_key=KEY) as endpoint:
        project.config["endpoint"] = {"url": f"{endpoint.url}/v1/messages", "api": "messages", "api_key_env": "MY_KEY"}
        output = project.run()
    for _, headers, _ in endpoint.log:
        assert (headers["x-api-key"], headers["anthropic-version"], headers.get("authorization")) == (
            KEY,
            "2023-06-01",
            None,
        )
    summary = project.summary()
    (point,) = summary["points"]
    assert (summary["token_counts"], point["output_tokens"], point["accuracy"][0]["score"]) == (
        "server",
        6 * SAMPLES,
        1,
    )
    assert "as the server counted them" in " ".join(output.split())
    assert "as the server counted them" in rules(project)["token-counts"]
    assert verdict(project.bundle).failed == []
    with Endpoint() as other:
        done = reproduce(project.bundle, "--endpoint", other.url, "--output", tmp_path / "again")
    assert done.returncode in (1, 3), done.stderr  # 1 where so few requests are timed otherwise
    assert "Traceback" not in done.stderr
    assert sorted(other.prompts("topic")) == sorted(endpoint.prompts("topic"))


def test_conversations_over_responses_with_a_stand_in_tokenizer_verify(project, endpoint):
    shutil.copy(ROOT / "config" / "workloads" / "conversations.jsonl", project.folder)
    project.config["endpoint"]["api"] = "responses"
    project.config["benchmark"] |= {"performance": {"source": "conversations.jsonl", "format": "agentic"}}
    project.config["benchmark"]["tokenizer"] = {"name": "tokenizer", "stand_in": True}
    project.run()
    turns = [body for _, headers, body in endpoint.log if headers.get("x-session-id") == "task-1"]
    assert [item.get("role") or item["type"] for item in turns[1]["input"]] == [
        "system",
        "user",
        "function_call",
        "function_call_output",
    ]
    assert (project.summary()["token_counts"], "stand-in" in rules(project)["token-counts"]) == ("stand-in", True)
    assert verdict(project.bundle).failed == []


def record(text, first_chars, events, tokens, **more):
    return Record(0, 0, "", 0, 0, 1, 2, text, first_chars, events, "stop", tokens, 5, **more)


@pytest.mark.parametrize(
    ("answer", "counted"),
    [
        (record("a longerword c", 1, 3, 3), (3, 2)),
        (record("x" * 400, 100, 4, 80), (80, 60)),
        (record("x" * 400, 400, 1, 80), (80, 0)),
        (record("a b c", 1, 3, 503, server_reasoning_tokens=500), (503, 2)),
    ],
    ids=["a token each", "several each", "all at once", "hidden reasoning"],
)
def test_the_servers_count_is_split_at_the_first_fragment(answer, counted):
    assert ServersCounts().count_records([answer]) == ([counted[0]], [counted[1]])


def test_a_server_that_does_not_count_gives_no_figure(offline_project, tmp_path):
    with pytest.raises(ParetopackError, match="only 1 of 2 answers"):
        analyze([[record("a b", 1, 2, 2), record("a b", 1, 2, None)]], ServersCounts(), tmp_path / "table")
    with Provider("/v1/chat/completions") as server:
        offline_project.config["endpoint"]["url"] = server.url
        offline_project.config["benchmark"]["tokenizer"] = "server"
        config = load_config(offline_project.save()).config
        with pytest.raises(InputError, match="does not count the tokens"):
            send_probes(
                config, make_target(config), "m", [tmp_path] * (1 + len(config.benchmark.accuracy)), lambda: False
            )
    assert server.bodies()[0]["stream_options"] == {"include_usage": True}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"endpoint": {"api": "messages"}, "client": {"engine": "reference"}}, "Only the built-in engine"),
        ({"endpoint": {"api": "responses"}, "submission": {"official": True}}, "Only the built-in engine"),
        ({"benchmark": {"tokenizer": None}, "client": {"engine": "reference"}}, "needs the model's own tokenizer"),
        ({"endpoint": {"api": "responses", "extra_body": {"max_output_tokens": 9}}}, "sampling.max_tokens"),
        ({"endpoint": {"api": "messages", "api_key_env": "K", "headers": {"X-Api-Key": "${K}"}}}, "Keep one"),
    ],
)
def test_what_cannot_work_is_refused_as_the_config_loads(offline_project, changes, words):
    for block, keys in changes.items():
        offline_project.config[block] = offline_project.config.get(block, {}) | keys
    with pytest.raises(InputError, match=words):
        load_config(offline_project.save())


@pytest.mark.parametrize(
    ("api", "route", "typed", "wanted", "at_once", "written"),
    [
        ("messages", "/v1/messages", "", f"x-api-key: {KEY}", True, {"api_key_env": "MY_KEY"}),
        (
            "messages",
            "/v1/messages",
            "/v1/messages",
            f"Bearer {KEY}",
            True,
            {"headers": {"Authorization": "Bearer ${MY_KEY}"}},
        ),
        ("responses", "/v1/responses", "/v1", f"Bearer {KEY}", False, {"api_key_env": "MY_KEY"}),
        pytest.param(
            "responses",
            "/ask?v=1",
            "/ask?v=1",
            f"Bearer {KEY}",
            False,
            {"api_key_env": "MY_KEY"},
            marks=pytest.mark.heavy,
        ),
    ],
    ids=["own key", "bearer key", "no chat", "a route that names no API"],
)
def test_init_finds_the_api_and_its_way_of_taking_a_key(
    tmp_path, monkeypatch, api, route, typed, wanted, at_once, written
):
    def serve(sock, number):
        head, body = server.requests[number - 1]
        if wanted not in head:
            sock.sendall(response(401, {"error": {"message": "no key"}}))
        elif head.split()[1].startswith("/v1/models"):
            sock.sendall(listing("closed-1"))
        elif head.startswith(f"POST {route} "):
            fits = ("input" if api == "responses" else "messages") in json.loads(body)
            sock.sendall(ANSWERS[api] if fits else response(400, {"error": "a field is missing"}))
        else:
            sock.sendall(response(404, {"error": "no such route"}))
        return True

    monkeypatch.setenv("MY_KEY", KEY)
    with Scripted(serve) as server:
        url, options = f"http://127.0.0.1:{server.port}{typed}", ["--model", "closed-1"] * ("?" in typed)
        done = in_process("init", url, "--api-key-env", "MY_KEY", "--output", tmp_path / "sut.yaml", *options)
    assert done.returncode == 0, done.stderr
    endpoint = yaml.safe_load((tmp_path / "sut.yaml").read_text())["endpoint"]
    assert endpoint == {"url": url, "model": "closed-1", "api": api, **written}
    assert load_config(tmp_path / "sut.yaml").config.benchmark.tokenizer.counting == "server"
    if at_once:
        assert [head.split()[1] for head, _ in server.requests if head.startswith("POST")] == [route]
