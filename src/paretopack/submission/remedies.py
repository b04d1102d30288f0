"""Findings as an auditor reads them. A finding's own remedy is for the submitter, who alone can change the result."""

from msgspec.structs import replace

from paretopack.submission.findings import Audience, Finding
from paretopack.submission.summary import Summary

EXPLAINED = "The submitter says: "
_ASK = "Ask the submitter to explain this, or measure it yourself with `paretopack reproduce`."


def to_an_auditor(finding: Finding) -> Finding:
    if (finding.remedy or "").startswith(EXPLAINED):
        return finding
    return replace(finding, remedy=_ASK if finding.audience is Audience.AUDITOR else None)


def for_an_auditor(summary: Summary) -> Summary:
    return replace(summary, findings=list(map(to_an_auditor, summary.findings)))
