"""The official checker, through its Python API. No other module imports it."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import submission_checker
import yaml
from submission_checker.power_summary import derive_point_power

from paretopack.analysis.curve import Curve
from paretopack.base.jsonfile import read_json
from paretopack.plan.regions import rules_duration_s
from paretopack.plan.spec import PointSpec, Role
from paretopack.submission.checks import wording
from paretopack.submission.checks.hardware import engagement_remedy
from paretopack.submission.findings import Audience, Finding
from paretopack.submission.tree.power import POWER_FILE

# The checker's own advice is about files that paretopack generates; these say what to change instead.
_REMEDIES = {
    "model-name-valid": "Only the benchmark models can be submitted. For one of them, set submission.model.name.",
    "point-disclosure-complete": "Set submission.model.precision and submission.model.link.",
    "system-description-valid": "Declare what is missing under `system`.",
    "point-duration": "A point that paretopack measures runs that long unless min_duration_s is set.",
    "point-count": "List more points, or give sweep.max_concurrency alone.",
    "offline-point-present": "Put a point at sweep.max_concurrency, above 32.",
    "accuracy-present": "Add benchmark.accuracy.",
    "accuracy-coverage": "Each region needs a point without `accuracy: false`, and benchmark.accuracy a dataset.",
    "seed-runtime-match": "Remove the seeds that are set by hand under benchmark.seeds.",
    "power-descriptor": "See `power` in the config. Counts, models and cooling come from system.node_types. "
    "A node without accelerators has `accelerator_info: []`, and no rating for one.",
    "power-estimated": "Give published ratings under power.node_types.",
    "seed-set-adoption": "Fix submission.target_cohort, or give that cohort's seed sets in benchmark.seeds.file.",
    "approved-drafter": "Give speculative_decoding a weight_checksum from the checker's approved_drafters.yaml.",
    "maximal-engagement": "Give the parallelism under `deployment`, and `fewer_replicas` where accelerators stay idle. "
    "The checker does not read that of disaggregated pools.",
    "nodes-used": "See deployment.nodes.",
    "warmup-salt": "The rules allow salted performance prompts in the warm-up. point.yaml says who sent them.",
    **{f"{region}-concurrency-coverage": "Add a point there." for region in ("ultra-low", "low", "med", "high")},
}


def point_power(folder: Path) -> dict[str, Any]:
    """The provisioned power that a point engages, as MLCommons works it out from the tree. Empty without any."""
    if not (descriptor := folder.parents[1] / POWER_FILE).is_file():
        return {}
    point, system = yaml.safe_load((folder / "point.yaml").read_bytes()), read_json(folder / "system_desc.json")
    derived: dict[str, Any] = derive_point_power(read_json(descriptor), point, system, {})
    return derived


def check_tree(root: Path) -> list[tuple[str, Finding]]:
    """Of anybody's submission, each with the folder that it concerns. An auditor has no use for the remedies."""
    report = submission_checker.SubmissionChecker(root).run()
    findings: dict[tuple[str, str, str], Finding] = {}
    for result in [*report.errors, *report.warnings]:
        message = result.message.replace(f"{root}/", "").replace(str(root), ".")
        where = result.path.relative_to(root).parts if result.path and result.path.is_relative_to(root) else ()
        points = [int(part[1:]) for part in where[3:4] if re.fullmatch(r"r\d+", part)]
        if points:
            message = re.sub(rf"^(Point |r){points[0]}\b:? ", "", message)
        finding = Finding("warning" if result.passed else "error", message, "official checker", result.rule)
        known = findings.setdefault(("/".join(where[:3]) if points else "", result.rule, message), finding)
        known.points, known.audience = sorted({*known.points, *points}), Audience.SUBMITTER
    return [(folder, finding) for (folder, _, _), finding in findings.items()]


def _for_a_window(spec: PointSpec) -> str:
    if spec.role is Role.OFFLINE:
        return "An Offline run has no steady window."
    if spec.min_duration_s < rules_duration_s(spec.load):
        return "A window must span the rules' minimum duration. Remove min_duration_s" + (
            "." if spec.steady_window else ", and set sweep.steady_window."
        )
    if spec.steady_window:
        return "The run did not settle for long enough. Raise min_duration_s or min_passes, and `attempt`."
    return "sweep.steady_window runs long enough for a window."


def run_checker(curve: Curve, tree: Path) -> list[Finding]:
    """The errors and warnings. What is said alike of several points becomes one finding."""
    root, seed_sets = tree / curve.root, curve.plan.config.benchmark.seeds.file
    ids = {measured.spec.concurrency: measured.spec.id for measured in curve.points}
    report = submission_checker.SubmissionChecker(root, seed_sets_path=Path(seed_sets) if seed_sets else None).run()
    findings: dict[tuple[str, str | None, str], Finding] = {}
    said = defaultdict[object, list[str]](list)
    for result in [*report.errors, *report.warnings]:
        message = result.message.replace(f"{root}/", "").replace(str(root), ".")
        where = result.path.relative_to(root).parts if result.path and result.path.is_relative_to(root) else ()
        points = [int(part[1:]) for part in where[3:4] if re.fullmatch(r"r\d+", part)]
        alike = wording.without_numbers(message) if result.passed else wording.of_any_point(message)
        remedy = _REMEDIES.get(result.rule, result.fix)
        if result.rule in ("maximal-engagement", "nodes-used"):
            own = (engagement_remedy(curve, one) for one in curve.points if one.spec.concurrency in points)
            remedy = next(own, None) or remedy
        if result.rule == "steady-state-basis":
            remedy = next((_for_a_window(one.spec) for one in curve.points if one.spec.concurrency in points), remedy)
        finding = Finding("warning" if result.passed else "error", message, "official checker", result.rule, remedy)
        known = findings.setdefault(kind := (result.rule, remedy, alike if points else message), finding)
        said[kind].append(message)
        if curve.plan.tree_format > 1:  # the first release quoted the first point
            known.message = wording.of_all(said[kind])
        known.points = sorted({*known.points, *points}) if result.rule != "model-name-valid" else []
        known.point_ids, known.audience = [ids[level] for level in known.points if level in ids], Audience.SUBMITTER
    return list(findings.values())
