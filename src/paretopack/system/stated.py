"""What a server says of its own settings, so that a restart with other ones shows."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from paretopack.base import files, secrets
from paretopack.system.facts import Description

_JSON_ROUTES = {"llamacpp": ["/props"], "sglang": ["/server_info", "/get_server_info"]}
_VLLM_METRIC = "vllm:cache_config_info"
_DEEPEST = 4
# These change from start to start, or say where the server listens and what it logs.
_INCIDENTAL = re.compile(
    r"media_marker|is_sleeping|build_info|version|status|random_seed|internal_states|engine|kv_events|log_.*|ssl_.*"
    r"|(.*_)?(host|ports?|addr|ip|urls?|endpoint|command|pid|timestamp|startup_times?|dir|folder)"
)
# These follow from the memory that was free at the start, so they vary a little.
_MEASURED = re.compile(r"num_[cg]pu_blocks|kv_cache_(size_tokens|max_concurrency)|max_(total_num_tokens|req_input_len)")
_MEASURED_TOLERANCE = 0.1
_PLAIN = re.compile(r"[\w.,+ -]{0,48}")


def stated_settings(owner: str, model: dict[str, Any], page: Callable[[str], str], hidden: list[str]) -> dict[str, str]:
    """`model` is its entry in the list of models, and `page` gives the text at a route, or none."""
    listed = ("root", "max_model_len") if owner in ("vllm", "sglang") else ()
    said: dict[str, Any] = {name: model[name] for name in listed if name in model}
    if owner == "vllm":
        said |= _cache_config(page("/metrics"))
    for route in _JSON_ROUTES.get(owner, []):
        with contextlib.suppress(ValueError, TypeError, RecursionError):
            said |= json.loads(page(route))
            break
    return {name: _shown(value, hidden) for name, value in _flattened(said, "")}


def _cache_config(metrics: str) -> dict[str, str]:
    from prometheus_client.parser import text_string_to_metric_families

    with contextlib.suppress(ValueError):
        line = min(line for line in metrics.splitlines() if line.startswith(_VLLM_METRIC + "{"))
        return next(iter(text_string_to_metric_families(line))).samples[0].labels
    return {}


def _flattened(said: dict[str, Any], lead: str) -> Iterator[tuple[str, Any]]:
    for name, value in said.items():
        if _INCIDENTAL.fullmatch(name) or secrets.looks_secret(name) or not _PLAIN.fullmatch(name[:48]):
            continue
        if isinstance(value, dict) and lead.count(".") < _DEEPEST:
            yield from _flattened(value, f"{lead}{name}.")
        else:
            yield lead + name[:96], value


def _shown(value: Any, hidden: list[str]) -> str:
    """Only a digest is kept of a path, a template or other text that could hold something private."""
    if not isinstance(value, str):
        value = f"{value:.6g}" if isinstance(value, float) else json.dumps(value).strip("[]")
    plain = _PLAIN.fullmatch(value) and secrets.redact(value, hidden) == value and not re.search(r"[^\W_]{24}", value)
    return value if plain else f"#{files.sha256_json(value)[:8]}"


def changes(before: list[Description], after: list[Description]) -> list[str]:
    """In words. A setting that only one side states is no change: that is another version, or an older run."""
    said = []
    for name in dict.fromkeys(name for endpoint in after for name in endpoint.settings):
        old, new = (sorted({e.settings[name] for e in side if name in e.settings}) for side in (before, after))
        if old and old != new and not (_MEASURED.fullmatch(name) and _are_close(old + new)):
            told = "" if any(one.startswith("#") for one in old + new) else f" from {_listed(old)} to {_listed(new)}"
            said.append(f"`{name}` changed{told}")
    return said


def _listed(values: list[str]) -> str:
    return " and ".join(value or "nothing" for value in values)


def _are_close(values: list[str]) -> bool:
    with contextlib.suppress(ValueError):
        return min(map(float, values)) >= (1 - _MEASURED_TOLERANCE) * max(map(float, values))
    return False


def stated_slots(settings: dict[str, str]) -> int | None:
    """How many requests the server runs at once. llama.cpp and SGLang say so."""
    said = (settings.get(name, "") for name in ("total_slots", "max_running_requests"))
    return next((int(value) for value in said if value.isdecimal() and int(value)), None)
