"""Sends questions to a judge, through the load generator."""

import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from paretopack.base import secrets
from paretopack.base.errors import Interrupted
from paretopack.datasets.prompts import encode_prompts
from paretopack.loadgen.coordinator import run_phase
from paretopack.loadgen.loads import ClosedLoop
from paretopack.loadgen.messages import Report
from paretopack.loadgen.records import Record
from paretopack.loadgen.spec import Phase, Prompt
from paretopack.measure.judge.serving import Served
from paretopack.runs.verdicts import Asked, Verdict

_PAUSE_S = 1.0
_SHORTEST_MASKED = 8  # a shorter key, such as "EMPTY", may be a word of the verdict

Keep = Callable[[list[Verdict]], None]


def ask_all(
    served: Served, judge_id: str, questions: list[Asked], keep: Keep, should_stop: Callable[[], bool]
) -> str | None:
    """`keep` gets the replies as they come. Returns why some have none.

    Requests that failed are sent again, for as long as that brings replies.
    """
    waiting, why = _one_round(served, judge_id, questions, keep, should_stop)
    while waiting:
        time.sleep(_PAUSE_S)
        before = len(waiting)
        waiting, why = _one_round(served, judge_id, waiting, keep, should_stop)
        if len(waiting) == before:
            return why
    return None


def _one_round(
    served: Served, judge_id: str, questions: list[Asked], keep: Keep, should_stop: Callable[[], bool]
) -> tuple[list[Asked], str]:
    """Returns the questions that still have no reply, and why."""
    answered: set[int] = set()
    hidden = [secret for secret in served.target.secrets if len(secret) >= _SHORTEST_MASKED]

    def verdict(record: Record) -> Verdict:
        return Verdict(
            judge=judge_id,
            asked=questions[record.sample],
            model=record.model or served.judge.model,
            reply=secrets.redact(record.text, hidden),
            reasoning=secrets.redact(record.reasoning, hidden),
            finish_reason=record.finish_reason and secrets.redact(record.finish_reason, hidden),
            at=datetime.now(UTC).isoformat(timespec="seconds"),
            simulated=served.simulated,
        )

    def take(report: Report) -> None:
        records = msgspec.json.Decoder(Record).decode_lines(report.records)
        # An empty reply is a reply. To ask until the judge says something else would be to choose the verdict.
        replies = [record for record in records if record.failure in (None, "no_output")]
        keep(list(map(verdict, replies)))
        answered.update(record.sample for record in replies)

    with tempfile.TemporaryDirectory() as folder:
        (prompts := Path(folder, "prompts.jsonl")).write_bytes(encode_prompts(list(map(_prompt, questions))))
        phase = Phase(str(prompts), served.body, ClosedLoop(served.judge.concurrency), requests=len(questions))
        outcome = run_phase(served.target, phase, Path(folder, "records.zst"), on_report=take, should_stop=should_stop)
    if should_stop():
        raise Interrupted
    why = next((said for cause, said in outcome.examples.items() if cause != "no_output"), outcome.aborted)
    return [one for place, one in enumerate(questions) if place not in answered], why or "the request was lost"


def _prompt(asked: Asked) -> Prompt:
    return Prompt(asked[-1].content, messages=msgspec.json.encode(asked).decode() if len(asked) > 1 else None)
