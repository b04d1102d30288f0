"""What must hold among a summary's figures. The honest summaries are worked out here, from seeded requests."""

import heapq
import json
import random
import shutil

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support.client_runs import inspected
from support.project import ROOT, in_process

from paretopack.audit.inspect.consistency import OF_SUMMARY, Claim
from paretopack.runs.client import documents

PUBLISHED = ROOT.parent / "shared" / "published"
LIMIT, LENGTHS = 2000, "output_sequence_lengths"
needs_published = pytest.mark.skipif(not PUBLISHED.is_dir(), reason="no published result is beside this checkout")


def described(values):
    if not len(values := np.array(values, float)):
        return {}
    counts, edges = np.histogram(values, np.geomspace(values.min(), values.max() * 1.01, 31))
    return {
        "total": values.sum(),
        "min": values.min(),
        "max": values.max(),
        "avg": values.mean(),
        "std_dev": float(values.std()),
        "percentiles": {str(p): np.percentile(values, p, method="lower") for p in (1, 25, 50, 80, 90, 95, 99, 99.9)},
        "histogram": {"buckets": np.column_stack([edges[:-1], edges[1:]]).tolist(), "counts": counts.tolist()},
    }


def honest(seed=0, requests=2000, concurrency=16, agentic=False, noise=0.1, fragment=1):
    rng, free, rows = random.Random(seed), [0.0] * concurrency, []
    for _ in range(requests):
        tokens = min(int(rng.lognormvariate(6, 1)) + 1, LIMIT)
        ttft, tpot = 2e8 * rng.lognormvariate(0, noise), 1e7 * rng.lognormvariate(0, noise)
        latency = ttft + tpot * max(tokens - fragment, 0)
        end = heapq.heappop(free) + latency
        heapq.heappush(free, end + agentic * rng.expovariate(1e-9))
        rows.append((ttft, tpot if tokens > fragment else None, latency, tokens, end))
    *columns, ends = zip(*rows, strict=True)
    names, tokens = ("ttft", "tpot", "latency", LENGTHS), sum(columns[3])
    return {
        **{name: described(list(filter(None, column))) for name, column in zip(names, columns, strict=True)},
        "n_samples_issued": requests,
        "n_samples_completed": requests,
        "duration_ns": max(ends),
        "qps": requests / max(ends) * 1e9,
        "tps": tokens / max(ends) * 1e9,
        "e2e_avg_interactivity": tokens / sum(columns[2]) * 1e9,
    }


def written(folder, summary, agentic=False, concurrency=16):
    pattern = {"type": "agentic_inference" if agentic else "concurrency", "target_concurrency": concurrency}
    config = {"model_params": {"max_new_tokens": LIMIT}, "settings": {"load_pattern": pattern}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    (folder / "result_summary.json").write_text(json.dumps(summary))
    return folder


def scaled(summary, factor, *paths):
    def times(value):
        if isinstance(value, dict):
            return {key: item if key == "counts" else times(item) for key, item in value.items()}
        return list(map(times, value)) if isinstance(value, list) else value * factor

    for *steps, last in (path.split("/") for path in paths):
        inner = summary
        for step in steps:
            inner = inner[step]
        inner[last] = times(inner[last])
    return summary


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 999),
    requests=st.sampled_from([1, 2, 3, 7, 40, 300]),
    concurrency=st.sampled_from([1, 4, 64]),
    agentic=st.booleans(),
    noise=st.sampled_from([0, 0.1, 2]),
    fragment=st.sampled_from([1, 100]),
)
def test_no_honest_summary_draws_a_remark(seed, requests, concurrency, agentic, noise, fragment):
    data = json.loads(json.dumps(honest(seed, requests, concurrency, agentic, noise, fragment)))
    summary = documents.convert(data, documents.ResultSummary, "")
    assert OF_SUMMARY.run(None, Claim(summary, concurrency, agentic, LIMIT, None)) == []


@pytest.mark.parametrize("agentic", [False, True])
@pytest.mark.parametrize(
    ("factor", "paths", "words"),
    [
        (1 / 3, ["duration_ns"], "in flight, but the concurrency is 16"),
        (3, ["tps", f"{LENGTHS}/total"], "a total and a mean of 6,000 requests"),
        (3, ["tps", f"{LENGTHS}/total", f"{LENGTHS}/avg"], "its percentiles allow only"),
        (3, ["tps", LENGTHS], "but max_new_tokens is 2,000"),
        (3, ["tps", LENGTHS], "their tokens take at least"),
        (3, ["n_samples_issued", "n_samples_completed"], "Latency has a total and a mean of 2,000"),
        (3, ["qps"], "requests a second, but its own totals"),
        (3, ["e2e_avg_interactivity"], "e2e_avg_interactivity is"),
        (0.1, ["tpot/percentiles/90"], "below its minimum"),
        (0.95, ["tpot/percentiles/90"], "TPOT P90 is"),
        (0.5, ["tpot"], "their tokens take at most"),
        (-1, ["ttft"], "below zero"),
        (1000, ["ttft"], "above the latency's"),
        (1000, ["latency/max"], "One request took"),
        (100, ["tpot/std_dev"], "standard deviation"),
        (2, ["n_samples_completed"], "4,000 requests completed, but 2,000 were issued"),
    ],
)
def test_an_edited_summary_is_invalid(tmp_path, agentic, factor, paths, words):
    (point,) = inspected(written(tmp_path, scaled(honest(agentic=agentic), factor, *paths), agentic), None)
    assert not point["valid"]
    assert words in " ".join(point["problems"])


def test_one_huge_tpot_does_not_hide_that_all_the_others_were_cut(tmp_path):
    summary = scaled(honest(), 1 / 3, "tpot")
    summary["tpot"] |= {"max": 1e10, "std_dev": 1e8, "histogram": None}
    (problem,) = inspected(written(tmp_path, summary), None)[0]["problems"]
    assert "their tokens take at most" in problem


def test_empty_slots_are_a_contradiction_only_where_no_slow_client_or_tool_explains_them(tmp_path):
    def judged(concurrency, agentic=False):
        (point,) = inspected(written(tmp_path, honest(), agentic, concurrency), None)
        return point["valid"], "slow client" in " ".join(point["notes"])

    assert [judged(64), judged(19), judged(64, agentic=True)] == [(False, False), (True, True), (True, False)]


def test_what_published_agentic_runs_really_have_is_only_noted(tmp_path):
    summary = honest(agentic=True)
    summary["tpot"] |= {"min": -20_000, "histogram": None}
    summary[LENGTHS] |= {"max": 2 * LIMIT, "histogram": None}
    (point,) = inspected(written(tmp_path, summary, agentic=True), None)
    assert point["valid"]
    assert all(words in " ".join(point["notes"]) for words in ("below zero", "maximum is 4,000"))


def test_an_agentic_point_has_the_end_to_end_figure_in_inspect_and_in_compare(tmp_path):
    official = (summary := honest(agentic=True)).pop("e2e_avg_interactivity")
    shown = in_process("inspect", written(tmp_path, summary, agentic=True)).stdout
    assert (f" {official:.1f} " in shown, f" {1e9 / summary['tpot']['percentiles']['90']:.1f} " in shown) == (
        True,
        False,
    )
    in_process("compare", tmp_path, "--output", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    (result,) = json.loads(page.partition('id="data">')[2].partition("</script>")[0])
    assert result["points"][0]["interactivity"] == pytest.approx(official)
    assert f"<td>{official:.1f}</td>" in page


@needs_published
def test_the_published_point_with_its_throughput_tripled_is_invalid(tmp_path):
    (path,) = shutil.copytree(PUBLISHED, tmp_path / "tree").rglob("result_summary.json")
    path.chmod(0o600)
    path.write_text(json.dumps(scaled(scaled(json.loads(path.read_text()), 3, "tps", "qps"), 1 / 3, "duration_ns")))
    done = in_process("inspect", tmp_path)
    assert (done.returncode, "need 1,504.0 requests in flight" in done.stdout) == (1, True)
    assert "Little's law" in in_process("compare", tmp_path, "--output", tmp_path / "page.html").stdout


def test_a_whole_tree_has_the_official_checkers_findings_and_a_point_alone_has_none(tmp_path):
    (point := tmp_path / "Acme" / "1" / "results" / "rack" / "model" / "r16").mkdir(parents=True)
    written(point, honest())
    whole, alone = (json.loads(in_process("inspect", path, "--json").stdout) for path in (tmp_path, point))
    assert ("required-dir", "Acme/1") in [(finding["rule"], finding["path"]) for finding in whole["findings"]]
    assert (whole["valid"], alone["findings"], "whole tree" in alone["not_checked"][-1]) == (True, [], True)
    assert "Missing required directory: docs/" in in_process("inspect", tmp_path).stdout


def test_deleting_the_latency_does_not_hide_a_tripled_throughput(tmp_path):
    summary = honest()
    del summary["latency"], summary["e2e_avg_interactivity"]
    (point,) = inspected(written(tmp_path, summary), None)
    assert (point["valid"], "the summary has no mean latency" in " ".join(point["notes"])) == (True, True)
    (point,) = inspected(written(tmp_path, scaled(scaled(summary, 3, "tps", "qps"), 1 / 3, "duration_ns")), None)
    assert "or more requests in flight, but the concurrency is 16" in " ".join(point["problems"])


@pytest.mark.parametrize(("field", "name"), [("std_dev", "TPOT deviation"), ("avg", "TPOT mean")])
def test_a_check_that_lacks_its_field_says_so(tmp_path, field, name):
    summary = scaled(honest(), 0.5, "tpot")
    del summary["tpot"][field]
    assert f"the summary has no {name}." in " ".join(inspected(written(tmp_path, summary), None)[0]["notes"])


@pytest.mark.parametrize(
    ("score", "average", "words"),
    [(80.0, 80.0, None), (180.0, None, "no share"), (99.0, None, "its best subset, 95"), (90.0, 80.0, "mean of the")],
)
def test_an_accuracy_file_is_held_against_itself(tmp_path, score, average, words):
    entry = {"dataset_name": "d", "score": score, "breakdown": {"subset_scores": {"a": 70, "b": 95}}}
    document = {"average_accuracy": average, "accuracy_scores": [entry]}
    (written(tmp_path, honest()) / "accuracy_results.json").write_text(json.dumps(document))
    problems = inspected(tmp_path, None)[0]["problems"]
    assert words in " ".join(problems) if words else problems == []


@needs_published
def test_a_published_percentile_that_is_lowered_below_an_early_stopping_estimate_is_invalid(tmp_path):
    (path,) = shutil.copytree(PUBLISHED, tmp_path / "tree").rglob("result_summary.json")
    assert in_process("inspect", tmp_path).returncode == 0
    summary = json.loads(path.read_text())
    summary["tpot"]["percentiles"]["90.0"] = 6.63e6
    path.chmod(0o600)
    path.write_text(json.dumps(summary))
    assert "early-stopping estimate of P80 is 6.634 ms" in " ".join(in_process("inspect", tmp_path).stdout.split())
