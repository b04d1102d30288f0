"""Importing libraries is most of a small job's time, so one process imports them, and forks for each job.

A job's script hands its stage to that process and waits for the exit status. Without that process, as on a
cluster's node or under `--use-conda`, the script runs the stage itself. This file must stay quick to import.
"""

import atexit
import contextlib
import gc
import importlib
import json
import os
import pkgutil
import select
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
from typing import Any, cast

from paretopack.base import plugins

_SOCKET = "PARETOPACK_FORKS"
_JOBS = "paretopack.pipeline.jobs"
_LIBRARIES = ("bs4", "httpx", "pandas", "paretopack.submission.judgement")  # which jobs import only on first use


def run_job(snakemake: Any, stage: str) -> None:
    """What each script calls. `stage` names a function in `jobs/`."""
    order = stage, str(snakemake.params.plan), snakemake.log[0], dict(snakemake.wildcards.items())
    with socket.socket(socket.AF_UNIX) as connection:
        if _SOCKET not in os.environ or connection.connect_ex(os.environ[_SOCKET]):
            sys.exit(run_stage(*order))
        _ignore_signals()  # the fork gets them too
        with contextlib.suppress(OSError):
            connection.sendall(json.dumps(order).encode() + b"\n")
            sys.exit(ord(connection.recv(1) or b"\1"))
        sys.exit(1)


def run_stage(stage: str, plan: str, log: str, wildcards: dict[str, str]) -> int:
    from paretopack.pipeline.job import run_in_process

    return run_in_process(stage_named(stage), plan, log, wildcards)


def stage_named(stage: str) -> Any:
    return pkgutil.resolve_name(f"{_JOBS}.{stage}")


def start() -> None:
    """Called in Snakemake's process, with which the server ends."""
    folder = tempfile.TemporaryDirectory()  # only this user can enter it
    atexit.register(folder.cleanup)
    with socket.socket(socket.AF_UNIX) as listener, contextlib.suppress(OSError):  # the path may be too long
        listener.bind(path := f"{folder.name}/socket")
        listener.listen()
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # threads do not survive a fork
            preexec_fn=_ignore_signals,
        )
        atexit.register(server.communicate)
        os.environ[_SOCKET] = path


def leave() -> None:
    """For a cluster's job, whose work must stay within its allocation even on the submitting host."""
    os.environ.pop(_SOCKET, None)


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    pass


class _Job(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        cast(_Server, self.server).socket.close()
        if order := self.rfile.readline():
            threading.Thread(target=self._stop_with_script, daemon=True).start()
            status = run_stage(*json.loads(order))
            with contextlib.suppress(OSError):
                sys.stdout.flush()
            with contextlib.suppress(OSError):
                self.wfile.write(bytes([status]))

    def _stop_with_script(self) -> None:
        with contextlib.suppress(OSError):
            self.connection.recv(1)
        os.kill(os.getpid(), signal.SIGTERM)


def _serve(listener: socket.socket) -> None:
    """Until standard input closes, which it does however Snakemake ends."""
    jobs = [f"{_JOBS}.{name}" for name in plugins.names_in(importlib.import_module(_JOBS).__path__)]
    for module in (*jobs, *_LIBRARIES):
        with contextlib.suppress(ImportError):
            importlib.import_module(module)
    importlib.import_module("paretopack.report.html").preload()
    gc.freeze()
    with _Server("", _Job, bind_and_activate=False) as server:
        server.socket = listener
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            server.handle_request()
            server.collect_children()


def _ignore_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
