"""What must hold in a run without tokens: the work that its records claim, and the outputs that it kept."""

import hashlib
import math
from collections.abc import Iterator

from paretopack.analysis.figures import Figures
from paretopack.datasets.facts import Amounts
from paretopack.loadgen.outputs import OUTPUTS
from paretopack.loadgen.records import Record
from paretopack.plan.model import Plan
from paretopack.runs.run import Run
from paretopack.runs.stored import StoredRun


def of_whole_run(plan: Plan, stored: StoredRun, figures: Figures) -> Iterator[str]:
    """Whole passes hold a known amount. A failure can only take from it."""
    work, worked, phase = plan.config.work, figures.worked, stored.performance
    if bool(work) != bool(worked):
        yield f"Its records are not those of the {plan.config.endpoint.api} API."
    if not (work and worked and phase.samples > 0):
        return
    passes, amounts = figures.issued / phase.samples, plan.performance.amounts or Amounts()
    for what, found, planned in (
        ("samples", worked.samples, passes * work.count(phase.samples, amounts.texts, phase.request)),
        ("seconds of audio", worked.audio_s or 0, passes * amounts.audio_s),
    ):
        if not math.isclose(found, planned, rel_tol=1e-9) and (found > planned or not figures.failed):
            yield f"Its records claim {found:,.10g} {what}, but its passes over the dataset hold {planned:,.10g}."


def record_faults(run: Run, record: Record) -> Iterator[str]:
    """Each completes "3 of 8 requests ..."."""
    if (done := record.done) is None:
        yield from ["count as successes, but have no result"] if record.failure is None else []
        return
    if not 0 <= (done.poll_ns or 0) <= record.end_ns - record.issued_ns:
        yield "state an error of polling that lies outside their latency"
    for output in done.outputs:
        if output.file:
            sealed = run.files.get(output.file)
            if not (output.file.startswith(f"{OUTPUTS}/") and sealed and sealed.sha256 == output.sha256):
                yield "name a file that is not the output which they received"
        elif record.text and hashlib.sha256(record.text.encode()).hexdigest() != output.sha256:
            yield "hold another output than they received"
