"""Token counts that are not those of the model's own tokenizer."""

from collections.abc import Iterator

from paretopack.analysis.curve import Curve
from paretopack.config.benchmark import Counting
from paretopack.submission.findings import Audience, Checks, Stage

OF_COUNTING = Checks[[Curve]](Stage.PLAN, Audience.READER)


@OF_COUNTING.add("warning", "token-counts", "Compare token figures only with results that were counted in that way.")
def _token_counts(curve: Curve) -> Iterator[str]:
    counting = curve.plan.config.benchmark.tokenizer.counting
    if counting is Counting.SERVER and not curve.plan.config.work:
        yield "Tokens are as the server counted them, and no tokenizer checked that."
    elif counting is Counting.STAND_IN:
        yield "Tokens were counted with a stand-in tokenizer, which is not this model's own."
