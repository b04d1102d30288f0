"""One non-blocking HTTP/1.1 connection, plain or TLS, and perhaps through a proxy's tunnel."""

import contextlib
import errno
import fcntl
import os
import re
import socket
import ssl
import sys
import termios
from collections.abc import Callable, Sequence
from typing import Any

from httptools import HttpResponseParser

from paretopack.loadgen.exchange import Exchange
from paretopack.loadgen.http import clock
from paretopack.loadgen.http.clock import Ancillary

READ_BYTES = 65536
MAX_HEADER_BYTES = 65536
_TLS_PIECE_BYTES = 65536  # of a long request, only so much is encrypted ahead
_FRAMING = re.compile(rb"\n(content-length|transfer-encoding)[ \t]*:", re.IGNORECASE)
_STATUS_LINE = re.compile(rb"HTTP/1\.[01] +(\d{3}[^\r\n]*)\r?\n")

Read = tuple[bytes, Ancillary, int, Any]


class Connection:
    """The loop calls `recvmsg` and `feed` itself: for most reads no Python code of this class runs."""

    __slots__ = (
        "address",
        "ancillary",
        "body",
        "complete",
        "established",
        "exchange",
        "fd",
        "feed",
        "head",
        "idle_since_ns",
        "keep_alive",
        "lane",
        "on_body",
        "parser",
        "queued",
        "recvmsg",
        "sock",
        "status",
        "unattended",
        "unsent",
        "was_idle",
        "writing",
    )

    def __init__(self, address: int, family: int, peer: Any, *, stamps: bool) -> None:
        self.address = address
        self.sock = socket.socket(family, socket.SOCK_STREAM)
        self.sock.setblocking(False)
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if stamps:
            clock.request_stamps(self.sock)
        if (code := self.sock.connect_ex(peer)) not in (0, errno.EINPROGRESS):
            self.sock.close()
            raise OSError(code, os.strerror(code))
        self.fd = self.sock.fileno()
        self.recvmsg: Callable[[int, int], Read] = self.sock.recvmsg
        self.body = bytearray()
        self.on_body = self.body.extend
        self.parser = HttpResponseParser(self)
        self.feed = self.parser.feed_data
        self.exchange: Exchange | None = None
        self.ancillary: Ancillary = []
        self.head = b""
        self.status = 0
        self.unattended = 0  # bytes read since the body was last taken
        self.unsent: bytes | memoryview = b""
        self.queued: list[memoryview] = []  # what follows `unsent`, last first
        self.idle_since_ns = self.lane = 0
        self.established = self.was_idle = self.complete = self.keep_alive = False
        self.writing = True  # whether the poller watches for room to write

    def on_headers_complete(self) -> None:
        if self.complete:
            raise ValueError("a second response to one request")
        status = self.parser.get_status_code()
        if status >= 200:
            self.status = status
            self.keep_alive = self.parser.should_keep_alive()

    def on_message_complete(self) -> None:
        self.complete = self.status != 0

    def establish(self) -> bool:
        """Go on with connecting, and say whether that is done. Raises OSError where it failed."""
        if code := self.sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise OSError(code, os.strerror(code))
        try:
            self.sock.getpeername()
        except OSError:
            return False
        return True

    def wants_to_write(self) -> bool:
        return bool(self.unsent) or not self.established

    def write(self, data: bytes) -> None:
        try:
            sent = self.sock.send(data)
        except BlockingIOError:
            sent = 0
        if sent < len(data):
            self.unsent = memoryview(data)[sent:]

    def write_pieces(self, first: bytes, rest: Sequence[memoryview]) -> None:
        self.queued = [*reversed(rest), memoryview(first)]
        self.unsent = self.unsent or self._next_piece()
        self.flush()

    def _next_piece(self) -> bytes | memoryview:
        return self.queued.pop() if self.queued else b""

    def flush(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while self.unsent:
                self.unsent = memoryview(self.unsent)[self.sock.send(self.unsent) :] or self._next_piece()

    def take_body(self) -> bytes:
        data = bytes(self.body)
        self.body.clear()
        self.unattended = 0
        return data

    def headers_too_large(self) -> bool:
        """Counts all that is not body: informational responses, chunk extensions and trailers too."""
        if self.unattended <= MAX_HEADER_BYTES:
            return False
        if b"\r\n\r\n" not in self.head[:MAX_HEADER_BYTES]:
            return True
        return self.unattended - 6 * len(self.body) > MAX_HEADER_BYTES  # a chunk of one byte has five of framing

    def ends_by_closing(self) -> bool:
        """Whether the response has no length and no chunks, so that closing is its proper end."""
        return self.status != 0 and not _FRAMING.search(re.split(rb"\r?\n\r?\n", self.head)[0])

    def request_unacknowledged(self) -> bool:
        """After the peer's FIN: whether it closed before our bytes reached it, so never read them."""
        try:
            return int.from_bytes(fcntl.ioctl(self.fd, termios.TIOCOUTQ, bytes(4)), sys.byteorder) > 0
        except OSError:
            return False

    def close(self) -> None:
        self.sock.close()
        del self.parser, self.feed, self.recvmsg  # cycles, and the worker runs no collector


class ForwardedConnection(Connection):
    """To a proxy, for one request in plain HTTP. See `proxies.ONE_REQUEST`."""

    __slots__ = ()

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self.keep_alive = False


class TlsConnection(Connection):
    """TLS through memory buffers, so that reads still carry the kernel's timestamps."""

    __slots__ = ("_connected", "_incoming", "_outgoing", "_tls")

    def start_tls(self, context: ssl.SSLContext, host: str) -> None:
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host)
        self._connected = False
        self.recvmsg = self._receive

    def establish(self) -> bool:
        self._connected = self._connected or super().establish()
        if not self._connected or not self._has_a_way():
            return False
        try:
            data = self.sock.recv(READ_BYTES)
            if not data:
                raise ConnectionError("the server closed the connection during the TLS handshake")
            self._incoming.write(data)
        except BlockingIOError:
            pass
        try:
            self._tls.do_handshake()
        except ssl.SSLWantReadError:
            return False
        finally:
            self._send_records()
        return True

    def _has_a_way(self) -> bool:
        return True

    def wants_to_write(self) -> bool:
        return bool(self.unsent) or not self._connected

    def write(self, data: bytes) -> None:
        self._tls.write(data)
        self._send_records()

    def _next_piece(self) -> bytes | memoryview:
        if not (piece := memoryview(super()._next_piece())):
            return b""
        self.queued += [piece[_TLS_PIECE_BYTES:]] * (len(piece) > _TLS_PIECE_BYTES)
        self._tls.write(piece[:_TLS_PIECE_BYTES])
        return self._outgoing.read()

    def _send_records(self) -> None:
        self.unsent = bytes(self.unsent) + self._outgoing.read()
        if self.unsent:
            self.flush()

    def _receive(self, size: int, ancillary_size: int) -> Read:
        data, ancillary, flags, peer = self.sock.recvmsg(size, ancillary_size)
        if not data:
            return data, ancillary, flags, peer
        self._incoming.write(data)
        pieces = []
        with contextlib.suppress(ssl.SSLWantReadError):
            with contextlib.suppress(ssl.SSLZeroReturnError):
                while piece := self._tls.read(size):
                    pieces.append(piece)
            with contextlib.suppress(OSError):
                self.sock.shutdown(socket.SHUT_RD)  # the closing alert: let the next read find the end
        if not pieces:
            raise BlockingIOError  # part of a record, a session ticket or the closing alert
        return b"".join(pieces), ancillary, flags, peer


class TunnelConnection(TlsConnection):
    """It is connected to a proxy, and is established once TLS has been agreed with the server behind that."""

    __slots__ = ("_answer", "_is_open")

    def start_tunnel(self, request: bytes) -> None:
        self.unsent, self._answer, self._is_open = request, b"", False

    def _has_a_way(self) -> bool:
        if self._is_open:
            return True
        self.flush()
        try:
            data = self.sock.recv(READ_BYTES)
        except BlockingIOError:
            return False
        if not data:
            raise ConnectionError("the proxy closed the connection in place of opening a tunnel")
        self._answer += data
        status = _STATUS_LINE.match(self._answer)
        if status and not status[1].startswith(b"2"):
            raise ConnectionError(f"the proxy refused a tunnel with HTTP {status[1][:80].decode(errors='replace')}")
        if (b"\n" in self._answer and not status) or len(self._answer) > MAX_HEADER_BYTES:
            raise ConnectionError("the proxy's answer is not HTTP")
        # Nothing follows the answer, since in TLS the client speaks first.
        self._is_open = b"\n\r\n" in self._answer or b"\n\n" in self._answer
        return self._is_open
