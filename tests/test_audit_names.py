"""The audit test that is stored as `other-model` is shown as `changed-answers`."""

import pytest

from paretopack.config.audit import Audit
from paretopack.report import terminal
from paretopack.report.model import Result
from paretopack.report.page_data import page_data
from paretopack.submission.details import Details
from paretopack.submission.findings import Finding
from paretopack.submission.summary import Summary


@pytest.mark.parametrize("name", ["other-model", "changed-answers"])
def test_either_name_explains_it(name):
    assert Audit(explained={name: "It samples."}).model_dump()["explained"] == {"other-model": "It samples."}


def test_two_explanations_of_it_are_refused():
    with pytest.raises(ValueError, match="Give only one"):
        Audit(explained={"other-model": "This.", "changed-answers": "That."})


def test_a_stored_finding_is_shown_under_the_new_name(capsys):
    findings = [Finding("warning", "They differ.", rule="audit-other-model")]
    terminal.print_findings(findings)
    assert "[paretopack: audit-changed-answers]" in capsys.readouterr().out
    summary = Summary(status="unofficial", simulated=True, points=[], findings=findings)
    assert page_data([Result(summary, Details())])[0]["findings"][0]["rule"] == "audit-changed-answers"
