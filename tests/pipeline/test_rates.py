"""Arrival rates, goodput, and the search for the highest load that meets an SLO."""

import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support.bundles import edit, forged, verdict
from support.endpoint import Endpoint
from support.project import PERFORMANCE, Project, in_process, reproduce

from paretopack.bundle.signing import keys
from paretopack.config.sweep import Search
from paretopack.loadgen.arrivals import arrival_times_s
from paretopack.loadgen.records import read_batches
from paretopack.plan.search import course
from paretopack.simulator.batcher import Speed

# Two requests at a time, of six steps each: 240 ms, and 8.3 a second.
NARROW = Speed(step_ms=40, sequence_ms=0, prompt_token_ms=0, max_batch=2)


def test_arrivals_are_a_poisson_process():
    gaps = [b - a for a, b in itertools.pairwise(itertools.islice(arrival_times_s(50, "seed"), 5000))]
    assert stats.kstest(gaps, stats.expon(scale=1 / 50).cdf).pvalue > 0.05


@given(st.sampled_from(["rate", "concurrency"]), st.integers(1, 16), st.integers(1, 50_000))
def test_a_search_ends_within_its_precision_of_the_true_limit(over, start, limit):
    search, met = Search(over=over, start=start), {}
    while (found := course(search, met)).next:
        met[found.next] = found.next <= limit
    assert found.best <= limit < found.missed <= max(found.best * 1.05, found.best + (over == "concurrency"))
    assert len(met) < 23


@pytest.mark.heavy
def test_overload_shows_in_the_latency_since_no_request_waits_for_another(tmp_path):
    with Endpoint(NARROW) as endpoint:
        project = Project(tmp_path / "project", endpoint.url)
        project.config |= {"sweep": {"rates": [40], "min_duration_s": 0, "min_passes": 6}, "client": {"workers": 2}}
        project.run()
    records = [record for batch in read_batches(project.tries()[0] / "performance.jsonl.zst") for record in batch]
    records.sort(key=lambda record: record.index)
    due = itertools.islice(arrival_times_s(40, "10487924139932647040"), 24)
    assert [(r.issued_ns - records[0].issued_ns) / 1e9 for r in records] == pytest.approx(list(due), abs=1e-6)
    latencies_s = sorted((record.end_ns - record.issued_ns) / 1e9 for record in records)
    assert latencies_s[-1] > 2  # the server needs 2.9 s for them all, and they are all due within 0.9 s

    project.config["slo"] = {"latency_s": sum(latencies_s[8:10]) / 2}  # nine of them meet it
    output = project.run()
    (point,) = project.summary()["points"]
    assert (point["kind"], point["rate"], point["concurrency"]) == ("rate", 40, None)
    assert (point["goodput"]["met"], point["goodput"]["share"]) == (False, 9 / 24)
    assert point["goodput"]["system_tps"] == pytest.approx(6 * 9 / point["duration_s"])
    assert (point["accuracy"][0]["passed"], "missed" in output) == (True, True)
    assert verdict(project.bundle).failed == []
    assert in_process("inspect", project.bundle).returncode == 0
    for step, met in ((-0.1, True), (0.1, False)):
        project.config["slo"]["percentile"] = 100 * 9 / 24 + step
        project.run()
        assert project.summary()["points"][0]["goodput"]["met"] == met


def shedding(project, endpoint, at, every):
    """It refuses every so many requests of the trials at these concurrencies, whatever their phase."""
    project.config["slo"] = {"latency_s": 600}
    project.config["sweep"] = {"search": "concurrency", "min_duration_s": 0}

    def shed(path, headers, body):
        over = any(project.folder.glob(f"results/runs/c[{at}]-*/*.partial"))
        endpoint.simulator.faults = {"http-429": every} if over else {}

    endpoint.on_request = shed


@pytest.mark.heavy
def test_a_search_resumes_and_its_trials_verify_and_reproduce(project, endpoint, tmp_path):
    def die_in_the_third_trial(path, headers, body):
        endpoint.simulator.api_key = "another" if len(project.tries()) == 3 else None

    shedding(project, endpoint, "34", 2)
    shed, endpoint.on_request = endpoint.on_request, die_in_the_third_trial
    assert "the trial at concurrency 4" in project.run(status=1)
    endpoint.on_request, endpoint.simulator.api_key = shed, None
    endpoint.log.clear()
    assert "meets the SLO is 2; 3 does not" in project.run()
    assert len(endpoint.prompts(PERFORMANCE)) == 2 * 4
    search = project.summary()["search"]
    assert [(t["concurrency"], t["goodput"]["met"]) for t in search["trials"]] == [
        (1, True),
        (2, True),
        (4, False),
        (3, False),
    ]
    endpoint.log.clear()
    project.run()
    assert (endpoint.log, project.summary()["search"], verdict(project.bundle).failed) == ([], search, [])
    better = forged(project.bundle, keys.default_key_path(), tmp_path, edit("summary.json", "search.best", 4))
    assert "search.best is 4" in verdict(better).failed[0]

    done = reproduce(project.bundle, "--endpoint", endpoint.url, "--output", tmp_path / "again")
    result = json.loads((tmp_path / "again" / "reproduction.json").read_text())
    assert len(result["extra_points"]) == 4, done.stdout + done.stderr


@pytest.mark.parametrize(("every", "refused"), [(2, 2), (1, 4)])
@pytest.mark.heavy
def test_a_trial_that_the_server_turns_away_misses_the_slo_and_does_not_end_the_search(tmp_path, every, refused):
    with Endpoint() as endpoint:
        shedding(project := Project(tmp_path / "project", endpoint.url), endpoint, 2, every)
        project.run()
    search = project.summary()["search"]
    assert (search["best"], search["missed"], search["trials"][1]["requests"]["failed"]) == (1, 2, refused)
    assert verdict(project.bundle).failed == []

    assert "meets the SLO is 1; 2 does not" in in_process("inspect", project.bundle).stdout
    found = json.loads(in_process("inspect", project.bundle, "--json").stdout)
    assert (found["simulated"], [point["id"] for point in found["points"]]) == (True, ["trial-c1", "trial-c2"])
    assert [f"{refused} of 4 requests failed" in " ".join(point["notes"]) for point in found["points"]] == [False, True]


def test_a_first_trial_that_is_turned_away_leaves_the_accuracy_to_the_next(tmp_path):
    with Endpoint() as endpoint:
        shedding(project := Project(tmp_path / "project", endpoint.url), endpoint, 2, 1)
        project.config["sweep"]["search"] = {"over": "concurrency", "start": 2}
        project.run()
    trials = project.summary()["search"]["trials"]
    assert [(t["id"], [score["score"] for score in t["accuracy"]]) for t in trials] == [
        ("trial-c2", []),
        ("trial-c1", [1]),
    ]
    assert verdict(project.bundle).failed == []
    assert "0 points to measure, 2 kept" in project.run()


def test_inspect_keeps_the_warnings_of_a_rate(tmp_path):
    with Endpoint(faults={"http-500": 5}) as endpoint:
        project = Project(tmp_path / "project", endpoint.url)
        project.config |= {"sweep": {"rates": [200], "min_duration_s": 0}, "client": {"max_error_rate": 0.5}}
        project.config["benchmark"]["accuracy"] = []
        project.run()
    (point,) = json.loads(in_process("inspect", project.bundle, "--json").stdout)["points"]
    assert (point["id"], "1 of 4 requests failed (1 http_500)" in " ".join(point["notes"])) == ("r200", True)


def test_a_trial_that_is_too_slow_misses_the_slo(project):
    project.config |= {"sweep": {"search": "concurrency", "min_duration_s": 0}, "slo": {"latency_s": 1e-6}}
    project.run()
    search = project.summary()["search"]
    assert (search["best"], search["missed"], search["trials"][0]["requests"]["failed"]) == (None, 1, 0)
