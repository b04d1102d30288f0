"""`diff` on a real llama.cpp against itself, where each `better` or `worse` is a false alarm.

    python benchmarks/verdicts_llamacpp.py [--repeats 12] [--folder DIR]

It needs `make llamacpp`. One sweep measures two points many times, and starts the server again for each round. Its
rounds are then dealt into results. Pairs of those share runs, so they are not independent trials.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import yaml

from paretopack.audit.diff.diff import diff
from paretopack.audit.diff.statistics import Verdict
from paretopack.audit.inspect.results import results_in
from paretopack.audit.verify.opened import Supplied
from paretopack.report import repeats
from paretopack.report.model import Result
from paretopack.submission.summary import PointSummary

EXAMPLE = Path(__file__).resolve().parents[1] / "config" / "llamacpp.yaml"


def measure(folder: Path, rounds: int) -> None:
    config, inputs = yaml.safe_load(EXAMPLE.read_text()), EXAMPLE.with_suffix("")
    config |= {"output": "results", "warmup": {"requests": 2}}
    config["sweep"] = {"points": [1, 2], "min_duration_s": 0, "repeats": rounds}
    config["server"] |= {"workdir": str(inputs), "reuse": True}
    config["server"]["start"] = config["server"]["start"].replace("{concurrency}", "2")
    config["benchmark"] |= {"accuracy": [], "sampling": {"max_tokens": 6, "temperature": 0}}
    config["benchmark"]["performance"] |= {"source": str(inputs / "prompts.jsonl"), "samples": 8}
    (folder / "sut.yaml").write_text(yaml.safe_dump(config))
    subprocess.run([sys.executable, "-m", "paretopack", "run", "sut.yaml", "--", "unsigned"], cwd=folder, check=True)


def dealt(whole: Result, rounds: tuple[int, ...], folder: Path) -> Result:
    """A result of only these rounds, which count from 1."""

    def of(number: int) -> list[PointSummary]:
        return [run for run in whole.summary.every_run if (run.repeat or 1) == number]

    requests, tables = pq.read_table(Path(whole.source, "requests.parquet")), []
    firsts = [msgspec.structs.replace(run, id=run.repeat_of or run.id, repeat=msgspec.UNSET) for run in of(rounds[0])]
    for first, run in zip(firsts, of(rounds[0]), strict=True):
        rows = requests.filter(pc.field("point") == run.id)
        tables.append(rows.set_column(0, "point", pa.repeat(first.id, len(rows))))
    (place := folder / "-".join(map(str, rounds))).mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.concat_tables(tables), place / "requests.parquet")
    later = [run for number in rounds[1:] for run in of(number)]
    return replace(
        whole, source=str(place), summary=msgspec.structs.replace(whole.summary, points=firsts, repeats=later)
    )


def report(whole: Result, folder: Path) -> None:
    rounds = len(whole.summary.every_run) // len(whole.summary.points)
    for cells in (repeats.COLUMNS, *repeats.rows(whole.summary)):
        print(" | ".join(cells))
    for size in (1, 3):
        groups = [tuple(range(start, start + size)) for start in range(1, rounds - size + 2)]
        results = {group: dealt(whole, group, folder / "dealt") for group in groups}
        pairs = [(a, b) for a, b in itertools.combinations(groups, 2) if a[-1] < b[0]]
        found = Counter(diff(results[a], results[b], 0.05, Supplied()).verdict for a, b in pairs)
        print(f"{size} a side, {len(pairs)} pairs:", ", ".join(f"{found[one]} {one}" for one in Verdict))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=12)
    parser.add_argument("--folder", type=Path, help="Keeps the runs, and uses those that it holds.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := (options.folder or Path(scratch)).absolute()).mkdir(parents=True, exist_ok=True)
        measure(folder, options.repeats)
        report(results_in(folder / "results", [])[0], folder)


if __name__ == "__main__":
    main()
