"""Budgets and rate limits that the rest of a config would not let paretopack keep."""

from collections.abc import Iterator

from paretopack.config.sut import Sut
from paretopack.config.terms import Budget, RateLimit
from paretopack.config.yaml_reader import Location

_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


def terms_conflicts(config: Sut) -> Iterator[tuple[Location, str]]:
    budget = config.budget
    for name, given in (("budget", budget != Budget()), ("rate_limit", config.rate_limit != RateLimit())):
        if given and config.engine == "reference":
            yield (name,), "The reference client cannot be held to this. Remove it, or use the built-in engine."
    if budget.money and not config.prices:
        yield ("budget", "money"), "This needs `cost.per_million_input` and `cost.per_million_output`."
    needs_a_bound: dict[Location, object] = {
        ("budget", "tokens"): budget.tokens,
        ("budget", "money"): budget.money,
        ("rate_limit", "tokens_per_minute"): config.rate_limit.tokens_per_minute,
    }
    for location in (location for location, given in needs_a_bound.items() if given and not _is_bounded(config)):
        yield location, "An answer of any length could pass this. Set `benchmark.sampling.max_tokens`."


def _is_bounded(config: Sut) -> bool:
    benchmark = config.benchmark
    if config.work or benchmark.sampling.max_tokens or any(config.endpoint.extra_body.get(name) for name in _LIMITS):
        return True
    return benchmark.performance.is_generated and all(one.sampling.max_tokens for one in benchmark.accuracy)
