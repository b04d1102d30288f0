"""A stored run's figures and scores. The pipeline and `verify` both get them here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from paretopack.analysis import shapes, texts
from paretopack.analysis.asked import Asked, asked_of
from paretopack.analysis.bursts import arrived
from paretopack.analysis.chat_template import opening_of_a_reply
from paretopack.analysis.client_figures import from_summary, with_client_counts
from paretopack.analysis.figures import DISTRIBUTIONS, Figures, Score
from paretopack.analysis.first_fragments import first_fragments
from paretopack.analysis.goodput import goodput, latency_growth
from paretopack.analysis.groups.marked import Marked
from paretopack.analysis.groups.scores import break_down
from paretopack.analysis.lengths import Lengths
from paretopack.analysis.limits import add_limits
from paretopack.analysis.metrics import analyze, from_table
from paretopack.analysis.sampled.point import sampled_of
from paretopack.analysis.scoring import inline
from paretopack.analysis.scoring.accuracy import cases_of, client_score, score_answers
from paretopack.analysis.scoring.cut_off import count_cut_off
from paretopack.analysis.scoring.grader import run_grader
from paretopack.analysis.scoring.jackknife import pseudo_marks
from paretopack.analysis.scoring.judging import Judging, Sources, from_the_store
from paretopack.analysis.steady.steady_state import steady_state
from paretopack.analysis.table import Table, write_table
from paretopack.analysis.tokens import counter_for, counter_in
from paretopack.base.errors import ParetopackError
from paretopack.base.text import count
from paretopack.config.datasets import INLINE
from paretopack.datasets.prompts import Samples
from paretopack.loadgen.apis import api_named
from paretopack.loadgen.records import Record
from paretopack.plan.model import Plan
from paretopack.plan.serving import answers_in
from paretopack.plan.spec import Decision, PointSpec, Role
from paretopack.runs.client.account import Account
from paretopack.runs.run import PhaseRun
from paretopack.runs.stored import StoredRun
from paretopack.runs.waiting import was_held_back
from paretopack.scorers import VERSION, scorer_named


def figures_of(
    plan: Plan, spec: PointSpec, stored: StoredRun, tokenizer: Path, table: Path, asked: Asked | None = None
) -> Figures:
    """Writes `table`. For a run that came without its texts, reads it instead. Only a replay needs `asked`."""
    reader, own = texts.Reader(), stored.own_account
    counter = counter_for(tokenizer) if own else counter_in(tokenizer)
    outcome, paced = stored.performance.outcome, spec.role is not Role.OFFLINE
    lengths = Lengths(plan.config.benchmark.performance, stored.performance.request, asked or asked_of(plan, spec))
    if stored.has_texts and plan.config.work:
        write_table(stored.records(stored.performance), None, table, of_samples=True)
        figures = from_table(Table(table), None)
    elif stored.has_texts:
        records = measured_records(stored.records(stored.performance), outcome.in_window)
        figures = analyze(reader.watching(lengths.watching(records)), counter, table, stored.began_ns)
    else:
        figures = from_table(Table(table), stored.began_ns)
    rows = Table(table)
    if figures and stored.has_texts and not figures.worked:
        figures.texts = reader.finish(stored)
    if own and not (figures and counter):
        assert own.summary, "a valid run has one"
        figures = with_client_counts(figures, own.summary) if figures else from_summary(own.summary)
    elif figures and paced and not figures.worked:
        if not spec.load.speed:  # a trace is one pass, and is not meant to be steady
            figures.steady_state = steady_state(
                rows, stored.performance.samples, spec.load, bursts_count=plan.tree_format == 1
            )
        figures.first_fragments = first_fragments(rows)
    # Where there are records, `examine` names what is wrong with them. A summary alone can only be counted.
    if not figures or not (len(rows) or (figures.issued, figures.succeeded) == (outcome.issued, outcome.succeeded)):
        raise ParetopackError(
            f"runs/{stored.name} holds {count(figures.issued if figures else 0, 'measured request')}, "
            f"of which {figures.succeeded if figures else 0:,} succeeded, "
            f"but its run.json counts {outcome.issued:,} and {outcome.succeeded:,}."
        )
    if plan.config.slo and not figures.counted_by_client and paced:
        figures.goodput = goodput(rows, figures, plan.config.slo, plan.config.client.max_error_rate)
        # A wait is in TTFT and in latency. But it would help TPOT, since the server then has less to do.
        figures.goodput.met &= not (plan.config.slo.tpot_s and was_held_back(outcome))
    figures.latency_growth = None if spec.load.held else latency_growth(rows)
    if spec.load.speed or spec.load.gap_cv:
        figures.arrivals = arrived(rows, spec.load.speed or 1, plan.config.slo)
    if len(rows):
        figures.lengths = lengths.finish(rows)
        figures.timeline = shapes.timeline(rows, figures)
        add_limits(figures, spec, stored, rows)
        ours = ("ttft_ns", "latency_ns") if figures.counted_by_client else DISTRIBUTIONS
        figures.histograms = {n: shapes.histogram(rows, n, known) for n in ours if (known := getattr(figures, n))}
        figures.sampled = sampled_of(stored, figures, rows)
    return figures


def measured_records(batches: Iterable[list[Record]], in_window: int | None) -> Iterator[list[Record]]:
    """Less the turns that were issued after the window closed."""
    for records in batches:
        yield [record for record in records if record.index < in_window] if in_window else records


def scores_of(
    plan: Plan,
    point: Decision,
    stored: StoredRun,
    samples: Sequence[Samples | None],
    tokenizer: Path,
    *,
    graders: bool,
    version: int | None = VERSION,
    verdicts: Sources | None = None,
) -> tuple[list[Score], list[str]]:
    """The scores, and some wrong answers of those that miss their target.

    `samples` has each of the plan's datasets. One is left out where it or the responses are not at hand, or where it
    needs a command, and `graders` forbids those. So is one with a judge that `verdicts` lacks. Without those, the run
    store's are read.
    """
    own, scores, examples, graded = stored.own_account, [], [], list[Marked]()
    verdicts = from_the_store(plan) if verdicts is None else verdicts
    for index, dataset in enumerate(plan.config.benchmark.accuracy if point.accuracy else []):
        phase, known = answers_in(stored.run, plan, index), samples[index + 1]
        assert phase, "a run serves a point with accuracy only if it holds the answers"
        if own and dataset.client_scores:
            scores.append(
                client_score(dataset.name, own.scores[phase.name or ""], dataset.scorer, phase.outcome.failed)
            )
            scores[-1].target = dataset.target
            scores[-1].cut_off = count_cut_off(stored.records(phase)) if stored.has_texts else None
        elif dataset.judge and dataset.name not in verdicts:
            continue
        elif known and stored.has_texts and (graders or not dataset.command):
            judging = Judging(dataset, verdicts[dataset.name]) if dataset.judge else None
            helpers: dict[str, Any] = judging.helpers if judging else {}
            helpers |= {"run": partial(run_grader, plan.config, dataset.command)} if dataset.command else {}
            templated = _templated(tokenizer, phase) if api_named(plan.config.endpoint.api).dialogue else str
            score, wrong = score_answers(
                dataset,
                known,
                stored.records(phase),
                phase.outcome.duration_s,
                templated=templated,
                version=version,
                file_named=stored.checked,
                on_graded=graded.append,
                **helpers,
            )
            if judging:
                score.judge = judging.judged
            scores.append(score)
            examples += wrong if (score.score or 0) < (dataset.target or 0) else []
    break_down(scores, graded)
    if point.spec.is_agentic and own:
        scores.append(_clients_inline_score(own))
        scores[-1].cut_off = count_cut_off(stored.records(stored.performance)) if stored.has_texts else None
    elif point.spec.is_agentic and samples[0] and stored.has_texts:
        scores.append(_own_inline_score(stored, samples[0], tokenizer))
    return scores, examples


def marks_of(
    plan: Plan, index: int, stored: StoredRun, samples: Samples, tokenizer: Path, verdicts: Sources
) -> list[float] | None:
    """For each question of one accuracy dataset, as a mean over its repeats. None where only a grader could tell."""
    dataset, phase = plan.config.benchmark.accuracy[index], answers_in(stored.run, plan, index)
    if not (phase and stored.has_texts) or dataset.command or dataset.client_scores:
        return None
    if dataset.judge and dataset.name not in verdicts:
        return None
    helpers = Judging(dataset, verdicts[dataset.name]).helpers if dataset.judge else {}
    templated = _templated(tokenizer, phase) if api_named(plan.config.endpoint.api).dialogue else str
    _, cases = cases_of(dataset, samples, stored.records(phase), templated, file_named=stored.checked)
    options = {**(scorer := scorer_named(dataset.scorer)).options, **dataset.options, **helpers}
    if scorer.pooled and plan.config.work:
        return pseudo_marks(cases, lambda some: scorer.grade(some, options).score)
    marks, each = scorer.grade(cases, options).marks, dataset.repeats
    return [sum(marks[start : start + each]) / each for start in range(0, len(marks), each)]


def _templated(tokenizer: Path, phase: PhaseRun) -> Callable[[str], str]:
    """Every chat ends alike, so the template runs once at most."""
    opening = cache(partial(opening_of_a_reply, tokenizer, phase.request.get("chat_template_kwargs") or {}))
    return lambda prompt: opening()


def _own_inline_score(stored: StoredRun, conversations: Samples, tokenizer: Path) -> Score:
    """Over the tail too."""
    counter, phase = counter_in(tokenizer), stored.performance
    marks, failed = inline.inline_marks(conversations.answers, stored.records(phase))
    tokens = sum(sum(counter.count_records([r for r in batch if not r.failure])[0]) for batch in stored.records(phase))
    repeats = max(phase.outcome.issued // phase.samples, 1)
    return Score(
        dataset=INLINE,
        scorer=inline.SCORER,
        samples=len(marks) // repeats,
        repeats=repeats,
        unanswered=failed,
        no_answer=inline.count_no_answer(conversations.answers, stored.records(phase)),
        cut_off=count_cut_off(stored.records(phase)),
        score=round(sum(marks) / len(marks), 4) if marks else None,  # rounded as the reference client's
        metrics={"tokens_per_turn": tokens / phase.outcome.succeeded},
        not_graded=None if marks else "no turn of the file is answered with a bash call, or with an intent code",
        duration_s=phase.outcome.duration_s,
    )


def _clients_inline_score(own: Account) -> Score:
    score = Score(dataset=INLINE, scorer=inline.SCORER, unanswered=0)
    if INLINE in own.scores:
        score = client_score(INLINE, own.scores[INLINE], inline.SCORER)
    if own.summary and own.summary.tokens_per_turn:
        score.metrics["tokens_per_turn"] = own.summary.tokens_per_turn
    return score
