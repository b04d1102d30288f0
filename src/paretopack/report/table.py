"""The table of points, as text that the terminal and the page share."""

from typing import Any

COLUMNS = (
    "Concurrency",
    "Region",
    "Tokens/s",
    "Tokens/s per user",
    "TTFT P90 (ms)",
    "TPOT P90 (ms)",
    "Requests",
    "Failed",
    "Accuracy",
)


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 1000 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def row(point: dict[str, Any]) -> list[str]:
    return [
        f"{point['concurrency']:,}" if point["concurrency"] else "-",
        point["region"] or "-",
        figure(point["system_tps"]),
        figure(point["tps_per_user"]),
        figure(point["ttft_ms"].get("p90")),
        figure(point["tpot_ms"].get("p90")),
        f"{point['requests']['issued']:,}",
        f"{point['requests']['failed']:,}",
        ", ".join(map(_score, point["accuracy"])) or "-",
    ]


def _score(entry: dict[str, Any]) -> str:
    """Ours are fractions. Another's is shown on its own scale."""
    if "scorer" in entry:
        return f"{entry['score']:.1%}"
    values = entry.get("metrics") or {"": entry["score"]}
    return ", ".join(f"{name} {'-' if value is None else f'{value:.4g}'}".strip() for name, value in values.items())


def where(finding: dict[str, Any]) -> str:
    return f"concurrency {', '.join(map(str, finding['points']))}" if finding["points"] else ""
