"""`paretopack reproduce`, against endpoints that the auditor starts."""

import json
import re
import signal
import subprocess
import threading
from dataclasses import replace
from functools import partial

import pytest
import support.project
from support.bundles import edit, forged, with_key
from support.endpoint import Endpoint
from support.project import ACCURACY, BIN, PERFORMANCE, Project, paretopack, write_jsonl
from typer.testing import CliRunner

from paretopack.cli.main import app
from paretopack.simulator.batcher import Speed

pytestmark = pytest.mark.xdist_group("reproduce")
STEADY = Speed(step_ms=40, sequence_ms=0, prompt_token_ms=0)
NAME = "<b>rack</b>"
GATED = ("system_tps", "tps_per_user")


def asked(endpoint):
    return sorted(json.dumps(body) for _, _, body in endpoint.log if PERFORMANCE in str(body) or ACCURACY in str(body))


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    with Endpoint(STEADY, faults={"http-500": 10_000}) as endpoint, pytest.MonkeyPatch.context() as patch:
        patch.setenv("THEIR_KEY", "the-submitters-key")
        project = with_key(Project(tmp_path_factory.mktemp("reproduce") / "project", endpoint.url))
        project.config["name"] = NAME
        project.config["endpoint"] |= {
            "api_key_env": "THEIR_KEY",
            "headers": {"X-Token": "${THEIR_KEY}", "X-Site": "a"},
        }
        project.config["sweep"] = {"points": [2, {"concurrency": 4, "accuracy": True}], "min_duration_s": 1}
        project.run()
        project.config["sweep"]["points"][1]["attempt"] = 2  # a second try has other salts
        first_try, _ = list(endpoint.log), endpoint.log.clear()
        project.run()
        lowest = [entry for entry in first_try if PERFORMANCE in str(entry[2])]
        endpoint.log += lowest[: project.summary()["points"][0]["requests"]["issued"]]
    project.asked = asked(endpoint)
    return project


def reproduce(done, output, *options, bundle=None, command=support.project.reproduce):
    return command(bundle or done.bundle, "--signer", done.folder / "key.pub", "--output", output, *options)


def rows(output):
    found = json.loads((output / "reproduction.json").read_text())["rows"]
    return {(row["concurrency"], row["figure"]): row["holds"] for row in found}


@pytest.mark.heavy
def test_the_same_requests_are_sent_no_variable_leaks_and_it_resumes(done, tmp_path, monkeypatch):
    monkeypatch.setenv("THEIR_KEY", "the-auditors-secret")
    with Endpoint(replace(STEADY, step_ms=0)) as endpoint:
        reached, release = threading.Event(), threading.Event()

        def hold_the_second_point(path, headers, body):
            if body and any(tmp_path.glob("out/runs/c4-*/1.partial")):
                reached.set()
                release.wait(300)

        endpoint.on_request = hold_the_second_point
        command = [
            BIN / "paretopack",
            "reproduce",
            done.bundle,
            "--endpoint",
            endpoint.url,
            "--output",
            tmp_path / "out",
        ]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
            assert reached.wait(300)
            process.send_signal(signal.SIGTERM)
            assert "Traceback" not in process.communicate()[1]
        release.set()
        result = reproduce(done, tmp_path / "out", "--endpoint", endpoint.url, command=partial(paretopack, "reproduce"))
        assert asked(endpoint) == done.asked
        assert "secret" not in str(endpoint.log)
        assert {headers["x-site"] for _, headers, body in endpoint.log if body} == {"a"}
    found = json.loads((tmp_path / "out" / "reproduction.json").read_text())
    ours = json.loads((tmp_path / "out" / "latest" / "summary.json").read_text())
    gated = [(row["claimed"], row["reproduced"]) for row in found["rows"] if row["figure"] in GATED]
    pairs = zip(done.summary()["points"], ours["points"], strict=True)
    assert gated == [(theirs[name], mine[name]) for theirs, mine in pairs for name in GATED]
    # This endpoint never pauses, and the submitter's took 40 ms a token. A faster system is no reproduction either.
    assert (found["failures"], found["reproduced"], result.returncode) == ([], False, 1), result.stdout + result.stderr
    assert rows(tmp_path / "out")[2, "system_tps"] is False
    assert rows(tmp_path / "out")[4, "accuracy on sums"] is True
    assert rows(tmp_path / "out")[4, "ttft_p90_ms"] is None
    page = (tmp_path / "out" / "reproduction.html").read_text()
    assert ("&lt;b&gt;rack" in page, NAME in page, "system_tps" in page) == (True, False, True)
    assert "0 points to measure, 2 kept" in reproduce(done, tmp_path / "out", "--endpoint", endpoint.url).stderr


@pytest.fixture(scope="module")
def again(done, tmp_path_factory):
    """The arguments of a finished reproduction of one point, and its folder."""
    output = tmp_path_factory.mktemp("again")
    with Endpoint(STEADY) as endpoint:
        options = ["--endpoint", endpoint.url, "--points", "2"]
        reproduce(done, output, *options)
    return [done.bundle, "--signer", done.folder / "key.pub", "--output", output, *options], output


@pytest.mark.parametrize(
    ("options", "speed", "headline"),
    [
        *(([], speed, "Reproduced within 10%: 1 point") for speed in (0.901, 1.099)),
        ([], 0.899, "NOT reproduced: 1 of 1 point failed"),
        ([], 1.101, "NOT reproduced, but BETTER than claimed: at 1 of 1 point a figure is over 10% higher"),
        *((["--same-system"], speed, "Reproduced within 5%: 1 point") for speed in (0.951, 1.049)),
        (["--same-system"], 0.949, "NOT reproduced: 1 of 1 point failed"),
        (["--same-system"], 1.051, "NOT reproduced, but BETTER than claimed: at 1 of 1 point a figure is over 5%"),
    ],
)
def test_the_margin_holds_both_ways_and_latency_never_fails(done, again, monkeypatch, options, speed, headline):
    arguments, output = again
    figures = json.loads(next(done.folder.glob("results/work/**/c2-*/figures.json")).read_text())
    figures["duration_ns"] = round(figures["duration_ns"] / speed)
    figures["tpot_ns"]["percentiles"]["90.0"] /= speed
    figures["ttft_ns"]["percentiles"]["90.0"] *= 3
    (computed,) = output.glob("work/**/figures.json")
    computed.write_text(json.dumps(figures))
    monkeypatch.setattr("paretopack.cli.reproduce.run_graph", lambda config: None)
    result = CliRunner().invoke(app, ["reproduce", *map(str, arguments), *options])
    holds = not headline.startswith("NOT")
    assert re.search(rf"^{headline}.*; 1 not chosen; SIMULATED\.$", result.stdout, re.MULTILINE)
    assert (result.exit_code, [rows(output)[2, name] for name in GATED]) == (int(not holds), [holds, holds])


@pytest.mark.heavy
def test_a_slower_system_with_another_model_name_fails_on_the_chosen_point(done, tmp_path):
    with Endpoint(replace(STEADY, step_ms=160), model="other") as endpoint:
        result = reproduce(done, tmp_path, "--endpoint", endpoint.url, "--points", "4")
    assert result.returncode == 1
    assert {key for key, holds in rows(tmp_path).items() if holds is False} == {(4, "system_tps"), (4, "tps_per_user")}
    assert {level for level, _ in rows(tmp_path)} == {4}
    differences = json.loads((tmp_path / "reproduction.json").read_text())["differences"]
    assert ("served model", "simulated-model", "other") in [tuple(entry.values())[:3] for entry in differences]


def test_wrong_answers_fail_at_any_speed(done, tmp_path):
    with Endpoint(STEADY, faults={"wrong-answer": 2}) as endpoint:
        assert reproduce(done, tmp_path, "--endpoint", endpoint.url, "--points", "4").returncode == 1
    assert rows(tmp_path)[4, "accuracy on sums"] is False


@pytest.mark.heavy
def test_a_low_target_does_not_excuse_a_score_far_below_the_claim(project, tmp_path):
    write_jsonl(project.folder / "sums.jsonl", [{"q": f"What is {n} plus 10?", "a": str(n + 10)} for n in range(30)])
    project.config["benchmark"]["accuracy"][0]["target"] = 0.5
    project.run()
    # Fisher's exact test gives 0.0004 for 20 of 30 against all, and 0.5 for 29.
    for every, holds in ((3, False), (30, True)):
        with Endpoint(faults={"wrong-answer": every}) as endpoint:
            support.project.reproduce(project.bundle, "--endpoint", endpoint.url, "--output", tmp_path / str(every))
        row = json.loads((tmp_path / str(every) / "reproduction.json").read_text())["rows"][-1]
        assert (row["claimed"], row["reproduced"], row["holds"]) == (1, pytest.approx(1 - 1 / every), holds)


def test_nothing_is_sent_for_a_forged_bundle_a_used_folder_or_an_unknown_point(done, tmp_path, endpoint):
    bundle = forged(done.bundle, done.folder / "key", tmp_path, edit("summary.json", "points.0.qps", 1))
    for output, options, given, words in (
        (tmp_path / "a", [], bundle, "does not verify"),
        (done.folder / "results", [], None, "holds other files"),
        (tmp_path / "a", ["--points", "3"], None, "no point at 3. It has 2, 4"),
    ):
        assert words in reproduce(done, output, "--endpoint", endpoint.url, *options, bundle=given).stderr
    assert "--endpoint URL" in reproduce(done, tmp_path / "a").stderr
    assert not endpoint.log


def test_a_bundles_commands_run_only_when_trusted(tmp_path, endpoint):
    project = with_key(Project(tmp_path / "project", "http://127.0.0.1:{port}"))
    start = f"touch {tmp_path}/ran && exec {BIN}/paretopack simulate --port {{port}}"
    project.config |= {"server": {"start": start}}
    project.run()
    (tmp_path / "ran").unlink()
    assert f"touch {tmp_path}/ran" in reproduce(project, tmp_path / "a", "--list-commands").stdout
    assert "--trust-bundle" in reproduce(project, tmp_path / "a").stderr
    assert support.project.reproduce(project.bundle, "--trust-bundle", "--output", tmp_path / "a").returncode == 2
    reproduce(project, tmp_path / "a", "--endpoint", endpoint.url)
    assert (len(endpoint.prompts(PERFORMANCE)), (tmp_path / "ran").exists()) == (4, False)
    reproduce(project, tmp_path / "b", "--trust-bundle")
    assert (tmp_path / "ran").exists()
    assert rows(tmp_path / "b")[2, "accuracy on sums"] is True
