"""Against the benchmarks' server, whose timing is known. Only what holds on a machine of any speed is asserted."""

import shutil
import subprocess

import httpx
import pytest
from support.project import ROOT
from support.wire import address, load

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler is installed")
WORDS = " the quick brown fox runs over green hills"


@pytest.mark.parametrize(("event_tokens", "events", "last_event_ms"), [(1, 8, 310), (3, 3, 280)])
def test_crowds_of_even_streams_lose_no_token_and_are_never_timed_early(tmp_path, event_tokens, events, last_event_ms):
    subprocess.run(["cc", "-O1", "-o", tmp_path / "metronome", ROOT / "benchmarks" / "metronome.c"], check=True)
    flags = ["--port", "0", "--ttft-ms", "100", "--itl-ms", "30", "--event-tokens", str(event_tokens)]
    with subprocess.Popen([tmp_path / "metronome", *flags], stdout=subprocess.PIPE, text=True) as server:
        try:
            port = int(server.stdout.readline().split(":")[1].split(",")[0])
            _, records = load(tmp_path, [address(port)], concurrency=128, requests=640)
            stats = httpx.get(f"http://127.0.0.1:{port}/stats", trust_env=False).json()
        finally:
            server.kill()
    assert {(record.text, record.events, record.failure) for record in records} == {(WORDS, events, None)}
    assert (stats["requests_completed"], stats["tokens_sent"], stats["peak_inflight"]) == (640, 640 * 8, 128)
    assert min(record.first_ns - record.issued_ns for record in records) >= 99.9e6
    assert min(record.end_ns - record.issued_ns for record in records) >= (last_event_ms - 0.1) * 1e6


def test_uneven_answers_of_varied_text_arrive_whole_and_are_never_timed_early(tmp_path):
    subprocess.run(["cc", "-O1", "-o", tmp_path / "metronome", ROOT / "benchmarks" / "metronome.c"], check=True)
    (tmp_path / "text").write_text("".join(f" {number}\n" for number in range(50)))
    flags = ["--port", "0", "--ttft-ms", "20", "--itl-ms", "20", "--tokens", "20", "--vary", "8", "--step-ms", "1"]
    command = [tmp_path / "metronome", *flags, "--text", tmp_path / "text"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = int(server.stdout.readline().split(":")[1].split(",")[0])
            _, records = load(tmp_path, [address(port)], concurrency=128, requests=640, body={"stream": True})
        finally:
            server.kill()
    assert {record.server_tokens for record in records} == set(range(12, 29))
    for record in records:
        first = int(record.text.split()[0])
        assert record.text == "".join(f" {(first + place) % 50}" for place in range(record.server_tokens))
        assert record.end_ns - record.issued_ns >= (20 * record.server_tokens - 0.1) * 1e6
