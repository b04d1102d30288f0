"""A result as the report shows it."""

from dataclasses import dataclass
from typing import Literal

from paretopack.analysis.figures import Amount
from paretopack.submission.details import Details
from paretopack.submission.summary import PointSummary, Summary


class Inspected(PointSummary, kw_only=True):
    """A point with paretopack's verdict on it, as `inspect --json` gives it."""

    path: str = "."
    simulated: bool
    agentic: bool = False  # its interactivity is then `e2e_avg_interactivity`, and not `tps_per_user`
    valid: bool
    problems: list[str]
    notes: list[str]
    tps_utilization: Amount | None = None  # a tree's own word on the share of its peak


@dataclass(frozen=True)
class Signature:
    state: Literal["trusted signer", "unknown signer", "not signed", "failed"]
    detail: str


@dataclass(frozen=True)
class Imported:
    """The other tool that measured a result."""

    tool: str
    version: str | None
    definitions: dict[str, str]  # by subject: how the tool's differs from ours

    def __str__(self) -> str:
        return f"{self.tool} {self.version}" if self.version else self.tool


@dataclass(frozen=True)
class Result:
    summary: Summary
    details: Details
    source: str = ""  # these two are for `compare`
    signature: Signature | None = None
    imported: Imported | None = None
    notes: tuple[str, ...] = ()  # its author's free text
    tells_if_simulated: bool = True  # only a summary of paretopack's must

    @property
    def simulated(self) -> bool | None:
        """None where that is not known."""
        return self.summary.simulated or (False if self.tells_if_simulated and not self.imported else None)

    @property
    def status(self) -> str:
        """Anyone can write `official` into a summary, and sign it. `compare` does not check that."""
        if self.imported:
            return "imported"
        if self.summary.partial:
            return "partial"
        claimed = self.signature is not None and self.summary.status == "official"
        return "said to be official" if claimed else self.summary.status
