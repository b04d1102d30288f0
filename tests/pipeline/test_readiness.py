"""A launched server is ready once a request succeeds, and `server.ready` passes."""

import json
import sys

import pytest

# As Dynamo's frontend: it lists the model at once, and turns requests away until a worker has come.
FRONTEND = """
import http.server, json, os, sys

class Frontend(http.server.BaseHTTPRequestHandler):
    refusals = [int(status) for status in sys.argv[2:]]

    def do_GET(self):
        listed = self.path == "/v1/models" and not os.path.exists("unlisted")
        self.answer(200 if listed else 404, json.dumps({"data": [{"id": "m"}]}))

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        os.write(1, b"asked, with workers: %d\\n" % open("workers").read().count("up"))
        if self.refusals:
            return self.answer(self.refusals.pop(0), '{"error": "no worker"}')
        event = {"choices": [{"delta": {"content": "a b"}, "finish_reason": "stop"}]}
        self.answer(200, f"data: {json.dumps(event)}\\n\\ndata: [DONE]\\n\\n")

    def answer(self, status, text):
        self.send_response(status)
        self.send_header("Connection", "close")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Frontend).serve_forever()
"""


def launching(project, refusals="", **server):
    (project.folder / "frontend.py").write_text(FRONTEND)
    (project.folder / "workers").touch()
    project.config["endpoint"] = {"url": "http://127.0.0.1:{port}", "model": "m"}
    project.config["server"] = {"start": f"{sys.executable} frontend.py {{port}} {refusals}"} | server
    project.config["benchmark"]["accuracy"] = []
    return project


@pytest.mark.heavy
def test_a_listed_model_is_waited_for_until_it_answers(offline_project):
    output = launching(offline_project, "503 500 404 " * 2 + "503").run()
    (folder,) = offline_project.tries()
    assert ("waiting, since no request succeeded" in output, "no worker" in output) == (True, True)
    assert json.loads((folder / "run.json").read_text())["probes"] == 8
    assert offline_project.summary()["points"][0]["requests"]["failed"] == 0


def test_no_request_is_sent_until_the_ready_command_passes(offline_project):
    ready = "echo up >> workers; test $(wc -l < workers) = {concurrency} -a $SITE = here"
    (launching(offline_project, ready=ready, env={"SITE": "here"}).folder / "unlisted").touch()
    offline_project.run()
    log = (offline_project.tries()[0] / "server.log").read_text().splitlines()
    assert {line for line in log if line.startswith("asked")} == {"asked, with workers: 2"}
    offline_project.config["server"]["ready"] = "true"
    assert offline_project.plan()[2]["measured"]


def test_a_refusal_that_waiting_cannot_cure_fails_at_once(offline_project):
    output = launching(offline_project, "400 " * 20).run(status=1)
    assert ("HTTP 400" in output, "waiting, since" in output) == (True, False)


@pytest.mark.parametrize("ready", ["echo 3 of 8 workers; exit 1", "sleep 600"])
def test_the_timeout_bounds_the_wait(offline_project, ready):
    output = launching(offline_project, ready=ready, ready_timeout_s=2).run(status=1)
    assert "within server.ready_timeout_s" in output
    assert not offline_project.processes()
