"""The run store: `runs/<key>/<try>/`, written once and never changed.

A try is `<try>.partial` while it runs. One that a SIGKILL left so is kept, and never used.
"""

import contextlib
import os
import re
import shutil
from pathlib import Path

import msgspec

from paretopack.base import files
from paretopack.base.errors import ParetopackError
from paretopack.base.jsonfile import read_json
from paretopack.runs.run import RUN_FILE, Run, SealedFile
from paretopack.runs.stored import SEAL_FILE, StoredRun, load_run, seal_line

# Held until the run is sealed, so that a disk which fills up meanwhile still has room for `run.json`.
_RESERVE_FILE, _RESERVE_BYTES = ".reserve", 1 << 20
_REMOVED = ".removed"
_TRY = re.compile(r"(\d+)(\.partial)?")


def _write_seal(folder: Path) -> None:
    (folder / SEAL_FILE).write_bytes(seal_line(files.sha256_file(folder / RUN_FILE)))
    files.sync(folder / SEAL_FILE)


class Store:
    def __init__(self, output: str) -> None:
        self.folder = Path(output, "runs")

    def load(self, name: str) -> StoredRun:
        return load_run(self.folder / name)

    def setup_of(self, stored: StoredRun) -> dict[str, str] | None:
        assumed = self.folder / "setups" / f"{stored.sha256}.json"
        return read_json(assumed) if stored.run.setup is None and assumed.is_file() else stored.run.setup

    def assume_setup(self, stored: StoredRun, setup: dict[str, str]) -> None:
        """For an older run, which recorded none. Later changes then show."""
        files.write_json(self.folder / "setups" / f"{stored.sha256}.json", setup)

    def stop_s(self, stored: StoredRun) -> float | None:
        """How long the run's server took to stop. A run is sealed before that, so this is kept beside it."""
        with contextlib.suppress(OSError, msgspec.MsgspecError):
            if place := stored.run.place:
                return msgspec.json.decode(self._stop_file(place.instance).read_bytes(), type=float)
        return None

    def note_stop(self, instance: str, seconds: float) -> None:
        with contextlib.suppress(OSError):  # only estimates need it
            files.write_json(self._stop_file(instance), round(seconds, 3))

    def _stop_file(self, instance: str) -> Path:
        return self.folder.parent / "work" / "stops" / f"{files.sha256_json(instance)[:16]}.json"

    def tries(self, key: str) -> list[Path]:
        """The folders of every try at the key's load, under any key, newest first."""
        found = [path for path in self.folder.glob(f"{key.partition('-')[0]}-*/*") if _TRY.fullmatch(path.name)]
        return sorted(found, key=lambda path: (_number(path), path), reverse=True)

    def every_try(self) -> list[Path]:
        found = [path for path in self.folder.glob("*-*/*") if _TRY.fullmatch(path.name)]
        return sorted(found, key=lambda path: (path.parent, _number(path)))

    def remove(self, folder: Path) -> None:
        """Its number stays taken, so no later try repeats its salts, and an auditor sees the gap."""
        gone = folder.rename(folder.with_suffix(_REMOVED))
        files.remove(gone)
        gone.mkdir()

    def runs(self, key: str) -> list[StoredRun]:
        """The tries that ended, newest first. Damage under `key` is an error; under another it is not ours."""
        runs = []
        for folder in self.tries(key):
            try:
                runs += [] if is_partial(folder) else [load_run(folder)]
            except ParetopackError:
                if folder.parent.name == key:
                    raise
        return runs

    def begin(self, key: str) -> tuple[Path, int]:
        """Make the folder of a new try, and return it with its number.

        Tries are numbered across all keys of one load. Salts derive from that number, so no
        run meets the prefix cache of an earlier one, even one with other sampling or another attempt.
        """
        removed = self.folder.glob(f"{key.partition('-')[0]}-*/[0-9]*{_REMOVED}")
        number = 1 + max(map(_number, [*self.tries(key), *removed]), default=0)
        folder = self.folder / key / f"{number}.partial"
        folder.mkdir(parents=True)
        (folder / _RESERVE_FILE).write_bytes(os.urandom(_RESERVE_BYTES))
        return folder, number

    def bring_in(self, stored: StoredRun) -> None:
        """Copy a run from elsewhere, byte for byte, unless it is here."""
        if any(other.sha256 == stored.sha256 for other in self.runs(stored.run.key)):
            return
        place = self.folder / stored.name
        if place.exists() or place.with_suffix(".partial").exists():  # the same config was also run here
            place = self.folder / f"{stored.run.key}-{stored.sha256[:8]}" / stored.folder.name
        with files.staged(place) as scratch:
            for name in (RUN_FILE, *stored.run.files):
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                files.sync(Path(shutil.copyfile(stored.folder / name, scratch / name)))
            _write_seal(scratch)

    def seal(self, folder: Path, run: Run) -> StoredRun:
        (folder / _RESERVE_FILE).unlink()
        for name, path in files.files_under(folder).items():
            files.sync(path)
            run.files[name] = SealedFile(files.sha256_file(path), path.stat().st_size)
        (folder / RUN_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(run)) + b"\n")
        files.sync(folder / RUN_FILE)
        _write_seal(folder)
        files.sync(folder)
        final = folder.rename(folder.with_suffix(""))
        files.sync(final.parent)
        files.sync(self.folder)
        return load_run(final)


def is_partial(folder: Path) -> bool:
    return folder.suffix == ".partial"


def _number(folder: Path) -> int:
    return int(folder.stem)
