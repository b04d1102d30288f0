"""A server that is quick to start, and that dies or falls ill on cue: python mortal_server.py PORT

The nth start takes the nth entry of `faults.json`. Its numbers count the requests of the performance dataset.
"""

import itertools
import json
import os
import re
import signal
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

planned = json.loads(Path("faults.json").read_text()) if Path("faults.json").exists() else []
faults = dict(enumerate(planned, 1)).get(len(Path("starts").read_text().split()), {})
numbers, ill = itertools.count(1), []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.send(200, "application/json", json.dumps({"data": [{"id": "mortal"}]}))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if ill and not (faults.get("passes_probes") and "Say hello" in body):
            return self.send(500, "application/json", '{"error": {"message": "the engine is gone"}}')
        if "Tell me about topic" in body:
            os.write(1, b"measured request\n")
            if (number := next(numbers)) == faults.get("killed_at"):
                os.write(1, b"my last words\n")
                os.kill(os.getpid(), signal.SIGKILL)
            if number == faults.get("ill_after"):
                ill.append(True)
        asked = re.search(r"(\d+) plus (\d+)", body)
        words = [str(int(asked[1]) + int(asked[2]))] if asked else ["one", " two", " three"]
        choices = [{"delta": {"content": word}} for word in words] + [{"delta": {}, "finish_reason": "stop"}]
        events = [json.dumps({"choices": [choice]}) for choice in choices]
        return self.send(200, "text/event-stream", "".join(f"data: {one}\n\n" for one in [*events, "[DONE]"]))

    def send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


ThreadingHTTPServer.request_queue_size = 64
os.write(1, b"listening\n")
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
