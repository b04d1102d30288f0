"""From the reports of paretopack's own load generator to the pulses that monitors get."""

from collections import Counter

import msgspec

from paretopack.loadgen.messages import Report
from paretopack.loadgen.records import Record
from paretopack.loadgen.spec import Health, Tally
from paretopack.measure.extent import Extent
from paretopack.measure.monitor import Monitors, Pulse, Step


class Pulses:
    def __init__(self, monitors: Monitors, step: Step, doing: str, extent: Extent, dataset: int | None) -> None:
        self._monitors, self._step, self._doing, self._extent, self._dataset = monitors, step, doing, extent, dataset
        self._failures: Counter[str] = Counter()
        self._error: str | None = None
        self._answers: list[Record] = []
        self._workers: dict[int, Health] = {}

    def on_report(self, report: Report) -> None:
        self._failures.update(report.failures)
        self._workers.update([report.so_far] if report.so_far else [])
        self._error = next(iter(report.examples.values()), self._error)
        if self._dataset is not None:  # the records of a timed step are never parsed while it runs
            self._answers += msgspec.json.Decoder(Record).decode_lines(report.records)

    def on_progress(self, tally: Tally, elapsed_s: float) -> str | None:
        ended, answers, self._answers = tally.succeeded + tally.failed, self._answers, []
        pulse = Pulse(
            self._step,
            elapsed_s,
            tally.succeeded,
            tally.failed,
            failures=dict(self._failures),
            error=self._error,
            doing=self._doing,
            left_s=self._extent.left_s(ended, elapsed_s),
            least_left_s=self._extent.least_left_s(elapsed_s),
            most_requests=self._extent.most_requests(ended, elapsed_s),
            output_tokens=tally.output_tokens,
            ttft_s=tally.ttft_ns / 1e9,
            dataset=self._dataset,
            answers=answers,
            workers=list(self._workers.values()),
        )
        return self._monitors.observe(pulse)
