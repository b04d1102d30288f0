"""One real llama.cpp, asked the same prompts in each API."""

import contextlib
import subprocess
import urllib.request

import pytest
from support.project import ROOT, wait_for
from support.wire import address

from paretopack.loadgen.apis import api_named
from paretopack.loadgen.coordinator import run_phase
from paretopack.loadgen.loads import ClosedLoop
from paretopack.loadgen.records import read_batches
from paretopack.loadgen.spec import Phase, Target
from paretopack.system.server import free_port

RUNTIME = ROOT / "config" / "llamacpp" / "runtime"
APIS = ("chat", "messages", "responses")
ROUNDS, PROMPTS = 3, 3
pytestmark = [
    pytest.mark.heavy,
    pytest.mark.skipif(not (RUNTIME / "smollm2.gguf").is_file(), reason="run `make llamacpp` first"),
]


@pytest.fixture
def port():
    def is_up():
        assert server.poll() is None
        with contextlib.suppress(OSError), urllib.request.build_opener(urllib.request.ProxyHandler({})).open(health):
            return True
        return False

    free = free_port()
    health = f"http://127.0.0.1:{free}/health"
    flags = f"--host 127.0.0.1 --port {free} -t 1 -np 1 -c 512 --offline --no-ui --no-cache-prompt --cache-ram 0"
    command = [RUNTIME / "env" / "bin" / "llama-server", "-m", RUNTIME / "smollm2.gguf", *flags.split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(is_up, 120)
            yield free
        finally:
            server.terminate()


def test_log_probabilities_are_read_where_it_gives_them(tmp_path, port):
    (prompts := tmp_path / "prompts").write_text('{"text": "Tell a story about"}\n')
    for api in ("chat", "completions"):
        body = {"model": "m", "stream": False, "max_tokens": 4, "temperature": 0} | api_named(api).asks_logprobs
        run_phase(Target([address(port)], api), Phase(str(prompts), body, ClosedLoop(1)), tmp_path / "evidence")
        [[record]] = read_batches(tmp_path / "evidence")
        assert "".join(one.token for one in record.logprobs) == record.text
        assert [(len(one.top), max(one.top, key=one.top.get)) for one in record.logprobs] == [
            (5, one.token) for one in record.logprobs
        ]


def test_text_token_counts_and_ttft_agree_with_chats(tmp_path, port):
    prompts, evidence = tmp_path / "prompts", tmp_path / "evidence"
    prompts.write_text("".join(f'{{"text": "Tell story {n}.", "system": "Be vivid."}}\n' for n in range(PROMPTS)))
    body = {"model": "m", "stream": True, "max_tokens": 8, "temperature": 0, "stream_options": {"include_usage": True}}
    found = {api: [] for api in APIS}
    for api in APIS * ROUNDS:  # llama.cpp closes a connection after a stream, which in a run the probe finds
        run_phase(
            Target([address(port)], api, reuse_connections=False),
            Phase(str(prompts), body, ClosedLoop(1), salt_seed="s"),
            evidence,
        )
        found[api] += [record for batch in read_batches(evidence) for record in batch]

    def said(api):
        return [
            (r.failure, r.text, r.first_chars, r.events, r.server_tokens, r.server_prompt_tokens) for r in found[api]
        ]

    assert [(record.failure, record.server_tokens) for record in found["chat"]] == [(None, 8)] * ROUNDS * PROMPTS
    assert said("messages") == said("responses") == said("chat")
    # The least is the one that other work on the machine disturbed least.
    ttft_ms = {api: min(record.first_ns - record.issued_ns for record in found[api]) / 1e6 for api in APIS}
    print(ttft_ms)
    assert ttft_ms == pytest.approx(dict.fromkeys(APIS, ttft_ms["chat"]), rel=0.25)
