"""What lies in an output folder, and can go."""

import re
from dataclasses import dataclass
from pathlib import Path

from paretopack.base import files, text
from paretopack.base.errors import ParetopackError
from paretopack.bundle.manifest import SUMMARY_FILE
from paretopack.pipeline.paths import Paths
from paretopack.pipeline.seals import Seals
from paretopack.plan.model import Plan
from paretopack.runs.store import is_partial
from paretopack.runs.stored import load_run
from paretopack.runs.trial import TRIAL_FILE

_MADE_HERE = re.compile(r"[0-9a-f]{16}|former-latest-[0-9a-f]+|\..+\.tmp")


@dataclass(frozen=True)
class StoredTry:
    folder: Path
    state: str
    serves: bool = False

    @property
    def name(self) -> str:
        return f"{self.folder.parent.name}/{self.folder.name}"


def derived(plan: Plan, paths: Paths) -> list[Path]:
    """All that follows from the runs, except the result that is shown and what the config has fetched or graded."""
    extended = plan.config.submission.extends
    kept = [paths.latest, paths.last_good, *paths.datasets, paths.tokenizer, paths.scores("").parent]
    kept = [path.resolve() for path in (*kept, *([Path(extended)] if extended else []))]
    folders = [
        paths.build.parent,
        *(paths.work / name for name in ("analysis", "masked", "scores", "datasets", "tokenizers")),
    ]
    # Any other name is the user's, such as that of a result which they have copied to keep it.
    found = (path for folder in folders for path in sorted(folder.glob("*")) if _MADE_HERE.fullmatch(path.name))
    return [path for path in found if not any(one.is_relative_to(path.resolve()) for one in kept)]


def remove(path: Path, output: Path) -> None:
    """With its seals, or the next run would take it for damage."""
    files.remove(path)
    Seals(output).drop_within(path)


def size_of(path: Path) -> int:
    return sum(file.lstat().st_size for file in (files.files_under(path).values() if path.is_dir() else [path]))


def tries(plan: Plan) -> list[StoredTry]:
    serving = {point.run: point.spec.label for point in plan.decisions}
    return [_described(folder, serving) for folder in plan.store.every_try()]


def _described(folder: Path, serving: dict[str | None, str]) -> StoredTry:
    if is_partial(folder):
        return StoredTry(folder, "it was killed")
    try:
        stored = load_run(folder)
    except ParetopackError:
        return StoredTry(folder, "it is damaged")
    if label := serving.get(stored.name):
        return StoredTry(folder, f"it serves {label}, which would be measured again", serves=True)
    if TRIAL_FILE in stored.run.files:
        return StoredTry(folder, "it is a trial of `tune`, which would try it again")
    if stored.run.error or not stored.run.performance:
        return StoredTry(folder, f"it failed: {text.one_line(stored.run.error or 'nothing was measured', 200)}")
    outcome = stored.run.performance.outcome
    failures = f", and {outcome.failed:,} of {outcome.issued:,} requests failed" if outcome.failed else ""
    return StoredTry(folder, f"measured {outcome.started_at}{failures}")


def is_shown_in(result: Path, one: StoredTry) -> bool:
    summary = result / SUMMARY_FILE
    return summary.is_file() and f'"{one.name}"'.encode() in summary.read_bytes()
