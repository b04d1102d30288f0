"""A server that writes exactly the bytes a test gives it, and the load generator run against one."""

import contextlib
import json
import socket
import socketserver
import threading

from paretopack.loadgen.coordinator import run_phase
from paretopack.loadgen.loads import ClosedLoop
from paretopack.loadgen.records import read_batches
from paretopack.loadgen.spec import Address, Phase, Target

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
END = b"0\r\n\r\n"
DONE = b"data: [DONE]\n\n"


def event(content=None, finish=None, **delta):
    delta |= {} if content is None else {"content": content}
    chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
    return b"data: " + json.dumps(chunk, ensure_ascii=False).encode() + b"\n\n"


def chunked(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


GOOD = HEAD + chunked(event("Hello") + event(" there", "stop") + DONE) + END


class Scripted(socketserver.ThreadingTCPServer):
    """`script(sock, number)` answers each request, and returns true to keep the connection."""

    daemon_threads = True
    block_on_close = False
    request_queue_size = 256

    def __init__(self, script, tls=None, idle_timeout_s=30):
        super().__init__(("127.0.0.1", 0), None)
        self.script, self.tls, self.idle_timeout_s = script, tls, idle_timeout_s
        self.port = self.server_address[1]
        self.requests = []
        self.connections = 0
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def finish_request(self, sock, client_address):
        self.connections += 1
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.settimeout(self.idle_timeout_s)
        with contextlib.suppress(OSError), self.tls.wrap_socket(sock, server_side=True) if self.tls else sock as sock:
            while request := _read_request(sock):
                with self._lock:
                    self.requests.append(request)
                    number = len(self.requests)
                if not self.script(sock, number):
                    return


def _read_request(sock):
    data = bytearray()
    while b"\r\n\r\n" not in data:
        if not (piece := sock.recv(65536)):
            return None
        data += piece
    head, _, body = data.partition(b"\r\n\r\n")
    length = int(head.lower().partition(b"content-length:")[2].split(b"\r")[0] or 0)
    while len(body) < length:
        if not (piece := sock.recv(1 << 20)):
            return None
        body += piece
    return head.decode(), bytes(body)


def always(response, keep=True):
    def script(sock, number):
        sock.sendall(response)
        return keep

    return script


def address(port, host="127.0.0.1", tls=False, path="/v1", headers=None):
    return Address(f"http://{host}:{port}", host, port, tls, path, headers or {})


def load(folder, addresses, prompts=("hi",), *, concurrency=1, workers=1, target=None, hooks=None, **phase):
    """Run one phase. Returns its outcome, and its records in the order of issue."""
    file = folder / "prompts.jsonl"
    file.write_text("".join(json.dumps({"text": text}) + "\n" for text in prompts))
    if not isinstance(addresses, list):
        addresses = [address(addresses.port)]
    outcome = run_phase(
        Target(addresses, **{"api": "chat", "stall_timeout_s": 30} | (target or {})),
        Phase(str(file), phase.pop("body", {"stream": True, "max_tokens": 8}), ClosedLoop(concurrency), **phase),
        folder / "evidence.zst",
        workers=workers,
        **(hooks or {}),
    )
    records = [record for batch in read_batches(folder / "evidence.zst") for record in batch]
    return outcome, sorted(records, key=lambda record: record.index)
