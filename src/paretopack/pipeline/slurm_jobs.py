"""No Slurm job outlasts its run for long. A run cancels its own as it ends, and those that a killed run left."""

import atexit
import contextlib
import subprocess
from pathlib import Path

from paretopack.base import console, files, text

_TIMEOUT_S = 60


def take_over(work: Path, name: str | None) -> None:
    """`name` is that of all this run's jobs, if it has any. The caller holds the output folder's lock."""
    folder = work / "slurm-jobs"
    here = bytes(folder.resolve())
    for note in folder.glob("[!.]*"):
        if note.read_bytes() == here:  # a copy of the folder must leave the jobs of the original alone
            left = (_ask("squeue", "--noheader", "--format=%i", f"--name={note.name}") or "").split()
            if _cancel(note) and left:
                console.say(f"Cancelled {text.count(len(left), 'Slurm job')} of a killed run: {', '.join(left)}.")
        files.remove(note)
    if name:
        files.write_bytes(folder / name, here)
        # By then the executor submits nothing more. Alone, it misses a job while it submits it or asks for its state.
        atexit.register(_cancel, folder / name)


def _cancel(note: Path) -> bool:
    if _ask("scancel", f"--name={note.name}") is None:
        console.say(f"Slurm may still hold jobs. Cancel them with: scancel --name {note.name}")
        return False
    with contextlib.suppress(OSError):
        note.unlink()
    return True


def _ask(*command: str) -> str | None:
    try:
        return subprocess.run(command, check=True, capture_output=True, text=True, timeout=_TIMEOUT_S).stdout
    except (OSError, subprocess.SubprocessError):
        return None
