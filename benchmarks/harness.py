"""The metronome, and the cost of a client's whole process tree. Linux only."""

import contextlib
import ctypes
import itertools
import json
import os
import random
import resource
import subprocess
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil
from tokenizers import Tokenizer

HERE = Path(__file__).parent
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"  # each of the metronome's words is one of its tokens
PROMPTS = 64
_TEXT_WORDS = 2_000_000  # far more than the evidence's compressor can look back on
_PR_SET_CHILD_SUBREAPER = 36
_SAMPLE_S = 0.5


@dataclass(frozen=True)
class Bench:
    """A scratch folder with the server, its text, the prompts and the tokenizer in it."""

    folder: Path
    tokenizer: Path

    @property
    def prompts(self) -> Path:
        return self.folder / "prompts.jsonl"

    @property
    def text(self) -> Path:
        return self.folder / "text.txt"


def prepare(folder: Path) -> Bench:
    from huggingface_hub import snapshot_download

    # Orphans of a client become our children, so that their CPU time is counted and none is left behind.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    subprocess.run(["cc", "-O2", "-o", folder / "metronome", HERE / "metronome.c"], check=True)
    bench = Bench(folder, Path(snapshot_download(TOKENIZER, allow_patterns=["*.json"])))
    lines = (json.dumps({"text": f"Tell me a story about the number {n}, in plain words."}) for n in range(PROMPTS))
    bench.prompts.write_text("\n".join(lines) + "\n")
    bench.text.write_text(_varied_text(bench.tokenizer), "utf-8")
    return bench


def _varied_text(tokenizer: Path) -> str:
    """A token on each line: the tokenizer's 30,000 whole words, as frequent as Zipf's law has it, and punctuation."""
    compiled = Tokenizer.from_file(tokenizer / "tokenizer.json").compile()
    tokens = (compiled.decode([number]) for number in range(compiled.get_vocab_size()))
    words = [token for token in tokens if token.startswith(" ") and token[1:].isalpha()]
    words = [word for word in words if len(compiled.encode(word, add_special_tokens=False)) == 1]
    draw = random.Random(0)
    zipf = list(itertools.accumulate(1 / (rank + 3) for rank in range(len(words))))
    marks = draw.choices(["\n", "\n,\n", "\n.\n"], [88, 7, 5], k=_TEXT_WORDS)
    return "".join(map(str.__add__, draw.choices(words, cum_weights=zipf, k=_TEXT_WORDS), marks))


def _pinned(cores: set[int], command: list[Any]) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), *map(str, command)]


@dataclass(frozen=True)
class Metronome:
    url: str
    pid: int

    def cpu_s(self) -> float:
        return sum(psutil.Process(self.pid).cpu_times()[:2])

    def stats(self) -> dict[str, Any]:
        return httpx.get(f"{self.url}/stats", trust_env=False, timeout=60).json()


@contextlib.contextmanager
def metronome(bench: Bench, cores: set[int], **settings: float) -> Iterator[Metronome]:
    flags = [word for name, value in settings.items() for word in (f"--{name.replace('_', '-')}", value)]
    command = _pinned(cores, [bench.folder / "metronome", "--port", 0, "--text", bench.text, *flags])
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Metronome("http://" + server.stdout.readline().split()[2].rstrip(","), server.pid)
        finally:
            server.kill()


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    memory_mb: float  # the peak of the tree's summed resident sizes, sampled twice a second


def _descendants(process: psutil.Process) -> list[psutil.Process]:
    try:
        return process.children(recursive=True)
    except psutil.Error:
        return []


def run_client(command: list[Any], cores: set[int], folder: Path, timeout_s: float) -> Cost:
    """Run a command in `folder`. Raises RuntimeError, with the end of its output, where it fails."""
    ours = set(psutil.Process().children())
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    sizes, ended = [0], threading.Event()

    def tree() -> set[psutil.Process]:
        theirs = set(psutil.Process().children()) - ours
        return theirs.union(*map(_descendants, theirs))

    def sample_memory() -> None:
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))  # this thread must disturb neither core
        while not ended.wait(_SAMPLE_S):
            with contextlib.suppress(psutil.Error):
                sizes.append(sum(process.memory_info().rss for process in tree()))

    with (folder / "output.log").open("w") as log:
        client = subprocess.Popen(_pinned(cores, command), cwd=folder, stdout=log, stderr=log)
    threading.Thread(target=sample_memory, daemon=True).start()
    status = None
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = client.wait(timeout_s)
    finally:
        ended.set()
        while left := tree():
            for process in left:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            psutil.wait_procs(left, timeout=1)
    if status != 0:
        ending = (folder / "output.log").read_text(errors="replace")[-1500:]
        raise RuntimeError(f"{'timed out' if status is None else f'exit status {status}'}:\n{ending}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, max(sizes) / 1e6)


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])
