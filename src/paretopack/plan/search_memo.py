"""Which trials an ended search took. Their verdicts need the tokenizer, so the run store remembers them."""

import json
from pathlib import Path

from paretopack.base import files
from paretopack.datasets.tokenizer import tokenizer_identity
from paretopack.plan.from_files import strategy_for, undecided
from paretopack.plan.model import Plan
from paretopack.plan.serving import history, why_no_answers
from paretopack.plan.spec import Decision


def _memo(plan: Plan) -> Path:
    config = plan.config
    assert plan.search
    judging = config.model_dump(include={"slo": True, "sweep": {"search"}, "client": {"max_error_rate"}})
    del judging["sweep"]["search"]["gap_cv"]  # the key has it, and an older release's name does not
    name = files.sha256_json([plan.search.spec.key, judging, tokenizer_identity(config.benchmark.tokenizer)])[:16]
    return plan.store.folder / "searches" / f"{name}.json"


def remember(plan: Plan, trials: dict[float, str]) -> None:
    """`trials` has the digests of their runs, by load."""
    files.write_json(_memo(plan), list(trials.items()))


def ended_trials(plan: Plan) -> list[Decision]:
    """Empty unless the same runs still serve every one."""
    try:
        remembered = {float(load): sha256 for load, sha256 in json.loads(_memo(plan).read_bytes())}
    except (OSError, ValueError, TypeError):
        return []
    search, trials = strategy_for(plan), list[Decision]()
    for level, sha256 in remembered.items():
        point = undecided(plan, search.at(level, trials))
        if not (stored := history(plan, point.spec).serving(point.accuracy)) or stored.sha256 != sha256:
            return []
        trials.append(Decision(point.spec, point.accuracy and not why_no_answers(stored.run, plan)))
    return trials
