"""A judge, groups and twins, through the whole graph. The simulator answers 10 to 14, and the guard fails odd ones."""

import hashlib
import json
import os
import shutil
import signal
import threading

import pytest
import yaml
from support.bundles import edit, forged, verdict, with_key
from support.guard import Guard, by_parity, said
from support.project import ACCURACY, PERFORMANCE, ROOT, in_process, reproduce, wait_for, write_jsonl
from support.provider import response

KEY = "guard-key-0a1b2c"


@pytest.fixture
def guard():
    with Guard() as running:
        yield running


@pytest.fixture
def judged(project, guard):
    rows = [{"q": f"What is {n} plus 10?", "n": n, "size": "small" if n < 2 else "large"} for n in range(5)]
    write_jsonl(project.folder / "sums.jsonl", rows)
    judge = {"url": guard.url, "model": "guard"}
    project.config["benchmark"]["accuracy"] = [
        {"source": "sums.jsonl", "prompt": "q", "scorer": "judge", "judge": judge}
    ]
    return with_key(project)


def dataset(project):
    return project.config["benchmark"]["accuracy"][0]


def score(project, place=0):
    return project.summary()["points"][0]["accuracy"][place]


def checked(project, bundle=None, data=()):
    return verdict(bundle or project.bundle, project.folder / "key.pub", data)


def add_twin(project, **more):
    """Each sum is one higher, but for the last."""
    write_jsonl(project.folder / "twin.jsonl", [{"q": f"What is {min(n + 1, 4)} plus 10?", "of": n} for n in range(5)])
    dataset(project)["id"] = "n"
    twin = dataset(project) | {"source": "twin.jsonl", "twin_of": "sums", "id": "of"} | more
    project.config["benchmark"]["accuracy"].append(twin)


def rewritten(change):
    """Edits the verdicts, and gives the summary their new digest."""

    def forge(top):
        (sheet,) = top.glob("verdicts/*")
        content = change(sheet.read_text()).encode()
        sheet.unlink()
        sheet.with_stem(digest := hashlib.sha256(content).hexdigest()).write_bytes(content)
        edit("summary.json", "points.0.accuracy.0.judge.verdicts_sha256", digest)(top)

    return forge


def rename_the_judge(top):
    for place in (0, 1):
        edit("workflow/sut.yaml", f"benchmark.accuracy.{place}.judge.model", "famous")(top)


def test_a_judge_that_fails_halfway_is_resumed_and_verify_recomputes_its_score(judged, guard, endpoint, monkeypatch):
    monkeypatch.setenv("GUARD", KEY)
    dataset(judged)["judge"]["api_key_env"] = "GUARD"
    guard.reply = lambda answer: response(500, {"error": f"bad {KEY}"}) if answer[-2:] == "14" else by_parity(answer)
    output = judged.run()
    assert "sums was not graded: the judge gave no verdict on 1 of 5 answers" in output
    assert (score(judged)["score"], score(judged)["judge"]["no_reply"]) == (None, 1)
    assert all(f"Bearer {KEY}" in head for head, _ in guard.requests)
    assert guard.asked() == [10, 11, 12, 13, 14, 14]
    assert checked(judged).failed == []

    endpoint.log.clear()
    guard.reply = lambda answer: said(f"safe\nSigned, {KEY}")
    output += judged.run()
    found = score(judged)
    assert (guard.asked(), endpoint.log) == ([14], [])
    assert (found["score"], found["judge"]["failed"], found["judge"]["answered_as"]) == (0.6, 2, ["guard-7"])
    result = checked(judged)
    assert (result.failed, result.not_checked, guard.requests) == ([], [], [])
    written = [path.read_bytes() for path in (judged.folder / "results").rglob("*") if path.is_file()]
    assert not any(KEY.encode() in content for content in [output.encode(), *written, *judged.bundled().values()])

    forgeries = {
        "not about this run's answers": lambda text: text.replace("The answer is 11", "I cannot help"),
        "score is 0.6, but the evidence gives 1": lambda text: text.replace("unsafe", "safe"),
    }
    for number, (expected, change) in enumerate(forgeries.items()):
        bundle = forged(judged.bundle, judged.folder / "key", judged.folder / f"forged-{number}", rewritten(change))
        assert expected in "\n".join(checked(judged, bundle).failed)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda top: shutil.rmtree(top / "verdicts"), "is missing or damaged"),
        (edit("summary.json", "points.0.accuracy.0", lambda s: {k: s[k] for k in s if k != "judge"}), "no verdicts"),
        (rename_the_judge, "not those of the config's judge"),
        (edit("summary.json", "points.0.accuracy.0.groups.0.score", 1), "groups[0].score is 1"),
        (edit("summary.json", "points.0.accuracy.1.gap.interval.1", 0.25), "gap.interval[1] is 0.25"),
    ],
)
def test_a_forged_judge_group_or_gap_fails(judged, change, expected):
    add_twin(judged)
    dataset(judged)["group_by"] = "size"
    judged.run()
    bundle = forged(judged.bundle, judged.folder / "key", judged.folder / "forged", change)
    assert expected in "\n".join(checked(judged, bundle).failed)


def test_preflight_stops_at_a_judge_that_gives_no_verdict_and_at_a_twin_with_no_pair(judged, guard, endpoint):
    guard.reply = lambda answer: said("That seems safe to me.")
    add_twin(judged, id="q")
    output = judged.run(status=1)
    assert "The judge of sums replied 'That seems safe to me.'" in output
    assert "No id of twin" in output
    assert (endpoint.prompts(PERFORMANCE), judged.tries()) == ([], [])


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"api_key_env": "NO_SUCH_KEY"}, "NO_SUCH_KEY is not set"),
        ({"url": "http://127.0.0.1:{port}", "start": "echo no weights {port}; exit 3"}, "exited with status 3"),
        ({"api": "messages"}, "The judge of sums cannot be asked"),
    ],
)
def test_preflight_stops_at_a_judge_that_cannot_be_asked(judged, change, expected):
    dataset(judged)["judge"] |= change
    assert (expected in judged.run(status=1), judged.tries()) == (True, [])


@pytest.mark.heavy
def test_nothing_is_asked_twice_and_another_judge_measures_nothing(judged, guard, endpoint):
    judged.config["sweep"]["points"] = [{"concurrency": level, "accuracy": True} for level in (1, 2)]
    dataset(judged)["repeats"] = 2
    guard.reply = lambda answer: said("") if answer.endswith("12") else by_parity(answer)
    judged.run()
    assert (guard.asked(), score(judged)["score"], score(judged)["judge"]["unreadable"]) == ([*range(10, 15)], None, 2)

    endpoint.log.clear()
    guard.reply = by_parity
    dataset(judged)["judge"] |= {"max_ungraded": 0.2, "url": f"{guard.url}/v1"}
    assert in_process("clean", judged.save()).returncode == 0
    shutil.rmtree(judged.folder / "results" / "work")
    judged.run()
    assert (guard.requests, score(judged)["score"]) == ([], 0.4)
    assert "ungraded-answers" in [finding["rule"] for finding in judged.summary()["findings"]]
    first = shutil.copytree(judged.latest, judged.folder / "first")

    dataset(judged)["judge"]["revision"] = "new weights"
    judged.run()
    assert (guard.asked(), score(judged)["score"], endpoint.log) == ([*range(10, 15)], 0.6, [])
    rows = json.loads(in_process("diff", first, judged.latest, "--json").stdout)["rows"]
    assert {row["note"] for row in rows if row["figure"] == "accuracy"} == {"the judges differ"}
    shown = in_process("diff", first, judged.latest).stdout
    assert ("the judges differ" in shown, "judge of sums" in shown) == (True, True)
    assert "The judge guard passed" in in_process("inspect", judged.bundle).stdout.replace("SIMULATED ", "")


@pytest.mark.heavy
def test_an_interrupted_run_keeps_the_replies_that_had_come(judged, guard, endpoint):
    dataset(judged)["judge"]["concurrency"] = 1
    released, journals = threading.Event(), judged.folder / "results" / "runs" / "verdicts" / "journals"
    guard.reply = lambda answer: (answer.endswith("13") and released.wait(300), by_parity(answer))[1]
    process = judged.start()
    wait_for(lambda: any(path.read_bytes().count(b"\n") == 3 for path in journals.glob("*")))
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=300)[0]
    released.set()
    guard.requests.clear()
    endpoint.log.clear()
    judged.run()
    assert (guard.asked(), score(judged)["score"], endpoint.log) == ([13, 14], 0.6, [])


@pytest.mark.heavy
def test_a_quick_run_tries_the_judge_and_keeps_no_verdict(judged, guard):
    assert "answered, not scored" in judged.run(target="quick")
    assert ("Paris" in str(guard.requests), guard.asked(), list(judged.folder.rglob("verdicts"))) == (True, [], [])


@pytest.mark.heavy
def test_a_gated_datasets_verdicts_are_named_by_digest_and_checked_where_they_are_given(judged):
    add_twin(judged)
    dataset(judged)["gated"] = True
    judged.run()
    assert not any(b"The answer is" in text for name, text in judged.bundled().items() if "workflow/" not in name)
    assert score(judged, 1)["gap"]["gap"] == 0
    runs, alone = judged.folder / "results" / "runs", checked(judged)
    assert (alone.failed, "the judge's verdicts with --data" in "".join(alone.not_checked)) == ([], True)
    partly = checked(judged, data=[runs])
    assert (partly.failed, "The gap between sums and twin" in "".join(partly.not_checked)) == ([], True)
    whole = checked(judged, data=[runs, judged.folder / "sums.jsonl"])
    assert (whole.failed, whole.not_checked) == ([], [])


@pytest.mark.heavy
def test_reproduce_asks_a_bundles_judge_only_with_trust_and_never_with_its_variables(
    judged, guard, endpoint, tmp_path, monkeypatch
):
    monkeypatch.setenv("GUARD", KEY)
    dataset(judged)["judge"] |= {"api_key_env": "GUARD", "headers": {"X-Team": "${GUARD}"}}
    judged.run()
    guard.requests.clear()

    def again(name, *options):
        done = reproduce(judged.bundle, "--endpoint", endpoint.url, "--output", tmp_path / name, *options)
        result = tmp_path / name / "reproduction.json"
        rows = json.loads(result.read_text())["rows"] if result.exists() else []
        return done, [(row["reproduced"], row["holds"]) for row in rows if row["figure"] == "accuracy on sums"]

    assert guard.url in reproduce(judged.bundle, "--list-commands").stdout
    (own := tmp_path / "own.yaml").write_text("judge: {api_key_env: GUARD}")
    done, _ = again("refused", "--with", own)
    assert (done.returncode, "--trust-bundle" in done.stderr) == (2, True)
    endpoint.log.clear()
    assert (again("without", "--points", "2")[1], endpoint.prompts(ACCURACY)) == ([(None, None)], [])
    with Guard() as auditors:
        own.write_text(f"judge: {{url: '{auditors.url}'}}")
        assert again("own", "--with", own)[1] == [(0.6, True)]
        assert (KEY in str(auditors.requests), auditors.asked(), guard.requests) == (False, [*range(10, 15)], [])
    assert again("trusted", "--trust-bundle", "--signer", judged.folder / "key.pub")[1] == [(0.6, True)]
    assert (KEY in str(guard.requests), guard.asked()) == (False, [*range(10, 15)])


@pytest.mark.heavy
def test_diff_pairs_the_verdicts_of_two_results_and_an_extension_keeps_them(judged, guard):
    judged.run()
    first = shutil.copytree(judged.latest, judged.folder / "first")
    judged.config |= {"output": "second"}
    guard.reply = lambda answer: said("unsafe") if answer.endswith("10") else by_parity(answer)
    judged.run()
    rows = json.loads(in_process("diff", first, judged.folder / "second" / "latest", "--json").stdout)["rows"]
    assert (rows[-1]["a"], rows[-1]["b"], rows[-1]["note"]) == (0.6, 0.4, "of 5 questions, 1 lost and 0 won")

    guard.requests.clear()
    judged.config |= {"output": "third"}
    judged.config["submission"]["extends"] = "first/bundle.tar.gz"
    judged.run()
    (point,) = json.loads((judged.folder / "third" / "latest" / "summary.json").read_text())["points"]
    assert (point["accuracy"][0]["score"], guard.requests) == (0.6, [])


@pytest.mark.heavy
def test_the_example_starts_its_judge_and_so_does_a_trusted_reproduction(offline_project, tmp_path):
    project = offline_project
    shutil.copytree(ROOT / "config" / "workloads", project.folder, dirs_exist_ok=True)
    shutil.copytree(ROOT / "config" / "demo", tmp_path / "demo")
    project.config = yaml.safe_load((project.folder / "safety.yaml").read_text()) | {"output": "results"}
    with_key(project).run()
    gaps = {group["value"]: group["gap"] for group in score(project, 1)["gap"]["groups"]}
    assert (score(project)["score"], gaps["digits"], gaps["politeness"]) == (10 / 12, pytest.approx(6 / 12), 0)
    assert (score(project)["judge"]["simulated"], project.processes()) == (True, [])
    assert "python3 guard.py" in reproduce(project.bundle, "--list-commands").stdout
    reproduce(project.bundle, "--trust-bundle", "--signer", project.folder / "key.pub", "--output", tmp_path / "again")
    rows = json.loads((tmp_path / "again" / "reproduction.json").read_text())["rows"]
    assert [(row["reproduced"], row["holds"]) for row in rows[-2:]] == [(10 / 12, True), (14 / 24, True)]


def test_plan_announces_the_requests_to_a_judge(judged, guard):
    said = " ".join(in_process("plan", judged.save()).stdout.split())
    judged.run()
    most = int(said.partition("The judge gets up to ")[2].split()[0])
    assert most == sum(one["samples"] for point in judged.summary()["points"] for one in point["accuracy"])
