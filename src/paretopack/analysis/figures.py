"""A point's figures, as the analysis hands them on, and the published metrics that follow from them."""

from typing import Any

from msgspec import Struct


class Distribution(Struct):
    count: int
    total: float
    min: float
    max: float
    avg: float
    std_dev: float
    percentiles: dict[str, float]


class Usage(Struct):
    """Output tokens by both counts, over the successes for which the server gave its own."""

    requests: int
    server_tokens: int
    our_tokens: int


class Figures(Struct):
    issued: int
    succeeded: int
    failures: dict[str, int]
    finish_reasons: dict[str, int]
    duration_ns: int  # from the first issue to the last end
    mean_in_flight: float | None
    ttft_ns: Distribution | None
    tpot_ns: Distribution | None
    latency_ns: Distribution | None
    output_tokens: Distribution | None
    usage: Usage
    counted_plain: int

    @property
    def total_tokens(self) -> int:
        return int(self.output_tokens.total) if self.output_tokens else 0

    @property
    def duration_s(self) -> float:
        return self.duration_ns / 1e9

    @property
    def system_tps(self) -> float:
        return self.total_tokens / self.duration_s

    def counts(self) -> dict[str, Any]:
        """What `summary.json` says of the whole run."""
        return {
            "requests": {"issued": self.issued, "succeeded": self.succeeded, "failed": self.issued - self.succeeded},
            "output_tokens": self.total_tokens,
            "duration_s": self.duration_s,
            "mean_in_flight": self.mean_in_flight,
        }

    def metrics(self) -> dict[str, Any]:
        """The six figures of `summary.json`."""
        tpot_ms = _milliseconds(self.tpot_ns)
        return {
            "system_tps": self.system_tps,
            "tps_per_user": tpot_ms["p90"] and 1000 / tpot_ms["p90"],
            "qps": self.succeeded / self.duration_s,
            "ttft_ms": _milliseconds(self.ttft_ns),
            "tpot_ms": tpot_ms,
            "latency_ms": _milliseconds(self.latency_ns),
        }


def _milliseconds(times_ns: Distribution | None) -> dict[str, float | None]:
    return {f"p{p}": times_ns.percentiles[f"{p}.0"] / 1e6 if times_ns else None for p in (50, 90, 99)}


class Score(Struct):
    dataset: str
    scorer: str
    samples: int
    correct: int
    unanswered: int  # failed requests, which count as wrong
    score: float
    target: float | None
    passed: bool | None  # None without a target
    duration_s: float
