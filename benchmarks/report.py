"""The report at size: python benchmarks/report.py [--against CHECKOUT]

One simulated point of 1.5 million requests goes through the whole pipeline. Copies of it make 50 curves of 32 points.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
from playwright.sync_api import Browser, sync_playwright

REQUESTS, CURVES, POINTS, ROUNDS = 1_500_000, 50, 32, 5
PARETOPACK = [sys.executable, "-m", "paretopack"]
DRAWN = '#charts[aria-busy="false"]'


def measure(bench: harness.Bench) -> Path:
    cores = sorted(os.sched_getaffinity(0))
    with harness.metronome(bench, {cores[0]}, tokens=128, event_tokens=64) as server:
        config = {
            "endpoint": {"url": server.url},
            "system": {"simulated": True},
            "benchmark": {
                "tokenizer": str(bench.tokenizer),
                "performance": {"source": bench.prompts.name, "prompt": "text"},
            },
            "sweep": {"points": [64], "min_duration_s": 0, "min_passes": -(-REQUESTS // harness.PROMPTS)},
        }
        (bench.folder / "sut.yaml").write_text(json.dumps(config))
        harness.run_client([*PARETOPACK, "run", "sut.yaml", "--", "unsigned"], {cores[1]}, bench.folder, 1800)
    return bench.folder / "results" / "latest"


def multiply(latest: Path, folder: Path) -> Path:
    summary, details = (json.loads((latest / name).read_text()) for name in ("summary.json", "details.json"))
    for curve in range(1, CURVES + 1):
        points = [
            summary["points"][0] | {"concurrency": n, "system_tps": curve * n**0.5, "tps_per_user": curve / n**0.5}
            for n in range(1, POINTS + 1)
        ]
        (place := folder / f"s{curve}").mkdir(parents=True)
        (place / "summary.json").write_text(json.dumps(summary | {"name": place.name, "points": points}))
        (place / "details.json").write_text(json.dumps(details | {"points": details["points"] * POINTS}))
    return folder


def compared(curves: Path, output: Path, checkout: Path | None = None) -> Path:
    env = os.environ | ({"PYTHONPATH": str(checkout.absolute() / "src")} if checkout else {})
    subprocess.run([*PARETOPACK, "compare", curves, "--output", output], check=True, capture_output=True, env=env)
    return output


def opened(browser: Browser, report: Path) -> tuple[float, float]:
    page, start = browser.new_page(), time.monotonic()
    page.goto(report.as_uri())
    page.wait_for_selector(DRAWN)
    shown = time.monotonic()
    page.fill("#from", "2")  # it takes one point off each of the many curves, so every chart changes
    page.wait_for_selector(DRAWN)
    filtered = time.monotonic()
    page.close()
    return shown - start, filtered - shown


def timed(reports: dict[str, Path]) -> str:
    """The reports take turns, so that a busy moment falls on all alike."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        rounds = [[opened(browser, report) for report in reports.values()] for _ in range(ROUNDS)]
    rows = []
    for (name, report), times in zip(reports.items(), zip(*rounds, strict=True), strict=True):
        medians = (
            f"{statistics.median(one):.2f} ({min(one):.2f} to {max(one):.2f})" for one in zip(*times, strict=True)
        )
        rows.append([name, f"{report.stat().st_size / 1e6:.1f}", *medians])
    return harness.markdown(["", "File, MB", "Opening, s", "A filter, s"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="a checkout of another version, which draws the same curves")
    against = parser.parse_args().against
    with tempfile.TemporaryDirectory() as name:
        latest = measure(harness.prepare(folder := Path(name)))
        curves = multiply(latest, folder / "curves")
        reports = {"One point": latest / "report.html", f"{CURVES} curves": compared(curves, folder / "ours.html")}
        if against:
            reports[f"{CURVES} curves, by {against}"] = compared(curves, folder / "theirs.html", against)
        print(timed(reports))
        print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
