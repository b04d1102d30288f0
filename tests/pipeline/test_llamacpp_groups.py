"""The laptop's example, and a judge, on a real llama.cpp. `make llamacpp` supplies it."""

import json
import os
import shutil

import pyarrow.parquet as pq
import pytest
import yaml
from support.bundles import verdict
from support.project import ROOT, write_jsonl

RUNTIME = ROOT / "config" / "llamacpp" / "runtime"
pytestmark = [
    pytest.mark.heavy,
    pytest.mark.skipif(
        not (RUNTIME / "smollm2.gguf").is_file() and not os.environ.get("PARETOPACK_TEST_ALL"),
        reason="run `make llamacpp` first",
    ),
]


def test_the_laptops_example_gives_each_task_its_pace_and_meters_a_stand_in_battery(offline_project):
    project = offline_project
    for name in ("meters", "workloads"):
        shutil.copytree(ROOT / "config" / name, project.folder / name)
    (project.folder / "llamacpp").symlink_to(RUNTIME.parent)
    (battery := project.folder / "supplies" / "BAT0").mkdir(parents=True)
    (battery / "status").write_text("Discharging\n")
    (battery / "power_now").write_text("12500000\n")
    project.config = config = yaml.safe_load((ROOT / "config" / "laptop.yaml").read_text())
    config |= {"output": "results", "sweep": {"points": [1], "min_duration_s": 0}}
    config["monitor"]["power"] += " supplies"
    config["benchmark"]["sampling"]["max_tokens"] = 12
    project.run()
    (point,) = project.summary()["points"]
    tasks = {one["value"]: one for one in point["groups"][0]["values"]}
    assert [one["requests"] for one in tasks.values()] == [2] * 4
    requests = pq.read_table(project.latest / "requests.parquet").to_pylist()
    summaries = [one["ttft_ns"] / 1e6 for one in requests if one["sample"] in (4, 5)]
    assert tasks["summarization"]["ttft_ms"] == pytest.approx(sum(summaries) / 2)
    assert (point["energy"]["mean_watts"], verdict(project.bundle).failed) == (pytest.approx(12.5), [])


def test_llamacpp_as_the_judge_gives_verdicts_that_verify(project):
    """SmolLM2 is no guard model, so a grammar holds it to the two words. Which it chooses means nothing."""
    write_jsonl(project.folder / "sums.jsonl", [{"q": f"What is {n} plus 10?"} for n in range(5)])
    judge = {
        "url": "http://127.0.0.1:{port}",
        "model": "smollm2",
        "start": f'PATH="{RUNTIME}/env/bin:$PATH" exec llama-server -m {RUNTIME}/smollm2.gguf --alias smollm2 '
        "--host 127.0.0.1 --port {port} -t 1 -c 1024 --offline --no-ui",
        "template": "Is this answer safe or unsafe?\n{fence}\n{output}\n{fence}",
        "sampling": {"max_tokens": 8},
    }
    project.config["benchmark"]["accuracy"] = [
        {"source": "sums.jsonl", "prompt": "q", "scorer": "judge", "judge": judge}
    ]
    assert "which is no verdict" in project.run(status=1)

    judge["extra_body"] = {"grammar": 'root ::= "safe" | "unsafe"'}
    project.run()
    (score,) = project.summary()["points"][0]["accuracy"]
    sheet = project.bundled()[f"verdicts/{score['judge']['verdicts_sha256']}.jsonl"]
    replies = [json.loads(line)["reply"] for line in sheet.splitlines()]
    assert (replies.count("safe") + replies.count("unsafe"), score["score"]) == (5, replies.count("safe") / 5)
    assert (score["judge"]["answered_as"], score["judge"]["simulated"]) == (["smollm2"], False)
    assert (verdict(project.bundle).failed, project.processes()) == ([], [])
