"""The built-in engine at size: python benchmarks/scale.py [largest] [counting] [length] [conversations]"""

import base64
import json
import os
import random
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import harness
from clients import builtin_command

from paretopack.analysis.tokens import TokenCounter
from paretopack.loadgen.records import Record

STREAMS = 22_528
TOKENS_PER_S = 2_500_000
# The streams and the mean length are those of the largest MLPerf Endpoints point. The pace offers 2% over the aim.
LARGEST = {"ttft_ms": 400, "itl_ms": 8.7, "tokens": 1300, "vary": 650, "event_tokens": 50, "step_ms": 1}
WAVES = 9
ANSWER_CHARS = 5000
SCRIPTS = [  # Cyrillic, Arabic, Devanagari, Thai, Han and Hangul
    range(first, last + 1)
    for first, last in [
        (0x430, 0x44F),
        (0x627, 0x63A),
        (0x915, 0x94C),
        (0xE01, 0xE39),
        (0x4E00, 0x9FA5),
        (0xAC00, 0xD7A3),
    ]
]
CONVERSATIONS, HISTORY_TOKENS = 1000, 100_000


def run(bench: harness.Bench, cores: set[int], concurrency: int, requests: int, urls: list[str]) -> dict[str, Any]:
    folder = Path(tempfile.mkdtemp(dir=bench.folder))
    cost = harness.run_client(builtin_command(bench, concurrency, requests, "auto", "auto", urls), cores, folder, 1800)
    return json.loads((folder / "result.json").read_text()) | {"cpu_s": cost.cpu_s}


def largest(bench: harness.Bench, cores: list[int]) -> str:
    """Two servers, since one process may be held to 20,000 open files. They share the two cores with the client."""
    shared = set(cores)
    with harness.metronome(bench, shared, **LARGEST) as one, harness.metronome(bench, shared, **LARGEST) as two:
        result = run(bench, shared, STREAMS, STREAMS * WAVES, [one.url, two.url])
        stats = [one.stats(), two.stats()]
        servers_cpu_s = one.cpu_s() + two.cpu_s()
    if result["tokens"] != sum(server["tokens_sent"] for server in stats):
        sys.exit("The client and the servers count different tokens.")
    rate = sum(server["tokens_per_s_issuing"] for server in stats)
    busy_s = result["tokens"] / rate  # the run's length, had it no drain

    def beside(ours: float, name: str, percentile: str, spelling: str) -> str:
        return f"{ours:{spelling}} ({' and '.join(format(server[name][percentile], spelling) for server in stats)})"

    figures = {
        "Tokens a second, until the last request starts": f"{rate:,.0f} ({rate / TOKENS_PER_S:.2f} of the aim)",
        "Tokens a second, with the drain": f"{result['system_tps']:,.0f}",
        "Load held": f"{sum(server['mean_inflight_issuing'] for server in stats) / STREAMS:.3f}",
        "Vacancy, ms": f"{result['vacant_ms']:.1f}",
        "TTFT P50, ms (the servers' own)": beside(result["ttft_ms"]["p50"], "ttft_ms", "p50", ",.1f"),
        "TTFT P99, ms (the servers' own)": beside(result["ttft_ms"]["p99"], "ttft_ms", "p99", ",.1f"),
        "TPOT P90, ms (the servers' own)": beside(result["tpot_ms"]["p90"], "itl_ms", "p90", ".4f"),
        "First fragments read late": f"{result['client']['late_reads']:,} of {STREAMS * WAVES:,}",
        "Workers": str(result["client"]["workers"]),
        "Busiest worker, cores": f"{result['busiest_cpu_s'] / busy_s:.2f}",
        "The client with its analysis, cores": f"{result['cpu_s'] / busy_s:.2f}",
        "The servers, cores": f"{servers_cpu_s / busy_s:.2f}",
        "Largest worker, MB": f"{result['worker_mb']:.0f}",
        "Run, s": f"{result['duration_s']:.0f}",
        "Analysis, s": f"{result['analysis_s']:.0f}",
        "Analysis, tokens a second": f"{result['tokens'] / result['analysis_s']:,.0f}",
    }
    return harness.markdown(["Figure", "Value"], [list(row) for row in figures.items()])


def counting(bench: harness.Bench, cores: list[int]) -> str:
    """Each kind of text is cut into answers, and counted once by a new counter, so that no cache has seen it."""
    draw = random.Random(0)
    library = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    words = ("".join(map(chr, draw.choices(draw.choice(SCRIPTS), k=draw.randint(2, 8)))) for _ in range(100_000))
    kinds = {
        "The metronome's": bench.text.read_text("utf-8").replace("\n", ""),
        "English: Python's manual": " ".join(" ".join(topics.values()).split()),
        "Code: Python's library": "".join(file.read_text("utf-8") for file in library),
        "Made-up words in six scripts": " ".join(words),
    }
    rows, folders = [], (bench.tokenizer, _as_tiktoken(bench))
    for name, text in kinds.items():
        answers = (text[start : start + ANSWER_CHARS] for start in range(0, len(text), ANSWER_CHARS))
        records = [Record(0, 0, "", 0, 0, 0, 0, answer, 200, 26, "stop", None, None) for answer in answers]
        rows.append([name, *(_counting_rates(folder, records) for folder in folders)])
    return harness.markdown(["Text", "tokenizer.json", "tiktoken.model"], rows)


def _counting_rates(tokenizer: Path, records: list[Record]) -> str:
    """Million tokens a second, and in brackets for each second of CPU."""
    counter = TokenCounter(tokenizer)
    wall_s, cpu_s = time.monotonic(), time.process_time()
    millions = sum(counter.count_records(records)[0]) / 1e6
    return f"{millions / (time.monotonic() - wall_s):.1f} ({millions / (time.process_time() - cpu_s):.1f})"


def _as_tiktoken(bench: harness.Bench) -> Path:
    """The same vocabulary in the form of Kimi's, whose pattern then splits the text."""
    shown = [*range(33, 127), *range(161, 173), *range(174, 256)]  # GPT-2 spells the other bytes from U+0100 on
    byte_of = {chr(byte): byte for byte in shown}
    byte_of |= {chr(256 + place): byte for place, byte in enumerate(sorted(set(range(256)) - set(shown)))}
    vocabulary = json.loads((bench.tokenizer / "tokenizer.json").read_bytes())["model"]["vocab"]
    spelled = (bytes(map(byte_of.__getitem__, token)) for token in sorted(vocabulary, key=vocabulary.get))
    tokens = dict.fromkeys([*(bytes([byte]) for byte in range(256)), *spelled])
    (folder := bench.folder / "tiktoken").mkdir(exist_ok=True)
    lines = (b"%s %d\n" % (base64.b64encode(token), rank) for rank, token in enumerate(tokens))
    (folder / "tiktoken.model").write_bytes(b"".join(lines))
    return folder


def length(bench: harness.Bench, cores: list[int]) -> str:
    """Answers of 128 tokens in two events, as fast as the client can take them."""
    columns = {
        "Run, s": "duration_s",
        "Worker, MB": "worker_mb",
        "Coordinator, MB": "coordinator_mb",
        "Evidence, MB": "evidence_mb",
        "Analysis, s": "analysis_s",
        "Analysis, MB": "analysis_mb",
    }
    rows = []
    for requests in (150_000, 1_500_000):
        with harness.metronome(bench, {cores[0]}, tokens=128, event_tokens=64) as server:
            result = run(bench, {cores[1]}, 64, requests, [server.url])
        rows.append([f"{requests:,}", *(f"{result[name]:.0f}" for name in columns.values())])
    return harness.markdown(["Requests", *columns], rows)


def conversations(bench: harness.Bench, cores: list[int]) -> str:
    """The whole pipeline, on 1,000 conversations of six turns that each carry a history of 100,000 tokens."""
    tool = {"tool_results": [{"tool_call_id": "1", "content": "done"}]}
    call = {"tool_calls": [{"id": "1", "type": "function", "function": {"name": "bash", "arguments": "{}"}}]}
    with (bench.folder / "long.jsonl").open("w") as file:
        for number in range(CONVERSATIONS):
            opening = {"role": "user", "content": f"Task {number}." + " word" * HISTORY_TOKENS}
            for turn, message in enumerate([opening, *[{"role": "assistant"} | call, {"role": "tool"} | tool] * 5], 1):
                file.write(json.dumps({"conversation_id": f"c{number}", "turn": turn} | message) + "\n")
    with harness.metronome(bench, {cores[0]}, ttft_ms=1000, itl_ms=20, tokens=128) as server:
        config = {
            "endpoint": {"url": server.url},
            "system": {"simulated": True},
            "benchmark": {
                "tokenizer": str(bench.tokenizer),
                "performance": {"source": "long.jsonl", "format": "agentic", "gated": True},
            },
            "sweep": {"points": [CONVERSATIONS], "min_duration_s": 0, "min_passes": 3},
            "warmup": {"requests": 0},
        }
        (bench.folder / "sut.yaml").write_text(json.dumps(config))
        command = [sys.executable, "-m", "paretopack", "run", "sut.yaml", "--", "unsigned"]
        harness.run_client(command, {cores[1]}, bench.folder, 1800)
        theirs = server.stats()
    (point,) = json.loads((bench.folder / "results" / "latest" / "summary.json").read_text())["points"]
    figures = {
        "Turns a second": f"{point['qps']:,.0f}",
        "Load held": f"{point['client']['load_held']:.3f}",
        "TTFT P50, P90, P99, ms": ", ".join(f"{value:,.0f}" for value in point["ttft_ms"].values()),
        "The server's own P99": f"{theirs['ttft_ms']['p99']:,.0f}",
        "Worker, cores": f"{point['client']['cpu']:.2f}",
    }
    return harness.markdown(list(figures), [list(figures.values())])


def main() -> None:
    scenarios = {"largest": largest, "counting": counting, "length": length, "conversations": conversations}
    if set(sys.argv[1:]) - set(scenarios):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        bench = harness.prepare(Path(folder))
        for name in sys.argv[1:] or scenarios:
            print(scenarios[name](bench, sorted(os.sched_getaffinity(0))[:2]), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
