"""The official benchmarks. Each YAML file here is a `benchmark` block, with four further keys.

`api` is the API that it is asked through. `also_official` holds other sampling values that an official run may have.
`former_sampling` holds what an earlier release sent in addition. `published_md5` holds MLCommons' digests of the
tokenizer's vocabulary file, and of a dataset that has no `sha256`, from the `.md5` lists in mlcommons/r2-infra.
"""

import functools
import re
from pathlib import Path
from typing import Any

from paretopack.base.text import suggestion
from paretopack.config.benchmark import Benchmark
from paretopack.config.sampling import Sampling
from paretopack.config.types import as_list, merged
from paretopack.config.yaml_reader import read_yaml

_FOLDER = Path(__file__).parent
NAMES = sorted(path.stem for path in _FOLDER.glob("*.yaml"))
_NAME_PARTS = {
    "llama3_1-8b": ("llama3", "8b"),
    "gpt-oss-120b": ("gptoss", "120b"),
    "deepseek-r1": ("deepseekr1",),
    "kimi-k3": ("kimik3",),
    "qwen3_6-35b-a3b": ("qwen36", "35b"),
    "deepseek-v4_1-flash": ("deepseekv41", "flash"),
}
_WHICH_DATA: tuple[str, ...] = ("source", "predefined", "sha256", "samples")
_WHICH_PROMPT = ("prompt", "template", "tokens", "messages", "synthetic")
_FLAGS = "chat_template_kwargs"


def preset_name(spelled: str) -> str | None:
    """Upstream itself writes both `llama3.1-8b` and `llama3_1-8b`."""
    return next((name for name in NAMES if squashed(name) == squashed(spelled)), None)


def benchmark_served(model: str) -> str | None:
    """The benchmark that a served model's name or path speaks of, if any."""
    return next((name for name, parts in _NAME_PARTS.items() if all(p in squashed(model) for p in parts)), None)


def squashed(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _read(name: str) -> dict[str, Any]:
    data: dict[str, Any] = read_yaml((_FOLDER / f"{name}.yaml").read_text("utf-8"), name).data
    return data


def _block(name: str) -> dict[str, Any]:
    return {key: value for key, value in _read(name).items() if key in Benchmark.model_fields}


def official_benchmark(name: str) -> Benchmark:
    return Benchmark.model_validate(_block(name))


def also_official(name: str) -> Sampling:
    return Sampling.model_validate(_read(name).get("also_official", {}))


def former_sampling(name: str, block: Any) -> Sampling:
    """What an earlier release made of a config's `benchmark`. It also sent a template's flag that was `null`."""
    preset = _read(name)
    changes = block.get("sampling", {}) if isinstance(block, dict) else {}
    return Sampling.model_validate(merged(merged(preset["sampling"], preset.get("former_sampling", {})), changes) or {})


def written_out(benchmark: Benchmark) -> dict[str, Any]:
    """With every key, or the preset would fill in again what the submitter took out."""
    data = benchmark.model_dump(mode="json")
    if benchmark.preset and (flags := data["sampling"][_FLAGS]) is not None:
        data["sampling"][_FLAGS] = dict.fromkeys(_read(benchmark.preset)["sampling"].get(_FLAGS, ())) | flags
    return data


@functools.cache
def official_link(sha256: str) -> str | None:
    """Where the file with this digest is published, if it is a benchmark's."""
    datasets = (_read(name)["performance"] for name in NAMES)
    return next((dataset["link"] for dataset in datasets if dataset.get("sha256") == sha256), None)


def published_md5(name: str, what: str) -> list[str]:
    """`what` is "tokenizer", or a dataset's name. Empty where none is known."""
    return list(_read(name).get("published_md5", {}).get(what, []))


def official_api(name: str) -> str:
    return str(_read(name)["api"])


def with_preset(config: dict[str, Any]) -> dict[str, Any]:
    """The config with its preset, if it names one, written out. Raises ValueError for an unknown name."""
    block = config.get("benchmark")
    changes = {"preset": block} if isinstance(block, str) else block
    if not isinstance(changes, dict) or changes.get("preset") is None:
        return config
    if (name := preset_name(str(changes["preset"]))) is None:
        raise ValueError(f"There is no such preset. {suggestion(str(changes['preset']), NAMES)}")
    preset, api = _block(name), official_api(name)
    benchmark = merged(preset, changes) | {"preset": name}
    benchmark["sampling"] = _without_nulls(benchmark["sampling"], name)
    benchmark["performance"] = _dataset(preset["performance"], changes.get("performance") or {})
    benchmark["accuracy"] = _accuracy(preset, changes)
    if isinstance(changes.get("tokenizer"), dict):
        benchmark["tokenizer"] = {"name": preset["tokenizer"]} | changes["tokenizer"]
    if "targets" not in changes:
        names = [isinstance(d, dict) and d.get("name") for d in as_list(benchmark["accuracy"])]
        if isinstance(data := benchmark["performance"], dict) and str(data.get("format")).lower() == "agentic":
            names.append("performance")  # the inline score, which other prompts do not have
        benchmark["targets"] = [t for t in preset["targets"] if all(name in names for name in t["datasets"])]
    # The API goes with the data: token ids need the one, and text the other.
    own_prompts = isinstance(given := benchmark["performance"], dict) and (given.get("prompt") or given.get("template"))
    defaults = {"endpoint": {} if own_prompts else {"api": api}, "submission": {"model": {"name": name}}}
    return dict(with_defaults(config, defaults), benchmark=benchmark)


def with_defaults(config: Any, defaults: Any) -> Any:
    """Fill in what the config leaves out or blank."""
    if isinstance(config, dict) and isinstance(defaults, dict):
        return config | {key: with_defaults(config.get(key), value) for key, value in defaults.items()}
    return defaults if config is None else config


def _without_nulls(sampling: Any, name: str) -> Any:
    """Less what `null` takes out. A key that no preset knows stays, so that a mistake in it is still told."""
    if not isinstance(sampling, dict):
        return sampling
    if (flags := sampling.get(_FLAGS)) and isinstance(flags, dict):
        own = former_sampling(name, None).chat_template_kwargs or {}
        kept = {flag: value for flag, value in flags.items() if value is not None or flag not in own}
        sampling = sampling | {_FLAGS: kept or None}
    return {key: value for key, value in sampling.items() if value is not None or key not in Sampling.model_fields}


def _is_removed(value: Any) -> bool:
    return value is None or value is False


def _dataset(official: dict[str, Any], changes: Any) -> Any:
    changes = {"source": changes} if isinstance(changes, str) else changes
    if not isinstance(changes, dict):
        return changes
    # Whether a file is the official one is for the compliance checks to say, so another file can be tried.
    dropped = _WHICH_DATA if any(map(changes.get, ("source", "predefined", "synthetic"))) else ()
    # Only a file that cannot be told by its digest keeps the link.
    dropped += ("link",) if dropped and (official.get("sha256") or official.get("predefined")) else ()
    if any(changes.get(key) for key in _WHICH_PROMPT) or str(changes.get("format")).lower() == "trace":
        official = {key: value for key, value in official.items() if key not in (*_WHICH_PROMPT, "format")}
        if dropped and not changes.get("tokens"):
            official = {}  # other data altogether, which must not go by the official name
    return merged({key: value for key, value in official.items() if key not in dropped}, changes)


def _accuracy(preset: dict[str, Any], changes: dict[str, Any]) -> Any:
    """A list replaces the preset's datasets. Blocks under their names change them. `null` takes one out, or all."""
    given, names = changes.get("accuracy", {}), [dataset["name"] for dataset in preset["accuracy"]]
    if _is_removed(given):
        return []
    by_name = isinstance(given, dict) and all(isinstance(one, dict) or _is_removed(one) for one in given.values())
    for name in given if by_name else ():
        if name not in names:
            raise ValueError(f"The preset has no accuracy dataset '{name}'. {suggestion(str(name), names)}")
    if not isinstance(given, dict) or not set(given) <= set(names):
        return given
    performance = changes.get("performance")
    source = performance.get("source") if isinstance(performance, dict) else performance
    datasets = []
    for dataset in preset["accuracy"]:
        if _is_removed(given.get(dataset["name"], {})):
            continue
        if source and dataset.get("source") and dataset["source"] == preset["performance"].get("source"):
            dataset = _dataset(dataset, source)  # one file serves both
        datasets.append(_dataset(dataset, given.get(dataset["name"]) or {}))
    return datasets
