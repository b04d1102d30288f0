"""Whether the machine that runs the client is also the one that serves."""

import contextlib
import ipaddress
import os
import socket

import psutil

from paretopack.loadgen.spec import Address

# A local port that one of these holds leads somewhere else.
_FORWARDERS = """
    ssh sshd autossh kubectl oc k9s socat nc ncat netcat stunnel rinetd redir gcloud aws session-manager-plugin
    tsh teleport cloudflared ngrok frpc tailscaled nginx haproxy envoy caddy traefik httpd apache2 litellm
    sglang-router sglang_router vllm-router code node systemd systemd-socket-proxyd docker-proxy
""".split()  # noqa: SIM905


def why_not_local(addresses: list[Address]) -> str | None:
    """None where a process of this machine serves every address; else the reason to doubt that."""
    for address in addresses:
        if address.proxy and not is_this_machine(address.proxy.host):
            return f"{address.url} is reached through a proxy on another machine"
        if not is_this_machine(address.host):
            return f"{address.url} is another machine"
        programs = _listener(address.port)
        if not programs:
            return f"the process behind {address.url} cannot be seen from here"
        if forwarder := next((name for name in programs if name in _FORWARDERS), None):
            return f"{address.url} is held by {forwarder}, which may forward to another machine"
    return None


def is_this_machine(host: str) -> bool:
    try:
        found = {str(info[4][0]) for info in socket.getaddrinfo(host, None)}
    except OSError:
        return False
    own = {entry.address for entries in psutil.net_if_addrs().values() for entry in entries}
    return all(ip in own or (parsed := ipaddress.ip_address(ip)).is_loopback or parsed.is_unspecified for ip in found)


def _listener(port: int) -> list[str]:
    """The program that listens on a port, and the script or module that it runs."""
    names: list[str] = []
    with contextlib.suppress(psutil.Error):
        for connection in psutil.net_connections("tcp"):
            if connection.status == "LISTEN" and connection.laddr and connection.laddr.port == port and connection.pid:
                process = psutil.Process(connection.pid)
                words = [word for word in process.cmdline()[:3] if not word.startswith("-")][:2]
                names += [process.name(), *(os.path.basename(word).partition(".")[0] for word in words)]
    return names
