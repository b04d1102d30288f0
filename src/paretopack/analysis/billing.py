"""What the server counted, which is what a provider charges for, and how far that lies above our own count."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from paretopack.analysis.figures import Billing, Counted, Excess
from paretopack.analysis.prompt_tokens import PromptCounter, Sent
from paretopack.analysis.table import Table
from paretopack.config.benchmark import Counting
from paretopack.plan.model import Plan
from paretopack.runs.stored import StoredRun

_TOLERANCE = {Counting.OWN: 0.03, Counting.STAND_IN: 0.4}  # two models' tokenizers differ by up to about a third
_MOST_CHECKED = 256


def billing_of(
    plan: Plan, stored: StoredRun, path: Path, tokenizer: Path, dataset: Callable[[], Sent | None]
) -> Billing:
    """`dataset` gives None where that is not at hand."""
    if not (table := Table(path)).has("model"):
        return Billing()
    found = Billing(_counted(table), models=table.counts("model"))
    if tolerance := _TOLERANCE.get(plan.config.benchmark.tokenizer.counting):
        found.output = _output(table, tolerance)
        if found.counted and (sent := dataset()):
            chosen = list(_spread(table, found.counted.requests))
            samples = {sample for _, sample, _ in chosen}
            counter = PromptCounter(sent, stored.performance, tokenizer, plan.config.endpoint.api, samples)
            found.input = _input(chosen, found.counted, counter, tolerance)
    return found


def _counted(table: Table) -> Counted | None:
    found = Counted(0, 0, 0, 0)
    for prompt, cached, output in table.columns("server_prompt_tokens", "server_cached_tokens", "server_tokens"):
        found.requests += int((~np.isnan(prompt + output)).sum())
        found.input_tokens += int(np.nansum(prompt))
        found.cached_input_tokens += int(np.nansum(np.minimum(cached, prompt)))
        found.output_tokens += int(np.nansum(output))
    return found if found.requests else None


def _output(table: Table, tolerance: float) -> Excess | None:
    """Reasoning that the server counts apart may be hidden, so it is taken on trust."""
    requests = ours_in_all = over = 0
    for theirs, reasoning, ours in table.columns("server_tokens", "server_reasoning_tokens", "output_tokens"):
        both = ~np.isnan(theirs + ours)
        requests, ours_in_all = requests + int(both.sum()), ours_in_all + int(ours[both].sum())
        shown = np.where(reasoning > 0, np.maximum(theirs - reasoning, np.minimum(theirs, ours)), theirs)
        over += int((shown - ours)[both].sum())
    # The end of a sequence is a token with no text.
    return Excess(over, over / ours_in_all, requests) if over > tolerance * ours_in_all + requests > requests else None


def _input(
    chosen: list[tuple[int, int, int]], counted: Counted, counter: PromptCounter, tolerance: float
) -> Excess | None:
    checked = theirs = ours = doubt = 0
    for index, sample, said in chosen:
        if counter.is_tired:
            break
        if found := counter.count(index, sample):
            checked, theirs, ours, doubt = checked + 1, theirs + said, ours + found[0], doubt + found[1]
    if not ours or theirs - ours <= tolerance * ours + doubt:
        return None
    return Excess(round(counted.input_tokens * (1 - ours / theirs)), theirs / ours - 1, checked)


def _spread(table: Table, requests: int) -> Iterator[tuple[int, int, int]]:
    """Requests from all over the run, in an order of which any beginning is so too."""
    rows = [np.stack(three, axis=1) for three in table.columns("index", "sample", "server_prompt_tokens")]
    known = (every := np.concatenate(rows))[~np.isnan(every[:, 2])]
    scattered = known[:, 0] * 0.6180339887498949 % 1
    for index, sample, said in known[np.argsort(scattered, kind="stable")[: min(requests, _MOST_CHECKED)]]:
        yield int(index), int(sample), int(said)
