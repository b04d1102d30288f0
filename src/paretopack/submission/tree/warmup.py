"""The warm-up's disclosure. It covers every request that came before the measured ones."""

from typing import Any

from paretopack.analysis.curve import MeasuredPoint
from paretopack.runs.client import documents
from paretopack.runs.client.documents import Warmup
from paretopack.runs.run import CLIENT_FOLDER, Run


def salting(measured: MeasuredPoint) -> dict[str, Any]:
    """For `runtime_settings`: whether the performance samples, if the warm-up used any, were salted."""
    if measured.own and measured.own.warmup.enabled:
        return {"warmup": {"salt": measured.own.warmup.salt}}
    return {"warmup": {"salt": True}} if measured.stored.run.pilot else {}


def log_files(run: Run) -> list[str]:
    """Those that the disclosure links to."""
    by_client = run.performance if run.reference and run.reference.warmup else None
    return [phase.file for phase in (run.warmup, run.pilot, by_client) if phase]


def warmup_block(measured: MeasuredPoint) -> Any:
    stored, run, own = measured.stored, measured.stored.run, measured.own.warmup if measured.own else Warmup()
    steps, parts = _steps(run), []
    if run.warmup:
        how = "prompts generated for this point, each with a salt, of which none is a performance sample"
        parts.append((run.warmup.outcome, how))
    if run.pilot:
        parts.append((run.pilot.outcome, "performance prompts, each with a salt, to find the rate"))
    by_client = f"performance samples, {'salted' if own.salt else 'not salted'}, sent by the reference client"
    if run.reference and run.reference.warmup:
        parts.append((run.reference.warmup, by_client))
    if not parts:
        # An adopted point may have disclosed a warm-up that its client's files do not show.
        said = documents.read(stored.folder / CLIENT_FOLDER / "point.yaml", dict[str, Any]) or {}
        return said.get("warmup") or _without_logs(measured, own, by_client) | {"initialization_steps": steps}
    return {
        "duration_s": sum(outcome.duration_s for outcome, _ in parts),
        "requests_issued": sum(outcome.issued for outcome, _ in parts),
        "requests_completed": sum(outcome.succeeded for outcome, _ in parts),
        "concurrency": min(measured.spec.concurrency, max(outcome.issued for outcome, _ in parts)),
        "data_source": "; then ".join(f"{outcome.issued} {said}" for outcome, said in parts),
        "initialization_steps": steps,
        "logs_retained": True,
        "link_logs": f"{', '.join(log_files(run))} under runs/{stored.name} in the paretopack bundle",
    }


def _steps(run: Run) -> list[str]:
    probes = f"sent {run.probes} probe request(s)"
    if run.place and (earlier := run.place.number - 1):
        return [f"kept the server of {earlier} earlier run(s), instance {run.place.instance}, and {probes}"]
    return [f"started the server and {probes}"] if run.server else []


def _without_logs(measured: MeasuredPoint, own: Warmup, by_client: str) -> dict[str, Any]:
    counts = dict.fromkeys(("duration_s", "requests_issued", "requests_completed", "concurrency"), 0)
    if not own.enabled:
        return counts | {"data_source": "none by the reference client" if measured.stored.by_hand else "none"}
    return counts | {
        "requests_issued": own.n_requests or measured.stored.performance.samples,
        "concurrency": measured.spec.concurrency,
        "data_source": f"{by_client}; with no event log, the duration and the completions are not known",
        "logs_retained": False,
    }
