"""Fingerprints of SmolLM2 on a real llama.cpp, each held against that of the F16 weights.

    python benchmarks/fingerprints.py FOLDER [--probes 600] [VARIANT...]

It needs `make llamacpp`, and takes a `llama-server` on PATH first: conda-forge's has no fast code for F16. FOLDER keeps
the weights and the runs. Each variant is asked once, and its probes are dealt into tries that share none. Without
log-probabilities, the same answers are judged by their words.
"""

import argparse
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import harness
import yaml

from paretopack.audit.diff import sameness
from paretopack.audit.diff.sameness import Sameness, Twice
from paretopack.runs.stored import load_run
from paretopack.submission.summary import read_summary

INPUTS = Path(__file__).resolve().parents[1] / "config" / "llamacpp"
PATH = f"{os.environ['PATH']}:{INPUTS}/runtime/env/bin"
USUAL = "-np 4"
VARIANTS = {  # the weights, and the server's flags
    "F16": ("F16", USUAL),
    "F16-other-batch": ("F16", "-np 2 -b 8 -ub 8"),
    "Q4_0": ("Q4_0", USUAL),
    "Q4_K_M": ("Q4_K_M", USUAL),
    "Q8_0": ("Q8_0", USUAL),
    "BF16": ("BF16", USUAL),
}
SIZES = (30, 149)  # the fewest probes that a config may have, and the default


def weights(folder: Path, precision: str) -> Path:
    if not (path := folder / f"{precision}.gguf").exists():
        converts = [sys.executable, INPUTS / "to_gguf.py"]
        command = converts if "F16" in precision else ["llama-quantize", weights(folder, "F16")]
        subprocess.run([*command, path, precision], env=os.environ | {"PATH": PATH}, check=True, capture_output=True)
    return path


def answers(folder: Path, variant: str, probes: int) -> dict[int, Twice]:
    precision, flags = VARIANTS[variant]
    start = f"exec llama-server -m {weights(folder, precision)} --alias smollm2 --host 127.0.0.1 --port {{port}}"
    config = {
        "name": variant,
        "output": variant,
        "endpoint": {"url": "http://127.0.0.1:{port}", "model": "smollm2"},
        "server": {"start": f"{start} -t 1 -c 2048 {flags} --offline --no-ui --cache-ram 0", "reuse": True},
        "benchmark": {
            "tokenizer": "HuggingFaceTB/SmolLM2-135M-Instruct",
            "sampling": {"max_tokens": 4},
            "performance": {"source": str(INPUTS / "prompts.jsonl"), "prompt": "prompt"},
        },
        "sweep": {"points": [1], "min_duration_s": 0},
        "fingerprint": {"probes": probes},
    }
    (folder / f"{variant}.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "paretopack", "run", f"{variant}.yaml", "--", "unsigned"]
    subprocess.run(command, cwd=folder, env=os.environ | {"PATH": PATH}, check=True, stdout=sys.stderr)
    summary = read_summary((folder / variant / "latest/summary.json").read_bytes(), variant)
    return sameness.answers_in(load_run(folder / variant / "runs" / summary.fingerprint.run))


def tally(verdicts: list[Sameness]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in Counter(verdicts).most_common())


def row(variant: str, pairs: list[tuple[Twice, Twice]]) -> list[str]:
    cells = [variant]
    for measure in (sameness.LOGPROBS, sameness.WORDS):
        found = sameness.distance(measure, pairs)
        cells.append(f"{found.between:.3f} ({max(found.within_a, found.within_b):.3f})")
    for size in SIZES:
        tries = [pairs[start : start + size] for start in range(0, len(pairs) - size + 1, size)]
        cells.append(tally([sameness.judge(one)[0] for one in tries]))
        cells.append(tally([sameness.distance(sameness.WORDS, one).verdict for one in tries]))
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("variants", nargs="*", default=list(VARIANTS)[1:], help=", ".join(list(VARIANTS)[1:]))
    parser.add_argument("--probes", type=int, default=600)
    options = parser.parse_intermixed_args()
    (folder := options.folder.absolute()).mkdir(parents=True, exist_ok=True)
    trusted, rows = answers(folder, "F16", options.probes), []
    for variant in options.variants:
        other = answers(folder, variant, options.probes)
        rows.append(row(variant, [(trusted[probe], other[probe]) for probe in trusted if probe in other]))
    tries = [f"{size} probes{how}" for size in SIZES for how in ("", ", words only")]
    print(harness.markdown(["Against F16", "Shift (own noise)", "Partings (own noise)", *tries], rows))


if __name__ == "__main__":
    main()
