"""What the load generator makes of real and of broken responses."""

import json
import os
import signal
import socket
import time
from pathlib import Path

import psutil
import pytest
from support.endpoint import Endpoint
from support.project import wait_for
from support.wire import DONE, END, GOOD, HEAD, Scripted, address, always, chunked, event, load

from paretopack.loadgen.coordinator import run_phase
from paretopack.loadgen.loads import Arrivals, ClosedLoop
from paretopack.loadgen.spec import Phase, Target

STREAMS = Path(__file__).parents[1] / "streams"
BODY = event("Hello") + event(" there", "stop") + DONE
both_clocks = pytest.mark.parametrize("kernel", [True, False], ids=["kernel", "portable"])


def workers():
    return [child for child in psutil.Process().children() if "paretopack.loadgen.worker" in child.cmdline()]


@pytest.mark.parametrize("piece", [1 << 20, 7])
def test_recorded_responses_through_a_socket(tmp_path, piece):
    expected = json.loads((STREAMS / "expected.json").read_text())
    names = list(expected)

    def replay(sock, number):
        data = (STREAMS / names[number - 1]).read_bytes()
        for start in range(0, len(data), piece):
            sock.sendall(data[start : start + piece])
        return True

    with Scripted(replay) as server:
        _, records = load(tmp_path, server, requests=len(names))
    for name, record in zip(names, records, strict=True):
        right = expected[name]["expected"]
        if right["status"] != 200:
            assert record.failure == "http_400", name
            assert record.message == "HTTP 400: " + (right["body"].get("detail") or right["body"]["error"]["message"])
        elif "body" in right:  # a whole JSON answer is no stream
            assert record.failure == "empty", name
        else:
            assert (record.text, record.failure) == (right["text"], "stream_error" if "error" in right else None), name


@pytest.mark.parametrize(
    ("response", "keep"),
    [
        (b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(BODY), BODY), True),
        (b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + BODY, False),
        (b"HTTP/1.0 200 OK\r\n\r\n" + BODY.removesuffix(DONE), False),
        (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n" + GOOD, True),
        (HEAD + b"%x;name=value\r\n%s\r\n0\r\nTrailer: x\r\n\r\n" % (len(BODY), BODY), True),
        (GOOD.replace(b"OK\r\n", b"OK\r\nConnection: close\r\n"), False),
        (GOOD.removesuffix(END), True),  # [DONE], and then the response stays open
        (GOOD.removesuffix(END), False),
    ],
)
def test_every_proper_framing_succeeds(tmp_path, response, keep):
    with Scripted(always(response, keep)) as server:
        _, records = load(tmp_path, server, requests=3)
    assert [(record.text, record.failure) for record in records] == [("Hello there", None)] * 3
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("response", "cause", "words"),
    [
        (HEAD + chunked(event("Hello")), "truncated", "mid-response"),
        (HEAD + chunked(event("Hello") + b'data: {"error": "GPU fell off"}\n\n'), "stream_error", "GPU fell off"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n" + event("Hello", "stop"), "truncated", "mid-response"),
        (b"HTTP/1.0 200 OK\r\n\r\n" + event("Hello"), "truncated", "finish reason"),
        (b"", "truncated", "without answering"),
        (b"SSH-2.0-OpenSSH\r\n", "protocol", "not valid HTTP"),
        (HEAD + b"zz\r\n", "protocol", "not valid HTTP"),
        (b"HTTP/1.1 200 OK\r\nX: " + b"x" * 200_000, "limit", "headers"),
        (b"HTTP/1.1 200 OK\r\nX: " + b"x" * 70_000 + b"\r\n\r\n" + BODY * 100, "limit", "headers"),
        (b"HTTP/1.1 100 Continue\r\n\r\n" * 10_000, "limit", "headers"),
        (HEAD + chunked(event("a")) + b"0\r\nTrailer: " + b"x" * 300_000, "limit", "headers"),
        (HEAD + chunked(b"data: " + b"x" * (17 << 20)), "limit", "an event"),
        (b"HTTP/1.0 502 Bad Gateway\r\n\r\n<html>upstream\ndown</html>", "http_502", "upstream down"),
        (b"HTTP/1.0 307 Temporary Redirect\r\nLocation: /x\r\n\r\n", "http_307", "307"),
        (b"HTTP/1.0 500 Oops\r\n\r\n" + b"x" * 1_000_000, "http_500", "xxx"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_response_is_one_counted_failure_and_is_not_retried(tmp_path, response, cause, words):
    with Scripted(always(response, keep=False)) as server:
        outcome, records = load(tmp_path, server, requests=3)
    assert outcome.failures == {cause: 3}
    assert all(words in record.message and len(record.message) <= 500 for record in records)
    assert len(server.requests) == 3


@both_clocks
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("http-500", "http_500"),
        ("http-429", "http_429"),
        ("reset", "reset"),
        ("empty", "empty"),
        ("cut", "truncated"),
        ("error-event", "stream_error"),
        ("abort", "aborted"),
        ("stall", "stall"),
    ],
)
def test_each_fault_of_the_simulator_is_counted(tmp_path, fault, cause, kernel):
    with Endpoint(faults={fault: 4}) as endpoint:
        target = {"stall_timeout_s": 1.5 if fault == "stall" else 30, "kernel_timestamps": kernel}
        outcome, _ = load(tmp_path, endpoint, concurrency=3, requests=12, target=target)
    assert (outcome.succeeded, outcome.failures, len(endpoint.log)) == (9, {cause: 3}, 12)


@pytest.mark.parametrize(("beat", "failure"), [(event(" more"), None), (b": ping\n\n", "stall")])
def test_a_slow_stream_is_no_stall_but_comments_alone_are(tmp_path, beat, failure):
    def slow(sock, number):
        sock.sendall(HEAD + chunked(event("a")))
        for _ in range(25):
            time.sleep(0.1)
            sock.sendall(chunked(beat))
        sock.sendall(chunked(event(finish="stop")) + END)

    with Scripted(slow) as server:
        _, records = load(tmp_path, server, target={"stall_timeout_s": 1})
    assert records[0].failure == failure


def test_an_event_that_comes_byte_by_byte_is_no_stall(tmp_path):
    def drip(sock, number):
        sock.sendall(HEAD)
        for byte in event("a", "stop"):
            time.sleep(0.025)
            sock.sendall(chunked(bytes([byte])))
        sock.sendall(END)

    with Scripted(drip) as server:
        assert load(tmp_path, server, target={"stall_timeout_s": 1})[0].succeeded == 1


def has_read(sock):
    """Whether the client has taken all that was sent, by the kernel's table of sockets."""
    ports = [f"{port:04X}" for _, port in (sock.getpeername(), sock.getsockname())]
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return all(row[4] == "00000000:00000000" for row in rows if {row[1][-4:], row[2][-4:]} == set(ports))


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux lists its sockets' queues")
@both_clocks
def test_the_first_fragment_is_timed_and_not_the_role(tmp_path, kernel):
    def paced(sock, number):
        sock.sendall(HEAD + chunked(event("", role="assistant")))
        time.sleep(0.3)
        sock.sendall(chunked(event("a")))
        wait_for(lambda: has_read(sock))
        sock.sendall(chunked(event("b", "stop") + DONE) + END)

    with Scripted(paced) as server:
        outcome, (record,) = load(tmp_path, server, target={"kernel_timestamps": kernel})
    assert record.issued_ns + 0.3e9 <= record.first_ns < record.end_ns
    assert outcome.workers[0].timestamps == ("kernel" if kernel else "userspace")


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux stamps what TCP receives")
def test_the_kernels_stamp_takes_a_late_read_out_of_the_timing(tmp_path):
    times_ns, epochs_ns = [], []

    def while_the_worker_sleeps(sock, number):
        (worker,) = workers()
        worker.suspend()
        wait_for(lambda: worker.status() == psutil.STATUS_STOPPED)
        sock.sendall(GOOD)
        times_ns.append(time.monotonic_ns())
        time.sleep(1)
        worker.resume()
        return True

    with Scripted(while_the_worker_sleeps) as server:
        hooks = {"on_progress": lambda tally, elapsed_s: epochs_ns.append(time.monotonic_ns() - elapsed_s * 1e9)}
        outcome, (record,) = load(tmp_path, server, hooks=hooks)
    assert outcome.workers[0].timestamps == "kernel"
    assert min(epochs_ns) + record.end_ns < times_ns[0] + 0.5e9  # it was read a second after it was sent


def test_many_slow_streams_end_well_or_badly_each_on_its_own(tmp_path):
    """Enough streams, and slow enough, to be moved to a lane of their own."""

    def slow(sock, number):
        sock.sendall(HEAD)
        time.sleep(0.3)
        for word in ("a", "b", "c"):
            sock.sendall(chunked(event(word)))
            time.sleep(0.02)
        sock.sendall([chunked(event(finish="stop") + DONE) + END, b"", b"zz\r\n", END][number % 4])
        return number % 4 in (0, 3)

    with Scripted(slow) as server:
        outcome, records = load(tmp_path, server, concurrency=40, requests=120)
    assert (outcome.succeeded, outcome.failures) == (30, {"truncated": 60, "protocol": 30})
    assert {record.text for record in records if not record.failure} == {"abc"}


def test_connections_are_first_used_in_the_order_in_which_the_server_accepted_them(tmp_path):
    """llama.cpp has threads for only the first few. A request on a later one waits until those are closed."""
    accepted, used = [], []

    class InOrder(Scripted):
        def process_request(self, sock, client_address):
            accepted.append(sock)
            super().process_request(sock, client_address)

    def script(sock, number):
        used.append(accepted.index(sock))
        return always(GOOD)(sock, number)

    (prompts := tmp_path / "prompts.jsonl").write_text('{"text": "hi"}\n')
    with InOrder(script) as server:
        phase = Phase(str(prompts), {"stream": True}, Arrivals(16, 20.0), requests=10)
        outcome = run_phase(Target([address(server.port)], "chat"), phase, tmp_path / "evidence.zst")
    assert (outcome.succeeded, len(accepted) > 4, set(used)) == (10, True, set(range(len(set(used)))))


def test_a_connection_closed_while_idle_is_no_failure(tmp_path):
    def slow(sock, number):
        time.sleep(1.2)
        sock.sendall(GOOD)
        return True

    with Scripted(slow, idle_timeout_s=0.6) as one, Scripted(slow, idle_timeout_s=0.6) as two:
        outcome, _ = load(tmp_path, [address(one.port), address(two.port)], requests=4)
    assert (outcome.succeeded, len(one.requests) + len(two.requests)) == (4, 4)


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux tells what the peer has acknowledged")
def test_a_request_that_crosses_the_servers_close_is_sent_once(tmp_path):
    def close_unseen(sock, number):
        (worker,) = workers()
        worker.suspend()
        wait_for(lambda: worker.status() == psutil.STATUS_STOPPED)
        sock.sendall(GOOD)
        sock.shutdown(socket.SHUT_RDWR)
        sock.close()
        worker.resume()

    with Scripted(close_unseen) as server:
        outcome, _ = load(tmp_path, server, requests=4)
    assert (outcome.succeeded, len(server.requests), outcome.workers[0].reopened) == (4, 4, 3)


def test_a_dead_endpoint_ends_the_phase_by_name(tmp_path, endpoint):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        dead = address(unused.getsockname()[1])
        outcome, records = load(tmp_path, [address(endpoint.port), dead], concurrency=4, min_duration_s=120)
    assert dead.url in outcome.aborted
    assert outcome.issued == len(records) == outcome.succeeded + sum(outcome.failures.values())


def test_a_dead_worker_ends_the_phase_by_name_and_its_requests_count_as_failed(tmp_path, endpoint):
    killed = []

    def kill_one(tally, elapsed_s):
        if tally.succeeded > 10 and not killed:
            killed.append(workers()[0].pid)
            os.kill(killed[0], signal.SIGKILL)

    outcome, _ = load(tmp_path, endpoint, concurrency=4, workers=2, min_duration_s=120, hooks={"on_progress": kill_one})
    assert "load worker" in outcome.aborted
    assert outcome.failures["lost"] >= 1
    assert outcome.issued == outcome.succeeded + sum(outcome.failures.values())
    assert not workers()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="this machine has no /dev/full")
def test_a_full_disk_ends_the_phase_by_name(tmp_path, endpoint):
    (tmp_path / "prompts").write_text('{"text": "hi"}\n')
    phase = Phase(str(tmp_path / "prompts"), {"stream": True}, ClosedLoop(2), min_duration_s=120)
    outcome = run_phase(Target([address(endpoint.port)], "chat"), phase, Path("/dev/full"))
    assert "No space left on device" in outcome.aborted


def test_a_secret_that_the_server_echoes_is_masked(tmp_path):
    secret = "sk-0123456789abcdef"
    responses = [
        b"HTTP/1.0 401 No\r\n\r\nbad key " + secret.encode(),
        b"HTTP/1.0 200 OK\r\n\r\n" + event(secret, "stop"),
    ]
    with Scripted(lambda sock, number: sock.sendall(responses[number - 1])) as server:
        outcome, records = load(tmp_path, server, requests=2, target={"secrets": [secret]})
    assert outcome.examples == {"http_401": "HTTP 401: bad key [redacted]"}
    assert records[1].text == "*" * len(secret)
