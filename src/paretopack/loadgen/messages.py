"""The protocol between the coordinator and its workers.

A worker reads its `Assignment` from standard input, since that holds credentials. All else
travels over ZeroMQ: `READY`, then `GO` (and perhaps `STOP`), then reports until a final one.
"""

from msgspec import Struct

from paretopack.loadgen.spec import Health, Phase, Tally, Target

READY = b"ready"
GO = b"go"
STOP = b"stop"
REPORT = b"report"


class Assignment(Struct):
    target: Target
    phase: Phase
    number: int
    slots: int
    coordinator: str
    ledger_fd: int
    workers: int


class Report(Struct):
    """What happened since the last report."""

    records: bytes  # JSON lines
    tally: Tally
    failures: dict[str, int]
    examples: dict[str, str]
    first_issue_ns: int | None
    last_end_ns: int
    aborted: str | None = None
    health: Health | None = None  # set on the final report alone
    so_far: tuple[int, Health] | None = None  # on the others: the worker's number, and its account until now
