"""The blocks `audit` and `bundle`: what an auditor gets."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from paretopack.config.types import Block, Text, as_list

AuditTest = Literal[
    "cached-responses", "early-fragment", "inflated-text", "unsalted-warmup", "cut-short", "other-model"
]
_SHOWN_AS = {"other-model": "changed-answers"}  # it holds an endpoint against itself, and not against another's model


def shown_name(test: str) -> str:
    """Summaries and findings keep a test's first name, so that every release can verify them."""
    return _SHOWN_AS.get(test, test)


def _by_stored_name(explained: dict[str, str]) -> dict[str, str]:
    for stored, shown in _SHOWN_AS.items():
        if stored in explained and shown in explained:
            raise ValueError(f"{stored} is the older name of {shown}. Give only one of them.")
    stored_as = {shown: stored for stored, shown in _SHOWN_AS.items()}
    return {stored_as.get(test, test): why for test, why in explained.items()}


class Audit(Block):
    """The audit tests. Those that only read the evidence always run."""

    cached_responses: bool = Field(False, description="Also send repeated prompts, in a short run of its own.")
    explained: Annotated[dict[Literal[AuditTest, "changed-answers"], Text], AfterValidator(_by_stored_name)] = Field(
        {}, description="By test: why its finding is innocent. It is then a warning, published with these words."
    )


def _mark(value: str) -> str:
    if not re.fullmatch(r"mark-[0-9a-f]{10}", mark := value.strip().lower()):
        raise ValueError("Give the mark from the message, such as mark-0123456789, and never the value itself.")
    return mark


class Bundle(Block):
    """What the bundle holds."""

    responses: bool | None = Field(
        None, description="`false` leaves the texts out, and keeps timings and counts. Absent: unless data is `gated`."
    )
    not_secret: Annotated[
        list[Annotated[str, AfterValidator(_mark)]], BeforeValidator(as_list, json_schema_input_type=str | list[str])
    ] = Field([], description="False alarms of the scan for secrets: the marks that its messages give.")
