"""What checking a bundle finds."""

from dataclasses import dataclass, field
from typing import Any

from paretopack.analysis.tries import Try
from paretopack.submission.summary import Summary


@dataclass
class Verdict:
    passed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sha256: str = ""
    signer: str | None = None  # the fingerprint of the key that signed
    trusted: bool = False
    readable: bool = False  # the archive could be read to its end, and is of a known format
    summary: Summary | None = None  # as recomputed, with today's findings
    lineage: list[dict[str, Any]] = field(default_factory=list)
    tries: list[Try] = field(default_factory=list)
