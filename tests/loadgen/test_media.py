"""Images and videos over real sockets: whole replies, and jobs whose true ends the test knows."""

import base64
import hashlib
import json
import time

import pytest
from msgspec.structs import replace
from support.endpoint import Endpoint
from support.wire import Scripted, address

from paretopack.loadgen.coordinator import run_phase
from paretopack.loadgen.loads import ClosedLoop
from paretopack.loadgen.records import read_batches
from paretopack.loadgen.spec import Phase, Target
from paretopack.simulator import pictures
from paretopack.simulator.batcher import Speed

MP4 = b"\0\0\0\x20ftypisom\0\0\x02\0isomiso2avc1mp41" + bytes(20_000)
PNG = base64.b64encode(pictures.image(b"abc", 2, 2)).decode()


def load(folder, port, api="videos", body=None, *, requests=1, concurrency=1, keep=False, hooks=None, **target):
    (prompts := folder / "prompts.jsonl").write_text('{"text": "a red kite"}\n')
    phase = Phase(str(prompts), {"model": "m", "stream": False} | (body or {}), ClosedLoop(concurrency), requests)
    phase = replace(phase, outputs_folder=str(folder / "outputs" / "accuracy-1")) if keep else phase
    outcome = run_phase(Target([address(port)], api, **target), phase, folder / "evidence.zst", **(hooks or {}))
    return outcome, [record for batch in read_batches(folder / "evidence.zst") for record in batch]


def serving(answer):
    """`answer(method, path)` gives a body, or a status and a body."""

    def script(sock, number):
        said = answer(*server.requests[number - 1][0].split()[:2])
        status, body = said if isinstance(said, tuple) else (200, said)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        sock.sendall(b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body))
        return True

    return (server := Scripted(script))


def test_the_stated_error_of_polling_holds_the_true_one(tmp_path):
    ready_ns, first_seen_ns = [], []

    def answer(method, path):
        if method == "POST":
            ready_ns.append(time.monotonic_ns() + 137_000_000)
        elif path.endswith("/content"):
            return MP4
        elif path == "/v1/videos/j%2F1" and method == "GET" and (now_ns := time.monotonic_ns()) >= ready_ns[-1]:
            first_seen_ns.append(now_ns)
            return {"id": "j/1", "status": "completed", "error": None}
        return {"id": "j/1", "status": "in_progress"}

    with serving(answer) as server:
        _, records = load(tmp_path, server.port, requests=3)
    assert sum(head.startswith("DELETE /v1/videos/j%2F1 ") for head, _ in server.requests) == 3
    for record, ready, seen in zip(records, ready_ns, first_seen_ns, strict=True):
        assert seen - ready <= record.done.poll_ns < record.end_ns - record.issued_ns
        assert record.end_ns - record.issued_ns >= 137_000_000
        assert [(one.sha256, one.size, one.file) for one in record.done.outputs] == [
            (hashlib.sha256(MP4).hexdigest(), len(MP4), None)
        ]
    assert not (tmp_path / "outputs").exists()


JOB = {"id": "j", "status": "queued"}


@pytest.mark.parametrize(
    ("api", "replies", "cause", "said"),
    [
        ("videos", [JOB, JOB | {"status": "failed", "error": {"message": "no memory"}}], "aborted", "no memory"),
        ("videos", [JOB, JOB | {"status": "completed"}, b""], "bad_result", "that is no video"),
        ("videos", [JOB, JOB | {"status": "completed"}, b"<html>"], "bad_result", "that is no video"),
        ("videos", [JOB, (404, {"detail": "Video not found"})], "http_404", "Video not found"),
        ("videos", [JOB, (503, b""), (429, b""), JOB | {"status": "completed"}, MP4], None, ""),
        ("videos", [JOB, {}], "bad_result", "has no status"),
        ("videos", [{"video_id": "v", "video_bytes": None}], "bad_result", "has 0 files"),
        ("videos", [{"video_id": "v", "video_bytes": base64.b64encode(MP4).decode()}], None, ""),
        ("videos", [MP4], None, ""),
        ("images", [{"data": [{"b64_json": PNG}] * 2}], "bad_result", "has 2 files, and 1 were"),
        ("images", [{"data": [{"b64_json": base64.b64encode(MP4).decode()}]}], "bad_result", "that is no image"),
        ("images", [{"data": [{"url": "http://other.invalid/a.png"}]}], "bad_result", "another host"),
        ("images", [{"data": [{"url": "/v1/images/7/content"}]}, base64.b64decode(PNG)], None, ""),
    ],
)
def test_each_reply_is_judged(tmp_path, api, replies, cause, said):
    left = iter(replies)
    with serving(lambda method, path: {} if path == "/health" or method == "DELETE" else next(left)) as server:
        _, (record,) = load(tmp_path, server.port, api, keep=True)
    assert (record.failure, said in (record.message or ""), list(left)) == (cause, True, []), record.message
    kept = [path.read_bytes() for path in tmp_path.glob("outputs/*/*")]
    assert cause or [hashlib.sha256(content).hexdigest() for content in kept] == [record.done.outputs[0].sha256]


def test_a_job_that_never_moves_stalls_and_is_deleted(tmp_path):
    with Endpoint(faults={"stall": 1}) as endpoint:
        _, (record,) = load(tmp_path, endpoint.port, stall_timeout_s=0.5)
        assert (record.failure, endpoint.simulator.studio.jobs) == ("stall", {})


def test_a_job_that_waits_its_turn_has_not_stalled(tmp_path):
    with Endpoint(Speed(step_ms=250, max_batch=1)) as endpoint:
        body = {"num_inference_steps": 1}
        outcome, records = load(
            tmp_path, endpoint.port, "videos:form", body, requests=8, concurrency=8, stall_timeout_s=1.5
        )
    assert (outcome.succeeded, max(one.end_ns - one.issued_ns for one in records) > 1.5e9) == (8, True)


def test_a_stopped_run_deletes_its_jobs(tmp_path):
    with Endpoint(faults={"stall": 1}) as endpoint:
        polled = {"should_stop": lambda: len({path for path, _, _ in endpoint.log if "video-" in path}) == 2}
        outcome, _ = load(tmp_path, endpoint.port, requests=2, concurrency=2, hooks=polled)
        assert (outcome.failures, endpoint.simulator.studio.jobs) == ({"abandoned": 2}, {})
