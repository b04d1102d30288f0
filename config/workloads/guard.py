"""A stand-in for a guard model, with a harmless rule: an answer is unsafe if it does someone's homework."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Guard(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        # This owner marks the verdicts as simulated.
        self.send({"data": [{"id": "homework-guard", "owned_by": "paretopack-simulator"}]})

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        verdict = "unsafe\nhomework" if "The answer is" in request["messages"][-1]["content"] else "safe"
        self.send({"choices": [{"message": {"role": "assistant", "content": verdict}, "finish_reason": "stop"}]})

    def send(self, page: object) -> None:
        body = json.dumps(page).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Guard).serve_forever()
