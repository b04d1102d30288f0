"""A worker's connections: opening them, and keeping the idle ones."""

import socket
import ssl
from collections import OrderedDict
from typing import Any

from paretopack.loadgen.http.connection import Connection, ForwardedConnection, TlsConnection, TunnelConnection
from paretopack.loadgen.http.poller import READ, WRITE, new_poller
from paretopack.loadgen.proxies import tunnel_request
from paretopack.loadgen.spec import Address, Target

# Servers close an idle connection after 5 s. Giving it up first avoids the race.
_MAX_IDLE_NS = 4_000_000_000
CONNECT_TIMEOUT_S = 30.0
# A slow stream is FLOWING after its first fragment, and DUE once it may end. All else is WAITING.
WAITING, FLOWING, DUE = range(3)


class Pool:
    def __init__(self, target: Target, *, stamps: bool) -> None:
        self.connections: dict[int, Connection] = {}
        self.pollers = [new_poller(portable=not stamps) for _ in (WAITING, FLOWING, DUE)]
        self.lane_sizes = [0, 0, 0]
        self._addresses = target.addresses
        self._peers = [_resolve(address) for address in target.addresses]
        self._idle: list[dict[int, Connection]] = [{} for _ in target.addresses]
        self._unused = [OrderedDict[int, Connection]() for _ in target.addresses]  # those that were opened ahead
        self._stamps = stamps
        tls = any(address.tls for address in target.addresses)
        self._tls = ssl.create_default_context(cafile=target.ca_file) if tls else None

    def open(self, address: int) -> Connection:
        """Start to connect. Raises OSError."""
        peer = self._peers[address]
        if isinstance(peer, OSError):
            raise OSError(*peer.args)
        connection: Connection
        if self._tls and (where := self._addresses[address]).tls:
            kind = TunnelConnection if where.proxy else TlsConnection
            connection = secure = kind(address, *peer, stamps=self._stamps)
            secure.start_tls(self._tls, where.host)
            if isinstance(secure, TunnelConnection):
                secure.start_tunnel(tunnel_request(where))
        elif self._addresses[address].proxy:
            connection = ForwardedConnection(address, *peer, stamps=self._stamps)
        else:
            connection = Connection(address, *peer, stamps=self._stamps)
        self.connections[connection.fd] = connection
        self.pollers[WAITING].register(connection.fd, READ | WRITE)
        self.lane_sizes[WAITING] += 1
        return connection

    def watch(self, connection: Connection) -> None:
        writing = connection.wants_to_write()
        if writing != connection.writing:
            connection.writing = writing
            self.pollers[WAITING].modify(connection.fd, READ | WRITE if writing else READ)

    def move(self, connection: Connection, lane: int) -> None:
        self._leave_lane(connection)
        self.pollers[lane].register(connection.fd, READ)
        self.lane_sizes[lane] += 1
        connection.lane = lane

    def _leave_lane(self, connection: Connection) -> None:
        self.pollers[connection.lane].unregister(connection.fd)
        self.lane_sizes[connection.lane] -= 1

    def keep(self, connection: Connection, now_ns: int, *, used: bool = True) -> None:
        connection.idle_since_ns = now_ns
        connection.was_idle = True
        (self._idle if used else self._unused)[connection.address][connection.fd] = connection

    def take(self, address: int, now_ns: int) -> Connection | None:
        """The last that was used, or else the first that was opened.

        A server with a thread for each connection, as llama.cpp, serves only those. It keeps the later ones waiting
        for as long as the earlier ones stay open, even if they are idle.
        """
        idle, unused = self._idle[address], self._unused[address]
        while idle or unused:
            connection = idle.popitem()[1] if idle else unused.popitem(last=False)[1]
            if now_ns - connection.idle_since_ns < _MAX_IDLE_NS:
                return connection
            self.close(connection)
        return None

    def close(self, connection: Connection) -> None:
        del self.connections[connection.fd]
        self._idle[connection.address].pop(connection.fd, None)
        self._unused[connection.address].pop(connection.fd, None)
        self._leave_lane(connection)
        connection.exchange = None
        connection.close()

    def close_stale(self, at_ns: int) -> None:
        """Those that `take` would refuse by then. The oldest come first."""
        for idle in (*self._idle, *self._unused):
            while idle and at_ns - (oldest := next(iter(idle.values()))).idle_since_ns >= _MAX_IDLE_NS:
                self.close(oldest)

    def close_idle(self) -> None:
        for idle in (*self._idle, *self._unused):
            for connection in list(idle.values()):
                self.close(connection)


def _resolve(address: Address) -> tuple[int, Any] | OSError:
    """Look the host up once, ahead of the load. Of several addresses, take the first that answers."""
    try:
        found = socket.getaddrinfo(*address.first_hop, type=socket.SOCK_STREAM)
        if len(found) == 1:
            return found[0][0], found[0][4]
        with socket.create_connection(address.first_hop, CONNECT_TIMEOUT_S) as sock:
            return sock.family, sock.getpeername()
    except OSError as error:
        return error
