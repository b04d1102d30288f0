"""For `official: true`: what MLCommons would reject stops the pipeline, as early as it can be known."""

from paretopack.base.errors import ParetopackError
from paretopack.submission.findings import Finding


def in_words(finding: Finding) -> str:
    at = f"; concurrency {', '.join(map(str, finding.points))}" if finding.points else ""
    return f"{finding.message} [{finding.source}: {finding.shown_rule}{at}] {finding.remedy or ''}".strip()


def refuse_errors(findings: list[Finding], then: str = "") -> None:
    if errors := [f"\n  - {in_words(finding)}" for finding in findings if finding.severity == "error"]:
        raise ParetopackError(f"MLCommons would reject this submission.{''.join(errors)}{then}")
