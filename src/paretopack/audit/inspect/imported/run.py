"""One run of another tool, in the terms that every reader hands on."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from msgspec import Meta

from paretopack.analysis.figures import Percentiles, Requests
from paretopack.config.datasets import SPLITS
from paretopack.loadgen.loads import Arrivals, ClosedLoop
from paretopack.report.model import Imported

Level = Annotated[int, Meta(ge=1, le=2**53)]
TINY = 1e-9  # within these bounds, nothing that is worked out from a figure overflows
Figure = Annotated[float, Meta(ge=0, le=1e15)]
Positive = Annotated[float, Meta(gt=TINY, le=1e15)]
PERCENTILES = ("p50", "p90", "p99")
CUT_STREAMS = "A stream that ends with no finish reason counts as a success. Ours counts as a failure."
TO_THE_LAST_TOKEN = "It ends at the last fragment of output. Ours ends with the stream."
LOCAL_TIME = "They are in the client's time zone, which the file does not name. Ours are in UTC."
INTERPOLATED = "They are interpolated between two values. Ours take the lower one."


@dataclass(frozen=True)
class TheirLoad:
    """With neither a concurrency nor a rate, all requests were sent at once."""

    concurrency: int | None = None
    rate: float | None = None
    gap_cv: float | None = None  # None for a Poisson process, and 0 for even gaps
    cap: int | None = None  # on the requests in flight, at a rate

    @staticmethod
    def gamma(rate: float, shape: float, cap: int | None) -> "TheirLoad":
        return TheirLoad(rate=rate, gap_cv=None if shape == 1 else round(1 / math.sqrt(shape), 4), cap=cap)

    @property
    def kind(self) -> Literal["concurrency", "offline", "rate"]:
        return "rate" if self.rate else "concurrency" if self.concurrency else "offline"

    @property
    def id(self) -> str:
        """As our own point's, only where the load is the same."""
        if not self.rate:
            return ClosedLoop(self.concurrency).name if self.concurrency else "offline"
        even, cap = "cv0" if self.gap_cv == 0 else "", f"max{self.cap}" if self.cap else ""
        return Arrivals(0, self.rate, self.gap_cv).name + even + cap


@dataclass(frozen=True, kw_only=True)
class TheirRun:
    imported: Imported
    model: str | None
    dataset: str | None  # None where the file does not say
    setup: object  # what else the runs of one curve share. It is never shown, since a URL may hold a secret
    load: TheirLoad
    started_at: str | None
    requests: Requests
    failures: dict[str, int]
    duration_s: float | None
    input_tokens: int | None
    output_tokens: int | None
    system_tps: float | None
    qps: float | None
    ttft_ms: Percentiles
    tpot_ms: Percentiles
    latency_ms: Percentiles
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Tool:
    key: str  # it stands near the start of this tool's files, and in no other's
    read: Callable[[dict[str, Any], str], Iterable[TheirRun | str]]  # a text says why a run is left out


def measured_by(tool: str, version: str | None, read_in: str, definitions: dict[str, str]) -> Imported:
    """`read_in` is the version whose source the definitions are from."""
    if version != read_in:
        definitions = definitions | {"Version": f"These differences are those of {read_in}. Another's may be others."}
    return Imported(tool, version, definitions)


def file_dataset(path: object) -> str | None:
    """Named as ours are, so that results on one file are shown together."""
    if not isinstance(path, str):
        return None
    file = PurePosixPath(re.sub(r"[?#].*", "", path).replace("\\", "/").removesuffix(".gz"))
    return file.parent.name if file.stem in SPLITS and file.parent.name else file.stem


def synthetic_dataset(prompt_tokens: object, answer_tokens: object) -> str:
    lengths = {"in": prompt_tokens, "out": answer_tokens}
    said = [f"{n:,.0f} tokens {way}" for way, n in lengths.items() if isinstance(n, int | float) and 0 < n < 2**53]
    return ", ".join(["synthetic", *said])


def percentiles(known: Mapping[str, float | None], scale: float = 1.0) -> Percentiles:
    """The tools write 0 for a time that they did not measure."""
    return {name: value * scale if (value := known.get(name) or 0) > TINY else None for name in PERCENTILES}


def unsteady(what: str) -> str:
    return f"Its load is {what}. Only a fixed concurrency, a fixed rate and all at once can be compared."
