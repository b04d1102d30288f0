"""Hosted endpoints, from `init` to the bundle."""

import json
import shutil
import sys

import pytest
import yaml
import zstandard
from support.bundles import verdict
from support.project import ROOT, SAMPLES, in_process
from support.provider import USAGE, Provider, listing, response
from support.ranks import write_tiktoken
from support.wire import DONE, event

from paretopack.base.errors import InputError, ParetopackError
from paretopack.config.load import load_config
from paretopack.measure.probe_requests import send_probes
from paretopack.plan.keys import request_body, request_fields
from paretopack.system.target import make_target

KEY = "hunter2-in-a-query"
AZURE = f"/openai/deployments/mine/chat/completions?api-version=1&api-key={KEY}"
THOUGHT = event([{"type": "thinking", "thinking": [{"type": "text", "text": "Hello"}]}])


def refuse_max_tokens(body):
    return "max_tokens" in body and response(400, {"error": "Unsupported: max_tokens. Use max_completion_tokens."})


def probe(project, **endpoint):
    project.config["endpoint"] = endpoint
    project.config["benchmark"]["accuracy"] = []
    config = load_config(project.save()).config
    return send_probes(config, make_target(config), "m", [project.folder], lambda: False)


def init(folder, *arguments):
    done = in_process("init", *arguments, "--output", folder / "sut.yaml", "--tokenizer", "acme/model")
    return done, yaml.safe_load((folder / "sut.yaml").read_text()) if (folder / "sut.yaml").exists() else None


def test_a_provider_that_departs_in_every_way_is_measured_and_its_key_is_kept_nowhere(offline_project):
    project, query = offline_project, f"?v=1&key={KEY}"
    answer = THOUGHT + event([{"type": "text", "text": "Hello"}]) + event(" there") + USAGE + DONE
    pages = {f"/inference/models{query}": listing("base-model")}
    shutil.rmtree(project.folder / "tokenizer")
    write_tiktoken(project.folder / "tokenizer")
    project.config["benchmark"]["accuracy"] = []
    with Provider(f"/inference/chat/completions{query}", pages, answer) as server:
        project.config["endpoint"] = {"url": f"{server.url}/inference{query}", "model": "mine"}
        output = project.run()
    assert server.posted()[1:] == [server.route] * 7  # after one try as written: the probe, the warm-up and a pass
    (point,), findings = project.summary()["points"], {f["rule"]: f["message"] for f in project.summary()["findings"]}
    assert (point["requests"]["succeeded"], point["output_tokens"]) == (4, 4 * 3)
    assert findings["no-finish-reason"].startswith("4 answers ended")
    assert "It lists base-model" in findings["model-not-listed"]
    assert not verdict(project.bundle).failed
    kept = {path.name: path.read_bytes() for path in (project.folder / "results").rglob("*") if path.is_file()}
    for name, content in [("output", output.encode()), *kept.items(), *project.bundled().items()]:
        plain = zstandard.ZstdDecompressor().stream_reader(content).read() if name.endswith(".zst") else content
        assert KEY.encode() not in plain, name


def test_synthetic_prompts_send_their_limit_only_under_the_configured_name(offline_project):
    project = offline_project
    benchmark = project.config["benchmark"]
    benchmark["performance"] = {"synthetic": {"input_tokens": 8, "output_tokens": [20, 30]}, "samples": 4}
    benchmark["accuracy"][0] |= {"sampling": {"max_tokens": 77}, "target": None}
    del benchmark["sampling"]
    with Provider("/v1/chat/completions", refuse=refuse_max_tokens) as server:
        project.config["endpoint"] = {"url": server.url, "model": "m", "extra_body": {"max_completion_tokens": 999}}
        project.run(target="unsigned")
    limits = [body["max_completion_tokens"] for body in server.bodies()]
    assert not any("max_tokens" in body for body in server.bodies())
    assert (limits[-5:], all(20 <= limit <= 30 for limit in limits[-9:-5]), 999 in limits) == ([77] * 5, True, False)
    # What release a805944 had in the key, so its runs still serve.
    in_key = request_fields(load_config(project.save()).config)
    assert in_key == {"max_completion_tokens": 999, "max_tokens": 30, "ignore_eos": True}


def test_a_probe_that_fails_names_each_path_and_the_model_that_was_meant(offline_project, monkeypatch):
    monkeypatch.setattr("paretopack.measure.probe_requests._GOES", 1)
    with Provider(None, {"/v1/models": listing("mm")}) as server, pytest.raises(ParetopackError) as error:
        probe(offline_project, url=server.url)
    for words in ("(POST /v1/chat/completions)", "Also tried: /chat/completions (HTTP 404)", "Did you mean 'mm'?"):
        assert words in str(error.value)


@pytest.mark.parametrize(
    ("base", "answer", "words"),
    [
        ("/api/paas/v4", event("a", "stop"), "can ask only for /api/paas/v4/v1/chat/completions"),
        ("/v1", THOUGHT + event("a", "stop"), "list of parts"),
        ("/v1", event("a") + USAGE + DONE, "no finish reason"),
    ],
)
def test_what_the_reference_client_would_misread_is_refused_by_the_probe(offline_project, base, answer, words):
    offline_project.config["client"] = {"engine": "reference"}
    with Provider(f"{base}/chat/completions", answer=answer) as server, pytest.raises(InputError, match=words):
        probe(offline_project, url=server.url + base)


def test_the_reference_client_takes_no_query_and_its_probes_name_the_limit_as_it_does(offline_project):
    offline_project.config["client"] = {"engine": "reference"}
    body = request_body(load_config(offline_project.save()).config, "m")
    assert body == {"model": "m", "stream": True, "max_completion_tokens": 6}
    with pytest.raises(InputError, match="drops a URL's query"):
        probe(offline_project, url="http://endpoint.invalid/v1?api-version=1")


@pytest.mark.heavy
def test_the_reference_clients_counts_stand_for_a_tiktoken_model_as_in_earlier_bundles(project):
    (project.folder / "stand-in.json").write_text(json.dumps({"samples": SAMPLES, "tpot_ms": 10}))
    command = [sys.executable, str(ROOT / "tests" / "support" / "stand_in_client.py")]
    project.config["client"] = {"engine": "reference", "command": command}
    project.config["benchmark"] |= {"accuracy": [], "tokenizer": write_tiktoken(project.folder / "kimi").name}
    project.run()
    assert "client-counts" in {finding["rule"] for finding in project.summary()["findings"]}


def test_init_proves_a_deployments_route_with_one_request_and_writes_no_key(tmp_path):
    with Provider(AZURE) as server:
        done, config = init(tmp_path, server.url + AZURE)
    assert (done.returncode, server.posted(), config["endpoint"]["model"]) == (0, [AZURE], "mine")
    assert config["endpoint"]["url"] == server.url + AZURE.replace(KEY, "${ENDPOINT_API_KEY}")
    assert ("Export it as ENDPOINT_API_KEY" in done.stdout, KEY in done.stdout) == (True, False)


def test_init_writes_the_name_of_the_limit_that_the_endpoint_takes(tmp_path):
    with Provider("/x/chat/completions", {"/x/models": listing("m")}, refuse=refuse_max_tokens) as server:
        assert init(tmp_path, f"{server.url}/x")[0].returncode == 0
    body = request_body(load_config(tmp_path / "sut.yaml").config, "m")
    assert ("max_completion_tokens" in body, "max_tokens" in body) == (True, False)


def test_init_chooses_completions_for_a_server_that_cannot_chat(tmp_path):
    with Provider("/v1/completions", {"/v1/models": listing("m")}) as server:
        assert init(tmp_path, f"{server.url}/v1")[1]["endpoint"]["api"] == "completions"


def test_init_writes_nothing_for_an_endpoint_that_lists_a_model_but_does_not_answer(tmp_path):
    def echo(body):
        return response(500, {"error": f"cannot serve {AZURE}"})

    with Provider(AZURE.replace("deployments/mine", "v1"), refuse=echo) as server:
        server.pages = {server.route.replace("chat/completions", "models"): listing("m")}
        done, config = init(tmp_path, server.url + server.route)
    assert (done.returncode, config, KEY in done.stderr) == (2, None, False)
    assert "(POST /openai/v1/chat/completions)" in done.stderr
