"""The official checker, through its Python API. No other module imports it."""

import re
from pathlib import Path

import submission_checker

from paretopack.submission.curve import Finding

# The checker's own advice is about files that paretopack generates; these say what to change instead.
_REMEDIES = {
    "model-name-valid": "Only the benchmark models can be submitted. For one of them, set submission.model.name.",
    "point-disclosure-complete": "Set submission.model.precision and submission.model.link.",
    "system-description-valid": "Declare what is missing under `system`.",
    "point-duration": "Remove sweep.min_duration_s, to run for the rules' minimum.",
    "steady-state-basis": "This version of paretopack reports the whole run, and detects no steady state.",
    "point-count": "List more points, or give sweep.max_concurrency alone.",
    "offline-point-present": "Put a point at sweep.max_concurrency, above 32.",
    "accuracy-present": "Add benchmark.accuracy.",
    "accuracy-coverage": "Add benchmark.accuracy, and leave each point's `accuracy` unset.",
    "seed-runtime-match": "Remove the seeds that are set by hand under benchmark.seeds.",
    "power-descriptor": "This version of paretopack writes no system_power.json. RDI and Serviced need none.",
}


def run_checker(root: Path, seed_sets: str | None) -> list[Finding]:
    """The errors and warnings. What is said alike of several points becomes one finding."""
    report = submission_checker.SubmissionChecker(root, seed_sets_path=Path(seed_sets) if seed_sets else None).run()
    findings: dict[tuple[str, str], Finding] = {}
    for result in [*report.errors, *report.warnings]:
        message = result.message.replace(f"{root}/", "").replace(str(root), ".")
        where = result.path.relative_to(root).parts if result.path and result.path.is_relative_to(root) else ()
        points = [int(part[1:]) for part in where[3:4] if re.fullmatch(r"r\d+", part)]
        # Warnings that differ only in a point's own numbers are told once, with the first as the example.
        alike = re.sub(r"[\d,.]+|\w+_(concurrency|latency)|margin", "", message) if result.passed else message
        remedy = _REMEDIES.get(result.rule, result.fix)
        finding = Finding("warning" if result.passed else "error", "official checker", result.rule, message, remedy)
        known = findings.setdefault((result.rule, alike if points else message), finding)
        known.points = sorted({*known.points, *points}) if result.rule != "model-name-valid" else []
    return list(findings.values())
