"""A run's key: the digest of what was measured, and of nothing else.

Paths, credentials, time-outs, disclosures, the package's version and all of accuracy stay out.
An option that is unset or empty stays out too, so adding one in a later release moves no key.
"""

import os
import re
from typing import Any

from paretopack.base import secrets
from paretopack.base.files import sha256_json
from paretopack.config import client_defaults, urls
from paretopack.config.datasets import READING, Dataset
from paretopack.config.sampling import Sampling
from paretopack.config.seeds import SeedSet
from paretopack.config.sut import Sut
from paretopack.datasets.facts import DatasetFacts
from paretopack.loadgen.apis import api_named
from paretopack.loadgen.requests import with_limit
from paretopack.plan.model import Plan
from paretopack.plan.spec import PointSpec, Role
from paretopack.system.settings import ServerSettings

# Raise it when the same config would send other requests, or time them otherwise.
PROTOCOL = 1

_IN_WORDS = {
    "protocol": "the way paretopack measures",
    "model": "the model",
    "api": "the API",
    "proxy": "the proxy",
    "stream": "streaming",
    "fresh_salts": "the salts",
    "request": "the sampling or the request's fields",
    "headers": "the headers",
    "dataset": "the performance prompts",
    "seeds": "the seeds",
    "load": "the duration or the passes",
    "warmup_requests": "the warm-up",
    "server": "the server's settings or files",
    "system": "the system's identity",
    "engine": "the engine",
    "overrides": "client.overrides",
    "attempt": "the attempt",
    "rate_limit": "the rate limit that held it back",
    "replay": "the replay",
    "adopted": "the adopted folder",
    "probes": "the probes",
    "questions": "the accuracy datasets",
}
# Settings of the reference client and its scorers that say how to get a result, and not what it is.
_INCIDENTAL = re.compile(r"timeout|workers|log_level|verbose|_url$|_port$|_path$|_executable$|_token$|_key$")
_OF_THE_BENCHMARK = ("stream", "fresh_salts", "dataset", "seeds", "load", "warmup_requests", "engine", "overrides")
_NOT_FOR_PROBES = {*Sampling.model_fields, "stream_options", "logprobs", "top_logprobs"} - {"chat_template_kwargs"}


def request_fields(config: Sut, changes: Sampling | None = None) -> dict[str, Any]:
    """What the user asks to have in each request: for performance, or with an accuracy dataset's `changes`."""
    fields = config.benchmark.sampling.model_dump(exclude_none=True) | config.endpoint.extra_body
    if changes is None:
        dataset = config.benchmark.performance
        fields |= {"max_tokens": dataset.synthetic.output_tokens[1]} if dataset.synthetic else {}
        fields |= {"ignore_eos": True} if dataset.forces_lengths else {}
    return fields | (changes.model_dump(exclude_none=True) if changes else {})


def dataset_identity(dataset: Dataset, facts: DatasetFacts) -> dict[str, Any]:
    include = READING | ({"samples"} if dataset.synthetic else set())
    reading = dataset.model_dump(mode="json", include=include, exclude_none=True)
    if dataset.is_trace:
        reading["trace"] = {"replayed": True} | dataset.trace_settings.model_dump(exclude_defaults=True)
    reading["inputs"] = {
        name: one.model_dump(mode="json", exclude_defaults=True) for name, one in dataset.inputs.items()
    }
    content = {"sha256": facts.sha256 or None, "images_sha256": facts.images_sha256}
    return _given({**content, **reading, "agentic": dataset.is_agentic or None})


def adoption_facts(plan: Plan, spec: PointSpec, folder_sha256: str) -> dict[str, Any]:
    """The datasets are here because the folder is matched with them as it is adopted."""
    return {
        "adopted": folder_sha256,
        "load": {"concurrency": spec.concurrency, "kind": "agentic" if spec.is_agentic else spec.kind},
        "dataset": dataset_identity(plan.config.benchmark.performance, plan.performance),
        "questions": [answer_ids(plan.config, index, facts)[0] for index, facts in enumerate(plan.accuracy)],
    }


def run_facts(config: Sut, spec: PointSpec, seeds: SeedSet, performance: DatasetFacts) -> dict[str, Any]:
    facts = _point_facts(config, spec, seeds, performance)
    if spec.role is not Role.FINGERPRINT:
        return facts
    assert config.fingerprint
    own = {"request": probe_fields(config), "probes": config.fingerprint.model_dump(exclude={"max_tokens"})}
    return {name: value for name, value in facts.items() if name not in _OF_THE_BENCHMARK} | own


def probe_fields(config: Sut) -> dict[str, Any]:
    """Of the fingerprint's requests. `extra_body` stays, since it may choose a gateway's provider."""
    assert config.fingerprint
    template = config.benchmark.sampling.model_dump(include={"chat_template_kwargs"}, exclude_none=True)
    fields = {n: v for n, v in (template | config.endpoint.extra_body).items() if n not in _NOT_FOR_PROBES}
    return with_limit(fields | {"temperature": 0}, config.fingerprint.max_tokens)


def _point_facts(config: Sut, spec: PointSpec, seeds: SeedSet, performance: DatasetFacts) -> dict[str, Any]:
    endpoint = config.endpoint
    return _given(
        {
            "protocol": PROTOCOL,
            "model": endpoint.model,
            "api": endpoint.spoken,
            "proxy": endpoint.proxy and urls.root(endpoint.proxy),
            "stream": None if endpoint.stream else False,
            "fresh_salts": (config.client.fresh_salts and config.benchmark.is_agentic) or None,
            "request": request_fields(config),
            "headers": {n.lower(): v for n, v in endpoint.headers.items() if not secrets.REFERENCE.search(v)},
            "dataset": dataset_identity(config.benchmark.performance, performance),
            "seeds": seeds.seeds,
            "load": {
                "concurrency": spec.concurrency,
                "min_duration_s": float(spec.min_duration_s),
                "min_passes": spec.min_passes,
                **_given({"rate": spec.load.rate, "gap_cv": spec.load.gap_cv, "speed": spec.load.speed}),
                **_given({"offline": spec.role is Role.OFFLINE or None, "steady_window": spec.steady_window or None}),
            },
            "warmup_requests": spec.warmup_requests,
            "server": _server_facts(spec.server) if spec.server else None,
            "system": _identity(config, spec),
            "engine": config.engine,
            "overrides": essential(config.client.overrides) if config.engine == "reference" else None,
            "attempt": spec.attempt,
            "replay": spec.replay.model_dump() if spec.replay else None,
        }
    )


def answer_ids(config: Sut, index: int, facts: DatasetFacts) -> list[str]:
    """Names for the answers to one accuracy dataset: by its file and, where known, by its prompts.

    Either one matches, so correcting a right answer in the file asks no question again.
    """
    dataset = config.benchmark.accuracy[index]
    fields = request_fields(config, dataset.sampling)
    names = [dataset_identity(dataset, facts), facts.prompts_sha256]
    if dataset.client_scores:  # the score is then part of the run
        scoring = essential(dataset.model_dump(include={"answer", "scorer", "extractor", "repeats", "options"}))
        names = [dataset_identity(dataset, facts) | scoring | {"answer": dataset.answer_column}]
        options = essential(client_defaults.changed_options(dataset.scorer, dataset.options))
        if options != scoring.get("options", {}):  # writing out a default asks no question again
            plain = _given(scoring | {"options": options, "answer": dataset.answer_column})
            names.append(dataset_identity(dataset, facts) | plain)
    repeats = [dataset.repeats] * (dataset.repeats > 1 and not dataset.client_scores)
    return [sha256_json([name, fields, *repeats])[:16] for name in names if name]


def differing(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [name for name in {**new, **old} if old.get(name) != new.get(name)]


def in_words(names: list[str]) -> str:
    return " and ".join(_IN_WORDS.get(name, name) for name in names)


def _identity(config: Sut, spec: PointSpec) -> dict[str, Any]:
    if config.system.id:
        return {"id": config.system.id}
    if spec.server:
        return {"launched": True}  # the start command, which is among the server's facts
    return {"urls": sorted(map(urls.base_url, config.endpoint.url))}


def _server_facts(server: ServerSettings) -> dict[str, Any]:
    return _given(
        {
            "start": server.start,
            "env": {name: value for name, value in server.env.items() if not secrets.looks_secret(name)},
            "files": sorted([os.path.basename(name), digest] for name, digest in server.files.items()),
        }
    )


def essential(settings: dict[str, Any]) -> dict[str, Any]:
    """Less what only says how to get a result."""
    kept = {name: value for name, value in settings.items() if not _INCIDENTAL.search(name)}
    return _given({name: essential(value) if isinstance(value, dict) else value for name, value in kept.items()})


def _given(facts: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if value not in (None, {}, [])}


def with_usage(config: Sut, body: dict[str, Any]) -> dict[str, Any]:
    asks = api_named(config.endpoint.api).asks_usage if config.endpoint.stream and config.needs_usage else {}
    return body | {name: value for name, value in asks.items() if name not in body}


def request_body(config: Sut, model: str, changes: Sampling | None = None) -> dict[str, Any]:
    """The fields as they are sent. A key has them as they were asked for, so the limit's name does not move it."""
    body = {"model": model, "stream": config.endpoint.stream, **request_fields(config, changes)}
    if config.engine == "builtin":
        body = with_usage(config, body)
    if config.engine == "reference" and config.endpoint.api == "chat" and "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")  # as that client sends it
    if changes:
        return with_limit(body, changes.max_tokens)
    synthetic = config.benchmark.performance.synthetic
    return with_limit(body, synthetic.output_tokens[1] if synthetic else None)
