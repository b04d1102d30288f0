"""The tokens of a request, from its dataset alone. They serve an estimate until a run has shown the real ones."""

from statistics import fmean

from paretopack.config.accuracy import AccuracyDataset
from paretopack.config.datasets import Dataset
from paretopack.datasets.sources import samples_at_hand
from paretopack.datasets.synthetic import drawn_samples
from paretopack.plan import keys
from paretopack.plan.model import Plan
from paretopack.plan.pace import Tokens

_BYTES_PER_TOKEN = 4
_SALT_TOKENS = 12
_AROUND_A_PROMPT = 40  # the salt, and a usual chat template


def tokens_by_trace(plan: Plan) -> Tokens | None:
    """A trace's own means, which no run knows better. None for a trace of text, and any other dataset."""
    if not ((trace := plan.performance.trace) and plan.config.benchmark.performance.is_generated):
        return None
    return Tokens(trace.output_tokens / trace.requests, trace.input_tokens / trace.requests + _AROUND_A_PROMPT)


def tokens_by_dataset(plan: Plan, dataset: Dataset) -> Tokens | None:
    """Every answer is taken to run to its limit. None: there is no limit, or the dataset is not at hand."""
    if dataset.synthetic:
        drawn = list(drawn_samples(dataset))
        return Tokens(fmean(most for _, most in drawn), fmean(len(words) for words, _ in drawn) + _AROUND_A_PROMPT)
    if work := plan.config.work:
        if not (work.states_usage and (known := samples_at_hand(dataset, checked=False))):
            return None
        lengths = [
            [len(text.encode()) / _BYTES_PER_TOKEN + _SALT_TOKENS for text in (one.text, *one.texts)]
            for one in known.prompts
        ]
        return Tokens(0, fmean(map(sum, lengths)))
    fields = keys.request_fields(plan.config, dataset.sampling if isinstance(dataset, AccuracyDataset) else None)
    limits = [fields.get(name) for name in ("max_tokens", "max_completion_tokens", "max_output_tokens")]
    limit = next((one for one in limits if isinstance(one, int)), None)
    if (
        dataset.is_trace
        and (trace := plan.performance.trace)
        and (output := trace.output_tokens / trace.requests or limit)
    ):
        return Tokens(output, trace.input_tokens / trace.requests + _AROUND_A_PROMPT)
    if not limit or not (samples := samples_at_hand(dataset, checked=False)):
        return None
    if samples.script:
        turns = [(one, turn) for one in samples.script.conversations for turn in one.turns]
        spans = [(one.system, turn.fields, (one.history_start, turn.history_end)) for one, turn in turns]
        size = fmean(sum(end - start for start, end in three) for three in spans)
        return Tokens(fmean(turn.max_tokens or limit for _, turn in turns), size / _BYTES_PER_TOKEN + _AROUND_A_PROMPT)
    sizes = [
        len(one.text.split()) if one.tokens else len(f"{one.system or ''}{one.text}".encode()) / _BYTES_PER_TOKEN
        for one in samples.prompts
    ]
    return Tokens(fmean(one.max_tokens or limit for one in samples.prompts), fmean(sizes) + _AROUND_A_PROMPT)
