"""A server of toy models without tokens. It reads requests with other code than paretopack writes them with."""

import email
import io
import json
import threading
import time
import wave
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from tritonclient.utils import triton_to_np_dtype

WORDS = ["red", "green", "blue", "one", "two", "three"]


def vector_of(text):
    return [text.split().count(word) + 0.01 for word in WORDS]


def recording(path, seconds, word):
    """Its first sample tells the word that it stands for."""
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes([WORDS.index(word), 0]) + bytes(2 * round(8000 * seconds) - 2))


class Models(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, delay_s=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.delay_s, self.seen = f"http://127.0.0.1:{self.server_address[1]}", delay_s, []
        self.spoil = lambda reply: reply
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def _send(self, value):
        body = json.dumps(value or {"error": "no such route"}).encode()
        self.send_response(200 if value else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        pages = {
            "/v1/models": {"data": [{"id": "toy", "owned_by": "paretopack-simulator"}]},
            "/v2/models": {"models": ["toy"]},
        }
        self._send((pages | {"/v2": {"name": "toys", "version": "1"}}).get(self.path))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        routes = {"/v1/embeddings": self._embed, "/v1/rerank": self._rerank, "/v2/models/toy/infer": self._infer}
        model = (routes | {"/v1/audio/transcriptions": self._transcribe}).get(self.path)
        time.sleep(self.server.delay_s if model else 0)
        self._send(model and self.server.spoil(model(body)))

    def _embed(self, body):
        self.server.seen.append(texts := json.loads(body)["input"])
        data = [{"index": place, "embedding": vector_of(text)} for place, text in enumerate(texts)]
        return {"data": data[::-1], "model": "toy", "usage": {"prompt_tokens": 10 * len(texts)}}

    def _rerank(self, body):
        self.server.seen.append(asked := json.loads(body))
        scores = [float(np.dot(vector_of(asked["query"]), vector_of(text))) for text in asked["documents"]]
        ranked = sorted(enumerate(scores), key=lambda pair: -pair[1])
        return {"results": [{"index": place, "relevance_score": score} for place, score in ranked]}

    def _infer(self, body):
        """It gives the sum of each input."""
        at, tensors = int(self.headers.get("Inference-Header-Content-Length", len(body))), {}
        for one in json.loads(body[:at])["inputs"]:
            dtype, size = triton_to_np_dtype(one["datatype"]), one.get("parameters", {}).get("binary_data_size", 0)
            values = np.array(one["data"], dtype) if "data" in one else np.frombuffer(body[at : at + size], dtype)
            tensors[one["name"]], at = values.reshape(one["shape"]), at + size
        assert at == len(body)
        self.server.seen.append(tensors)
        sums = [float(values.sum()) for values in tensors.values()]
        return {
            "model_name": "toy",
            "outputs": [{"name": "sums", "datatype": "FP64", "shape": [1, len(sums)], "data": sums}],
        }

    def _transcribe(self, body):
        form = email.message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + body)
        fields = {
            p.get_param("name", header="content-disposition"): p.get_payload(decode=True) for p in form.get_payload()
        }
        self.server.seen.append(fields)
        with wave.open(io.BytesIO(fields["file"])) as file:
            return {"text": WORDS[file.readframes(1)[0]]}
