"""Stalls between tokens. The loop's sweep looks at each stream once a second, so an event costs nothing more."""

import socket

from paretopack.loadgen.exchange import Exchange
from paretopack.loadgen.http.connection import Connection
from paretopack.loadgen.spec import Health

SILENCE_S = 0.5
_USUAL_GAPS = 10  # a server that is slow throughout does not stall


def look(connection: Connection, exchange: Exchange, heard_ns: int, now_ns: int, health: Health) -> None:
    """`heard_ns` is when the last bytes arrived."""
    reply = exchange.reply
    if exchange.first_ns is None or reply.fragments < 2 or reply.done or reply.calls:  # servers hold calls back
        return
    health.looks += 1
    silence_s, usual_s = (now_ns - heard_ns) / 1e9, (heard_ns - exchange.first_ns) / 1e9 / (reply.fragments - 1)
    if silence_s >= max(SILENCE_S, _USUAL_GAPS * usual_s) and not _has_unread(connection):
        health.silent_looks += 1
        health.longest_silence_s = max(health.longest_silence_s, silence_s)


def _has_unread(connection: Connection) -> bool:
    """It is then the worker that is late."""
    try:
        connection.sock.recv(1, socket.MSG_PEEK)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True
