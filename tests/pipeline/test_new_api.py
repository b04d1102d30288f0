"""A new API is one file. This one shares nothing with OpenAI's: not its route, key, body, events or list of models."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support.project import ROOT
from support.wire import END, HEAD, Scripted, chunked

from paretopack.system.source import source_files

API_FILE = """
import json

from paretopack.loadgen.apis import Api
from paretopack.loadgen.apis._sse import EventStream


class Words(EventStream):
    last_event = b"event: bye"

    def read_event(self, kind, data):
        self.events += 1
        if kind == b"word":
            self.add(json.loads(data))
        else:
            self.finish_reason, self.server_tokens, self.done = "over", int(data), True


API = Api(
    lambda fields, prompt, lead: {"say": lead + prompt.text, "most": fields["max_tokens"]},
    Words,
    route="/talk",
    authorize=lambda key: {"X-Pass": key},
    models_route="/brains",
    models_in=lambda page: [{"id": name} for name in page.get("brains", [])],
)
"""
PROGRAM = """
import sys
from pathlib import Path
from support.bundles import verdict
from support.stages import run_stages

status, said = run_stages(Path(sys.argv[1]))
sys.exit(said if status else "; ".join(verdict(Path(sys.argv[2])).failed) or 0)
"""


@pytest.mark.heavy
def test_it_runs_into_a_bundle_that_verifies(offline_project, tmp_path):
    for name, path in source_files().items():
        (tmp_path / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "copy" / name)
    (tmp_path / "copy" / "src" / "paretopack" / "loadgen" / "apis" / "words.py").write_text(API_FILE)

    def talk(sock, number):
        if server.requests[number - 1][0].startswith("GET"):
            page = b'{"brains": ["small"]}' if "/v1/brains" in server.requests[number - 1][0] else b"{}"
            sock.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(page), page))
        else:
            sock.sendall(HEAD + chunked(b'event: word\ndata: " ten"\n\n' * 3 + b"event: bye\ndata: 3\n\n") + END)
        return True

    project = offline_project
    with Scripted(talk) as server:
        project.config["endpoint"] = {"url": f"http://127.0.0.1:{server.port}", "api": "words", "api_key_env": "PASS"}
        project.config |= {"system": {"simulated": True}, "benchmark": project.config["benchmark"] | {"accuracy": []}}
        env = os.environ | {"PYTHONPATH": f"{tmp_path}/copy/src:{ROOT}/tests", "PASS": "open-sesame"}
        command = [sys.executable, "-c", PROGRAM, project.save(), project.bundle]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    head, body = server.requests[-1]
    assert (head.split()[1], "X-Pass: open-sesame" in head, "Authorization" in head) == ("/v1/talk", True, False)
    assert sorted(json.loads(body)) == ["most", "say"]
    (point,) = project.summary()["points"]
    assert (project.summary()["served_model"], point["output_tokens"], point["server_usage"]["server_tokens"]) == (
        "small",
        12,
        12,
    )
