"""Keeps two runs from loading one endpoint together, and two jobs from measuring one point.

A lock in /tmp holds for all runs on this machine, and one in the output folder for all machines that share that.
`flock` ends with its holder, so no crash leaves a lock behind.
"""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from paretopack.base import console, files
from paretopack.base.errors import Interrupted
from paretopack.base.flock import try_lock
from paretopack.config import urls
from paretopack.config.sut import Sut
from paretopack.plan.allocation import has_own_servers
from paretopack.plan.model import Plan
from paretopack.plan.spec import PointSpec
from paretopack.system.locality import is_this_machine

_FOLDER = Path("/tmp")  # not TMPDIR, which differs between users and jobs
_WAITING = "Another run is using this endpoint, or has started the same server. Waiting for it."


def for_endpoint(config: Sut, should_stop: Callable[[], bool]) -> AbstractContextManager[list[int]]:
    hint = " If each has its own hardware, set server.side_by_side." if _could_be_side_by_side(config) else ""
    return _holding(_endpoint_paths(config), should_stop, hint)


def for_measuring(plan: Plan, should_stop: Callable[[], bool]) -> AbstractContextManager[list[int]]:
    """Always taken before a point's lock, so that two jobs cannot wait for each other."""
    config = plan.config
    if plan.on_cluster and has_own_servers(config):
        fixed = (url for url in sorted(config.endpoint.url) if "{port}" not in url)
        return _holding([_local(_place(url)) for url in fixed], should_stop)
    return for_endpoint(config, should_stop)


def for_point(plan: Plan, spec: PointSpec, should_stop: Callable[[], bool]) -> AbstractContextManager[list[int]]:
    return _holding([_shared(plan.config, spec.series)], should_stop)


def for_port(port: int, should_stop: Callable[[], bool]) -> AbstractContextManager[list[int]]:
    """A port looks free until its server has loaded, so runs that start side by side might be given the same."""
    return _holding([_local(f"port {port}")], should_stop)


def for_urls(config: Sut, reported: list[str], should_stop: Callable[[], bool]) -> AbstractContextManager[list[int]]:
    places = sorted(set(map(_place, reported)))
    shared = [_shared(config, _digest(place)) for place in places if not place.startswith("localhost:")]
    return _holding([*shared, *map(_local, places)], should_stop)


@contextlib.contextmanager
def _holding(paths: list[Path], should_stop: Callable[[], bool], hint: str = "") -> Iterator[list[int]]:
    """Yields the descriptors, for a server's watcher to hold too."""
    with contextlib.ExitStack() as stack:
        descriptors = []
        for path in dict.fromkeys(paths):
            descriptors.append(descriptor := _open(path))
            stack.callback(os.close, descriptor)
            if not try_lock(descriptor):
                console.say(_WAITING + hint)
            while not try_lock(descriptor):
                if should_stop():
                    raise Interrupted
                time.sleep(0.1)
        yield descriptors


def _endpoint_paths(config: Sut) -> list[Path]:
    names = {_place(url) for url in config.endpoint.url if "{port}" not in url}
    if config.server and config.server.side_by_side and not names:
        return [_shared(config, "endpoint")]
    if config.server and (not names or "{port}" in "".join(config.endpoint.url)):
        names.add(f"start {config.server.workdir} {config.server.start}")
    names |= {f"id {config.system.id}"} if config.system.id else set()
    return [_shared(config, "endpoint"), *map(_local, sorted(names))]


def _could_be_side_by_side(config: Sut) -> bool:
    on_own_ports = all("{port}" in url for url in config.endpoint.url)
    return bool(config.server and not config.server.side_by_side and on_own_ports)


def _place(url: str) -> str:
    parts = urls.split(url)
    return f"{'localhost' if is_this_machine(parts.host) else parts.host}:{parts.port}"


def _digest(name: str) -> str:
    return files.sha256_json(name)[:16]


def _local(name: str) -> Path:
    return _FOLDER / f"paretopack-{_digest(name)}.lock"


def _shared(config: Sut, name: str) -> Path:
    return Path(config.output, "work", "locks", name)


def _open(path: Path) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
        os.fchmod(descriptor, 0o666)  # other users lock the same file
        return descriptor
    return os.open(path, os.O_RDWR | os.O_NOFOLLOW)
