"""What must hold of a fingerprint's run, beside what holds of any phase."""

import hashlib
from collections.abc import Iterator

from paretopack.analysis.consistency import invariants
from paretopack.datasets.probes import probes
from paretopack.datasets.prompts import encode_prompts
from paretopack.plan.keys import probe_fields
from paretopack.plan.model import Plan
from paretopack.runs.run import PROBES_FILE
from paretopack.runs.stored import StoredRun


def contradictions(plan: Plan, stored: StoredRun) -> Iterator[str]:
    given, run = plan.config.fingerprint, stored.run
    assert given
    if len(run.controls) != 1:
        yield "Its probes were not asked twice."
    phases, sealed = [*run.controls, stored.performance], run.files.get(PROBES_FILE)
    digests = {sealed and sealed.sha256, *(phase.prompts_sha256 for phase in phases)}
    if digests != {hashlib.sha256(encode_prompts(probes(given.seed, given.probes))).hexdigest()}:
        yield "Its probes are not those that the config's seed gives."
    # The bundle's config may have secrets masked in `extra_body`, so the run's own word stands for those fields.
    own = {
        name: value for name, value in probe_fields(plan.config).items() if name not in plan.config.endpoint.extra_body
    }
    for phase in phases:
        asked = run.facts.get("request", {}) | own
        yield from invariants.request_fields(asked, stored.system.endpoints[0].model, phase.request)
