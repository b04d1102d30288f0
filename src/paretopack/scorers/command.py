"""Any other grader: a command that reads one JSON line for each answer, and writes one for each."""

import json
import math
import shutil
import tempfile
from pathlib import Path
from typing import Any

from paretopack.base.results import Result
from paretopack.base.text import count, one_line
from paretopack.scorers import Case, Grades, NotGraded, Options, Scorer


def _grade(cases: list[Case], options: Options) -> Grades:
    """`options["run"]` runs the command between two files, and raises `NotGraded`. A failed request gets 0 unasked."""
    asked = [case for case in cases if case.output is not None]
    with tempfile.TemporaryDirectory() as folder:
        given, marks = Path(folder, "answers.jsonl"), Path(folder, "marks.jsonl")
        given.write_text("".join(json.dumps(_line(case, Path(folder))) + "\n" for case in asked))
        options["run"](given, marks)
        lines = [line for line in marks.read_text(errors="replace").splitlines() if line.strip()]
    graded = [_marks(line, number) for number, line in enumerate(lines, 1)]
    if len(graded) != len(asked):
        raise NotGraded(f"the command wrote {count(len(graded), 'line')} for {count(len(asked), 'answer')}")
    if any(set(one) != set(graded[0]) for one in graded):
        raise NotGraded("the command's lines do not all have the same fields")
    names, each = [name for name in (graded[0] if graded else []) if name != "score"], iter(graded)
    scores = [0 if case.output is None else next(each)["score"] for case in cases]
    means = {name: sum(one[name] for one in graded) / len(graded) for name in names}
    return Grades(sum(scores) / len(scores), scores, means)


def _line(case: Case, folder: Path) -> dict[str, Any]:
    """With no right answer those fields are absent, so that a grader which needs them fails, and gives no 0."""
    right = {"answer": case.answers[0], "answers": case.answers} if case.answers else {}
    # A grader may move or rewrite what it is given, so it gets copies.
    beside = {"texts": case.texts, "files": [str(shutil.copy(file, folder)) for file in case.files]}
    given = {name: value for name, value in beside.items() if value}
    return {"sample": case.sample, "prompt": case.prompt, "output": case.output, **given, **right}


def _marks(line: str, number: int) -> dict[str, float]:
    try:
        value = json.loads({"True": "true", "False": "false"}.get(line.strip(), line))
    except (ValueError, RecursionError):
        value = None
    fields = value if isinstance(value, dict) else {"score": value}
    numbers = {name: float(n) for name, n in fields.items() if isinstance(n, int | float) and abs(n) < math.inf}
    if not 0 <= numbers.get("score", -1) <= 1:
        said = f"line {number} of the command's output, {one_line(line, 60)!r},"
        raise NotGraded(f'{said} is no score from 0 to 1, nor {{"score": ...}}')
    return {name: mark for name, mark in numbers.items() if name != "sample"}


SCORER = Scorer(_grade, metrics=None, reads=tuple(Result))
