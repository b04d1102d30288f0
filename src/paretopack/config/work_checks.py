"""Keys that do not fit what the API does: those that need tokens where there are none, and scorers of other results."""

from collections.abc import Iterator

from paretopack import scorers
from paretopack.base.results import Result
from paretopack.config.benchmark import Counting
from paretopack.config.conflicts import Problem, datasets_by_place
from paretopack.config.sampling import Sampling
from paretopack.config.sut import Sut
from paretopack.config.yaml_reader import Location
from paretopack.loadgen.apis._samples import Work

_NOT_OF_TOKENS = ("seed", "temperature")


def work_conflicts(config: Sut) -> Iterator[Problem]:
    gives = config.work.gives if config.work else Result.TEXT
    for place, dataset in enumerate(config.benchmark.accuracy):
        if not dataset.client_scores and gives not in scorers.scorer_named(dataset.scorer).reads:
            able = [name for name in scorers.NAMES if gives in scorers.scorer_named(name).reads]
            said = f"The {config.endpoint.api} API gives {gives}, which this cannot score. Choose {' or '.join(able)}."
            yield ("benchmark", "accuracy", place, "scorer"), said
    if config.work:
        yield from _without_tokens(config, config.work)


def _without_tokens(config: Sut, work: Work) -> Iterator[Problem]:
    api, benchmark, sweep, terms = config.endpoint.api, config.benchmark, config.sweep, config.rate_limit
    unfit: dict[Location, object] = {
        ("benchmark", "tokenizer"): benchmark.tokenizer.counting is not Counting.SERVER,
        ("benchmark", "performance", "synthetic"): benchmark.performance.synthetic,
        ("benchmark", "performance", "format"): benchmark.performance.is_trace,
        ("sweep", "steady_window"): sweep.steady_window or any(point.steady_window for point in sweep.points),
        ("audit", "cached_responses"): config.audit.cached_responses,
        ("fingerprint",): config.fingerprint,
        ("tune",): config.tune,
        ("power",): config.power,
    }
    if not work.states_usage:
        unfit |= {("cost", "per_million_input"): config.prices, ("budget", "tokens"): config.budget.tokens}
        unfit |= {("rate_limit", "tokens_per_minute"): terms.tokens_per_minute}
    samplings: dict[Location, Sampling] = {("benchmark", "sampling"): benchmark.sampling}
    samplings |= {("benchmark", "accuracy", n, "sampling"): one.sampling for n, one in enumerate(benchmark.accuracy)}
    for at, sampling in samplings.items():
        unfit |= {(*at, name): value is not None for name, value in sampling if name not in _NOT_OF_TOKENS}
    for location in (location for location, given in unfit.items() if given):
        yield location, f"This is for models that write tokens, and the {api} API has none. Remove it."
    if config.submission.official:
        yield ("submission", "official"), f"MLPerf Endpoints has no benchmark for the {api} API. Remove this."
    for location, dataset in datasets_by_place(config).items():
        if work.needs and not getattr(dataset, work.needs):
            yield location, f"The {api} API needs to know what to send. Add `{work.needs}`."
