"""What this machine allows: workers, open files and ports; and the memory used."""

import contextlib
import os
import resource
import sys
from pathlib import Path

SPARE_FILES = 64
_STREAMS_PER_WORKER = 256
_MOST_FILES = 1 << 20


def raise_open_files() -> int:
    """Lift this process's limit on open files as far as is allowed, and return it."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def streams_per_worker() -> int:
    return max(raise_open_files() - SPARE_FILES, 1)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # a container's quota, where there is one
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, -(-int(quota) // int(period)))
    return cores


def automatic_workers(concurrency: int) -> int:
    """One worker for each 256 streams, leaving a core free; more only where open files demand it."""
    by_load = min(-(-concurrency // _STREAMS_PER_WORKER), max(usable_cores() - 1, 1))
    return max(by_load, min(-(-concurrency // streams_per_worker()), 2 * usable_cores()))


def local_ports() -> int | None:
    """How many connections this machine can hold to one address, where it says."""
    try:
        low, high = Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()
    except (OSError, ValueError):
        return None
    return int(high) - int(low) + 1


def peak_memory_mb() -> float:
    try:
        # On Linux `ru_maxrss` starts from the parent's size, which this does not.
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 / 1e6
    except (OSError, StopIteration):
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6
