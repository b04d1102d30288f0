"""Errors as an auditor reads them.

An error gives its cause in one sentence, and then a remedy for the owner of the config and the run store. An auditor
owns neither, and can only use the options of `reproduce`, or ask the submitter.
"""

import contextlib
import os
import re
from collections.abc import Iterator

from paretopack.base.errors import ParetopackError

_REPRODUCING = "PARETOPACK_REPRODUCING"  # in the environment, so that it reaches every job
_BREAK = re.compile(r"(?<=[^.\s]\.) +(?=[A-Z`])")
_KEY = r"(?<![\w/.-])({})\.(?!(log|yaml|json|py)\b)[a-z_]+"
_OPTIONS = {"endpoint.model": "--model", "endpoint.api_key_env": "--api-key-env", "`output`": "--output"}
_OF_THE_STORE = r"`attempt`|from a backup"
_REPLACED = (
    (_OF_THE_STORE, "To measure again, give --output a new folder."),
    (r"as (its|the dataset's) `source`", "Then give the file with --data."),
    (r"`(sha256|revision|subset|split)`", "Ask the submitter for the file, and give it with --data."),
    (
        _KEY.format("benchmark|sweep|submission") + r"|endpoint\.(api|stream|extra_body)\b|`(samples|replay)`",
        "A reproduction keeps the bundle's settings. Check your endpoint and --model, or ask the submitter.",
    ),
)
_OWN_KEY = re.compile(_KEY.format("endpoint|server|system|client|audit") + r"|max_error_rate|`server` block")
_WITH = "Such a key goes in a YAML file that you give with --with."


def cause_of(message: str) -> str:
    """Less its remedies. Each line is an error of its own."""
    return "\n".join(_BREAK.split(line)[0] for line in message.splitlines())


def is_reproducing() -> bool:
    return bool(os.environ.get(_REPRODUCING))


def worded(message: str) -> str:
    """For whoever runs this command."""
    return _for_reproduce(message) if is_reproducing() else message


def _for_reproduce(message: str) -> str:
    lines = []
    for line in message.split("\n"):
        cause, *rest = _BREAK.split(line)
        lines.append(" ".join([cause, *dict.fromkeys(map(_remedy, rest))]))
    told = "\n".join(lines)
    return (
        f"{told}\n  {_WITH}"
        if _OWN_KEY.search(told) and "--with" not in told and "--trust-bundle" not in told
        else told
    )


def _remedy(sentence: str) -> str:
    for pattern, instead in _REPLACED:
        if re.search(pattern, sentence):
            return instead
    for key, option in _OPTIONS.items():
        sentence = sentence.replace(key, option)
    return sentence


@contextlib.contextmanager
def for_a_reader() -> Iterator[None]:
    """For a command that reads what may be anyone's result, and measures nothing."""
    try:
        yield
    except ParetopackError as error:
        cause, *rest = _BREAK.split(error.message)
        kept = ("Get a whole copy from whoever made it." if re.search(_OF_THE_STORE, one) else one for one in rest)
        error.message = " ".join([cause, *kept])
        raise


@contextlib.contextmanager
def for_reproduce() -> Iterator[None]:
    """Rewords what this process and its jobs say within the block, and the error that ends it."""
    os.environ[_REPRODUCING] = "1"
    try:
        yield
    except ParetopackError as error:
        error.message = _for_reproduce(error.message)
        raise
    finally:
        del os.environ[_REPRODUCING]
