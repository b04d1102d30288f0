"""Whose judge a reproduction asks. A bundle's own is used only with trust, and never with a variable that it names."""

from collections.abc import Iterator
from typing import Any

from paretopack.base.errors import InputError
from paretopack.bundle.rerun_config import without_variables
from paretopack.config.accuracy import AccuracyDataset
from paretopack.config.types import merged

Data = dict[str, Any]
# What is asked and how it is read. None of it names an address, a program or a variable.
_HARMLESS = """model api stream extra_body template system passing failing max_ungraded sampling revision concurrency
timeout_s"""


def needs_trust(dataset: AccuracyDataset, own: Data) -> bool:
    """`own` is the auditor's block `judge`."""
    return bool(dataset.judge and not own.get("url"))


def for_auditor(theirs: Data, own: Data) -> Data:
    """The caller has made sure of trust, where `own` has no URL."""
    block = {name: theirs[name] for name in _HARMLESS.split()}
    if not own.get("url"):
        if any("$" in url for url in theirs["url"]):
            raise InputError("The URL of the bundle's judge names a variable. Give your own `judge` with --with.")
        block |= {"url": theirs["url"], "start": theirs["start"], "headers": without_variables(theirs["headers"])}
    return dict(merged(block, own))


def trusted_parts(dataset: AccuracyDataset) -> Iterator[tuple[str, str]]:
    if judge := dataset.judge:
        yield f"the answers to {dataset.name} go to the judge at", ", ".join(judge.url)
        if judge.start:
            yield f"the start of {dataset.name}'s judge", judge.start.run
