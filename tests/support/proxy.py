"""Debian's proxies, on loopback. Each lets through only 127.0.0.1, and only with the login."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from paretopack.system.server import free_port
from support.project import wait_for

USER, PASSWORD = "buyer", "Tr0ub4dor-and-3-horses"
_SETTINGS = {
    "tinyproxy": """
        Port {port}
        Listen 127.0.0.1
        Allow 127.0.0.1
        BasicAuth {user} {password}
        LogLevel Connect
        MaxClients 100
    """,
    "squid": """
        http_port 127.0.0.1:{port}
        auth_param basic program /usr/lib/squid/basic_ncsa_auth {folder}/logins
        acl known proxy_auth REQUIRED
        acl here dst 127.0.0.1 ::1
        http_access allow known here
        http_access deny all
        cache deny all
        cache_mem 8 MB
        pinger_enable off
        netdb_filename none
        pid_filename none
        access_log none
        cache_log /dev/null
        shutdown_lifetime 0 seconds
        visible_hostname localhost
    """,
}


class Proxy:
    def __init__(self, port, log):
        self.port, self._log = port, log
        self.bare = f"http://127.0.0.1:{port}"
        self.url = f"http://{USER}:{PASSWORD}@127.0.0.1:{port}"

    def requests(self):
        """tinyproxy's account of them, such as `CONNECT localhost:443`."""
        lines = [line for line in self._log.read_text().splitlines() if "Request (file descriptor" in line]
        return [line.partition("): ")[2].removesuffix(" HTTP/1.1") for line in lines]


@contextlib.contextmanager
def real_proxy(name="tinyproxy"):
    if not (program := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip(f"{name} is not installed")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)  # squid drops root's rights
        port, settings, log = free_port(), Path(folder, "settings"), Path(folder, "log")
        text = _SETTINGS[name].format(port=port, user=USER, password=PASSWORD, folder=folder)
        settings.write_text("".join(f"{line.strip()}\n" for line in text.splitlines()))
        if name == "squid":
            hashed = subprocess.check_output(["openssl", "passwd", "-apr1", "-stdin"], input=PASSWORD, text=True)
            Path(folder, "logins").write_text(f"{USER}:{hashed}")
        flags = ["-d", "-c"] if name == "tinyproxy" else ["-N", "-n", f"test{port}", "-f"]
        with log.open("w") as file, subprocess.Popen([program, *flags, settings], stdout=file, stderr=file) as process:

            def is_up():
                assert process.poll() is None, log.read_text()
                with socket.socket() as sock:
                    return sock.connect_ex(("127.0.0.1", port)) == 0

            try:
                wait_for(is_up, 30)
                yield Proxy(port, log)
            finally:
                process.kill() if name == "tinyproxy" else process.terminate()
