"""Mistakes that span the blocks of a config, each of which is sound in itself."""

from collections.abc import Iterator

from paretopack.base import placeholders
from paretopack.base.text import suggestion
from paretopack.config import client_defaults, urls
from paretopack.config.benchmark import Counting
from paretopack.config.datasets import Dataset
from paretopack.config.endpoint import BUILT_IN_VARIABLES
from paretopack.config.sampling import Sampling
from paretopack.config.sut import Sut
from paretopack.config.sweep import RunSettings
from paretopack.config.yaml_reader import Location
from paretopack.loadgen.apis import NAMES as API_NAMES
from paretopack.loadgen.apis import api_named

Problem = tuple[Location, str]
_NOT_SENT = ("stop", "ignore_eos")
_FORMS_OF_OURS = ("system", "messages", "images", "synthetic", "documents", "batch_size", "audio", "inputs", "outputs")
_COMPLETIONS_ONLY = ("min_tokens", "skip_special_tokens")
# Settings of the reference client that a result discloses from the config's own keys.
_NOT_OVERRIDDEN = {
    "model_params.name": "endpoint.model",
    "model_params.tokenizer_name": "benchmark.tokenizer",
    "endpoint_config.endpoints": "endpoint.url",
    "endpoint_config.api_type": "endpoint.api",
    "settings.load_pattern.target_concurrency": "sweep.points",
    "report_dir": "output",
    "datasets.name": "the dataset's `name` or `predefined`",
    "datasets.path": "the dataset's `source`",
    "datasets.parser": "the dataset's `prompt`, `template` or `tokens`",
    "datasets.accuracy_config.eval_method": "the dataset's `scorer`",
    "datasets.accuracy_config.extractor": "the dataset's `extractor`",
    "datasets.accuracy_config.ground_truth": "the dataset's `answer`",
    "datasets.accuracy_config.num_repeats": "the dataset's `repeats`",
    "datasets.accuracy_config.extras": "the dataset's `options`",
}


def conflicts(config: Sut) -> Iterator[Problem]:
    yield from _for_the_reference_client(config) if config.engine == "reference" else _for_the_builtin_engine(config)
    if config.benchmark.is_agentic and config.sweep.offline:
        yield ("sweep", "offline"), "An agentic curve has no Offline result. Remove this."
    if not config.endpoint.url and not config.server:
        yield ("endpoint", "url"), "Give a URL. Only with `server.start` can it be `reported`."
    if config.server and config.server.side_by_side and any("{port}" not in url for url in config.endpoint.url):
        yield ("server", "side_by_side"), "Two runs cannot share a fixed port. Write {port} in endpoint.url."
    if config.system.capture_via and config.system.capture != "auto":
        yield ("system", "capture_via"), "This says where to capture. Remove `system.capture`."
    if config.benchmark.tokenizer.counting is not Counting.OWN:
        needs = ["The reference client"] if config.engine == "reference" else []
        needs += [f"{one.name} holds token ids, so it" for one in datasets_by_place(config).values() if one.tokens]
        if needs:
            yield ("benchmark", "tokenizer"), f"{needs[0]} needs the model's own tokenizer. Name it here."
    yield from _load(config)
    yield from _trace(config)
    runs: dict[Location, RunSettings] = {("sweep", "points", n): point for n, point in enumerate(config.sweep.points)}
    runs |= {("sweep", *place): settings for place, settings in config.sweep.extras.items()}
    runs |= {("sweep", "offline"): config.sweep.offline} if config.sweep.offline else {}
    yield from _own_servers(config, runs)
    yield from _deployment(config, ("deployment",), RunSettings())
    for location, settings in runs.items():
        if settings.deployment != RunSettings().deployment:
            yield from _deployment(config, (*location, "deployment"), settings)
    if config.power and len(config.power.node_types) > max(len(config.system.node_types), 1):
        yield ("power", "node_types"), "There are more entries than in `system.node_types`. Give one for each."


def _own_servers(config: Sut, runs: dict[Location, RunSettings]) -> Iterator[Problem]:
    for place, server in config.sweep.servers.items():
        location = ("sweep", *place)
        if not config.server:
            yield location, "This stands in for the top `server` block, and there is none. Move it there."
        run = runs.get(location[:-1]) or RunSettings(vars=config.sweep.search.vars if config.sweep.search else {})
        known = {*BUILT_IN_VARIABLES, *server.vars, *run.vars, *config.deployment.under(run.deployment).variables()}
        templates = [server.start, server.ready or "", server.stop or "", *server.env.values(), *server.files]
        for name in sorted({name for one in templates for name in placeholders.setting_names(one)} - known):
            yield (
                location,
                f"{{{name}}} has no value here. Add it to `vars`, or write {{{{{name}}}}} for literal braces.",
            )


def _load(config: Sut) -> Iterator[Problem]:
    sweep, slo, endpoint = config.sweep, config.slo, config.endpoint
    if sweep.search and not slo:
        yield ("sweep", "search"), "A search needs limits to meet. Add `slo`, such as {latency_s: 12}."
    if config.benchmark.is_agentic and (sweep.rates or (sweep.search and sweep.search.over == "rate")):
        yield ("sweep", "rates" if sweep.rates else "search"), "Conversations are played only at a fixed concurrency."
    if config.audit.cached_responses and not (sweep.points or sweep.max_concurrency):
        yield ("audit", "cached_responses"), "This test runs at the lowest of `sweep.points`. Add one."
    by_rate: dict[Location, int | None] = {("sweep", *at): run.concurrency for at, run in sweep.extras.items()}
    by_rate |= (
        {("sweep", "search"): sweep.search.concurrency} if sweep.search and sweep.search.over != "concurrency" else {}
    )
    settings = [config.server.start, *config.server.env.values(), *config.server.files] if config.server else []
    if "concurrency" in placeholders.setting_names(" ".join(settings)):
        for location in (location for location, given in by_rate.items() if not given):
            yield location, "The server uses {concurrency}, which a rate leaves open. Give this a `concurrency`."
    if not endpoint.stream:
        for name in ("ttft_s", "tpot_s") if slo else ():
            if getattr(slo, name):
                yield ("slo", name), "An answer that is not streamed has only a latency. Remove this."
        if "stream_options" in endpoint.extra_body:
            yield ("endpoint", "extra_body", "stream_options"), "Servers refuse this without streaming. Remove it."
    if config.benchmark.performance.is_generated:
        key = "synthetic" if config.benchmark.performance.synthetic else "trace"
        for name in ("max_tokens", "ignore_eos"):
            if getattr(config.benchmark.sampling, name) is not None and not config.benchmark.accuracy:
                yield ("benchmark", "sampling", name), f"`performance.{key}` decides this. Remove it here."


def _trace(config: Sut) -> Iterator[Problem]:
    sweep = config.sweep
    if not config.benchmark.performance.is_trace and (sweep.speeds or (sweep.search and sweep.search.over == "speed")):
        yield (
            ("sweep", "speeds" if sweep.speeds else "search"),
            "Only a trace has a speed. Give benchmark.performance `format: trace`.",
        )
    for n, dataset in enumerate(config.benchmark.accuracy):
        if dataset.is_trace:
            yield ("benchmark", "accuracy", n, "format"), "A trace has no right answers. Use it under `performance`."


def datasets_by_place(config: Sut) -> dict[Location, Dataset]:
    found: dict[Location, Dataset] = {("benchmark", "performance"): config.benchmark.performance}
    found |= {("benchmark", "accuracy", n): dataset for n, dataset in enumerate(config.benchmark.accuracy)}
    return found


def _for_the_builtin_engine(config: Sut) -> Iterator[Problem]:
    benchmark, api = config.benchmark, config.endpoint.api
    for location, dataset in datasets_by_place(config).items():
        for form in (form for form in dataset.forms if form not in api_named(config.endpoint.spoken).takes):
            able = " or ".join(name for name in API_NAMES if form in api_named(name).takes)
            key = {"agentic": "format", "image inputs": "inputs"}.get(form, form)
            if form in api_named(api).takes:
                yield (*location, key), f"This dialect cannot send {form}. Remove endpoint.dialect."
            else:
                yield (*location, key), f"The {api} API cannot send this. Set endpoint.api to {able}."
    if not (api_named(api).whole or config.work or config.endpoint.stream):
        yield ("endpoint", "stream"), f"The {api} API always streams. Remove this."
    needs = [
        f"the dataset {dataset.name}"
        for dataset in (benchmark.performance, *benchmark.accuracy)
        if dataset.needs_reference_client
    ]
    needs += ["an official submission"] * config.submission.official
    if needs:
        yield ("client", "engine"), f"The built-in engine will not do for {needs[0]}. Set this to `reference`."


def _for_the_reference_client(config: Sut) -> Iterator[Problem]:
    endpoint, benchmark = config.endpoint, config.benchmark
    only_ours: dict[Location, object] = {
        ("endpoint", "api"): endpoint.api not in ("chat", "completions"),
        ("endpoint", "stream"): not (endpoint.stream or config.work),
        ("endpoint", "proxy"): endpoint.proxy,
        ("sweep", "rates"): config.sweep.rates,
        ("sweep", "search"): config.sweep.search,
        ("benchmark", "performance", "format"): benchmark.performance.is_trace,
        ("client", "fresh_salts"): config.client.fresh_salts,
    }
    for location, dataset in datasets_by_place(config).items():
        only_ours |= {(*location, key): getattr(dataset, key) for key in _FORMS_OF_OURS}
    for location in (location for location, given in only_ours.items() if given):
        yield location, "Only the built-in engine can do this, and this config runs the reference client."
    unsent: dict[Location, object] = {
        ("endpoint", "headers"): endpoint.headers,
        ("endpoint", "ca_file"): endpoint.ca_file,
        # `stream_options` only asks for the server's own token count.
        **{("endpoint", "extra_body", name): name != "stream_options" for name in endpoint.extra_body},
    }
    samplings: dict[Location, Sampling] = {("benchmark", "sampling"): benchmark.sampling}
    samplings |= {("benchmark", "accuracy", n, "sampling"): d.sampling for n, d in enumerate(benchmark.accuracy)}
    assumed = client_defaults.SAMPLING  # every published config.yaml has these, whatever its API
    for location, sampling in samplings.items():
        names = _NOT_SENT + (_COMPLETIONS_ONLY if endpoint.api == "chat" else ("chat_template_kwargs",))
        unsent |= {(*location, name): getattr(sampling, name) not in (None, assumed.get(name)) for name in names}
    for location, given in unsent.items():
        if given:
            yield location, f"The reference client cannot use this with the {endpoint.api} API. Remove it."
    if any(map(urls.has_login, endpoint.url)):
        yield ("endpoint", "url"), "The reference client sends no login. It can send a key: `api_key_env`."
    if any(url.partition("?")[2] for url in endpoint.url):
        yield ("endpoint", "url"), "The reference client drops a URL's query. Only the built-in engine can send one."
    for dataset in (benchmark.performance, *benchmark.accuracy):
        wanted = "completions" if dataset.tokens else "chat"
        if endpoint.api in ("chat", "completions") and endpoint.api != wanted and not dataset.predefined:
            holds = "token ids" if dataset.tokens else "text"
            message = f"{dataset.name} holds {holds}, which the reference client sends only to `{wanted}`. Set that."
            yield ("endpoint", "api"), message
    names_known = ["performance", *(dataset.name for dataset in benchmark.accuracy)]
    changed = config.client.overrides.get("datasets")
    for name in changed if isinstance(changed, dict) else ():
        if name not in names_known:
            yield ("client", "overrides", "datasets", name), f"No such dataset. {suggestion(name, names_known)}"
    for place in _places(config.client.overrides):
        generic = ("datasets", *place[2:]) if place[0] == "datasets" else place
        if instead := _NOT_OVERRIDDEN.get(".".join(generic)):
            yield ("client", "overrides", *place), f"The result would not say what ran. Set {instead} instead."


def _places(block: object, above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for name, value in block.items() if isinstance(block, dict) else ():
        yield (*above, str(name))
        yield from _places(value, (*above, str(name)))


def _deployment(config: Sut, location: Location, settings: RunSettings) -> Iterator[Problem]:
    deployment, node_types = config.deployment.under(settings.deployment), config.system.node_types
    count = max(len(node_types), 1)
    if len(deployment.pools) == 1:
        yield location, "Disaggregated serving has two pools. Give both `prefill` and `decode`."
    if deployment.pools and deployment.disaggregated is False:
        yield location, "There are pools, but `disaggregated` is false. Remove one or the other."
    if deployment.nodes and len(deployment.nodes) != count:
        yield location, f"Give `nodes` as one number for each of the {count} node type(s)."
    elif any(pool.node_type >= count for pool in deployment.pools.values()):
        yield location, f"A pool's `node_type` counts from 0, and there are {count} node type(s)."
    else:
        for index, used in deployment.nodes_by_type().items():
            if index < len(node_types) and used > (node_types[index].number_of_nodes or used):
                yield location, f"This uses {used} nodes of node type {index}, which has fewer. Change one of the two."
