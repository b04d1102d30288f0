"""Reading a trace: its columns, times, window, context and shared prefixes."""

import json
import random
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from paretopack.base.errors import InputError
from paretopack.config.datasets import Dataset
from paretopack.config.load import load_config
from paretopack.datasets.prompts import read_samples
from paretopack.datasets.trace import order, reuse
from paretopack.loadgen.trace import Entry, read_entries
from paretopack.plan.from_files import plan_from_files

SHARED = Path(__file__).parents[2] / "shared" / "traces"
AZURE = (
    "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 23:59:59.2500000,374,44\n2023-11-17 00:00:01.0000010,1396,9\n"
)
HEAD = "time_s,input_tokens,output_tokens\n"


def read(folder, content, name="t.csv", keys=None, **trace):
    if content is not None:
        (folder / name).write_text(content)
    dataset = Dataset(source=str(folder / name), **{"format": "trace", "trace": trace or None} | (keys or {}))
    return read_samples(dataset, folder / name)


def sent(samples):
    return [(one.at_ns / 1e9, one.input_tokens, one.output_tokens) for one in read_entries(samples.playback.lines())]


def mooncake(*rows):
    names = ("timestamp", "input_length", "output_length", "hash_ids")
    return "".join(json.dumps(dict(zip(names, row, strict=True))) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("name", "content", "trace"),
    [
        ("t.csv", AZURE, {}),
        ("t.csv", AZURE.replace("-", "/").replace("374", "3.74E+02").replace("Tokens", " Tokens"), {}),
        ("t.csv", HEAD.replace(",", ";") + "0,249999;374;44\n2,000;1396;9\n", {}),
        ("t.log", AZURE.replace(",", ";").replace("1396", "1 396"), {}),
        ("t.csv", HEAD + '1700000001.750001,"1,396",9.0\n1700000000,374,44\n', {}),
        (
            "t.tsv",
            "Start (ms)\tin\tout\n5\t374\t44\n1755,001e0\t1396\t9\n",
            {"time": "Start (ms)", "input_tokens": "in", "output_tokens": "out"},
        ),
        (
            "t.csv",
            "time,input_tokens,output_tokens\n2025-03-30T01:59:59+01:00,374,44\n2025-03-30T03:00:00.750001+02:00,1396,9\n",
            {},
        ),
        (
            "t.csv",
            "time,input_tokens,output_tokens\n1/2/25 10:00:00.0,374,44\n1/2/25 10:00:01.750001,1396,9\n",
            {"time_format": "%d/%m/%y %H:%M:%S.%f"},
        ),
        (
            "log",
            '{"t": 0, "usage": {"in": 374, "out": 44}}\n{"t": 1750001, "usage": {"in": 1396, "out": 9}}\n',
            {"time": "t", "time_unit": "us", "input_tokens": "usage.in", "output_tokens": "usage.out"},
        ),
    ],
)
def test_one_trace_reads_alike_however_it_is_written(tmp_path, name, content, trace):
    assert sent(read(tmp_path, content, name, **trace)) == [(0, 374, 44), (1.750001, 1396, 9)]


def test_parquet_has_its_own_times_and_lists(tmp_path):
    times = pa.array([datetime(2025, 1, 1, 0, 0, 0), datetime(2025, 1, 1, 0, 0, 2)], pa.timestamp("ns"))
    columns = {"time": times, "input_tokens": [600, 700], "output_tokens": [1, 2], "hash_ids": [[7, 8], [7, 9]]}
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    samples = read(tmp_path, None, "t.parquet")
    assert (sent(samples), samples.playback.facts.prefix_reuse) == ([(0, 600, 1), (2, 700, 2)], 512 / 1300)


def test_mooncakes_times_are_milliseconds_and_a_short_block_is_reused_only_as_far_as_it_went(tmp_path):
    samples = read(tmp_path, mooncake((0, 600, 5, [0, 1]), (0, 1030, 6, [0, 1, 2]), (3000, 100, 7, [3])), "t.jsonl")
    assert sent(samples) == [(0, 600, 5), (0, 1030, 6), (3, 100, 7)]
    assert (samples.playback.facts.prefix_reuse, samples.playback.facts.peak_per_s) == (600 / 1730, 2)


@pytest.mark.parametrize(
    ("content", "trace", "said"),
    [
        ("timestamp,input_tokens,output_tokens\n5,1,1\n", {}, "t.csv:2: 'timestamp' is 5, in no known unit"),
        ("timestamp,input_length,output_length,hash_ids\n0.5,20,1,[1]\n", {}, "in no known unit"),
        ("timestamp,input_length,output_length,hash_ids\n0,20,1,1 2\n", {"block_tokens": 16}, "in no known unit"),
        ("timestamp,input_length,output_length,hash_ids\n0,20,1,1 2\n", {}, "do not fit blocks of 512 tokens"),
        ("timestamp,input_length,output_length,hash_ids\n0,20,1,1.2E+18\n", {}, "holds no list of ids"),
        (HEAD + '0,1,1\n"1,250",1,1\n', {}, "t.csv:3: the comma in 'time_s' may mark thousands or decimals"),
        (HEAD + "1.70016E+09,5,1\n", {}, "'time_s' has lost digits"),
        (HEAD + "0,1.000,1\n", {}, "'input_tokens' is no whole number"),
        (HEAD + "0,5,1\n1,5,0\n", {}, "t.csv:3: 'output_tokens' must be from 1 to"),
        (HEAD + "0,5,1\nnan,5,1\n", {}, "t.csv:3: 'time_s' is no number"),
        (HEAD + "01/02/2024 10:00,5,1\n", {}, "set `trace.time_format`"),
        (HEAD + "2024-01-02 10:00,5,1\n2024-01-02 10:01Z,5,1\n", {}, "but the first row has a date with no time zone"),
        (HEAD + "0,5,1\n1700000000,5,1\n", {}, "spans more than 90 days"),
        (HEAD + "0,5,1\n", {"from_s": 10}, "no request in the window"),
        (HEAD, {}, "holds no requests"),
        ("when,a,b\n0,5,1\n", {}, "Set `trace.time` to one of: when, a, b."),
        ("time,timestamp,input_tokens,output_tokens\n0,0,5,1\n", {}, "'time' or 'timestamp' could be `trace.time`"),
        (
            HEAD + "0,200,100\n",
            {"context_tokens": 256},
            "1 request too long for a context of 256 tokens. The longest needs 428",
        ),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, content, trace, said):
    with pytest.raises(InputError) as error:
        read(tmp_path, content, **trace)
    assert said in str(error.value)


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (AZURE, {"format": None, "prompt": "ContextTokens"}),
        (AZURE, {"prompt": "ContextTokens"}),
        (AZURE, {"format": None}),
        ("ts,n\n0,374\n1,396\n", {"format": None, "prompt": "n"}),
    ],
)
def test_lengths_are_not_sent_as_prompts(tmp_path, content, keys):
    with pytest.raises(InputError, match="`format: trace`"):
        read(tmp_path, content, keys=keys)


def test_one_prompt_may_be_a_number(tmp_path):
    samples = read(tmp_path, "time_s,q\n0,42\n1,Why?\n", keys={"prompt": "q"})
    assert [prompt.text for prompt in samples.prompts] == ["42", "Why?"]


def test_a_window_counts_from_the_earliest_request_and_ends_before_its_end(tmp_path):
    samples = read(tmp_path, HEAD + "130,4,1\n100,1,1\n111,2,1\n112.5,3,1\n", from_s=10, until_s=30)
    facts = samples.playback.facts
    assert (sent(samples), facts.from_s, facts.outside_window) == ([(0, 2, 1), (1.5, 3, 1)], 11, 2)


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ("skip", [(0, 900, 100)]),
        ("send", [(0, 2000, 100), (1, 900, 100), (2, 100, 2000), (3, 2000, 2000)]),
        ("shorten", [(0, 900, 100), (1, 900, 100), (2, 100, 900), (3, 500, 500)]),
    ],
)
def test_the_user_says_what_becomes_of_a_request_that_is_too_long(tmp_path, choice, expected):
    content = HEAD + "0,2000,100\n1,900,100\n2,100,2000\n3,2000,2000\n"
    samples = read(tmp_path, content, context_tokens=1128, too_long=choice)
    assert (sent(samples), samples.playback.facts.too_long) == (expected, 3)


@settings(max_examples=25)
@given(st.lists(st.integers(-5, 5) | st.integers(0, 10**22), max_size=60))
def test_sorting_on_disk_is_stable(times):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(order, "_RUN_BYTES", 1000)
        found = order.in_order(Entry(at_ns, number, 1) for number, at_ns in enumerate(times))
        assert [(one.at_ns, one.input_tokens) for one in found] == sorted(zip(times, range(len(times)), strict=True))


def test_reuse_is_estimated_well_where_the_blocks_are_too_many_to_keep(monkeypatch):
    monkeypatch.setattr(reuse, "_MOST_BLOCKS", 4096)
    counted = reuse.Reuse()
    for number in range(20_000):  # each block comes twice
        counted.add(Entry(0, 20, 1, 10, f"{number // 2} x"))
    assert counted.tokens / 400_000 == pytest.approx(0.5, abs=0.02)


def test_the_steady_sample_has_the_traces_mean_lengths(tmp_path):
    rng = random.Random(1)
    rows = [(int(rng.lognormvariate(5, 1.2)) + 1, int(rng.lognormvariate(4, 1)) + 1) for _ in range(4000)]
    prompts = read(tmp_path, HEAD + "".join(f"{n},{a},{b}\n" for n, (a, b) in enumerate(rows))).prompts
    found = [sum(len(one.text.split()) for one in prompts) / 256, sum(one.max_tokens for one in prompts) / 256]
    assert found == pytest.approx([sum(column) / 4000 for column in zip(*rows, strict=True)], rel=0.02)


@pytest.mark.skipif(not SHARED.is_dir(), reason="the published traces are not at hand")
def test_the_published_traces_need_no_settings():
    azure, moon = (
        read(SHARED, None, name).playback.facts for name in ("azure-conversation.csv", "mooncake-conversation.jsonl")
    )
    lines = [line.split(",") for line in (SHARED / "azure-conversation.csv").read_text().splitlines()[1:]]
    span = datetime.fromisoformat(lines[-1][0]) - datetime.fromisoformat(lines[0][0])
    assert (azure.requests, azure.span_s) == (5000, span.total_seconds())
    assert azure.input_tokens == sum(int(line[1]) for line in lines)
    rows, seen, reused = (
        list(map(json.loads, (SHARED / "mooncake-conversation.jsonl").read_text().splitlines())),
        set(),
        0,
    )
    for row in rows:
        reused += min(512 * len(seen.intersection(row["hash_ids"])), row["input_length"])
        seen.update(row["hash_ids"])
    assert (moon.span_s, moon.prefix_reuse) == (rows[-1]["timestamp"] / 1000, reused / moon.input_tokens)


def planned(folder, performance, sweep, **more):
    (folder / "t.csv").write_text(AZURE)
    config = {"endpoint": {"url": "http://127.0.0.1:1"}, "benchmark": {"performance": performance}, "sweep": sweep}
    (folder / "sut.yaml").write_text(yaml.safe_dump(config | more))
    return plan_from_files(load_config(folder / "sut.yaml"), folder / "sut.yaml")


TRACE = {"source": "t.csv", "format": "trace"}


def test_each_speed_and_each_burstiness_is_a_point_and_defaults_move_no_key(tmp_path):
    sweep = {"speeds": ["2x", 0.5], "rates": [{"rate": 5, "gap_cv": 3}, 5], "min_duration_s": 60, "min_passes": 3}
    specs = [point.spec for point in planned(tmp_path, TRACE, sweep).decisions]
    assert [(s.id, s.kind, s.min_passes) for s in specs] == [
        ("r5", "rate", 3),
        ("r5cv3", "rate", 3),
        ("x0p5", "trace", 1),
        ("x2", "trace", 1),
    ]
    again = planned(tmp_path, TRACE | {"trace": {"from_s": 0}}, {"speeds": [2]})
    assert again.decisions[0].spec.key == specs[-1].key
    assert planned(tmp_path, TRACE | {"trace": {"until_s": 1}}, {"speeds": [2]}).decisions[0].spec.key != specs[-1].key


@pytest.mark.parametrize(
    ("performance", "sweep", "more", "said"),
    [
        ({"synthetic": {"input_tokens": 9, "output_tokens": 9}}, {"speeds": [1]}, {}, "Only a trace has a speed"),
        (TRACE, {"speeds": [{"speed": 1, "min_passes": 2}]}, {}, "played once"),
        (TRACE, {"speeds": [1, "x1"]}, {}, "listed twice"),
        (TRACE, {"speeds": [1]}, {"client": {"engine": "reference"}}, "Only the built-in engine"),
        (TRACE | {"subsample": 1}, {"speeds": [1]}, {}, "Take a window"),
        (TRACE | {"trace": {"too_long": "skip"}}, {"speeds": [1]}, {}, "Add `context_tokens`"),
        ({"source": "t.csv", "trace": {"from_s": 1}}, {"speeds": [1]}, {}, "Add `format: trace`"),
        (
            {"synthetic": {"input_tokens": 9, "output_tokens": 9, "prefixes": {"tokens": 9}}},
            {"points": [1]},
            {},
            "longer than it",
        ),
    ],
)
def test_a_config_that_cannot_mean_what_it_says_is_refused(tmp_path, performance, sweep, more, said):
    with pytest.raises(InputError, match=said):
        planned(tmp_path, performance, sweep, **more)


def test_input_that_anthropic_counts_apart_is_added(tmp_path):
    usages = [{"cache_read_input_tokens": 9000, "cache_creation_input_tokens": 100}, {"cache_read_input_tokens": None}]
    rows = [{"time_s": n, "usage": {"input_tokens": 4, "output_tokens": 30} | one} for n, one in enumerate(usages)]
    named = {"input_tokens": "usage.input_tokens", "output_tokens": "usage.output_tokens"}
    assert sent(read(tmp_path, "\n".join(map(json.dumps, rows)), "t.jsonl", **named)) == [(0, 9104, 30), (1, 4, 30)]
    table = "time_s,input_tokens,cache_read_input_tokens,output_tokens\n0,0,50,3\n1,7,,3\n"
    assert sent(read(tmp_path, table)) == [(0, 50, 3), (1, 7, 3)]
    assert sent(read(tmp_path, table.replace(",input_", ",prompt_").replace("0,0,", "0,60,"))) == [
        (0, 60, 3),
        (1, 7, 3),
    ]


def test_a_time_that_could_mean_two_things_is_refused(tmp_path):
    with pytest.raises(InputError, match="in no known unit"):
        read(tmp_path, mooncake((1740823200, 5, 5, [0]), (1740823260, 5, 5, [1])), "t.jsonl")
    table = "date,time_ms,prompt_tokens,completion_tokens\n2025-03-01T10:00:00,80,5,5\n2025-03-01T10:00:09,99,5,5\n"
    with pytest.raises(InputError, match="'time_ms' or 'date' could be"):
        read(tmp_path, table)
    assert sent(read(tmp_path, table, time="date")) == [(0, 5, 5), (9, 5, 5)]
