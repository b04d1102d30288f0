"""What `run --quick` found at each load: `quick/<key>.json`. Only estimates read it, and it serves no point."""

import contextlib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from paretopack.base import files


class Replies(Struct):
    """A few requests at one concurrency. The times and tokens are means."""

    concurrency: int
    requests: int
    latency_s: float
    ttft_s: float
    drain_s: float  # how much longer the slowest took than one more wave
    output_tokens: float
    input_tokens: float | None


class QuickRun(Struct, kw_only=True):
    key: str
    facts: dict[str, Any]  # of the point, as in a run
    simulated: bool = False
    start_s: float | None = None  # these two are of the server
    stop_s: float | None = None
    client_s: float = 0.0  # what the reference client takes beyond its requests
    performance: Replies | None = None
    accuracy: dict[str, Replies] = {}  # by the id of the answers


def save_quick_run(output: str, run: QuickRun) -> None:
    files.write_bytes(Path(output, "quick", f"{run.key}.json"), msgspec.json.format(msgspec.json.encode(run)))


def quick_runs(output: str) -> list[QuickRun]:
    """Newest first. One that is damaged only makes an estimate poorer."""
    found = []
    for path in Path(output, "quick").glob("*.json"):
        with contextlib.suppress(OSError, msgspec.MsgspecError, ValueError):
            found.append((path.stat().st_mtime_ns, msgspec.json.decode(path.read_bytes(), type=QuickRun)))
    return [run for _, run in sorted(found, key=lambda pair: -pair[0])]
