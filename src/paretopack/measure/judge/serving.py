"""A judge that is ready to be asked: started, where the config says how, and found to answer."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from paretopack.base import placeholders
from paretopack.base.errors import Interrupted, ParetopackError
from paretopack.base.watched import Watched, last_words, log_tail, search_path
from paretopack.base.watcher import Orders
from paretopack.config.judge import Judge, JudgeServer
from paretopack.loadgen.apis import api_named
from paretopack.loadgen.spec import Prompt, Target
from paretopack.system.first_request import GREETING, ask, why_none
from paretopack.system.probe import Unreachable, prober_for
from paretopack.system.routes import asking_at
from paretopack.system.server import free_port
from paretopack.system.target import endpoint_target

_POLL_S = 0.2
_STOP_TIMEOUT_S = 30.0


@dataclass(frozen=True)
class Served:
    judge: Judge
    target: Target
    simulated: bool

    @property
    def body(self) -> dict[str, Any]:
        return self.judge.fields | {"stream": self.judge.stream}


@contextlib.contextmanager
def served(judge: Judge, hidden: list[str], log: Path, should_stop: Callable[[], bool]) -> Iterator[Served]:
    """`hidden` are the secrets to mask."""
    port = free_port()
    target = replace(endpoint_target(judge, port), secrets=hidden, stall_timeout_s=judge.timeout_s)
    with contextlib.ExitStack() as stack:
        if start := judge.start:
            command, env = placeholders.fill_command(start.run, {"port": str(port)}), {"PATH": search_path()}
            process = Watched(Orders(command, None, env, start.workdir, str(log), _STOP_TIMEOUT_S, hidden), ())
            stack.callback(process.end)
            _wait_for(process, start, target, should_stop)
        yield _probed(Served(judge, target, False), should_stop)


def _wait_for(process: Watched, start: JudgeServer, target: Target, should_stop: Callable[[], bool]) -> None:
    deadline = time.monotonic() + start.timeout_s
    with prober_for(target, target.addresses[0]) as prober:
        while (status := process.exit_status(_POLL_S)) is None and time.monotonic() < deadline:
            if should_stop():
                raise Interrupted
            with contextlib.suppress(Unreachable):
                if prober.is_ready() or prober.lacks_health():
                    return
    what = f"was not ready within {start.timeout_s:g} s" if status is None else f"exited with status {status}"
    raise ParetopackError(f"Its start command {what}.", last_words(log_tail(process.log)))


def _probed(one: Served, should_stop: Callable[[], bool]) -> Served:
    """Finds what each URL means. The requests that follow go the same way."""
    target, addresses, simulated, reuse = one.target, [], False, True
    for address in target.addresses:
        with prober_for(target, address) as prober:
            simulated |= prober.describe(one.judge.model).simulated
        answers = ask(target, address, one.body, Prompt(GREETING), should_stop)
        if answers[-1].failure:
            raise ParetopackError(f"A request to {address.url} failed: {why_none(answers)[1]}.")
        addresses.append(asking_at(address, answers[-1].path, api_named(target.api).route))
        reuse &= not answers[-1].closes_silently
    return Served(one.judge, replace(target, addresses=addresses, reuse_connections=reuse), simulated)
