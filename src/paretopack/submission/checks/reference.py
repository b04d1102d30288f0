"""Runs of the reference client: its summary against its events, and what the client itself leaves undone."""

from collections.abc import Iterator

from paretopack.analysis.client_figures import from_summary
from paretopack.analysis.curve import Curve, MeasuredPoint
from paretopack.analysis.figures import Figures
from paretopack.runs.client.documents import ResultSummary
from paretopack.runs.run import ReferenceClient
from paretopack.runs.stored import ClientRun
from paretopack.submission.checks.evidence import differ
from paretopack.submission.findings import Audience, Checks, Remark, Stage
from paretopack.submission.tree.write import has_clients_scores

OF_CLIENT = Checks[[ReferenceClient]](Stage.PLAN, Audience.SUBMITTER)
OF_CLIENT_RUN = Checks[[Curve, MeasuredPoint, ClientRun]](Stage.RESULT, Audience.SUBMITTER)


@OF_CLIENT.add("error", "reference-client", "Undo them.")
def _modified(client: ReferenceClient) -> Iterator[str]:
    if client.modified:
        yield "The reference client's checkout has uncommitted changes. The rules want it unmodified."


@OF_CLIENT_RUN.add("error", "evidence-figures", audience=Audience.AUDITOR)
def _figures(curve: Curve, measured: MeasuredPoint, run: ClientRun) -> Iterator[str | Remark]:
    figures, summary = measured.figures, run.own_account.summary
    cause = "It counts negative TPOTs in." if figures.backwards else "Check that both had the same tokenizer."
    remedy = f"The tree has the client's figures, and summary.json ours. {cause}"
    for message in disagreements(summary, figures) if summary else ():
        # Where a chat template drops text, the client counts none of it, and is known to differ.
        yield Remark(message, remedy, excused=figures.counted_plain > 0)
    if summary and not summary.output_tokens:
        yield "The client counted no tokens."


def disagreements(summary: ResultSummary, figures: Figures) -> Iterator[str]:
    """Between the client's summary and what its events give."""
    theirs = from_summary(summary)
    pairs: dict[str, tuple[float | None, float | None]] = {"requests": (theirs.issued, figures.issued)}
    if figures.succeeded == figures.issued:  # else the two leave out different requests
        said, found = theirs.metrics(), figures.metrics()
        pairs["seconds"] = summary.duration_ns and theirs.duration_s, figures.duration_s
        pairs["requests a second"] = summary.qps, found.qps
        for name, key in (("TTFT", "ttft_ms"), ("TPOT", "tpot_ms"), ("latency", "latency_ms")):
            pairs |= {f"ms at {name} {p.upper()}": (getattr(said, key)[p], ms) for p, ms in getattr(found, key).items()}
        pairs["output tokens"] = theirs.total_tokens, figures.total_tokens
    for name, (reported, recomputed) in pairs.items():
        if reported and recomputed and differ(reported, recomputed):
            yield f"The summary has {reported:,.6g} {name}, but the events give {recomputed:,.6g}."


@OF_CLIENT_RUN.add("warning", "unsalted-prompts", "Turn the server's prefix cache off.", Audience.READER)
def _unsalted(curve: Curve, measured: MeasuredPoint, run: ClientRun) -> Iterator[str]:
    if not measured.spec.is_agentic:
        yield "The reference client does not salt performance prompts, so a prefix cache serves every later pass."
        if run.run.place and not run.had_fresh_server:
            yield "The server was kept from an earlier run of these prompts, so its cache may serve the first pass too."


@OF_CLIENT_RUN.add("warning", "repeated-salts", "Have `server` start it, with no `reuse`.", Audience.READER)
def _repeated_salts(curve: Curve, measured: MeasuredPoint, run: ClientRun) -> Iterator[str]:
    if measured.spec.is_agentic and not run.had_fresh_server and len(curve.points) > 1:
        yield "The reference client's salts are the same at every point, and one server stood through them all."
    seeds = [other.own.warmup.warmup_random_seed for other in curve.points if other.own and other.own.warmup.enabled]
    if (warmup := run.own_account.warmup).enabled and seeds.count(warmup.warmup_random_seed) > 1:
        yield "These points warmed up with the same warmup_random_seed, so a server that stayed up met the same salts."


@OF_CLIENT_RUN.add(
    "warning", "client-commit", "Install it from its Git checkout, or name its image under system.software."
)
def _commit(curve: Curve, measured: MeasuredPoint, run: ClientRun) -> Iterator[str]:
    if run.reference.client.commit is None and not run.by_hand:
        yield "The reference client does not tell its commit, and its installation does not show it."


@OF_CLIENT_RUN.add("warning", "adopted", audience=Audience.AUDITOR)
def _adopted(curve: Curve, measured: MeasuredPoint, run: ClientRun) -> Iterator[str]:
    if run.by_hand:
        yield "The run was made by hand. paretopack saw neither the server nor the client."


@OF_CLIENT_RUN.add("warning", "adopted-score", "One of paretopack's scorers would score its events against your file.")
def _adopted_score(curve: Curve, measured: MeasuredPoint, run: ClientRun) -> Iterator[str]:
    for dataset, _ in measured.answers(curve.plan):
        if run.by_hand and dataset.client_scores and dataset.source:
            yield f"The score on {dataset.name} is the run's own. Its folder does not show the right answers it had."


@OF_CLIENT_RUN.add("warning", "client-counts", "They cannot be recomputed, and no steady state can be found.")
def _client_counts(curve: Curve, measured: MeasuredPoint, run: ClientRun) -> Iterator[str]:
    if measured.figures.counted_by_client:
        lacking = "tokenizer.json" if run.performance.file in run.run.files else "event log"
        yield f"Token figures are the reference client's own, since there is no {lacking}."


@OF_CLIENT_RUN.add("warning", "accuracy-rewritten", "The client's is kept with the run.")
def _rewritten(curve: Curve, measured: MeasuredPoint, run: ClientRun) -> Iterator[str]:
    if measured.scores and not has_clients_scores(curve, measured):
        yield "accuracy_results.json is paretopack's, since the client's own holds other scores than are published."


@OF_CLIENT_RUN.add("warning", "secret-masked", audience=Audience.AUDITOR)
def _masked(curve: Curve, measured: MeasuredPoint, run: ClientRun) -> Iterator[str]:
    if run.reference.masked:
        yield f"A secret was masked in the client's {', '.join(run.reference.masked)}."
