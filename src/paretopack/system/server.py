"""A server that paretopack starts."""

import contextlib
import re
import shutil
import signal
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from paretopack.base import console, files, placeholders, secrets, text
from paretopack.base.errors import InputError, Interrupted, ParetopackError
from paretopack.base.watched import Watched, last_words, log_tail, run_command, search_path
from paretopack.base.watcher import Orders
from paretopack.config import urls
from paretopack.config.endpoint import URLS_VARIABLE, Server
from paretopack.config.types import absolute
from paretopack.loadgen.spec import Address, Target
from paretopack.system.probe import Prober, ProxyRefused, Unreachable, prober_for
from paretopack.system.settings import ServerSettings, kept_name, server_values

_LARGEST_KEPT_FILE = 1 << 20
_READY_POLL_S = 0.1
_SETTLING_S = 0.5
_RETRY_S = 1.0
_READY_REQUEST_TIMEOUT_S = 5.0
_NEWS_S = 0.5  # how long the watcher takes to tell of an end
_SLOW_NEWS_S = 3.0  # and a launcher such as srun or docker
_SHELL_SIGNAL = 128  # a shell adds this to the number of the signal that ended its command
_LEFT_OUT = b"[paretopack: the lines from earlier runs on this server are in their own logs]\n"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as sock:
        port: int = sock.getsockname()[1]
        return port


def refuse_if_up(target: Target) -> None:
    """A server that answers before ours has started would be measured in its place."""
    for address in target.addresses:
        with prober_for(target, address, _READY_REQUEST_TIMEOUT_S) as prober:
            try:
                up = prober.is_ready()
            except Unreachable:
                up = False
            except ProxyRefused:
                raise
            except InputError:
                up = True
        if up:
            raise InputError(f"A server answers at {address.url} already. Stop it, or remove the `server` block.")


@dataclass(frozen=True)
class Launch:
    """One start of a server."""

    block: Server
    settings: ServerSettings
    concurrency: int
    port: int
    label: str  # leads its messages

    @property
    def values(self) -> dict[str, str | list[str]]:
        return server_values(self.settings.vars, self.concurrency, str(self.port))

    @property
    def commands(self) -> dict[str, str | None]:
        """As they run."""
        given = {"start": self.block.start, "stop": self.block.stop}
        given |= {"ready": self.block.ready} if self.block.ready else {}
        return {name: one and placeholders.fill_command(one, self.values).strip() for name, one in given.items()}

    def keep_files(self, folder: Path, known: list[str]) -> list[str]:
        """Check `server.files` against the plan, and copy the small ones.

        Returns the secrets to mask: those known, and those found in the files.
        """
        small: dict[str, str] = {}
        for name, digest in self.settings.files.items():
            path = absolute(name, Path(self.block.workdir))
            if not path.is_file() or files.sha256_file(path) != digest:
                raise ParetopackError(f"{path} changed while the pipeline ran. Run again.")
            if path.stat().st_size <= _LARGEST_KEPT_FILE and not secrets.holds_private_key(data := path.read_bytes()):
                small[name] = data.decode(errors="surrogateescape")
        found = secrets.spellings(value for settings in small.values() for value in secrets.literals_in(settings))
        hidden = sorted({*known, *found}, key=len, reverse=True)
        for name, settings in small.items():
            if (masked := secrets.redact(settings, hidden)) != settings:
                console.say(f"{self.label}: {name} holds a secret, which is masked in the copy that is kept.")
            files.write_bytes(folder / kept_name(name), masked.encode(errors="surrogateescape"))
        return hidden


class LaunchedServer(Watched):
    def __init__(self, launch: Launch, hidden: list[str], log: Path, locks: list[int]) -> None:
        self._settings, self._label = launch.block, launch.label
        self._started, self._progress = time.monotonic(), console.ProgressLine()
        self._said: set[str] = set()
        self._status: int | None = None
        self._start_bytes = self._copied_bytes = 0
        self._urls_file, self._reported = log.with_suffix(".urls"), ""
        files.write_bytes(self._urls_file, b"")
        env = {name: _variable(value, launch.values) for name, value in launch.block.env.items()}
        env |= {"PATH": search_path(env.get("PATH")), URLS_VARIABLE: str(self._urls_file)}
        start, stop = launch.commands["start"] or "", launch.commands["stop"]
        orders = Orders(start, stop, env, launch.block.workdir, str(log), launch.block.stop_timeout_s, hidden)
        self._orders, self._ready = orders, launch.commands.get("ready")
        super().__init__(orders, locks)

    def reported_urls(self, should_stop: Callable[[], bool]) -> list[str]:
        while not (said := self._urls_file.read_text(errors="replace")).strip() or not self._is_whole(said):
            self._wait(should_stop, f"No URL was written to ${URLS_VARIABLE}", "Check the start command")
        self._reported = said
        try:
            return [_reported_url(word) for word in dict.fromkeys(said.replace(",", " ").split())]
        except ValueError as error:
            raise InputError(f"The start command reported a bad URL. {error}") from None

    def _is_whole(self, said: str) -> bool:
        time.sleep(_SETTLING_S)
        return said == self._urls_file.read_text(errors="replace")

    def wait_until_ready(self, target: Target, model: str | None, should_stop: Callable[[], bool]) -> None:
        for address in target.addresses:
            with prober_for(target, address, _READY_REQUEST_TIMEOUT_S) as prober:
                while not _answers(prober, model):
                    self._wait(should_stop, f"{address.url} was not ready", "Check the URL")

        def give_up() -> bool:
            return should_stop() or time.monotonic() - self._started > self._settings.ready_timeout_s

        while self._ready and (said := self._why_not_ready(self._ready, give_up)):
            self.pause(should_stop, "server.ready did not pass", said)
        self.refuse_late_urls()

    def wait_for_ready_command(self, give_up: Callable[[], bool]) -> None:
        """For a server that has been used."""
        while self._ready and (said := self._why_not_ready(self._ready, give_up)):
            time.sleep(_RETRY_S)
            if give_up():
                raise ParetopackError(f"server.ready does not pass. {said.rstrip('.')}.")

    def _why_not_ready(self, command: str, give_up: Callable[[], bool]) -> str | None:
        orders, log = self._orders, self.log.with_suffix(".ready.log")
        status = run_command(command, orders.workdir, log, orders.secrets, give_up, orders.env)
        how = "It did not end" if status is None else f"It exited with status {status}"
        return None if status == 0 else ": ".join([how, *(text.one_line(line, 200) for line in log_tail(log)[-1:])])

    def pause(self, should_stop: Callable[[], bool], lack: str, cause: str) -> None:
        """Between two tries at something that a starting server may fail."""
        if lack not in self._said:  # it may be a mistake in the config, which no waiting cures
            self._said.add(lack)
            console.say(f"{self._label}: waiting, since {lack}. {cause.rstrip('.')}.")
        until = time.monotonic() + _RETRY_S
        while time.monotonic() < until:
            self._wait(should_stop, lack, f"{cause.rstrip('.')}. Fix that")

    def refuse_late_urls(self) -> None:
        """A point would otherwise be measured on a part of its servers."""
        if self._reported and self._urls_file.read_text(errors="replace") != self._reported:
            raise InputError(f"The start command changed ${URLS_VARIABLE} after writing it. Write all URLs at once.")

    def _wait(self, should_stop: Callable[[], bool], lack: str, remedy: str) -> None:
        waited_s, limit_s = time.monotonic() - self._started, self._settings.ready_timeout_s
        if should_stop():
            raise Interrupted
        if (status := self.exit_status(_READY_POLL_S)) is not None:
            message = f"the start command {_ending(status)} before the server was ready."
            message = f"the server died: {message}" if _signal_of(status) else message
            raise ParetopackError(message, self.last_words())
        if waited_s > limit_s:
            raise ParetopackError(
                f"{lack} within server.ready_timeout_s, {limit_s:g} s. {remedy}, or allow longer.", self.last_words()
            )
        if waited_s > 2:
            self._progress.show(f"{self._label}: waiting for the server, {text.duration(waited_s)} ({self.log})")

    def death(self, wait_s: float = 0.0) -> str | None:
        """In words, once the start command has ended."""
        if self._status is None:
            self._status = self.exit_status(wait_s)
        return None if self._status is None else f"the server died: it {_ending(self._status)}"

    def post_mortem(self, target: Target) -> str | None:
        """A server in a container or on another node may die unseen, but its port then shows it."""
        closed = [address.url for address in target.addresses if _refuses(address)]
        if death := self.death(_SLOW_NEWS_S if closed else _NEWS_S):
            return death
        return f"the server died: nothing listens at {closed[0]} any more" if closed else None

    def mark_started(self) -> None:
        self._start_bytes = self._copied_bytes = self.log.stat().st_size

    def copy_log(self, destination: Path) -> None:
        """What the server wrote as it started, and since the last copy."""
        with self.log.open("rb") as log, destination.open("wb") as copy:
            if self._copied_bytes > self._start_bytes:
                copy.write(log.read(self._start_bytes) + _LEFT_OUT)
                log.seek(self._copied_bytes)
            shutil.copyfileobj(log, copy)
            self._copied_bytes = log.tell()

    def last_words(self, whose: str = "Its") -> str:
        return last_words(log_tail(self.log), whose)

    def stop(self) -> None:
        for ended in self.end():
            if ended.command == "stop" and ended.status != 0:
                how = f"exited with status {ended.status}" if ended.status else "took longer than stop_timeout_s"
                console.say(f"{self._label}: warning: the stop command {how}. See {self.log}")


def _signal_of(status: int) -> str | None:
    number = -status if status < 0 else status - _SHELL_SIGNAL
    return signal.Signals(number).name if number in set(signal.Signals) else None


def _ending(status: int) -> str:
    if not (name := _signal_of(status)):
        return f"exited with status {status}"
    why = ", which the system also sends when memory runs out" if name == "SIGKILL" else ""
    number = signal.Signals[name].value
    return f"{'was killed by' if status < 0 else f'exited with status {status}, from'} {name} (signal {number}{why})"


def _refuses(address: Address) -> bool:
    try:
        socket.create_connection((address.host, address.port), _READY_REQUEST_TIMEOUT_S).close()
    except OSError as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def _reported_url(word: str) -> str:
    url = re.sub(r"(?i)^grpc(s?)://", r"http\1://", word if "://" in word else f"http://{word}")
    if not urls.is_url(url) or urls.has_login(url):
        raise ValueError("Write each as http://host:port, with no login.")
    urls.split(url)
    return url


def _variable(template: str, values: dict[str, str | list[str]]) -> str:
    """Fill in `${SECRET}` and `{name}`, neither within the other's value."""
    pieces = secrets.REFERENCE.split(template)
    return "".join(
        secrets.read(piece) if index % 2 else placeholders.fill_setting(piece, values)
        for index, piece in enumerate(pieces)
    )


def _answers(prober: Prober, model: str | None) -> bool:
    with contextlib.suppress(Unreachable):
        # With no list and no /health, only a request can tell.
        return prober.is_ready(model) or (bool(model) and prober.models() is None and prober.lacks_health())
    return False
