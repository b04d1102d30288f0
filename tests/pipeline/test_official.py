"""Whole official curves, from made-up runs that are marked as simulated, before MLCommons' own tools."""

import json

import pytest
import yaml
from endpoints_submission_cli.runs.parser import build_archive
from endpoints_submission_cli.submissions.builder import build_submission_folder
from submission_checker import SubmissionChecker
from support import official
from support.bundles import verdict
from support.client_runs import client_config, score, write_run
from support.official import errors, warnings
from support.project import paretopack
from support.upload_tool import UploadTool

from paretopack.analysis.curve import SIMULATED
from paretopack.config.load import load_config

LEVELS = [1, 4, 8, 16, 32, 48, 64]
GPT_OSS = {"max_new_tokens": 10240, "temperature": 1.0, "top_p": 1.0, "top_k": 0, "skip_special_tokens": False}
SETS = {"aime25": ("pass_at_1", 30, 8), "gpqa": ("pass_at_1", 198, 5), "livecodebench": ("code_bench_scorer", 1055, 3)}


def gpt_oss_run(folder, level, pattern="concurrency", passes=1, **options):
    datasets = [{"name": "perf", "type": "performance"}] + [
        {
            "name": f"{name}::gptoss",
            "type": "accuracy",
            "accuracy_config": {"eval_method": scorer, "num_repeats": repeats},
            "generation_config_override": {"max_new_tokens": 32768},
        }
        for name, (scorer, _, repeats) in SETS.items()
    ]
    config = client_config(level, 6396 * passes, pattern, "openai/gpt-oss-120b", datasets, **GPT_OSS)
    scores = [score(f"{name}::gptoss", 0.84, samples, repeats) for name, (_, samples, repeats) in SETS.items()]
    return write_run(folder, config, 6396 * passes, 6396, **{"scores": scores, "events": False} | options).name


@pytest.fixture
def standardized(offline_project):
    project, folder = offline_project, offline_project.folder
    points = [{"concurrency": level, "run": gpt_oss_run(folder / f"c{level}", level)} for level in LEVELS if level != 8]
    # A slow first pass, and then five alike.
    ramp = {"passes": 6, "events": True, "scores": (), "tpot_ms": lambda index: 60 if index < 6396 else 50}
    points.append({"concurrency": 8, "run": gpt_oss_run(folder / "c8", 8, **ramp)})
    points[0]["deployment"] = {"nodes": 1, "data_parallel": 1, "fewer_replicas": "one stream needs one replica"}
    drafter = {"method": "eagle3", "weight_checksum": "git-sha1:633caf45f31288cbb70ee237f7c939db707ecc94"}
    points[1]["deployment"] = {"speculative_decoding": drafter}
    pool = {"nodes": 1, "tensor_parallel": 4}
    points[2]["deployment"] = {"prefill": pool, "decode": pool}
    data = {"source": official.write_token_file(folder / "perf.parquet", 6396)}
    project.config = official.disclosures() | {
        "endpoint": project.config["endpoint"],
        "benchmark": {"preset": "gpt-oss-120b", "tokenizer": "tokenizer", "performance": data},
        "sweep": {"points": points, "offline": {"run": gpt_oss_run(folder / "offline", 6396, "max_throughput")}},
    }
    return project


def rebuilt_by_mlcommons(project, division, tmp_path):
    """What their tool makes of the uploaded folders, before their checker."""
    root = project.latest / "upload" / "shared"
    archives = [
        (f.name, build_archive(f, tmp_path / f"{f.name}.tar.gz")) for f in (project.latest / "upload").glob("r*")
    ]
    shared = {"shared_src_dirs": [root / "src"], "shared_docs_dirs": [root / "docs"]}
    with pytest.warns(UserWarning, match="inconsistent system_info"):  # in tps_utilization, as it must be
        built = build_submission_folder(archives, division, "rdi", tmp_path / "built", **shared)
    return [error.message for error in SubmissionChecker(built).run().errors]


@pytest.mark.heavy
def test_a_standardized_curve_with_a_dedicated_offline_run_earns_no_error(standardized, tmp_path):
    output = standardized.run()
    summary = standardized.summary()
    assert errors(summary, "official checker") == []
    assert (summary["status"], summary["reasons"]) == ("unofficial", [SIMULATED])
    points = {point["concurrency"]: point for point in summary["points"]}
    assert (points[6396]["kind"], points[6396]["region"], points[64]["offline"]) == ("offline", None, None)
    assert [level for level, point in points.items() if point["accuracy"]] == [1, 4, 16, 64, 6396]

    # For each node: two processors at the default of 350 W, four accelerators, 1 TB/s at 5 pJ a bit, and half again.
    node_kw = (2 * 350 + 4 * 700 + 40) * 1.5 / 1000
    assert (points[1]["power_kw"], points[64]["power_kw"]) == pytest.approx((node_kw, 2 * node_kw))
    assert points[64]["system_tps_per_kw"] == pytest.approx(64 * 5 / 0.09 / (2 * node_kw), rel=0.001)

    steady = points[8]
    assert (steady["basis"], steady["system_tps"]) == ("steady_state", pytest.approx(8 * 5 / 0.25, rel=0.001))
    assert steady["total"]["system_tps"] < 0.98 * steady["system_tps"]
    disclosed = yaml.safe_load((standardized.latest / "upload" / "r8" / "point.yaml").read_text())["steady_state"]
    assert (disclosed["status"], disclosed["verdict"]) == ("windowable", "STEADY STATE")
    assert (disclosed["window"]["super_pass_start"], disclosed["window"]["super_pass_end"]) == (1, 5)
    described = json.loads((standardized.latest / "upload" / "r16" / "system_desc.json").read_text())
    assert (described["disaggregated"], described["config_summary"]["decode"]["tensor_parallel"]) == (True, 4)

    assert ["sh", str(standardized.latest / "upload" / "upload.sh")] in [line.split() for line in output.splitlines()]
    *runs, create = UploadTool(tmp_path).calls_of(standardized.latest / "upload")
    assert len(runs) == create.count("--run-ids") == 8
    payload = official.dry_run(runs[0])
    assert (payload["is_test"], payload["system_power"]["derived"]["point_power_kw"]) == (True, pytest.approx(node_kw))
    assert rebuilt_by_mlcommons(standardized, "standardized", tmp_path) == []
    assert verdict(standardized.bundle).failed == []
    assert paretopack("inspect", standardized.latest / "submission").returncode == 0

    for name, content in standardized.bundled().items():
        if name.startswith(("workflow/sut.yaml", "workflow/inputs/")):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
    rerun, ours = (load_config(path).config for path in (tmp_path / "workflow" / "sut.yaml", standardized.save()))
    assert (rerun.benchmark.accuracy, rerun.benchmark.targets) == (ours.benchmark.accuracy, ours.benchmark.targets)
    assert [point.run for point in (*rerun.sweep.points, rerun.sweep.offline)] == [None] * 8


def test_a_slow_offline_run_is_told_as_soon_as_both_runs_are_there(standardized):
    sweep, folder = standardized.config["sweep"], standardized.folder
    # All 6,396 at once in 10 s is 3,198 tokens a second, where concurrency 64 gives 3,553.
    sweep["offline"]["run"] = gpt_oss_run(folder / "slow", 6396, "max_throughput", tpot_ms=lambda index: 2487.5)
    sweep["points"] = [point for point in sweep["points"] if point["concurrency"] == 64]
    assert "Offline: warning: Offline reached 3,198.0 tokens a second, 90.0%" in standardized.run()
    assert "offline-ordering" in errors(standardized.summary(), "paretopack")


@pytest.mark.heavy
def test_an_agentic_curve_earns_no_error(offline_project, tmp_path):
    project, folder = offline_project, offline_project.folder
    played = {"enable_salt": True, "inject_tool_delay": True, "num_trajectories_to_issue": 613}
    datasets = [
        {
            "name": "agentic",
            "type": "performance",
            "accuracy_config": {"eval_method": "agentic_inference_inline"},
            "agentic_inference": played,
        },
        {"name": "swe_bench", "type": "accuracy", "accuracy_config": {"eval_method": "swe_bench_scorer"}},
    ]
    points = []
    for level in LEVELS:
        sampling = {"max_new_tokens": 8192, "temperature": 1.0, "top_p": 1.0}
        config = client_config(level, None, "agentic_inference", "moonshotai/Kimi-K3", datasets, **sampling)
        # One result is below the target, but the mean of the four is not.
        solved = [score("swe_bench", 0.92 if level == 4 else 0.95, 200)] * (level in (1, 4, 16, 64))
        scores = [score("performance", 0.59, 1226, kind="performance"), *solved]
        run = write_run(folder / f"c{level}", config, 1200, 1226, tokens=lambda n: 470, scores=scores, events=False)
        points.append({"concurrency": level, "run": run.name})
    data = {"source": official.write_conversations(folder / "conversations.jsonl", 613)}
    project.config = official.disclosures() | {
        "endpoint": project.config["endpoint"],
        "benchmark": {"preset": "kimi-k3", "tokenizer": "tokenizer", "performance": data},
        "sweep": {"points": points},
    }
    project.config["submission"]["division"] = "Serviced"
    del project.config["power"]
    project.run()
    assert "--division serviced --scenario con" in " ".join(
        UploadTool(tmp_path).calls_of(project.latest / "upload")[-1]
    )
    summary = project.summary()
    assert errors(summary, "official checker") == []
    assert errors(summary, "paretopack") == ["benchmark-differs", "simulated"]  # the conversations are made up
    assert {"adopted", "client-counts"} <= warnings(summary)
    assert [point["offline"] for point in summary["points"]] == [None] * 7
    assert summary["points"][0]["e2e_avg_interactivity"] == pytest.approx(470 / (0.05 + 469 * 0.01))
    assert rebuilt_by_mlcommons(project, "serviced", tmp_path) == []
    assert verdict(project.bundle).failed == []


def test_an_official_run_that_would_be_rejected_starts_no_server(project):
    project.config |= official.disclosures()
    project.config["submission"] |= {"official": True, "target_cohort": "2027-01-C0"}
    project.config["server"] = {"start": "touch started {port}"}
    project.config["endpoint"]["url"] = "http://127.0.0.1:{port}"
    project.config["client"] = {"command": "false"}
    output = project.run(status=1)
    assert "seed-set-adoption" in output
    assert not (project.folder / "started").exists()
    assert not list(project.folder.rglob("point.yaml")), "no placeholder is left"
