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
        f"{point['concurrency']:,}",
        point["region"] or "-",
        figure(point["system_tps"]),
        figure(point["tps_per_user"]),
        figure(point["ttft_ms"]["p90"]),
        figure(point["tpot_ms"]["p90"]),
        f"{point['requests']['issued']:,}",
        f"{point['requests']['failed']:,}",
        ", ".join(f"{score['score']:.1%}" for score in point["accuracy"]) or "-",
    ]


def where(finding: dict[str, Any]) -> str:
    return f"concurrency {', '.join(map(str, finding['points']))}" if finding["points"] else ""
