"""`paretopack status`."""

import json
from pathlib import Path

import msgspec

from paretopack.base import text
from paretopack.base.console import printable
from paretopack.config.layers import Layers
from paretopack.pipeline.watching.standings import in_words_left
from paretopack.pipeline.watching.status import status_of
from paretopack.runs.live import Standing


def show_status(config: Path | Layers, *, as_json: bool) -> None:
    status = status_of(config)
    if as_json:
        print(json.dumps(msgspec.to_builtins(status), indent=2))
        return
    states = [point.state for point in status.points]
    head = f"{status.name}{' (simulated)' if status.simulated else ''}: {states.count('done')} of {len(states)} done"
    head += f", {states.count('failed')} failed" if "failed" in states else ""
    left = in_words_left(status.left_s, status.left_is_minimum)
    if status.running:
        print(printable(f"{head}. A run is under way{f', with {left} left' if left else ''}."))
    else:
        print(printable(f"{head}. No run is under way{f', and the rest takes {left}' if left else ''}."))
    width = max((len(point.label) for point in status.points), default=0)
    for point in status.points:
        print(printable(f"  {point.label:<{width}}  {point.state:<7}  {_details(point)}".rstrip()))
        for warning in point.warnings:
            print(printable(f"    Warning: {warning}"))


def _details(point: Standing) -> str:
    parts = [point.why, point.doing]
    if point.tokens_per_s:
        parts.append(f"{point.tokens_per_s:,.0f} tokens/s")
    if point.succeeded is not None:
        parts.append(f"{point.failed:,} failed, {point.succeeded:,} ok")
    if point.state != "failed" and (left := in_words_left(point.left_s or 0, point.left_is_minimum)):
        parts.append(f"{left} left" if point.state == "running" else left)
    return text.one_line(", ".join(filter(None, parts)), 400)
