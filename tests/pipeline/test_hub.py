"""Datasets on Hugging Face, through its real client, from a stand-in for the hub."""

import hashlib
import http.server
import json
import os
import threading
from urllib.parse import unquote, urlsplit

import huggingface_hub.constants  # noqa: F401  before a test points it at the stand-in for good
import pytest
import yaml
from support.bundles import verdict
from support.project import PERFORMANCE, paretopack

from paretopack.config.datasets import Dataset
from paretopack.datasets import hub_files
from paretopack.datasets.hub import fetch
from paretopack.datasets.prompts import read_samples

CARD = {}
COMMIT = "a" * 40
FILES = {
    "README.md": b"",
    "main/train-0.jsonl": b'{"prompt": "unused"}',
    "main/test-0.jsonl": json.dumps({"prompt": f"{PERFORMANCE} one"}).encode(),
    "main/test-1.csv": f"prompt\n{PERFORMANCE} two".encode(),
}


class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        path = unquote(urlsplit(self.path).path)
        listing = {"id": "acme/set", "sha": COMMIT, "siblings": [{"rfilename": n, "size": 9} for n in FILES]}
        served = {f"/datasets/acme/set/resolve/{COMMIT}/{name}": content for name, content in FILES.items()}
        for revision in ("v1", COMMIT):
            served[f"/api/datasets/acme/set/revision/{revision}"] = json.dumps(listing | {"cardData": CARD}).encode()
        body = served.get(path)
        self.send_response(404 if body is None else 200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha1(body or b"").hexdigest())
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        return body or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        yield server
        server.shutdown()


@pytest.mark.heavy
def test_a_split_is_fetched_once_and_the_bundle_names_its_commit(project, endpoint, hub):
    project.config["benchmark"]["performance"] = data = {"source": "hf://acme/set", "revision": "v1"}
    assert "set `split` to one of: test, train" in paretopack("plan", project.save()).stderr
    data["split"] = "test"
    assert paretopack("plan", project.save()).returncode == 0
    hub.shutdown()
    hub.server_close()
    project.run()
    assert sorted(prompt.split()[-1] for prompt in endpoint.prompts(PERFORMANCE)) == ["one", "two"]
    assert yaml.safe_load(project.bundled()["workflow/sut.yaml"])["benchmark"]["performance"]["revision"] == COMMIT
    assert verdict(project.bundle).failed == []


def test_files_that_the_first_release_chose_wrongly_are_chosen_again_unless_a_digest_names_them(hub, monkeypatch):
    # These are set on import, which may have happened already.
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", url := f"http://127.0.0.1:{hub.server_port}")
    template = url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", os.environ["HF_HOME"])
    monkeypatch.setitem(FILES, "top.jsonl", b'{"prompt": "top"}')
    monkeypatch.setitem(CARD, "configs", [{"config_name": "default", "data_files": "*.jsonl"}])
    dataset = Dataset(source="hf://acme/set", revision="v1")
    with monkeypatch.context() as earlier:
        earlier.setattr(hub_files, "choices_in", hub_files.first_releases_choices)
        earlier.setattr("paretopack.datasets.hub._RULES", None)
        wrong = fetch(dataset)
    assert len(read_samples(dataset, wrong).prompts) == 3
    assert [prompt.text for prompt in read_samples(dataset, fetch(dataset)).prompts] == ["top"]
    wrong.unlink()
    assert fetch(dataset.model_copy(update={"sha256": wrong.name})).name == wrong.name
