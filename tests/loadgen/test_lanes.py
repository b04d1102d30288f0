"""When slow streams are read, over real sockets and on a clock that the test sets."""

import socket
from types import SimpleNamespace

import pytest
from support.wire import address

from paretopack.loadgen.http import clock, lanes
from paretopack.loadgen.http.pool import Pool
from paretopack.loadgen.spec import Target

pytestmark = pytest.mark.skipif(not clock.AVAILABLE, reason="lanes need the kernel's stamps")
MS = 1_000_000


@pytest.fixture
def stream(monkeypatch):
    """It began at 0 and always has bytes to read, after answers that lasted from 2 to 4 s."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        pool = Pool(Target([address(server.getsockname()[1])], "chat"), stamps=True)
        connection, ours = pool.open(0), lanes.Lanes(pool, slots=64, stall_ns=600_000 * MS)

        def end(lasted_ms):
            ours.note_end(SimpleNamespace(issued_ns=0, first_ns=0, end_ns=lasted_ms * MS))

        def reads(from_ms, to_ms):
            times_ms = []
            for now_ms in range(from_ms, to_ms):
                monkeypatch.setattr(lanes, "monotonic_ns", lambda now_ms=now_ms: now_ms * MS)
                ours.serve(lambda ready, now_ms=now_ms: times_ms.extend([now_ms] * len(ready)))
            return times_ms

        for lasted_ms in range(2000, 4000, 20):
            end(lasted_ms)
        with server.accept()[0] as theirs:
            theirs.sendall(b"data")
            connection.sock.settimeout(30)
            connection.sock.recv(1, socket.MSG_PEEK)
            connection.exchange = SimpleNamespace(issued_ns=0)
            ours.admit(connection, connection.exchange, 0)
            yield SimpleNamespace(end=end, reads=reads, lanes=ours)
        pool.close(connection)


def test_a_stream_is_read_ten_times_a_second_until_it_may_end(stream):
    assert stream.reads(0, 1500) == list(range(0, 1500, 100))
    assert stream.reads(1990, 2050) == list(range(1990, 2050))


def test_after_an_early_end_even_younger_streams_are_read_at_once(stream):
    assert stream.reads(0, 50) == [0]
    stream.end(1000)
    assert stream.reads(50, 60) == list(range(50, 60))


def test_streams_that_could_fill_a_buffer_are_read_at_once(stream):
    assert stream.reads(0, 50) == [0]
    stream.lanes.stop_pausing()
    assert stream.reads(50, 60) == list(range(50, 60))
