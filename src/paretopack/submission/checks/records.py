"""Evidence that contradicts its plan or itself. `verify` fails on such an error, whether or not it is disclosed."""

from collections.abc import Iterator
from itertools import combinations

from paretopack.analysis.consistency.examine import examine
from paretopack.analysis.consistency.invariants import are_copies
from paretopack.analysis.curve import Curve
from paretopack.analysis.figures import Consistency
from paretopack.runs.monitored import VALUES_FILE
from paretopack.runs.run import Run
from paretopack.submission.findings import Audience, Checks, Finding, Stage

CONTRADICTION, PAST_LIMIT = "contradiction", "past-max-tokens"
_REMEDY = "`verify` fails on this. The run is kept. If nobody changed it, report the fault, and raise `attempt`."
_EMPTY_BYTES = 32  # a file of readings that holds none is the same in every run
OF_RECORDS = Checks[[Consistency]](Stage.RESULT, Audience.AUDITOR)


@OF_RECORDS.add("error", CONTRADICTION, _REMEDY)
def _contradictions(found: Consistency) -> list[str]:
    return found.contradictions


@OF_RECORDS.add("warning", PAST_LIMIT, "The server ignores the limit, or the tokenizer is not this model's.")
def _past_limit(found: Consistency) -> Iterator[str]:
    if found.past_limit:
        yield found.past_limit


def record_findings(curve: Curve) -> Iterator[Finding]:
    runs = [(measured.spec, measured.stored, measured.figures.consistency) for measured in curve.results]
    for spec in (point.spec for point in curve.plan.asides):
        if stored := curve.asides.get(spec.role):
            runs.append((spec, stored, examine(curve.plan, spec, stored)))
    for spec, _, found in runs:
        yield from OF_RECORDS.run(spec, found)
    # One run may serve both a point and a trial at the same load.
    distinct = {stored.name: (spec, stored, found) for spec, stored, found in reversed(runs)}.values()
    for (other, theirs, _), (spec, stored, _) in combinations(distinct, 2):
        yield from OF_RECORDS.run(spec, Consistency(list(_shared(stored.run, theirs.run, other.label))))
    phases = [(spec, name, marks) for spec, _, found in distinct for name, marks in found.marks.items()]
    for (other, its_name, its_marks), (spec, name, marks) in combinations(phases, 2):
        if are_copies(marks, its_marks):
            said = f"{name}: Its records are used twice. They have the timings of {other.label} ({its_name.lower()})."
            yield from OF_RECORDS.run(spec, Consistency([said]))


def _shared(run: Run, other: Run, label: str) -> Iterator[str]:
    """What two real runs never have in common."""
    readings = run.files.get(VALUES_FILE)
    if readings and readings.size > _EMPTY_BYTES and readings == other.files.get(VALUES_FILE):
        yield f"Its readings of power and metrics are used twice. They are those of {label}."
    ours, theirs = run.place, other.place
    if ours and theirs and (ours.instance, ours.number) == (theirs.instance, theirs.number):
        yield f"It says that it was run {ours.number} on its server, and so does {label}."
