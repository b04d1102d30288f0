"""A trace's requests as a server receives them, bursty arrivals, and the bursts in which an SLO broke."""

import itertools
import json

import msgspec
import pytest
from scipy import stats
from support.endpoint import Endpoint
from support.records import record
from support.wire import address

from paretopack.analysis.bursts import arrived
from paretopack.analysis.table import Table, write_table
from paretopack.config.datasets import Dataset
from paretopack.config.slo import Slo
from paretopack.datasets.prompts import encode_prompts
from paretopack.datasets.synthetic import synthetic_prompts
from paretopack.loadgen.arrivals import arrival_times_s
from paretopack.loadgen.coordinator import run_phase
from paretopack.loadgen.loads import ClosedLoop, Trace
from paretopack.loadgen.records import read_batches
from paretopack.loadgen.requests import Requests
from paretopack.loadgen.spec import Phase, Prompt, Target
from paretopack.loadgen.trace import Entry, TraceRequests
from paretopack.simulator.batcher import Speed

ENTRIES = [
    Entry(0, 100, 1, 40, "a b c"),
    Entry(0, 130, 2, 40, "a b d e"),
    Entry(200_000_000, 60, 3, 40, "a b"),
    Entry(300_000_000, 9000, 4, 40, "a"),
    Entry(1_200_000_000, 9000, 5, 40, "z b"),
    Entry(2_400_000_000, 1, 6),
]


def common(one, other):
    return len(list(itertools.takewhile(bool, map(str.__eq__, one.split(), other.split()))))


def test_requests_leave_when_due_with_their_lengths_and_prefixes_whatever_the_server_does(tmp_path):
    (file := tmp_path / "trace.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(ENTRIES))
    phase = Phase(str(file), {"stream": True, "ignore_eos": True}, Trace(2, 8), len(ENTRIES), salt_seed="one")
    with Endpoint(Speed(step_ms=50, sequence_ms=0, prompt_token_ms=0, max_batch=1)) as endpoint:
        outcome = run_phase(Target([address(endpoint.port)], "chat"), phase, tmp_path / "evidence", workers=2)
    records = sorted(itertools.chain(*read_batches(tmp_path / "evidence")), key=lambda one: one.index)
    assert (outcome.issued, outcome.succeeded) == (6, 6)
    assert [(one.issued_ns - records[0].issued_ns) / 1e6 for one in records] == [0, 0, 25, 37.5, 150, 300]
    assert all(one.sent_ns >= one.issued_ns for one in records)
    assert records[-1].sent_ns < records[-2].end_ns  # the server needs 750 ms for those ahead
    texts = {body["max_tokens"]: body["messages"][0]["content"] for _, _, body in endpoint.log}
    assert [len(texts[n].split()) for n in range(1, 7)] == [100, 130, 60, 9000, 9000, 1]
    assert [common(texts[1], texts[n]) for n in range(2, 6)] == [80, 60, 40, 0]


@pytest.mark.parametrize("api", ["chat", "completions"])
def test_two_runs_share_no_prefix_and_a_rerun_sends_the_same(api):
    def text(seed, entry):
        requests = TraceRequests(Target([address(1)], api), Phase("", {}, Trace(1, 1), 1, salt_seed=seed))
        body = json.loads(requests.body(entry, 0))
        return body.get("prompt") or body["messages"][0]["content"]

    recorded, other = (Entry(0, 0, 0, prompt=Prompt(f'Say "so" to {name}')) for name in ("me", "you"))
    assert text("try1", ENTRIES[0]) == text("try1", ENTRIES[0])
    assert [common(text("try1", one), text("try2", one)) for one in (ENTRIES[0], recorded)] == [0, 0]
    assert text("try1", recorded).endswith('] Say "so" to me')
    assert common(text("try1", recorded), text("try1", other)) == 4  # the salt, and three words


def test_synthetic_prompts_share_their_groups_prefix_within_a_run_only(tmp_path):
    made = {"input_tokens": 30, "output_tokens": 1, "prefixes": {"groups": 2, "tokens": 20}}
    (file := tmp_path / "prompts").write_bytes(encode_prompts(synthetic_prompts(Dataset(synthetic=made, samples=4))))

    def texts(seed):
        requests = Requests(Target([address(1)], "completions"), Phase(str(file), {}, ClosedLoop(1), salt_seed=seed))
        return [json.loads(requests.build(n, 0)[2].partition(b"\r\n\r\n")[2])["prompt"] for n in range(5)]

    first, *others = texts("try1")
    assert len(first.split()) == 32  # with two salts
    assert [common(first, other) for other in (*others, texts("try2")[0])] == [0, 21, 0, 21, 0]


@pytest.mark.parametrize("gap_cv", [0.3, 2, 4])
def test_bursty_gaps_follow_the_gamma_distribution_of_that_rate(gap_cv):
    times = itertools.islice(arrival_times_s(50, "seed", gap_cv), 4000)
    gaps = [b - a for a, b in itertools.pairwise(times)]
    expected = stats.gamma(gap_cv**-2, scale=gap_cv**2 / 50)
    assert (expected.mean(), expected.std() / expected.mean()) == pytest.approx((1 / 50, gap_cv))
    for share in (0.4, 0.6, 0.9, 0.99):  # the smallest gaps are lost in rounding the times
        assert sum(gap <= expected.ppf(share) for gap in gaps) / len(gaps) == pytest.approx(share, abs=0.02)


def test_one_empty_step_does_not_split_a_burst_and_a_long_pause_does(tmp_path):
    times_s = [at for at in (0, 2, 8) for _ in range(12)]
    write_table([[record(n, 1000 * at, 9000 + at, 9999) for n, at in enumerate(times_s)]], None, tmp_path / "table")
    bursts = arrived(Table(tmp_path / "table"), 1, Slo(ttft_s=0.5)).bursts
    assert [(burst.from_s, burst.to_s, burst.missed) for burst in bursts] == [(0, 3, 24), (8, 9, 12)]


@pytest.mark.parametrize("speed", [1, 3])
def test_bursts_are_found_where_they_lie_in_the_trace(tmp_path, speed):
    calm = [(at / 4, 1) for at in range(401)]  # four a second, for 100 s
    spike = [(40 + n / 50, 900 if n % 2 else 1) for n in range(100)]
    records = [
        record(n, at := 5 + at_s / speed * 1000, at + ttft_ms, at + 1000, sent_ns=(at + 2) * 1e6)
        for n, (at_s, ttft_ms) in enumerate(sorted([*calm, *spike]))
    ]
    times = ("issued_ns", "sent_ns", "first_ns", "end_ns")
    records = [msgspec.structs.replace(one, **{name: round(getattr(one, name)) for name in times}) for one in records]
    records[-2] = msgspec.structs.replace(records[-2], failure="http_503")
    write_table([records], None, tmp_path / "table")
    found = arrived(Table(tmp_path / "table"), speed, Slo(ttft_s=0.5, percentile=90))
    assert (found.step_s, found.qps, found.late_ms["p99"]) == pytest.approx((1, 5 * speed, 2))
    assert [msgspec.structs.astuple(burst) for burst in found.bursts] == [
        pytest.approx((40, 42, 108, 50, 54 * speed, 10.8)),
        pytest.approx((99, 100, 4, 1, 4 * speed, 0.8)),
    ]
