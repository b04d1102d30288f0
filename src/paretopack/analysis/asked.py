"""The lengths, and a trace's times, that a point's samples ask for."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from paretopack.analysis.distribution import Values
from paretopack.datasets.synthetic import drawn_samples
from paretopack.loadgen.loads import Trace
from paretopack.loadgen.trace import read_entries
from paretopack.plan.model import Plan
from paretopack.plan.spec import PointSpec


@dataclass(frozen=True)
class Asked:
    """By sample. NaN where a sample has no length of its own."""

    input_tokens: Values
    output_tokens: Values
    at_ns: Values | None = None

    def limits(self, request_limit: Any) -> Values:
        own = self.output_tokens
        return np.where(
            np.isnan(own), request_limit if isinstance(request_limit, int) and request_limit > 0 else np.nan, own
        )


def asked_of(plan: Plan, spec: PointSpec, trace: Iterable[bytes] | None = None) -> Asked | None:
    """`trace` has a replay's lines, where they are at hand. None: the samples have no lengths, or nothing tells."""
    dataset, facts = plan.config.benchmark.performance, plan.performance
    if isinstance(spec.load, Trace):
        if trace is None:
            return None
        rows = ((0 if one.prompt else one.input_tokens, one.output_tokens, one.at_ns) for one in read_entries(trace))
        asked, said, at_ns = np.fromiter(rows, np.dtype((np.float64, 3))).T
        asked[asked == 0], said[said == 0] = np.nan, np.nan
        return Asked(asked, said, at_ns)
    if dataset.synthetic:
        pairs = [(len(words), most) for words, most in drawn_samples(dataset)]
    else:
        pairs = facts.trace.steady_lengths if facts.trace else []
    lengths = np.array(pairs, np.float64)
    return Asked(*np.where(lengths > 0, lengths, np.nan).T) if pairs else None
