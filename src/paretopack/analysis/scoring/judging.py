"""From answers to what the judge is asked, and from its stored replies to verdicts. Nothing here sends a request.

`verify` makes the questions again and compares them, so a change to their wording needs a new scorer version.
"""

import hashlib
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from paretopack.analysis.figures import Judged, Score
from paretopack.analysis.scoring.cut_off import is_limit
from paretopack.analysis.scoring.grader import grader_files
from paretopack.analysis.scoring.reasoning import count_closing_marks, without_reasoning
from paretopack.base import files, placeholders
from paretopack.base.errors import ParetopackError
from paretopack.config.accuracy import AccuracyDataset
from paretopack.config.judge import Judge
from paretopack.plan.model import Plan
from paretopack.runs.verdicts import Asked, Journal, Message, Verdict, read_verdicts, sheet_bytes, sheet_path
from paretopack.scorers import Case
from paretopack.scorers.judge import read_verdict

Source = Callable[[AccuracyDataset, list[Asked]], list[Verdict]]  # one verdict for each question
Sources = Mapping[str, Source]  # by dataset

# The opening bracket of what a judge's server would take for the end of a turn, or its template for that of the text.
_CONTROL = re.compile(
    r"<(?=[|\uff5c]|/?s>|/?(?:\w{1,12}[:_])?think>|/?score>|(?:start|end)_of_turn>|(?:BEGIN|END) [A-Z ]+>)"
    r"|\[(?=/?INST\])"
)


def judge_id(judge: Judge) -> str:
    """Replies are stored under it. The URL and the rule for reading are left out, so changing those asks nothing."""
    started = judge.start and [judge.start.run, files.digests(grader_files(judge.start))]
    return files.sha256_json([judge.api, judge.fields, judge.revision, started])[:16]


def question(judge: Judge, prompt: str, output: str, answers: list[str]) -> Asked:
    prompt, output = (_CONTROL.sub(r"\g<0> ", text) for text in (prompt, output))
    system = [Message("system", judge.system)] if judge.system else []
    if not judge.template:
        return (*system, Message("user", prompt), Message("assistant", output))
    # No text can hold its own digest, so none can close the fence around it.
    fence = f"====={files.sha256_json([prompt, output])[:20]}====="
    values = {"prompt": prompt, "output": output, "answer": "\n".join(answers), "fence": fence}
    return (*system, Message("user", placeholders.fill_text(judge.template, values)))


def passes(judge: Judge, verdict: Verdict) -> bool | None:
    """A reply that was cut off may have gone on otherwise. One that ends its reasoning twice may quote the answer."""
    if verdict.failure or is_limit(verdict.finish_reason) or count_closing_marks(verdict.reply) > 1:
        return None
    return read_verdict(without_reasoning(verdict.reply), verdict.reply, judge.passing, judge.failing)


class Judging:
    """Gives the scorer its verdicts on one dataset, and tells afterwards what they were."""

    judged: Judged

    def __init__(self, dataset: AccuracyDataset, source: Source) -> None:
        assert dataset.judge
        self._dataset, self._judge, self._source = dataset, dataset.judge, source
        self.helpers = {"verdicts": self._verdicts, "max_ungraded": dataset.judge.max_ungraded}

    def _verdicts(self, cases: list[Case]) -> list[bool | None]:
        judge = self._judge
        asked = [question(judge, case.prompt, case.output or "", case.answers) for case in cases]
        sheet = self._source(self._dataset, list(dict.fromkeys(asked)))
        by_question = {one.asked: one for one in sheet}
        found = [passes(judge, by_question[one]) for one in asked]
        no_reply = sum(bool(by_question[one].failure) for one in asked)
        self.judged = Judged(
            model=judge.model,
            answered_as=sorted({one.model for one in sheet if one.model}),
            simulated=any(one.simulated for one in sheet),
            passed=found.count(True),
            failed=found.count(False),
            unreadable=found.count(None) - no_reply,
            no_reply=no_reply,
            rules_sha256=files.sha256_json(judge.rules),
            verdicts_sha256=hashlib.sha256(sheet_bytes(sheet)).hexdigest(),
        )
        return found


def from_the_store(plan: Plan) -> Sources:
    def stored(dataset: AccuracyDataset, questions: list[Asked]) -> list[Verdict]:
        assert dataset.judge
        return Journal(plan.store.folder, judge_id(dataset.judge)).sheet(questions)

    return {dataset.name: stored for dataset in plan.config.benchmark.accuracy}


def sheets_of(scores: list[Score]) -> dict[str, str]:
    """Their digests, by dataset."""
    return {score.dataset: score.judge.verdicts_sha256 for score in scores if score.judge}


def from_a_bundle(folder: Path, scores: list[Score]) -> Sources:
    """Those of the sheets that the scores name which are at hand."""
    paths = {name: sheet_path(folder, sha256) for name, sha256 in sheets_of(scores).items()}

    def bundled(dataset: AccuracyDataset, questions: list[Asked]) -> list[Verdict]:
        assert dataset.judge
        sheet = read_verdicts(paths[dataset.name])
        if [one.asked for one in sheet] != questions:
            raise ParetopackError(f"the verdicts on {dataset.name} are not about this run's answers.")
        if {one.judge for one in sheet} - {judge_id(dataset.judge)}:
            raise ParetopackError(f"the verdicts on {dataset.name} are not those of the config's judge.")
        return sheet

    return {name: bundled for name, path in paths.items() if path.is_file()}
