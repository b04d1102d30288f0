"""The findings that a summary lists, against those that the evidence gives."""

from collections.abc import Iterator

from paretopack.audit.verify.claims import numbers_in
from paretopack.audit.verify.differences import shown
from paretopack.audit.verify.maker import Maker, listed
from paretopack.bundle.manifest import SUMMARY_FILE
from paretopack.bundle.verdict import Verdict
from paretopack.submission.findings import Audience, Finding
from paretopack.submission.summary import Summary

_CHECKER = "official checker"


def check_findings(claimed: Summary, found: Summary, maker: Maker, verdict: Verdict, *, whole: bool) -> None:
    """Unless the evidence is `whole`, some checks found less, or other things, than they did for the submitter."""
    verdict.failed += [*_undisclosed(claimed, found), *_contradictions(claimed)]
    said, source = {(one.rule, one.severity) for one in claimed.findings}, maker.text_under("")
    lacking = [one for one in found.findings if (one.rule, one.severity) not in said]
    # A check that its version did not have is no omission. An audit test's rule is made from the test's name.
    new = [one for one in lacking if one.source != _CHECKER and f'"{one.rule.removeprefix("audit-")}"' not in source]
    new = [] if maker.is_installed else new
    left_out = [one for one in lacking if one not in new]
    # The official checker is another package, of which the submitter may have had another version.
    if certain := [
        one for one in left_out if one.rule == "simulated" or (maker.is_installed and whole and one.source != _CHECKER)
    ]:
        verdict.failed.append(f"{SUMMARY_FILE}: its findings leave out {_rules(certain)}")
    elif left_out:
        verdict.not_checked.append(
            f"{SUMMARY_FILE}: its findings leave out {_rules(left_out)}, which the evidence gives here."
        )
    if new:
        verdict.notes.append(f"Checks that the bundle's version did not have find {_rules(new)}.")
    if whole:
        _check_words(claimed, found, maker, verdict)


def _check_words(claimed: Summary, found: Summary, maker: Maker, verdict: Verdict) -> None:
    def gist(one: Finding) -> object:
        return one if maker.is_installed else (one.rule, one.severity, one.message, one.points)

    ours, theirs = list(map(gist, found.findings)), list(map(gist, claimed.findings))
    rules = {(one.rule, one.severity) for one in claimed.findings}
    other = [one for one in claimed.findings if gist(one) not in ours]
    fewer = [one for one in found.findings if gist(one) not in theirs and (one.rule, one.severity) in rules]
    if other or fewer:
        example = f"it has {shown(other[0].message)}" if other else f"it lacks {shown(fewer[0].message)}"
        line = f"{SUMMARY_FILE}: its findings for {_rules(other + fewer)} differ from those found here: {example}."
        is_reworded = maker.is_earlier and other and all(_is_its_wording(one, found, maker) for one in other)
        (verdict.notes if is_reworded else verdict.not_checked).append(line)


def _is_its_wording(finding: Finding, found: Summary, maker: Maker) -> bool:
    """Whether an earlier release could have said this, where today's says the same in other words."""
    today = " ".join(one.message for one in found.findings if one.rule == finding.rule)
    words, source = finding.message.split(), maker.text_under("submission/")
    is_in_source = any(" ".join(words[start : start + 3]) in source for start in range(len(words) - 2))
    return is_in_source and set(numbers_in(finding.message)) <= set(numbers_in(today))


def _rules(findings: list[Finding]) -> str:
    return listed(list(dict.fromkeys(one.shown_rule or "a rule without a name" for one in findings)))


def _contradictions(claimed: Summary) -> Iterator[str]:
    """Every version makes the reasons from the errors, and the status from the reasons."""
    errors = {one.message for one in claimed.findings if one.severity == "error"}
    if errors != set(claimed.reasons):
        yield f"{SUMMARY_FILE}: its reasons are not the errors among its findings"
    elif claimed.status != ("unofficial" if errors else "official"):
        yield f"{SUMMARY_FILE}: status is {shown(claimed.status)}, but its findings have {len(errors) or 'no'} errors"


def _undisclosed(claimed: Summary, found: Summary) -> Iterator[str]:
    if claimed.status != "unofficial" and found.status == "unofficial":
        yield f"{SUMMARY_FILE}: status is {shown(claimed.status)}, but: {' '.join(found.reasons)}"
    said = {(finding.rule, level) for finding in claimed.findings for level in finding.points or [0]}
    tested = {result.rule for result in found.audit}  # these fail whether or not they are disclosed
    for finding in (one for one in found.findings if one.severity == "error" and one.audience is Audience.AUDITOR):
        if finding.rule not in tested and any((finding.rule, level) not in said for level in finding.points or [0]):
            at = "".join(f"concurrency {level}: " for level in finding.points[:1])
            yield f"{at}{finding.message} {SUMMARY_FILE} does not say so."
