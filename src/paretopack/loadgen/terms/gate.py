"""Holds a worker's requests back: for a `Retry-After`, for the user's rate limits, and for the budget.

A request that waits here has been issued and keeps its slot. So the wait is part of its TTFT and its latency.
"""

import re
import time
from collections import deque
from collections.abc import Iterator
from time import monotonic_ns

from paretopack.base import secrets, text
from paretopack.loadgen.exchange import Exchange
from paretopack.loadgen.ledger import Pause
from paretopack.loadgen.messages import Assignment
from paretopack.loadgen.records import Record
from paretopack.loadgen.spec import Health
from paretopack.loadgen.terms.account import Account, Booking
from paretopack.loadgen.terms.headers import headers_in, quota_in, retry_after_s
from paretopack.loadgen.terms.model import Amounts, Held, Limits

UNSENT = "abandoned", "the run was stopped while this request waited to be sent"
# Within a JSON string the closing quote is escaped, so a prompt cannot match.
_MAX_TOKENS = re.compile(rb'"max_(?:completion_|output_|new_)?tokens":\s*(\d{1,12})')
_LOOK_AGAIN_NS = 20_000_000  # another worker's request may have ended for less than it was booked at
_FREE = ("http_3", "http_4", "http_503", "http_529")  # the model never saw these


class Gate:
    def __init__(self, assignment: Assignment, health: Health) -> None:
        self.waiting: deque[Exchange] = deque()
        self.due_ns = 0  # when to ask `released` again
        self.wants_head = True  # of the next response, though it is no refusal
        self.terms = terms if (terms := assignment.target.terms) and terms.is_metered else None
        self._health, self._target = health, assignment.target
        self._pause = Pause(assignment.ledger_fd)
        self._account = Account(self.terms) if self.terms else None
        self._bookings: dict[Exchange, Booking] = {}

    def admits(self, exchange: Exchange) -> bool:
        """Otherwise it is kept, and `released` gives it back."""
        if not self.waiting and self._may_go(exchange, exchange.moved_ns):
            return True
        self.waiting.append(exchange)
        return False

    def released(self) -> Iterator[Exchange]:
        while self.waiting and (now_ns := monotonic_ns()) >= self.due_ns and self._may_go(self.waiting[0], now_ns):
            self._note_wait(exchange := self.waiting.popleft(), now_ns)
            exchange.moved_ns = now_ns
            yield exchange

    def _may_go(self, exchange: Exchange, now_ns: int) -> bool:
        if now_ns < (until_ns := self._pause.until_ns) or self._health.stopped:
            self.due_ns = now_ns + _LOOK_AGAIN_NS if self._health.stopped else until_ns
            return False
        if self._account is None or self.terms is None:
            return True
        pieces: list[bytes | memoryview] = [exchange.request, *exchange.request_rest]
        limit = max((int(found) for piece in pieces for found in _MAX_TOKENS.findall(piece)), default=0)
        with self._account.books() as books:
            booking = books.book(self.terms, sum(map(len, pieces)), limit, time.time())
        if isinstance(booking, Booking):
            self._bookings[exchange] = booking
            return True
        self._health.stopped = books.stopped
        self.due_ns = now_ns + int(min(booking * 1e9, _LOOK_AGAIN_NS))
        return False

    def _note_wait(self, exchange: Exchange, now_ns: int) -> None:
        held = self._health.held = self._health.held or Held(limits=self.terms.limits if self.terms else Limits())
        told_until_ns = min(max(self._pause.until_ns, exchange.moved_ns), now_ns)
        if held.limits == Limits():  # the rest is then only the delay in waking
            told_until_ns = now_ns
        held.requests += 1
        held.for_retry_after_s += (told_until_ns - exchange.moved_ns) / 1e9
        held.for_limits_s += (now_ns - told_until_ns) / 1e9

    def hear(self, status: int, head: bytes, now_ns: int) -> None:
        """The head of a response, before the next request is issued."""
        headers, self.wants_head = headers_in(head), self.wants_head and status != 200
        for name, value in quota_in(headers).items():
            self._health.quota[name] = secrets.redact(value, self._target.secrets)
        if status < 400 or not (wait_s := retry_after_s(headers)):
            return
        if wait_s > self._target.stall_timeout_s:
            asked = f"asks to wait {text.duration(wait_s)} (HTTP {status}), which is longer than stall_timeout_s"
            self._health.stopped = f"the endpoint {asked}"
        self._pause.extend(now_ns + int(wait_s * 1e9))

    def settle(self, exchange: Exchange, record: Record) -> None:
        if self._account and self.terms and (booking := self._bookings.pop(exchange, None)):
            used, is_exact = _used(record, booking)
            with self._account.books() as books:
                books.settle(self.terms, booking, used, is_exact=is_exact)
            self.due_ns = 0


def _used(record: Record, booking: Booking) -> tuple[Amounts, bool]:
    """And whether that is exact. Otherwise it is the most that the request can have cost."""
    if record.sent_ns is None:
        return Amounts(), True
    if record.failure and record.failure.startswith(_FREE):
        return Amounts(1), True
    prompt, output = record.server_prompt_tokens, record.server_tokens
    if record.failure not in (None, "no_output"):  # the model may have written on after the last count
        output = None
    most_output = booking.most.output_tokens or len((record.text + record.reasoning).encode(errors="replace"))
    used = Amounts(
        1,
        booking.most.input_tokens if prompt is None else prompt,
        0 if prompt is None else record.server_cached_tokens or 0,
        most_output if output is None else output,
    )
    return used, prompt is not None and output is not None
