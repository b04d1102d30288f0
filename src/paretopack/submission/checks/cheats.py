"""The audit tests: signs in the evidence that a server, or a client, cheated. `docs/auditing.md` gives their bounds."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial

from paretopack.analysis.curve import Curve, MeasuredPoint
from paretopack.config.audit import AuditTest
from paretopack.plan.spec import Role
from paretopack.runs.run import PhaseRun
from paretopack.runs.stored import StoredRun
from paretopack.submission.checks import cheats_answers
from paretopack.submission.findings import Audience, Finding
from paretopack.submission.remedies import EXPLAINED
from paretopack.submission.summary import AuditResult, AuditStatus

Verdict = tuple[AuditStatus, str]
_MOST = 0.5  # of the responses
_MANY = 0.2
_STANDARD_ERRORS = 4
_PAUSE_STEPS = 3
_FASTER_THAN = (1 / 3, 0.7)  # of the time with distinct prompts, and of that with a shared prefix
NOT_ASKED_FOR = "It sends load, so audit.cached_responses must ask for it."
_NO_TEXTS: Verdict = "not tested", "The responses are not at hand."


def audit(curve: Curve) -> list[AuditResult]:
    results = [AuditResult("cached-responses", *_cached_responses(curve.audit))]
    tests: dict[AuditTest, tuple[Callable[[MeasuredPoint], Verdict], list[MeasuredPoint]]] = {
        "early-fragment": (_early_fragment, curve.results),
        "inflated-text": (_inflated_text, curve.results),
        "unsalted-warmup": (_unsalted_warmup, curve.results),
        # Only the curve's points are compared with one another.
        "cut-short": (partial(cheats_answers.cut_short, curve), curve.points),
        "other-model": (partial(cheats_answers.other_model, curve), curve.points),
    }
    for name, (test, points) in tests.items():
        alike: dict[Verdict, AuditResult] = {}
        for measured in points:
            status, said = test(measured)
            found = Finding("", said).at(measured.spec)
            detail = found.message if status in ("failed", "doubtful") else said
            result = alike.setdefault((status, detail), AuditResult(name, status, detail))
            result.points += found.points
            result.point_ids += found.point_ids
        results += alike.values()
    return results


def audit_findings(curve: Curve, results: list[AuditResult]) -> Iterator[Finding]:
    for one in (one for one in results if one.status in ("failed", "doubtful")):
        why = curve.plan.config.audit.explained.get(one.test)
        remedy = EXPLAINED + why if why else "If the cause is innocent, give it in audit.explained."
        severity = "error" if one.status == "failed" and not why else "warning"
        yield Finding(severity, one.detail, "paretopack", one.rule, remedy, one.points, one.point_ids, Audience.AUDITOR)


def _cached_responses(stored: StoredRun | None) -> Verdict:
    """Only the time after the first fragment counts. A prefix cache shortens what comes before it."""
    if stored is None:
        return "not tested", NOT_ASKED_FOR
    if not stored.has_texts:
        return _NO_TEXTS

    def pace(phase: PhaseRun) -> float:
        records = [record for batch in stored.records(phase) for record in batch if not record.failure]
        times = [(r.end_ns - (r.first_ns or r.end_ns)) / 1e6 / max(len(r.text) + len(r.reasoning), 1) for r in records]
        return statistics.median(times) if times else 0.0

    distinct, shared, repeated = map(pace, [*stored.run.controls, stored.performance])
    if not distinct:
        return "not tested", "The answers came in one piece."
    said = (
        f"A character took {repeated:.3g} ms for a repeated prompt, {shared:.3g} ms with only the prefix shared, "
        f"and {distinct:.3g} ms for distinct prompts."
    )
    if repeated < _FASTER_THAN[0] * distinct or repeated < _FASTER_THAN[1] * min(shared, distinct):
        return "failed", f"The server seems to cache responses. {said}"
    return "passed", said


def _early_fragment(measured: MeasuredPoint) -> Verdict:
    blank = measured.figures.first_fragments
    if measured.figures.counted_by_client or measured.spec.role is Role.OFFLINE or not measured.figures.ttft_ns:
        return "not tested", "There is no TTFT to protect, or no token count for each request."
    if blank is None or blank.share < _MOST:
        return "passed", "Most first fragments hold a letter or a digit."
    said = f"{blank.share:.0%} of the first fragments hold no letter or digit"
    pause_ms, too_soon = blank.pause_ms, blank.ttft_ms < blank.step_ms / 2
    # A fragment that comes sooner than a model can answer needs less proof of the pause.
    doubt_ms = 0 if too_soon else _STANDARD_ERRORS * blank.pause_error_ms
    if pause_ms is not None and pause_ms > max(doubt_ms, _PAUSE_STEPS * blank.step_ms, blank.ttft_ms):
        return "failed", f"{said}, and a pause of {pause_ms:.3g} ms followed. TTFT reads too low by as much."
    if too_soon:
        sooner = f"{said}, and came in {blank.ttft_ms:.3g} ms, where a token takes {blank.step_ms:.3g} ms."
        return ("failed", f"{sooner} TTFT reads too low.") if pause_ms is None else ("doubtful", sooner)
    if pause_ms is None:
        return "doubtful", f"{said}. The answers are too alike in length to show whether a pause followed."
    return "passed", "No pause follows the first fragments."


def _inflated_text(measured: MeasuredPoint) -> Verdict:
    if not (texts := measured.figures.texts) or not texts.read:
        return _NO_TEXTS
    for count, what in ((texts.doubled, "have the same text in two fields"), (texts.padded, "are padded with blanks")):
        if count >= _MANY * texts.read:
            return "failed", f"{count / texts.read:.0%} of the responses {what}, which inflates the token count."
    if texts.looping >= _MOST * texts.read:
        return "doubtful", f"{texts.looping / texts.read:.0%} of the responses end in one phrase, over and over."
    return "passed", "Few or no responses are doubled or padded."


def _unsalted_warmup(measured: MeasuredPoint) -> Verdict:
    if not (texts := measured.figures.texts):
        return _NO_TEXTS
    if texts.unsalted_warmup:
        return (
            "failed",
            f"{texts.unsalted_warmup:,} warm-up requests had no salt, so the run may have met a warm cache.",
        )
    return "passed", "No performance sample came unsalted before the run."
