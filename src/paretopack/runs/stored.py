"""A sealed run, read in the same way whichever engine made it."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import msgspec

from paretopack.base import files
from paretopack.base.errors import ParetopackError
from paretopack.config.client import EngineName
from paretopack.loadgen.records import Record, read_batches
from paretopack.runs.client.account import Account
from paretopack.runs.client.events import EVENTS_FILE, PERFORMANCE, ReferenceEvents
from paretopack.runs.health import ClientHealth, client_health
from paretopack.runs.run import CLIENT_FOLDER, FORMAT, RUN_FILE, PhaseRun, ReferenceClient, ReferenceRun, Run
from paretopack.system.facts import SystemFacts

SEAL_FILE = "run.json.sha256"  # only in a store; a bundle has that digest in its manifest
# Of the reference client's files, only the small ones that it is known to write are free of text.
_TEXTS = re.compile(
    r".*\.jsonl\.zst|audit-.*\.jsonl|outputs/.*"
    r"|client/(?!(config|point)\.yaml$|report\.txt$|sample_idx_map|performance/|accuracy/|metrics/).*"
)


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    run: Run
    sha256: str  # of `run.json`, which holds the digests of the other files
    engine: ClassVar[EngineName] = "builtin"
    began_ns: ClassVar[int | None] = None  # on its records' clock. None: at the first issue

    @property
    def name(self) -> str:
        return f"{self.folder.parent.name}/{self.folder.name}"

    @property
    def system(self) -> SystemFacts:
        assert self.run.system, "a valid run has described its system"
        return self.run.system

    @property
    def performance(self) -> PhaseRun:
        assert self.run.performance, "a valid run has been measured"
        return self.run.performance

    @property
    def tail(self) -> int:
        """The turns of conversations that were issued after the measured window."""
        outcome = self.performance.outcome
        return outcome.issued - (outcome.in_window or outcome.issued)

    @property
    def sent(self) -> int:
        """Performance requests, with the tail."""
        return self.performance.outcome.issued

    @property
    def had_fresh_server(self) -> bool:
        return self.run.place.number == 1 if self.run.place else self.run.server is not None

    @property
    def by_hand(self) -> bool:
        return "adopted" in self.run.facts

    @property
    def texts(self) -> list[str]:
        """The files that hold prompts of the datasets, or responses."""
        return [name for name in self.run.files if _TEXTS.fullmatch(name)]

    @property
    def has_texts(self) -> bool:
        """A run in a bundle may have come without them."""
        return all((self.folder / name).is_file() for name in self.texts)

    def records(self, phase: PhaseRun) -> Iterator[list[Record]]:
        return read_batches(self.checked(phase.file))

    def client(self, held: int | None) -> ClientHealth | ReferenceClient:
        """What is known of the load generator. `held` is the load's concurrency."""
        return client_health(self.performance.outcome, held)

    @property
    def own_account(self) -> Account | None:
        """The engine's own settings, figures and scores, where it writes any."""
        return None

    def check_sizes(self) -> None:
        for name, sealed in self.run.files.items():
            path = self.folder / name
            if not path.is_file() or path.stat().st_size != sealed.size:
                raise _damaged(path)

    def checked(self, name: str) -> Path:
        """A file of the run, known to be as it was sealed."""
        path = self.folder / name
        if not path.is_file() or files.sha256_file(path) != self.run.files[name].sha256:
            raise _damaged(path)
        return path


class ClientRun(StoredRun):
    """One of the reference client's, whose folder lies within it."""

    engine, began_ns = "reference", 0

    @property
    def reference(self) -> ReferenceRun:
        assert self.run.reference
        return self.run.reference

    @property
    def tail(self) -> int:
        return self.reference.tail.issued if self.reference.tail else 0

    @property
    def sent(self) -> int:
        return super().sent + self.tail

    def records(self, phase: PhaseRun) -> Iterator[list[Record]]:
        """An adopted point that came without its events has none."""
        if not phase.file.startswith(f"{CLIENT_FOLDER}/"):  # paretopack sent the warm-up
            return super().records(phase)
        if phase.file not in self.run.files:
            return iter(())
        self.checked(phase.file)
        return ReferenceEvents(self.own_account.folder / EVENTS_FILE).batches(phase.name or PERFORMANCE)

    def client(self, held: int | None) -> ReferenceClient:
        return self.reference.client

    @cached_property
    def own_account(self) -> Account:
        for name in self.run.files:
            if name.startswith(f"{CLIENT_FOLDER}/") and name not in self.texts:
                self.checked(name)
        return Account(self.folder / CLIENT_FOLDER)


def _damaged(path: Path) -> ParetopackError:
    return ParetopackError(
        f"{path} is missing or damaged. Restore it from a backup, or raise the point's `attempt` to measure again."
    )


def seal_line(sha256: str) -> bytes:
    return f"{sha256}  {RUN_FILE}\n".encode()


def load_run(folder: Path) -> StoredRun:
    path = folder / RUN_FILE
    try:
        content = path.read_bytes()
        if (found := msgspec.json.decode(content)["format"]) != FORMAT:
            raise ParetopackError(f"{path} has format {found}, which needs a newer paretopack.")
        run = msgspec.json.decode(content, type=Run)
        # It may be a stranger's, and these become paths.
        if not re.fullmatch(r"\w[\w-]*", run.key) or any(n[:1] == "/" or ".." in n.split("/") for n in run.files):
            raise _damaged(path)
        sha256, seal = hashlib.sha256(content).hexdigest(), folder / SEAL_FILE
        if seal.is_file() and seal.read_bytes() != seal_line(sha256):
            raise ParetopackError(f"{_damaged(path)} It does not match {SEAL_FILE}.")
        return (ClientRun if run.reference else StoredRun)(folder, run, sha256)
    except (OSError, msgspec.MsgspecError, ValueError, KeyError, TypeError):
        raise _damaged(path) from None
