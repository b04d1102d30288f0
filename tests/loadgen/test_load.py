"""What the load generator sends, through real worker processes and sockets."""

import json
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.endpoint import Endpoint
from support.wire import GOOD, Scripted, address, always, load

from paretopack.loadgen.requests import Order
from paretopack.simulator.batcher import Speed

PROMPTS = [f"prompt {n}" for n in range(10)]
SEEDS = {"order_seed": "order", "salt_seed": "salt"}


def peak_in_flight(records):
    changes = sorted([(r.issued_ns, 1) for r in records] + [(r.end_ns, -1) for r in records])
    return max(sum(change for _, change in changes[:n]) for n in range(len(changes)))


@given(samples=st.integers(1, 40), passes=st.integers(1, 4), stride=st.integers(1, 5), seed=st.text(min_size=1))
def test_each_pass_holds_every_sample_once_whichever_indices_a_worker_skips(samples, passes, stride, seed):
    order, skipping = Order(samples, seed), Order(samples, seed)
    dealt = [order.sample(index) for index in range(samples * passes)]
    assert all(
        sorted(dealt[start : start + samples]) == list(range(samples)) for start in range(0, len(dealt), samples)
    )
    assert [skipping.sample(index) for index in range(0, len(dealt), stride)] == dealt[::stride]


def test_requests_and_salts_are_the_same_for_any_number_of_workers(tmp_path, endpoint):
    sent = []
    for workers in (1, 3):
        endpoint.log.clear()
        outcome, records = load(tmp_path, endpoint, PROMPTS, concurrency=7, workers=workers, min_passes=4, **SEEDS)
        assert (len(outcome.workers), outcome.succeeded, peak_in_flight(records)) == (workers, 40, 7)
        sent.append([f"[{record.salt}] {PROMPTS[record.sample]}" for record in records])
        assert sorted(endpoint.prompts()) == sorted(sent[-1])
    assert sent[0] == sent[1]
    assert len({re.match(r"\[([0-9a-f]{16})\] prompt", prompt)[1] for prompt in sent[0]}) == 40


def test_another_seed_gives_another_order_and_other_salts(tmp_path, endpoint):
    _, first = load(tmp_path, endpoint, PROMPTS, concurrency=5, **SEEDS)
    _, second = load(tmp_path, endpoint, PROMPTS, concurrency=5, order_seed="x", salt_seed="y")
    assert [r.sample for r in first] != [r.sample for r in second]
    assert not {r.salt for r in first} & {r.salt for r in second}


@pytest.mark.parametrize("workers", [1, 2])
def test_whole_passes_go_on_until_the_minimum_duration(tmp_path, endpoint, workers):
    outcome, records = load(tmp_path, endpoint, PROMPTS, concurrency=4, workers=workers, min_duration_s=0.5, **SEEDS)
    assert max(r.end_ns for r in records) - min(r.issued_ns for r in records) >= 0.5e9
    assert set(Counter(r.sample for r in records).values()) == {outcome.issued / len(PROMPTS)}
    assert [r.index for r in records] == list(range(len(endpoint.prompts())))


@pytest.mark.parametrize(
    ("api", "route", "fields"),
    [
        ("chat", "chat/completions", {"messages": [{"role": "user", "content": 'a "quoted"\nü'}]}),
        ("completions", "completions", {"prompt": 'a "quoted"\nü'}),
    ],
)
def test_a_request_holds_only_what_was_asked_for(tmp_path, api, route, fields):
    with Scripted(always(GOOD)) as server:
        where = address(server.port, path="/team/v1", headers={"X-Team": "blue"})
        load(tmp_path, [where], ['a "quoted"\nü'], target={"api": api})
    head, body = server.requests[0]
    assert head.startswith(f"POST /team/v1/{route} HTTP/1.1\r\nHost: 127.0.0.1:{server.port}\r\n")
    assert "\r\nX-Team: blue\r\n" in head
    assert json.loads(body) == {"stream": True, "max_tokens": 8, **fields}


def test_connections_are_opened_beforehand_and_kept(tmp_path):
    with Scripted(always(GOOD)) as server:
        _, records = load(tmp_path, server, concurrency=3, requests=30)
    assert server.connections == 3
    assert all(record.sent_ns == record.issued_ns for record in records)


@pytest.mark.parametrize("concurrency", [1, 4])
def test_equal_urls_get_equal_shares(tmp_path, concurrency):
    with Endpoint() as one, Endpoint() as two:
        load(tmp_path, [address(one.port), address(two.port)], concurrency=concurrency, requests=80)
    assert len(one.log) + len(two.log) == 80
    assert min(len(one.log), len(two.log)) >= 25


def test_a_slow_url_holds_no_more_than_its_share_of_the_slots(tmp_path):
    with Endpoint() as fast, Endpoint(Speed(step_ms=20)) as slow:
        _, records = load(tmp_path, [address(fast.port), address(slow.port)], concurrency=6, requests=90)
    assert [peak_in_flight([r for r in records if r.address == n]) for n in (0, 1)] == [3, 3]


def test_ipv6(tmp_path):
    import socket

    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with Endpoint(host="::1") as endpoint:
        outcome, _ = load(tmp_path, [address(endpoint.port, "::1")])
    assert outcome.succeeded == 1
    assert endpoint.log[0][1]["host"] == f"[::1]:{endpoint.port}"


def test_a_prompt_larger_than_the_sockets_buffer_arrives_whole(tmp_path):
    with Scripted(always(GOOD)) as server:
        outcome, _ = load(tmp_path, server, ["x" * 12_000_000], requests=2)
    assert outcome.succeeded == 2
    assert len(json.loads(server.requests[1][1])["messages"][0]["content"]) == 12_000_000
