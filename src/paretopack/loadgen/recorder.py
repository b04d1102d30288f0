"""Ended requests become records, and records become reports for the coordinator."""

import re
from collections import deque

import msgspec

from paretopack.base import secrets
from paretopack.base.text import one_line
from paretopack.loadgen.apis import api_named
from paretopack.loadgen.exchange import Exchange
from paretopack.loadgen.messages import Report
from paretopack.loadgen.records import Record
from paretopack.loadgen.reply import Failure, error_text, mend
from paretopack.loadgen.spec import OVERLOAD, Address, Tally, Target
from paretopack.loadgen.terms.model import REFUSED
from paretopack.loadgen.totals import Totals

_MESSAGE_CHARS = 500
# A shorter secret, such as the key "EMPTY", may be a word that a model really wrote.
_SHORTEST_MASKED_IN_OUTPUT = 16
_ABOUT_THE_PATH = ("http_3", "http_404", "http_405")
_LOCATION = re.compile(rb"\nlocation:[ \t]*([^\r\n]+)", re.IGNORECASE)


class Recorder:
    def __init__(self, target: Target, slots: int) -> None:
        self.backlog: deque[Exchange] = deque()
        self.aborted: str | None = None
        self.epoch_ns = 0
        self.first_issue_ns: int | None = None
        self.last_end_ns = 0
        self.in_parts = 0
        self.totals = Totals()
        self._target = target
        self._route = api_named(target.api).route
        self._long_secrets = [s.encode() for s in target.secrets if len(s) >= _SHORTEST_MASKED_IN_OUTPUT]
        self._encoder = msgspec.json.Encoder()
        # An address is dead after this many failures in a row; a stall counts as many, being slow.
        self._patience = max(64, 2 * slots)
        self._stall_weight = -(-self._patience // max(3, slots))
        self._streaks = [0] * len(target.addresses)
        self._model: tuple[object, str | None] = None, None  # the last that a reply named, and how it is recorded
        self._start_report()

    def _start_report(self) -> None:
        self._records: list[Record] = []
        self._tally = Tally()
        self._failures: dict[str, int] = {}
        self._examples: dict[str, str] = {}

    def record_next(self) -> Record:
        exchange = self.backlog.popleft()
        reply, epoch_ns = exchange.reply, self.epoch_ns
        failure = _verdict(exchange)
        record = Record(
            exchange.index,
            exchange.sample,
            exchange.salt,
            exchange.issued_ns - epoch_ns,
            exchange.sent_ns and exchange.sent_ns - epoch_ns,
            exchange.first_ns and exchange.first_ns - epoch_ns,
            exchange.end_ns - epoch_ns,
            reply.text,
            reply.first_chars,
            reply.fragments,
            reply.finish_reason,
            _token_count(reply.server_tokens),
            _token_count(reply.server_prompt_tokens),
            exchange.address,
            reply.reasoning,
            reply.first_reasoning_chars,
            [reply.calls[index] for index in sorted(reply.calls)] if reply.calls else None,
            server_cached_tokens=_token_count(reply.server_cached_tokens),
            server_reasoning_tokens=_token_count(reply.server_reasoning_tokens),
            model=self._model_name(reply.model),
            logprobs=reply.logprobs,
            done=None if failure else reply.achieved,
        )
        self._records.append(record)
        if reply.in_parts:
            self.in_parts += 1
        if failure:
            self._note_failure(record, *failure)
            return record
        if record.first_ns is None and reply.streamed:  # the only fragment was an event that the body's end completed
            record.first_ns = record.end_ns
        self.totals.add(record)
        self._streaks[exchange.address] = 0
        tally = self._tally
        tally.succeeded += 1
        tally.ttft_ns += (record.first_ns or record.issued_ns) - record.issued_ns
        tally.output_tokens += 0 if record.done else record.server_tokens or record.events
        return record

    def _model_name(self, named: object) -> str | None:
        if named != self._model[0]:
            shown = secrets.redact(mend(named), self._target.secrets) if isinstance(named, str) else ""
            self._model = named, one_line(shown, _MESSAGE_CHARS) or None
        return self._model[1]

    def _note_failure(self, record: Record, cause: str, message: str) -> None:
        record.failure = cause
        address = self._target.addresses[record.address]
        if cause.startswith(_ABOUT_THE_PATH):
            message = with_path(message, address, self._route)
        record.message = one_line(secrets.redact(mend(message), self._target.secrets), _MESSAGE_CHARS)
        self._tally.failed += 1
        self._failures[cause] = self._failures.get(cause, 0) + 1
        self._examples.setdefault(cause, record.message)
        shed = self._target.may_shed_load and cause in OVERLOAD
        if cause != "no_output" and not shed:  # a model that says nothing is alive
            self._streaks[record.address] += self._stall_weight if cause == "stall" else 1
        if self._streaks[record.address] >= self._patience and not self.aborted:
            said = with_path(record.message, address, self._route)
            how = f"refused {self._patience:,} requests in a row" if cause in REFUSED else "fails every request"
            self.aborted = f"the endpoint {address.url} {how}: {said}"

    def report(self) -> Report:
        lines = self._encoder.encode_lines(self._records)
        for secret in self._long_secrets:
            lines = lines.replace(secret, b"*" * len(secret))
        report = Report(
            lines,
            self._tally,
            self._failures,
            self._examples,
            self.first_issue_ns,
            self.last_end_ns,
            self.aborted,
        )
        self._start_report()
        return report


def _verdict(exchange: Exchange) -> Failure | None:
    reply = exchange.reply
    if exchange.status not in (0, 200):
        return f"http_{exchange.status}", f"HTTP {exchange.status}: {_refusal(exchange)}"
    if exchange.unparsed:
        reply.feed(exchange.unparsed)
    # Once the last event has come, how the connection ends is of no account.
    if not exchange.failure or (reply.done and exchange.failure[0] != "limit"):
        return reply.close()
    said = reply.failure  # the server's own word on a broken stream says more than the transport's
    reply.close()
    return said or exchange.failure


def _refusal(exchange: Exchange) -> str:
    location = _LOCATION.search(exchange.head.partition(b"\r\n\r\n")[0])
    if location and 300 <= exchange.status < 400:  # its body would only repeat the target, secrets and all
        return f"redirected to {without_credentials(location[1].decode(errors='replace').strip())}"
    return error_text(exchange.unparsed)


def with_path(message: str, address: Address, route: str) -> str:
    """The query is left out, since it may hold a key."""
    asked = f" (POST {address.path_to(route)})"
    return message.removesuffix(asked) + asked if route else message


def without_credentials(url: str) -> str:
    """A redirect's login or query may hold a secret that only the server knew."""
    return re.sub(r"(?<=//)[^/]*@", "", re.split(r"[?#;]", url)[0], count=1)


def _token_count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 1 << 40 else None
