"""What a buyer should know of a paid endpoint: waiting, overbilling, and replies from another model."""

import re
from collections.abc import Iterator

from paretopack.analysis.curve import MeasuredPoint
from paretopack.analysis.figures import Excess
from paretopack.base import text
from paretopack.config.benchmark import Counting
from paretopack.config.sut import Sut
from paretopack.loadgen.terms.model import Amounts, money
from paretopack.runs.waiting import waiting_in, was_held_back
from paretopack.submission.findings import Audience, Checks, Remark, Stage
from paretopack.submission.spend import spend_of

HELD_BACK = "held-back"
OF_TERMS = Checks[[Sut, MeasuredPoint]](Stage.RESULT, Audience.READER)
_DECORATION = re.compile(r"(\.gguf|[-:@](latest|main))$")
_SNAPSHOT = re.compile(r"[-@](\d{4}-\d\d-\d\d|\d{8}|\d{3,4})")


@OF_TERMS.add("warning", HELD_BACK, "Its figures show the limit, and not what the endpoint could do at this load.")
def _held_back(config: Sut, measured: MeasuredPoint) -> Iterator[str]:
    if not (waiting := waiting_in(outcome := measured.stored.performance.outcome)) or not was_held_back(outcome):
        return
    causes = {"`rate_limit`": waiting.for_rate_limit_s, "the endpoint's Retry-After": waiting.for_retry_after_s}
    said = " and ".join(f"{text.duration(seconds)} for {cause}" for cause, seconds in causes.items() if seconds)
    in_flight = measured.figures.mean_in_flight
    lighter = f" TPOT is that of {in_flight:.3g} requests in flight." if in_flight else ""
    yield (
        f"{waiting.requests:,} of {outcome.issued:,} requests waited before they were sent, in all {said}. "
        f"TTFT and latency include the wait.{lighter}"
    )


@OF_TERMS.add("warning", "overbilled")
def _overbilled(config: Sut, measured: MeasuredPoint) -> Iterator[Remark]:
    billing, prices = measured.figures.billing, config.prices
    own = config.benchmark.tokenizer.counting is Counting.OWN

    def in_words(side: str, excess: Excess, amounts: Amounts) -> str:
        said = f"The server counts {excess.share:.0%} more {side} tokens than the {'' if own else 'stand-in '}tokenizer"
        said += f": {excess.tokens:,} more in the measured run"
        if prices and (spend := spend_of(billing, prices)) and spend.money:
            over = prices.of(amounts)
            return f"{said}, which cost {money(over, prices.currency)}, or {over / spend.money:.0%} of its bill."
        return f"{said}."

    if (excess := billing.input) and (counted := billing.counted):
        cached = round(excess.tokens * counted.cached_input_tokens / counted.input_tokens)
        why = "It may add a prompt of its own, or use another tokenizer or template. Ask the provider."
        yield Remark(in_words("input", excess, Amounts(0, excess.tokens, cached)), why)
    if (excess := billing.output) and prices:  # without a price, `usage-disagrees` says all
        why = "It may hide reasoning that it does not declare, or use another tokenizer. Ask the provider."
        yield Remark(in_words("output", excess, Amounts(output_tokens=excess.tokens)), why)


@OF_TERMS.add(
    "warning", "spend-unknown", "If the prices were added after the run, raise `attempt` to ask for the counts."
)
def _spend_unknown(config: Sut, measured: MeasuredPoint) -> Iterator[str]:
    counted, succeeded = measured.figures.billing.counted, measured.figures.succeeded
    if config.prices and (lacking := succeeded - (counted.requests if counted else 0)) > 0:
        yield f"{lacking:,} of {succeeded:,} replies had no count of tokens, so this point's cost is not known."


@OF_TERMS.add("warning", "model-differs", "That is usual for an alias or a deployment. Otherwise ask the provider.")
def _model_differs(config: Sut, measured: MeasuredPoint) -> Iterator[str]:
    named = measured.figures.billing.models
    if others := [name for name in named if not is_the_model(name, measured.model)]:
        listed = ", ".join(f"'{name}'" for name in others[:3]) + (" and more" if others[3:] else "")
        number = sum(named[name] for name in others)
        yield f"'{measured.model}' was asked for, but {number:,} of {sum(named.values()):,} replies name {listed}."


def is_the_model(named: str, asked: str) -> bool:
    """A reply may add the date of a snapshot, and may add or drop an owner, a folder or a tag."""
    named, asked = (_DECORATION.sub("", name.casefold().rstrip("/").rpartition("/")[2]) for name in (named, asked))
    return named == asked or (named.startswith(asked) and bool(_SNAPSHOT.fullmatch(named, len(asked))))
