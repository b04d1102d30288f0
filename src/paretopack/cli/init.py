"""`paretopack init`."""

import json
import os
import random
import re
from pathlib import Path

from pydantic import ValidationError

from paretopack.base import files, text
from paretopack.base.console import printable
from paretopack.base.errors import InputError, ParetopackError
from paretopack.config import urls
from paretopack.config.benchmark import Counting
from paretopack.config.endpoint import Endpoint
from paretopack.config.schema import SCHEMA_FILE, schema_bytes
from paretopack.datasets.synthetic import generated_prompt
from paretopack.loadgen.apis import api_named
from paretopack.simulator.answers import TOKENIZER
from paretopack.system.discovery import Discovery, discover
from paretopack.system.facts import Description
from paretopack.system.locality import is_this_machine
from paretopack.system.stated import stated_slots

_STARTER_FILE = "starter-prompts.jsonl"
_STARTER_PROMPTS, _STARTER_BATCH = 32, 8
_FLAGS = {
    "endpoint.api_key_env or endpoint.headers": "--api-key-env",
    "endpoint.model": "--model",
    "endpoint.proxy": "--proxy",
    "endpoint.ca_file": "--ca-file",
}
_USUAL_HIGHEST, _MOST_HIGHEST = 64, 256  # concurrencies, for a first look
_HEAD = """\
# yaml-language-server: $schema={schema}
# Written for {framework}. Relative paths start at this file's folder.
name: {name}  # of the system, in reports and comparisons

endpoint:
  url: {url}
  model: {model}
  api: {api}"""
_FOR_TOKENS = """  # chat, completions, messages or responses
  {access}{extra_body}

benchmark:
  # Output is counted with it, so it must be the served model's own: a Hugging Face name, or a folder.
  # For a closed model, `server` takes the server's counts, and {{name: NAME, stand_in: true}} uses another's.
  tokenizer: {tokenizer}
  {sampling}
  # Generated prompts, to start with. Figures hold for the prompts used, so put in your own:
  # JSONL, JSON, CSV, text or Parquet; a file, a URL with its sha256, or hf://owner/name.
  performance: {{source: {starter}, prompt: prompt}}
  # accuracy:
  #   - {{source: questions.jsonl, prompt: question, answer: answer, scorer: contains, target: 0.8}}

sweep:
  max_concurrency: {highest}
  min_duration_s: 30  # a first look; without it, each point takes the rules' 10 or 20 minutes

# submission:
#   organization: Acme
#   signing_key: keys/acme  # from `paretopack keygen keys/acme`; absent, one is made for you
#   model: {{precision: FP8, link: "https://example.org/weights"}}
"""
_FOR_SAMPLES = """
  {access}

benchmark:
  # Generated texts, to start with. Figures hold for the texts used, so put in your own:
  # JSONL, JSON, CSV, text or Parquet; a file, a URL with its sha256, or hf://owner/name.
  performance: {{source: {starter}, prompt: prompt, {batch}}}

sweep:
  points: [1, 4, 16]  # concurrencies. 1 is SingleStream
  offline: dedicated  # Offline: all at once
  min_duration_s: 30
  # search: rate  # Server: the highest arrival rate that meets the SLO

# slo: {{latency_s: 200ms}}
# cost: {{per_hour: 2.50}}
"""


def write_config(
    url: str,
    model: str | None,
    api_key_env: str | None,
    tokenizer: str | None,
    path: Path,
    *,
    api: str | None = None,
    proxy: str | None = None,
    ca_file: str | None = None,
) -> None:
    url = url if "://" in url.partition("?")[0] else f"http://{url}"
    given = _endpoint(url=url, model=model, api_key_env=api_key_env, api=api, proxy=proxy, ca_file=ca_file)
    try:
        proven = discover(given)
    except ParetopackError as error:
        for key, flag in _FLAGS.items():
            error.message = error.message.replace(key, flag)
        raise
    endpoint, found = proven.endpoint, proven.found
    if tokenizer and os.path.exists(tokenizer):
        tokenizer = os.path.join(".", os.path.relpath(tokenizer, path.parent))
    work = api_named(endpoint.api).work
    tokenizer = None if work else tokenizer or _tokenizer_for(found, path.parent)
    has_documents = work is not None and work.needs == "documents"
    starter = f"starter-{work.sample}s.jsonl" if work else _STARTER_FILE
    rows = _STARTER_PROMPTS * (_STARTER_BATCH if work and not has_documents else 1)
    shown_url, unwritten = _with_own_variables(endpoint.url[0], "ENDPOINT")
    access, of_the_proxy = _access(endpoint, path.parent)
    host = urls.split(endpoint.url[0]).host
    content = (_HEAD + (_FOR_SAMPLES if work else _FOR_TOKENS)).format(
        schema=SCHEMA_FILE,
        framework=printable(found.framework or "a server that does not name itself"),
        name=_quoted(text.slug(found.model.rpartition("/")[2] if is_this_machine(host) else host.replace(".", "-"))),
        url=_quoted(shown_url),
        model=_quoted(found.model),
        access=access,
        api=endpoint.api,
        **_request_settings(proven),
        tokenizer=_quoted(tokenizer or Counting.SERVER),
        starter=starter,
        batch="documents: documents" if has_documents else f"batch_size: {_STARTER_BATCH}",
        highest=_highest(found),
    )
    _write_companions(path.parent / starter, rows, has_documents)
    files.write_bytes(path, content.encode())
    print(printable(f"POST {proven.answer.path} answered."))
    print(printable(f"Wrote {path} for {found.model}, with {starter} and {SCHEMA_FILE} beside it."))
    if not (tokenizer or work):
        print("The model's name does not tell its tokenizer. Until you set benchmark.tokenizer, the server counts.")
    for variable, what in unwritten.items():
        print(printable(f"The URL's {what} was not written. Export it as {variable}."))
    for variable in of_the_proxy:
        print(f"The proxy's password was not written. Export it as {variable}.")
    print(f"Next: paretopack plan {path}, then paretopack run {path}")


def _highest(found: Description) -> str:
    slots = stated_slots(found.settings)
    if slots is None:
        return f"{_USUAL_HIGHEST}  # seven points up to here; or list `points`"
    return f"{min(slots, _MOST_HIGHEST)}  # the server runs {slots} at once, and more would only wait; or list `points`"


def _access(endpoint: Endpoint, folder: Path) -> tuple[str, dict[str, str]]:
    """The lines on how the endpoint is reached, and the variable of a password that was typed for the proxy."""
    lines, unwritten = ["# api_key_env: MY_API_KEY  # its name, not the key"], dict[str, str]()
    if endpoint.api_key_env:
        lines = [f"api_key_env: {endpoint.api_key_env}"]
    elif endpoint.headers:
        lines = [f"headers: {json.dumps(endpoint.headers)}"]
    if endpoint.proxy:
        shown, unwritten = _with_own_variables(endpoint.proxy, "PROXY")
        lines.append(f"proxy: {_quoted(shown)}")
    if endpoint.ca_file:
        lines.append(f"ca_file: {_quoted(os.path.relpath(endpoint.ca_file, folder))}")
    return "\n  ".join(lines), unwritten


def _request_settings(proven: Discovery) -> dict[str, str]:
    if not api_named(proven.endpoint.api).asks_usage:  # many of these APIs' models refuse a temperature
        return {"extra_body": "", "sampling": "sampling: {max_tokens: 1024}  # reasoning counts toward it"}
    usage = "stream_options: {include_usage: true}"
    why = "\n  # Has the server send its own token counts, which are compared with the tokenizer's.\n  "
    if proven.limit != "max_tokens":  # OpenAI's reasoning models, which refuse a temperature too
        extra_body = f"{why}extra_body: {{{usage}, {proven.limit}: 1024}}"
        return {"extra_body": extra_body, "sampling": "# sampling: {temperature: 0}"}
    return {
        "extra_body": f"{why}{'' if proven.found.framework else '# '}extra_body: {{{usage}}}",
        "sampling": "sampling: {max_tokens: 128, temperature: 0}",
    }


def _with_own_variables(url: str, prefix: str) -> tuple[str, dict[str, str]]:
    """The URL with a plain name for each secret that was typed into it, and what each of those names stands for."""
    named: dict[str, str] = {}

    def name(match: re.Match[str]) -> str:
        variable = f"{prefix}_{text.slug(match[2] or 'password').upper().replace('-', '_')}"
        variable += f"_{len(named) + 1}" if variable in named else ""
        named[variable] = match[2] or "password"
        return f"{match[1] or ''}${{{variable}}}"

    return re.sub(r"([?&]([^=&]+)=)?\$\{PARETOPACK_\w+\}", name, url), named


def _endpoint(**data: str | None) -> Endpoint:
    try:
        return Endpoint.model_validate(data, context={"folder": Path.cwd(), "lifted": []})
    except ValidationError as error:
        raise InputError("\n".join(e["msg"].removeprefix("Value error, ") for e in error.errors())) from None


def _quoted(value: str) -> str:
    return json.dumps(printable(value), ensure_ascii=False)


def _tokenizer_for(found: Description, folder: Path) -> str | None:
    if found.simulated:
        files.write_json(folder / "simulator-tokenizer" / "tokenizer.json", TOKENIZER)
        return "./simulator-tokenizer"
    name = found.model.partition("@")[0]
    return name if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and not name.endswith(".gguf") else None


def _write_companions(starter: Path, size: int, with_documents: bool) -> None:
    files.write_bytes(starter.parent / SCHEMA_FILE, schema_bytes())
    if not starter.exists():
        rng = random.Random(0)
        rows: list[dict[str, object]] = [{"prompt": generated_prompt(rng, 12).text} for _ in range(size)]
        for row in rows if with_documents else ():
            row["documents"] = [generated_prompt(rng, 60).text for _ in range(_STARTER_BATCH)]
        files.write_bytes(starter, "".join(json.dumps(row) + "\n" for row in rows).encode())
