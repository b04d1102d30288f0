"""What the client's machine must offer before the first measurement. Each check yields its complaints."""

import shutil
import subprocess
from collections.abc import Iterator

from paretopack.base import secrets
from paretopack.base.errors import InputError
from paretopack.base.watcher import SHELL
from paretopack.config.sut import Sut
from paretopack.loadgen import limits
from paretopack.plan.model import Plan
from paretopack.system.target import secret_variables

_BASE_DISK_BYTES = 256 << 20
# 50 tokens a second for each stream, at two bytes a compressed token, kept once and bundled once.
_DISK_BYTES_PER_STREAM_SECOND = 50 * 2 * 2


def workers_for(config: Sut, concurrency: int) -> int:
    workers = config.client.workers
    return limits.automatic_workers(concurrency) if workers == "auto" else min(workers, concurrency)


def check_variables(plan: Plan) -> Iterator[str]:
    for name in secret_variables(plan.config):
        try:
            secrets.read(name)
        except InputError as error:
            yield str(error)


def check_disk(plan: Plan) -> Iterator[str]:
    stream_seconds = sum(point.spec.concurrency * point.spec.min_duration_s for point in plan.to_measure)
    needed = _BASE_DISK_BYTES + stream_seconds * _DISK_BYTES_PER_STREAM_SECOND
    if (free := shutil.disk_usage(plan.config.output).free) < needed:
        yield (
            f"{plan.config.output} has {free / 1e6:,.0f} MB free, and this plan needs about {needed / 1e6:,.0f} MB. "
            "Free some space, or set `output` to a larger disk."
        )


def check_sockets(plan: Plan) -> Iterator[str]:
    highest = max(point.spec.concurrency for point in plan.to_measure)
    workers, each = workers_for(plan.config, highest), limits.streams_per_worker()
    if workers * each < highest:
        yield (
            f"Concurrency {highest:,} needs an open file for each stream, and a process may hold "
            f"{limits.raise_open_files():,}. Raise the hard limit on open files to "
            f"{-(-highest // workers) + limits.SPARE_FILES:,}, or raise client.workers from {workers}."
        )
    ports = limits.local_ports()
    if ports is not None and plan.config.endpoint.url and highest > ports * len(plan.config.endpoint.url):
        yield (
            f"Concurrency {highest:,} needs a local port for each stream, and this machine has {ports:,} for each "
            "URL. Widen net.ipv4.ip_local_port_range, or serve on more URLs."
        )


def check_commands(plan: Plan) -> Iterator[str]:
    if plan.config.server is None:
        return
    commands = {point.spec.server.start: "start" for point in plan.to_measure if point.spec.server}
    for block in (plan.config.server, *plan.config.sweep.servers.values()):
        commands |= {command: name for name in ("ready", "stop") if (command := getattr(block, name))}
    for command, name in commands.items():
        parsed = subprocess.run([SHELL, "-n", "-c", command], capture_output=True, text=True, check=False)
        if parsed.returncode:
            yield f"server.{name} is no valid shell command: {parsed.stderr.splitlines()[0]}"
