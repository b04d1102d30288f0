"""The top of the report: which results can be compared, and how far each can be trusted."""

import re
from dataclasses import dataclass
from typing import Any

from paretopack.base.text import count

_SIGNATURES = {"failed": "Signature FAILED"}
_TONES = {"official": "good", "unofficial": "warn", "partial": "bad"}
# Free text cannot prove a simulation, so these words only raise the question.
_OF_NO_MODEL = re.compile(r"(?i)simulat|emulat|\b(mock|fake|dummy|stub|made.up|no (real )?(model|gpu|hardware))")


@dataclass(frozen=True)
class Row:
    place: int
    result: dict[str, Any]  # as `page_data` gives it

    @property
    def is_altered(self) -> bool:
        return bool(self.result["signature"]) and self.result["signature"]["state"] == "failed"

    @property
    def doubts(self) -> list[str]:
        """The notes which suggest that no model ran, of a result that is not marked so."""
        return [] if self.result["simulated"] else list(filter(_OF_NO_MODEL.search, self.result["notes"]))

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self.doubts, *self.result["notes"]]))

    @property
    def invalid(self) -> int:
        return sum(bool(point["problems"]) for point in self.result["points"])

    @property
    def badges(self) -> list[tuple[str, str]]:
        """Each with its tone."""
        status, signature = self.result["status"], self.result["signature"]
        found = [(status.capitalize(), _TONES.get(status, "plain"))]
        if self.result["simulated"] or self.doubts:
            found.append(("May be simulated" if self.doubts else "Simulated", "bad"))
        if self.invalid:
            found.append((count(self.invalid, "invalid run"), "bad"))
        if signature:
            state = signature["state"]
            found.append((_SIGNATURES.get(state, state.capitalize()), "bad" if self.is_altered else "plain"))
        return found

    @property
    def why(self) -> str:
        """The one line that shows while the row is closed."""
        if self.is_altered:
            return str(self.result["signature"]["detail"])
        noted = [f"Its notes say: {note}" for note in self.doubts]
        return next(iter([*noted, *self.result["reasons"]]), "By its own summary, no check found an error.")


def groups(results: list[dict[str, Any]]) -> list[list[Row]]:
    """One for each model and dataset, the largest first. In each, the rows that must not be missed come first."""
    found: dict[tuple[str, str], list[Row]] = {}
    for place, result in enumerate(results):
        found.setdefault((result["model"], result["dataset"]), []).append(Row(place, result))
    for rows in found.values():
        rows.sort(key=lambda row: (not row.is_altered, not row.doubts, not row.invalid))
    return sorted(found.values(), key=len, reverse=True)


def in_words(grouped: list[list[Row]]) -> str:
    if len(grouped) == 1:
        return "All have the same model and dataset, so they can be compared."
    so = "and no two of these results share both" if len(grouped[0]) == 1 else "so one group is shown at a time"
    said = f"Figures compare only on the same model and dataset, {so}."
    if len({rows[0].result["agentic"] for rows in grouped}) > 1:
        said += " Agentic and single-turn results never share a chart, because they define interactivity differently."
    return said
