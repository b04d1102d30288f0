"""What `verify` says of the records, once they have been held against the plan."""

from paretopack.analysis.curve import Curve
from paretopack.base.text import count
from paretopack.bundle.verdict import Verdict
from paretopack.submission.checks.records import CONTRADICTION, PAST_LIMIT
from paretopack.submission.findings import Finding
from paretopack.submission.summary import Summary


def report_records(curve: Curve, claimed: Summary, found: Summary, verdict: Verdict) -> None:
    """A contradiction that the bundle admits stands, where the records that would show it are left out."""
    runs = [measured.stored for measured in curve.results]
    whole = all(stored.has_texts for stored in curve.runs)
    findings = found.findings + ([] if whole else claimed.findings)
    failed = dict.fromkeys(f"records: {_placed(one)}" for one in findings if one.rule == CONTRADICTION)
    verdict.failed += failed
    verdict.notes += [f"{_placed(one)} {one.remedy}" for one in found.findings if one.rule == PAST_LIMIT]
    if not failed:
        verdict.passed.append(f"records: nothing in {count(len(runs), 'run')} contradicts the plan or itself")
    if not whole:
        verdict.notes.append(
            "Not checked: salts, answers, and the records of the warm-up, accuracy and audit phases. The bundle has "
            "only tables of the measured requests. Give the submitter's runs with --data."
        )
    workers = [worker for stored in runs for worker in stored.performance.outcome.workers]
    if any(worker.totals is None for worker in workers):
        verdict.notes.append("Not checked: the records against their workers' own sums, which older runs lack.")


def _placed(finding: Finding) -> str:
    """A finding of a point outside the tree names that point itself."""
    levels = ", ".join(map(str, finding.points))
    return f"At concurrency {levels}: {finding.message}" if levels else finding.message
