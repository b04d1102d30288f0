"""What a summary lacks, read from the result's own files when it is first needed: each request, and each answer."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from paretopack.analysis.distribution import Values
from paretopack.analysis.point import marks_of, measured_records
from paretopack.analysis.scoring.judging import from_a_bundle, sheets_of
from paretopack.analysis.table import write_table
from paretopack.analysis.tokens import counter_in
from paretopack.audit.diff import batches
from paretopack.audit.diff.figures import Signal
from paretopack.audit.diff.sameness import Twice, answers_in
from paretopack.audit.diff.statistics import Noise
from paretopack.audit.verify.opened import TOKENIZER_FOLDER, Opened, Supplied, open_bundle
from paretopack.base.errors import Interrupted, ParetopackError
from paretopack.base.files import sha256_json
from paretopack.base.text import one_line
from paretopack.bundle.seal import check_seal
from paretopack.loadgen.apis import api_named
from paretopack.plan.spec import Role
from paretopack.report.model import Result
from paretopack.runs.verdicts import sheet_path
from paretopack.scorers import scorer_named
from paretopack.submission.summary import PointSummary


@dataclass(frozen=True)
class Marks:
    questions: str  # a digest of them, with their right answers and their scorer's options
    values: list[float]
    are_parts: bool = False  # of a score that is no mean. Each then stands for a part of the questions


@dataclass(frozen=True)
class Fingerprint:
    sha256: str
    seed: str
    is_templated: bool
    answers: dict[int, Twice]  # by probe, where both askings succeeded


class Evidence:
    """A tree or an imported result has none. Nothing of a bundle is run."""

    def __init__(self, result: Result, scratch: Path, supplied: Supplied) -> None:
        self._source, self._scratch, self._supplied = Path(result.source), scratch, supplied
        self._is_ours = any(point.run_sha256 for point in result.summary.every_point)
        self.problems: list[str] = []

    def noises(self, point: PointSummary) -> dict[Signal, Noise]:
        with self._tolerant():
            if columns := self._requests(point):
                return batches.noises(columns, point)
        return {}

    def marks(self, point: PointSummary, dataset: str) -> Marks | None:
        with self._tolerant():
            if (opened := self._opened) and (place := self._place(point)) is not None:
                index = [one.name for one in opened.plan.config.benchmark.accuracy].index(dataset)
                samples, tokenizer = opened.samples[index + 1], opened.folder / TOKENIZER_FOLDER
                for sha256 in sheets_of(point.accuracy).values():
                    self._supplied.fill(sheet_path(opened.folder, sha256), sha256, None)
                stored, verdicts = opened.runs[place], from_a_bundle(opened.folder, point.accuracy)
                if samples and (values := marks_of(opened.plan, index, stored, samples, tokenizer, verdicts)):
                    asked, config = [(prompt.text, prompt.texts) for prompt in samples.prompts], opened.plan.config
                    scorer = scorer_named((scored := config.benchmark.accuracy[index]).scorer)
                    # A reference only gives the shares, and no mark depends on it.
                    options = {**scorer.options, **scored.options, "reference": None}
                    digest = sha256_json([asked, samples.answers, options])
                    return Marks(digest, values, bool(config.work) and scorer.pooled)
        return None

    def fingerprint(self) -> Fingerprint | None:
        with self._tolerant():
            if (opened := self._opened) and (stored := opened.asides[Role.FINGERPRINT]).has_texts:
                config = opened.plan.config
                assert config.fingerprint
                is_templated = "messages" in api_named(config.endpoint.api).takes
                return Fingerprint(stored.sha256, config.fingerprint.seed, is_templated, answers_in(stored))
        return None

    @contextlib.contextmanager
    def _tolerant(self) -> Iterator[None]:
        try:
            yield
        except Interrupted:
            raise
        except Exception as error:  # a stranger's evidence can be wrong in any way
            self.problems.append(one_line(str(error).replace(f"{self._scratch}/", ""), 200))

    @cached_property
    def _opened(self) -> Opened | None:
        bundle = self._source / "bundle.tar.gz" if self._source.is_dir() else self._source
        if self._is_ours and bundle.is_file():
            with self._tolerant():
                verdict, _ = check_seal(bundle, None, folder := Path(tempfile.mkdtemp(dir=self._scratch)))
                if not verdict.readable:
                    raise ParetopackError(verdict.failed[0])
                return open_bundle(folder, self._supplied)
        return None

    def _place(self, point: PointSummary) -> int | None:
        digests = [stored.sha256 for stored in self._opened.runs] if self._opened else []
        return digests.index(point.run_sha256) if point.run_sha256 in digests else None

    def _requests(self, point: PointSummary) -> dict[str, Values] | None:
        if self._is_ours and (exported := self._source / "requests.parquet").is_file():
            rows = pq.read_table(exported, columns=list(batches.COLUMNS), filters=[("point", "=", point.id)])
        elif table := self._table(point):
            rows = pq.read_table(table, columns=list(batches.COLUMNS))
        else:
            return None
        return {name: rows[name].to_numpy().astype(np.float64) for name in batches.COLUMNS}

    def _table(self, point: PointSummary) -> Path | None:
        if not (opened := self._opened) or (place := self._place(point)) is None:
            return None
        if (listed := opened.folder / opened.manifest.results[place].table).is_file():
            return listed
        stored, path = opened.runs[place], opened.folder / "diff.parquet"
        records = measured_records(stored.records(stored.performance), stored.performance.outcome.in_window)
        write_table(records, None if opened.plan.config.work else counter_in(opened.folder / TOKENIZER_FOLDER), path)
        return path
