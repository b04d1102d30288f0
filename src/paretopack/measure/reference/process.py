"""Running the user's reference client: asking what it is, and watching it work."""

import re
import shlex
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import yaml

from paretopack.base import files, placeholders, watched
from paretopack.base.errors import InputError, Interrupted
from paretopack.base.watched import run_command
from paretopack.config.sut import Sut
from paretopack.measure.reference import installation
from paretopack.measure.reference.feeds import BAR
from paretopack.plan import client_settings
from paretopack.plan.client_settings import Settings
from paretopack.runs.run import ReferenceClient
from paretopack.system.target import known_secrets

DEFAULT_COMMAND = "inference-endpoint"
_STOP_S = 10.0
_NOT_FOUND = 127
# With a return at its end, each state of the progress bar passes the watcher at once, and not with the next.
_BAR_SETTINGS = {"TQDM_MININTERVAL": "0.5", "TQDM_MINITERS": "1", "TQDM_BAR_FORMAT": "{l_bar}{bar}{r_bar}\r"}


@dataclass(frozen=True)
class Ending:
    status: int | None  # None where paretopack stopped it
    log: Path

    @property
    def said(self) -> str:
        return self.log.read_text(errors="replace")

    @property
    def last_words(self) -> str:
        """Less the progress bar, and the table of figures that follows even a scorer's crash."""
        lines = [line for line in watched.log_tail(self.log) if not BAR.search(line)]
        errors = [n for n, line in enumerate(lines) if " - ERROR - " in line]
        if self.status and lines and re.match(r"[\w.]+(Error|Exception)\b", lines[-1]):
            return watched.last_words(lines[-1:])
        return watched.last_words(lines[errors[-1] :] if errors else lines)


@dataclass(frozen=True)
class Launcher:
    config: Sut
    should_stop: Callable[[], bool]
    locks: list[int]

    @property
    def command(self) -> str:
        return placeholders.fill_command(self.config.client.command or DEFAULT_COMMAND, {"output": self.config.output})

    def relative(self, path: Path) -> str:
        """The client runs in the output folder, so that a container needs only that, and no path of ours is kept."""
        return path.relative_to(self.config.output).as_posix()

    def run(self, arguments: list[str], log: Path, stalled: Callable[[Path], bool] = lambda log: False) -> Ending:
        env = _BAR_SETTINGS | {"PYTHONUNBUFFERED": "1", "NO_COLOR": "1"}
        command, hidden = f"{self.command} {shlex.join(arguments)}", known_secrets(self.config)

        def give_up() -> bool:
            return self.should_stop() or stalled(log)

        return Ending(run_command(command, self.config.output, log, hidden, give_up, env, self.locks, _STOP_S), log)

    def benchmark(
        self, content: Settings, file: Path, mode: str, stalled: Callable[[Path], bool] = lambda log: False
    ) -> Ending:
        return self.run(benchmark_arguments(self._write(content, file), mode), file.with_suffix(".log"), stalled)

    def identify(self, ruleset: str | None) -> ReferenceClient:
        with tempfile.TemporaryDirectory(dir=Path(self.config.output, "work")) as name:
            log = Path(name, "client.log")
            version = self._version(log)

            def accepts(content: Settings) -> bool:
                ending = self.run(["validate-yaml", "--config", self._write(content, Path(name, "probe.yaml"))], log)
                if self.should_stop():
                    raise Interrupted
                return ending.status == 0

            later = accepts(client_settings.dialect_probe(None))
            known = later and ruleset is not None and accepts(client_settings.dialect_probe(ruleset))
        commit = installation.installed_from(self.command, watched.search_path())
        return ReferenceClient(version, commit.commit, commit.dirty, "later" if later else "august", known)

    def _version(self, log: Path) -> str:
        ending = self.run(["--version"], log)
        if self.should_stop():
            raise Interrupted
        if ending.status == _NOT_FOUND and not self.config.client.command:
            raise InputError(
                f"The reference client, {DEFAULT_COMMAND}, is not on PATH. Install it as "
                "https://github.com/mlcommons/endpoints says, or name it in client.command."
            )
        versions = re.findall(r"^\s*v?(\d+\.\d+\S*)\s*$", ending.said, re.MULTILINE)
        if ending.status or not versions:
            raise InputError(f"client.command did not answer `--version` as the reference client.{ending.last_words}")
        return str(versions[-1])

    def _write(self, content: Settings, file: Path) -> str:
        files.write_bytes(file, yaml.safe_dump(content, sort_keys=False).encode())
        return self.relative(file)


def benchmark_arguments(file: str, mode: str) -> list[str]:
    return ["benchmark", "from-config", "--config", file, "--mode", mode]
