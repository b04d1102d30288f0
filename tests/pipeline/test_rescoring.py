"""Scores from stored outputs: their counts, and those that an earlier release signed."""

import json

import pytest
from support.bundles import edit, forged, verdict, with_key
from support.endpoint import Endpoint
from support.project import ROOT, Project, in_process

from paretopack.bundle.signing import keys

OLD = ROOT / "tests" / "rescored"


def test_a_score_of_an_earlier_release_verifies_and_todays_is_told():
    result = in_process("verify", OLD / "bundle.tar.gz", "--signer", OLD / "key.pub")
    assert result.returncode == 0, result.stdout
    assert "The score on sums, 0.8, is what the scorer of an earlier release gives" in result.stdout
    assert "Today's corrected scorer gives 0.2" in result.stdout
    assert "By today's scorer, accuracy on sums is 0.2, below the target of 0.7" in result.stdout


@pytest.mark.parametrize(("field", "value", "gives"), [("score", 1.0, 0.8), ("scorer_version", 2, 0.2)])
def test_a_forged_score_of_an_earlier_release_fails(tmp_path, field, value, gives):
    keys.generate_key(key := tmp_path / "key")
    bundle = forged(OLD / "bundle.tar.gz", key, tmp_path, edit("summary.json", f"points.0.accuracy.0.{field}", value))
    failed = verdict(bundle, tmp_path / "key.pub").failed
    assert [line for line in failed if "accuracy[0].score is" in line and line.endswith(f"gives {gives}")], failed


@pytest.mark.heavy
def test_outputs_that_are_cut_off_before_their_answer_are_told_everywhere_and_checked(tmp_path):
    with Endpoint() as endpoint:
        project = with_key(Project(tmp_path / "project", endpoint.url))
        dataset = project.config["benchmark"]["accuracy"][0]
        dataset["sampling"] = {"max_tokens": 3}  # of "The answer is 12"
        words = "5 with no answer, 5 cut off by max_tokens"
        assert f"Outputs on sums: {words}." in project.run(status=1)
    del dataset["target"]
    assert f"Outputs on sums at 2: {words}." in project.run()
    (score,) = project.summary()["points"][0]["accuracy"]
    assert (score["score"], score["no_answer"], score["cut_off"], score["unanswered"]) == (0, 5, 5, 0)
    assert words in (project.latest / "report.html").read_text()

    def hide(top):
        summary = json.loads((top / "summary.json").read_text())
        summary["points"][0]["accuracy"][0] |= {"cut_off": 0, "no_answer": None, "scorer_version": None}
        (top / "summary.json").write_text(json.dumps(summary))

    failed = " ".join(
        verdict(forged(project.bundle, project.folder / "key", tmp_path, hide), project.folder / "key.pub").failed
    )
    for words in ("cut_off is 0, but the evidence gives 5", "no_answer is null, but", "scorer_version is null, but"):
        assert words in failed
