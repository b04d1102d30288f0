"""What the load generator is asked to do, and what it reports."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from paretopack.base.frames import Frame
from paretopack.loadgen.loads import Load
from paretopack.loadgen.terms.model import Held, Terms
from paretopack.loadgen.totals import Totals

# Causes of failure that mean: too much load.
OVERLOAD = ("http_429", "http_503", "http_529", "overloaded", "rate_limited", "grpc_resource_exhausted", "stall")


class Tensor(Struct, frozen=True, omit_defaults=True):
    name: str
    shape: tuple[int, ...] | None = None  # of an output, -1 stands for any length, and None for any shape
    datatype: str = ""  # these two are an input's: KServe's name, and where the inputs file has its bytes
    blob: str = ""


class Audio(Struct, frozen=True):
    blob: str
    extension: str
    mime: str
    seconds: float


class Prompt(Struct, frozen=True, omit_defaults=True):
    """One line of a prompts file."""

    text: str  # with `messages`, their words, which are not sent again
    system: str | None = None
    messages: str | None = None  # as JSON
    images: tuple[str, ...] = ()  # URLs, which may hold the data
    tokens: bool = False  # `text` spells token ids, with spaces between them
    max_tokens: int | None = None  # in place of the phase's
    shared: int = 0  # characters of `text` that come ahead of the request's salt, behind one of their own
    texts: tuple[str, ...] = ()  # that follow `text`: its documents, or the rest of a batch
    audio: Audio | None = None
    tensors: tuple[Tensor, ...] = ()
    outputs: tuple[Tensor, ...] = ()  # those to ask for. Empty: all that the model has
    frame: Frame | None = None  # of the image among the tensors


class Vocabulary(Struct, frozen=True):
    """What it takes to salt token ids."""

    digits: list[int]  # a token for each hexadecimal digit
    special: list[int]  # those at a prompt's start stay ahead of the salt


class Proxy(Struct, frozen=True):
    url: str  # with no login
    host: str
    port: int
    headers: dict[str, str] = {}  # for the proxy alone


class Address(Struct, frozen=True):
    url: str  # the server's root, for messages and side routes. It holds no credentials and no query
    host: str
    port: int
    tls: bool
    path: str  # the prefix that the API's routes follow, `/v1` included
    headers: dict[str, str]
    query: str = ""  # with its `?`. It may hold a secret
    is_whole: bool = False  # `path` is the route itself
    others: tuple["Address", ...] = ()  # what else the URL may mean, until a request has shown which is right
    proxy: Proxy | None = None

    @property
    def first_hop(self) -> tuple[str, int]:
        return (self.proxy.host, self.proxy.port) if self.proxy else (self.host, self.port)

    @property
    def forwarder(self) -> Proxy | None:
        """The proxy that reads each request. HTTPS goes through a tunnel, in which it has no part."""
        return None if self.tls else self.proxy

    @property
    def ascii_host(self) -> str:
        """As a request names it."""
        return f"[{self.host}]" if ":" in self.host else self.host.encode("idna").decode()

    def path_to(self, route: str) -> str:
        return self.path if self.is_whole else self.path + route

    @property
    def meanings(self) -> list["Address"]:
        return [replace(self, others=()), *self.others]


class Target(Struct, frozen=True):
    addresses: list[Address]
    api: str  # as `api_named` takes it
    stall_timeout_s: float = 600.0
    ca_file: str | None = None
    secrets: list[str] = []  # masked in everything that is recorded
    reuse_connections: bool = True
    kernel_timestamps: bool = True  # where the platform has them
    may_shed_load: bool = False  # refusals for overload, and stalls, are then no sign that it is dead
    terms: Terms | None = None


class Phase(Struct, frozen=True):
    """Requests over one prompts file: an exact number, or else whole passes."""

    prompts_file: str
    body: dict[str, Any]  # fields that every request carries
    load: Load
    requests: int | None = None
    min_passes: int = 1
    min_duration_s: float = 0.0
    order_seed: str | None = None  # absent: the file's order
    salt_seed: str | None = None  # absent: no salt
    watch_for_close: bool = False  # linger, to see whether the server closes without saying so
    vocabulary: Vocabulary | None = None
    arrival_seed: str = ""  # for `Arrivals`, which also need `requests`
    inputs_file: str | None = None  # with the bytes that the prompts name
    outputs_folder: str | None = None  # for results that will be scored. Absent: large ones are kept by digest alone

    @property
    def is_streamed(self) -> bool:
        return self.body.get("stream") is not False


class Tally(Struct):
    """Running totals, for progress alone: no published figure comes from them."""

    succeeded: int = 0
    failed: int = 0
    ttft_ns: int = 0  # these two are summed over the successes
    output_tokens: int = 0  # the server's count, or else one for each fragment


class Health(Struct):
    """A worker's account of itself."""

    timestamps: str = "userspace"  # or "kernel"
    cpu_s: float = 0.0
    wall_s: float = 0.0
    peak_memory_mb: float = 0.0
    max_lag_ms: float = 0.0  # the longest that the worker went without looking at its sockets
    vacant_s: float = 0.0  # summed time from one request's end until its slot issued the next
    late_reads: int = 0  # first fragments whose time may be off through the worker's own lag
    late_issues: int = 0  # at an arrival rate: requests that left noticeably after they were due
    clock_steps: int = 0
    reopened: int = 0  # requests that met a kept connection which the server had closed
    silent_closes: int = 0
    connects: int = 0  # requests that waited for a connection to be opened,
    connects_s: float = 0.0  # and for how long in all
    in_parts: int = 0  # replies whose content came as a list
    looks: int = 0  # at answers in mid-stream, about one a second for each
    silent_looks: int = 0  # those that met a stall
    longest_silence_s: float = 0.0
    held: Held | None = None
    quota: dict[str, str] = {}  # the headers that state one
    stopped: str | None = None  # why it sent no more, and only let those in flight end
    lingered_s: float | None = None  # summed time from a last event until its response ended. An older run has none,
    totals: Totals | None = None  # and none of these


class Outcome(Struct):
    """How a phase ended. `issued` is `succeeded` plus the sum of `failures`."""

    issued: int
    succeeded: int
    failures: dict[str, int]  # by cause
    examples: dict[str, str]  # one message for each cause
    aborted: str | None  # why the phase stopped early
    started_at: str
    duration_s: float
    workers: list[Health]
    in_window: int | None = None  # of conversations: the turns from this index on are the tail, and not measured

    @property
    def failed(self) -> int:
        return self.issued - self.succeeded

    @property
    def shed(self) -> int:
        return sum(self.failures.get(cause, 0) for cause in OVERLOAD)
