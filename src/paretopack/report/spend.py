"""What the points cost at the prices of tokens, and how long their requests waited."""

from paretopack.base import text
from paretopack.loadgen.terms.model import money
from paretopack.report import table
from paretopack.submission.summary import PointSummary, Summary

COLUMNS = ("Load", "Input tokens", "Cached", "Output tokens", "Cost", "Per million output tokens")


def per_million(point: PointSummary) -> float | None:
    """All that the run cost, its input too, over the output tokens or the samples that the figures count."""
    spent = point.spend.money if point.spend else None
    units = point.samples or point.output_tokens
    return spent / units * 1e6 if spent is not None and units else None


def cost_per_million(summary: Summary, point: PointSummary) -> float | None:
    """By the hour, the system is taken to be busy all the time."""
    if summary.cost and (per_hour := summary.cost.per_hour):
        return per_hour / (point.throughput * 3600) * 1e6 if point.throughput else None
    return per_million(point)


def rows(summary: Summary) -> list[list[str]]:
    """No rows without prices of tokens."""
    found = []
    for point in [] if summary.sample else summary.points:
        if summary.cost and (spend := point.spend) and spend.money is not None:
            load = "Offline" if point.kind == "offline" else table.point_load(point)
            counts = (f"{n:,}" for n in (spend.input_tokens, spend.cached_input_tokens, spend.output_tokens))
            sums = ("-" if n is None else money(n, summary.cost.currency) for n in (spend.money, per_million(point)))
            found.append([load, *counts, *sums])
    return found


def facts(point: PointSummary) -> dict[str, object]:
    """For the report's view of one run."""
    found: dict[str, object] = {"replies_name": [f"{name} ({number:,})" for name, number in point.models.items()]}
    if point.polling:
        found["error_of_polling"] = str(point.polling)
    if spend := point.spend:
        found["its_count_of_input"] = f"{spend.input_tokens:,} tokens, of which {spend.cached_input_tokens:,} cached"
        found["its_count_of_output"] = f"{spend.output_tokens:,} tokens"
    if waiting := point.waiting:
        found["waited_for_its_limits"] = f"{text.count(waiting.requests, 'request')}, {text.duration(waiting.seconds)}"
    return found
