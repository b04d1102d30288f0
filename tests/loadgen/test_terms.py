"""Rate limits, `Retry-After` and budgets, in the load generator."""

import email.utils
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.paid import Paid
from support.provider import response
from support.wire import Scripted, address, always, load

from paretopack.base.errors import ParetopackError
from paretopack.loadgen.coordinator import run_phase
from paretopack.loadgen.loads import ClosedLoop
from paretopack.loadgen.spec import Phase, Target
from paretopack.loadgen.terms.account import Booking, Books, books_of
from paretopack.loadgen.terms.headers import headers_in, quota_in, retry_after_s
from paretopack.loadgen.terms.model import Amounts, Caps, Limits, Prices, Terms, money

QUICK = settings(max_examples=60, deadline=None, derandomize=True)
DATE = "Wed, 21 Oct 2026 07:28:00 GMT"


def head(*lines):
    return headers_in("\r\n".join(["HTTP/1.1 429 X", *lines, "", "Retry-After: 99"]).encode("latin-1"))


@pytest.mark.parametrize(
    ("lines", "seconds"),
    [
        (["retry-after: 2"], 2),
        (["RETRY-AFTER:   1.5 "], 1.5),
        (["Retry-After: 2", "retry-after-ms: 1250"], 1.25),
        ([f"Retry-After: {DATE}", "Date: Wed, 21 Oct 2026 07:27:53 GMT"], 7),
        ([f"Retry-After: {email.utils.formatdate(1e9, usegmt=True)}"], 0),
        *(([f"Retry-After: {odd}"], None) for odd in ("soon", "-1", "nan", "inf", "1e9", "", "\xb2")),
        ([], None),
    ],
)
def test_retry_after_is_read_in_each_of_its_forms(lines, seconds):
    assert retry_after_s(head(*lines)) == seconds


def test_only_the_headers_that_state_a_quota_are_kept():
    stated = ["X-RateLimit-Limit-Tokens: 30000", "anthropic-ratelimit-input-tokens-limit: 40000"]
    stated += ['RateLimit-Policy: "burst";q=100;w=60', "X-RateLimit-Limit: 60"]
    others = ["x-ratelimit-remaining-tokens: 1", "x-ratelimit-reset-requests: 6m0s", "x-ratelimit-limit-x: <b>"]
    assert quota_in(head(*stated, *others)) == {line.split(": ")[0].lower(): line.split(": ")[1] for line in stated}


@QUICK
@given(st.binary(max_size=60), st.text(max_size=30))
def test_no_header_breaks_the_reading(junk, date):
    headers = headers_in(b"HTTP/1.1 429\r\nRetry-After: %s\r\n%s\r\n\r\n" % (date.encode(errors="replace"), junk))
    assert all(value.isascii() for value in quota_in(headers).values())
    assert (wait_s := retry_after_s(headers)) is None or 0 <= wait_s < math.inf


def sent_times(limits, requests):
    """Of requests that go as soon as they may, and end at once."""
    books, terms, now, sent = Books(), Terms("", limits), 1e9, []
    for size, share in requests:
        while not isinstance(booked := books.book(terms, size, 10, now), Booking):
            now += booked + 1e-6
        books.settle(terms, booked, used := Amounts(1, int(size * share), 0, 10), is_exact=True)
        sent.append((now, used.tokens))
    return sent


@QUICK
@given(
    st.integers(1, 80),
    st.integers(1010, 50_000),
    st.lists(st.tuples(st.integers(1, 1000), st.floats(0, 1)), min_size=1, max_size=120),
)
def test_no_minute_has_more_than_the_limits(each, tokens, requests):
    sent = sent_times(Limits(each, tokens), requests)
    for start, _ in sent:
        within = [used for at, used in sent if start <= at <= start + 60]
        assert len(within) <= each
        assert sum(within) <= tokens


@pytest.mark.parametrize(("limits", "per_minute"), [(Limits(600), 600), (Limits(None, 60_000), 60_000 / 260)])
def test_nearly_all_of_a_limit_is_used_and_spread_over_the_minute(limits, per_minute):
    times = [at for at, _ in sent_times(limits, [(1000, 0.25)] * 2000)]
    assert 0.95 < len(times) / (times[-1] - times[0]) * 60 / per_minute <= 1
    assert sum(at < times[0] + 5 for at in times) < per_minute / 60 * 7


def test_a_request_that_is_larger_than_the_limit_goes_alone():
    (first, _), (second, _) = sent_times(Limits(None, 100), [(1000, 0.05)] * 2)
    assert second - first > 60


def test_a_server_that_counts_more_than_a_token_a_byte_raises_later_bookings():
    books, terms = Books(), Terms("", budget=Caps(tokens=4000))
    books.settle(terms, books.book(terms, 100, 10, 0), Amounts(1, 1500, 0, 10), is_exact=True)
    assert isinstance(books.book(terms, 100, 10, 0), Booking)
    assert books.book(terms, 100, 10, 0) == math.inf  # a third of that size would pass the budget


@pytest.mark.parametrize(
    ("amount", "said"), [(1234.5, "1,234.50"), (0.5, "0.500"), (0.00012345, "0.000123"), (0, "0.00")]
)
def test_small_sums_keep_their_digits(amount, said):
    assert money(amount, "EUR") == f"{said} EUR"


@pytest.mark.parametrize("workers", [1, 2])
def test_nothing_is_sent_during_a_retry_after_and_the_wait_counts_against_the_endpoint(tmp_path, workers):
    with Paid(most_in_flight=2, retry_after="0.4", latency_s=0.1) as server:
        outcome, records = load(tmp_path, server, concurrency=4, requests=12, workers=workers)
    assert outcome.failures == {"http_429": len(server.refusals)}
    assert 2 <= len(server.refusals) <= 8
    for refused in (record for record in records if record.failure):
        in_the_pause = (refused.end_ns + 0.09e9 < one.sent_ns < refused.end_ns + 0.4e9 for one in records)
        assert not any(in_the_pause)
    waited = [record for record in records if record.sent_ns - record.issued_ns > 0.2e9]
    assert any(record.first_ns for record in waited)  # whose TTFT runs from its issue
    held = [worker.held for worker in outcome.workers if worker.held]
    assert sum(one.for_retry_after_s for one in held) > 0.2 * len(waited)
    assert not any(one.for_limits_s for one in held)
    assert outcome.workers[0].quota == {"x-ratelimit-limit-requests": "500"}


def test_a_retry_after_reaches_the_next_phase_and_is_in_none_of_its_figures(tmp_path):
    target = {"terms": Terms(str(tmp_path / "account"))}
    with Paid(most_in_flight=0, retry_after="1") as server:
        load(tmp_path, server, requests=1, target=target)
        server.most_in_flight = 1
        outcome, _ = load(tmp_path, server, requests=1, target=target)
    assert server.arrivals[1] - server.arrivals[0] >= 1
    assert outcome.workers[0].held is None


def test_a_wait_of_hours_stops_the_phase_and_the_next(tmp_path):
    target = {"terms": Terms(str(tmp_path / "account"))}
    with Scripted(always(response(429, {}, "Retry-After: 86400\r\n"))) as server:
        outcome, _ = load(tmp_path, server, requests=100, target=target)
        with pytest.raises(ParetopackError, match="has asked for no request in the next"):
            load(tmp_path, server, requests=1, target=target)
    assert len(server.requests) == 1
    assert "asks to wait" in outcome.aborted
    assert outcome.failures == {"http_429": 1, "abandoned": 1}


def metered(folder, server, terms, requests, *, concurrency=4, workers=2, usage=True):
    (prompts := folder / "prompts.jsonl").write_text('{"text": "one two three four five six"}\n')
    body = {"stream": True, "max_tokens": 8} | ({"stream_options": {"include_usage": True}} if usage else {})
    phase = Phase(str(prompts), body, ClosedLoop(concurrency), requests)
    return run_phase(Target([address(server.port)], "chat", terms=terms), phase, folder / "out.zst", workers=workers)


def test_workers_share_one_rate_limit(tmp_path):
    with Paid() as server:
        outcome = metered(tmp_path, server, Terms(str(tmp_path / "account"), Limits(1200)), 45)
    assert outcome.succeeded == 45
    assert server.arrivals[-1] - server.arrivals[0] > 1  # 20 at once, and then 20 a second
    assert sum(worker.held.for_limits_s for worker in outcome.workers if worker.held) > 1


@pytest.mark.parametrize(
    ("caps", "spent", "least"),
    [
        (Caps(requests=37), lambda server: len(server.bill), 37),
        (Caps(tokens=3000), Paid.tokens, 1500),
        (Caps(money=9000), Paid.money, 5000),
    ],
)
def test_a_budget_holds_over_phases_workers_and_requests_in_flight(tmp_path, caps, spent, least):
    terms = Terms(str(tmp_path / "account"), budget=caps, prices=Prices(2e6, 0.5e6, 10e6, "USD"))
    with Paid(latency_s=0.002) as server:
        first, second = (metered(tmp_path, server, terms, requests) for requests in (20, 10_000))
    assert (first.aborted, second.aborted.partition(" of ")[0]) == (None, "the budget")
    assert least <= spent(server) <= (caps.requests or caps.tokens or caps.money)
    assert set(second.failures) == {"abandoned"}  # those that were never sent
    books = books_of(terms)
    assert (books.open, books.counted.requests) == (Amounts(), len(server.bill))
    assert (books.counted.tokens, terms.prices.of(books.counted)) == (server.tokens(), pytest.approx(server.money()))


def test_a_reply_with_no_count_is_taken_at_its_ceiling(tmp_path):
    terms = Terms(str(tmp_path / "account"), budget=Caps(tokens=3000))
    with Paid() as server:
        assert metered(tmp_path, server, terms, 1000, workers=1, usage=False).aborted
    assert server.tokens() < books_of(terms).at_most.tokens <= 3000
    assert books_of(terms).counted == Amounts()
