"""`run.json`: what a try recorded."""

from typing import Any, Literal

from msgspec import Struct

from paretopack.loadgen.spec import Outcome
from paretopack.system.facts import SystemFacts

Dialect = Literal["august", "later"]
FORMAT = 1
RUN_FILE = "run.json"
WARMUP_PROMPTS_FILE = "warmup-prompts.jsonl"
PROBES_FILE = "probes.jsonl"
SERVER_LOG = "server.log"
SERVER_FILES = "server-files"
CLIENT_FOLDER = "client"  # what the reference client wrote
CLIENT_SETTINGS = "client.yaml"  # and what it was given; its log is `client.log`


class PhaseRun(Struct):
    file: str
    request: dict[str, Any]  # the fields beside the prompt
    prompts_sha256: str
    samples: int  # requests in one pass
    order_seed: str | None
    salt_seed: str | None
    outcome: Outcome
    answer_ids: list[str] = []  # for accuracy: which answers these are
    name: str | None = None  # and the reference client's name for them


class ReferenceClient(Struct):
    version: str | None
    commit: str | None
    modified: bool | None  # whether its checkout has uncommitted changes
    dialect: Dialect
    knows_ruleset: bool

    def __str__(self) -> str:
        changes = ", with uncommitted changes" if self.modified else ""
        return f"version {self.version or 'unknown'}, commit {self.commit or 'unknown'}{changes}"


class ReferenceRun(Struct):
    """What a run of the reference client has beside its phases."""

    client: ReferenceClient
    command: str | None  # these two are None for a run that was made by hand
    passes: int | None
    fell_short: bool = False  # of the duration, at the first go, so a longer run is due
    warmup: Outcome | None = None  # the client's own
    tail: Outcome | None = None  # agentic turns after the measured window
    samples_seen: int | None = None  # how many different ones the performance phase asked
    foreign_prompts: int = 0  # performance requests whose prompt is not the config's
    masked: list[str] = []  # the files in which a secret was masked


class SealedFile(Struct):
    sha256: str
    size: int


class Place(Struct):
    """Of a run on a server that paretopack started."""

    instance: str
    number: int  # from 1
    start_s: float | None = None  # until the instance first answered. `Store.stop_s` has the time to stop it
    reuse: bool = False  # whether the instance was kept for further runs


class Run(Struct, kw_only=True):
    """`run.json`. What a failed try never reached stays None."""

    format: int = FORMAT
    key: str
    try_number: int
    facts: dict[str, Any]
    server: dict[str, Any] | None = None
    place: Place | None = None
    setup: dict[str, str] | None = None  # see plan/setup.py. An older run has none, and no `place`
    system: SystemFacts | None = None
    probes: int = 0  # requests that tried a freshly started server
    warmup: PhaseRun | None = None
    pilot: PhaseRun | None = None  # finds the reference client's rate, or whether probes get log-probabilities
    performance: PhaseRun | None = None
    controls: list[PhaseRun] = []  # of the audit run and the fingerprint: what `performance` is held against
    reference: ReferenceRun | None = None
    accuracy: list[PhaseRun] = []
    error: str | None = None
    files: dict[str, SealedFile] = {}
