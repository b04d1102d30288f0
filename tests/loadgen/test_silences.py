"""A look at a stream, over a real socket."""

import socket
from types import SimpleNamespace

import pytest

from paretopack.loadgen.http.silences import look
from paretopack.loadgen.reply import Reply
from paretopack.loadgen.spec import Health


@pytest.mark.parametrize(
    ("fragments", "unread", "silence_s"),
    [(101, b"", 2), (101, b"data:", 0), (3, b"", 0)],
    ids=["a stall", "the worker is late", "the server is slow throughout"],
)
def test_two_quiet_seconds_after_one_of_tokens(fragments, unread, silence_s):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.setblocking(False)
        theirs.sendall(unread)
        exchange = SimpleNamespace(first_ns=0, reply=Reply(fragments=fragments))
        look(SimpleNamespace(sock=ours), exchange, 10**9, 3 * 10**9, health := Health())
    assert (health.looks, health.silent_looks, health.longest_silence_s) == (1, bool(silence_s), silence_s)
