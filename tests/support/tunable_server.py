"""A server that is quick to start, and whose setting decides what goes wrong: python tunable_server.py PORT MODE"""

import json
import os
import re
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

port, mode = int(sys.argv[1]), sys.argv[2]
STEP_S = {"wrong": 0.002, "short": 0.002, "slow": 0.04}.get(mode, 0.01)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.begin("application/json")
        self.wfile.write(b'{"data": [{"id": "tunable"}]}')

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if mode == "dies" and "Tell me about topic" in body:
            os.write(1, b"illegal instruction\n")
            os._exit(3)
        words = ["one", " two", " three", " four", " five", " six"][: 3 if mode == "short" else None]
        if asked := re.search(r"(\d+) plus (\d+)", body):
            words = [str(int(asked[1]) + int(asked[2]) + (mode == "wrong"))]
        self.begin("text/event-stream")
        for choice in [*({"delta": {"content": word}} for word in words), {"delta": {}, "finish_reason": "stop"}]:
            self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
            time.sleep(STEP_S)
        self.wfile.write(b"data: [DONE]\n\n")

    def begin(self, kind):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()

    def log_message(self, *_):
        pass


if mode == "large":
    sys.exit("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB")
if mode == "hangs":
    time.sleep(600)
ThreadingHTTPServer.handle_error = lambda *_: None  # a trial ends by closing its connections
ThreadingHTTPServer.request_queue_size = 64
ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
