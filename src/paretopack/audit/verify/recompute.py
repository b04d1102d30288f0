"""Makes a bundle's figures, scores and tree again from its evidence, with the installed code, and compares."""

import json
import re
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from paretopack.analysis.asked import asked_of
from paretopack.analysis.billing import billing_of
from paretopack.analysis.consistency.examine import examine
from paretopack.analysis.curve import IMPLEMENTATION, SIMULATED, Curve, MeasuredPoint
from paretopack.analysis.point import figures_of, scores_of
from paretopack.analysis.prompt_tokens import read_dataset
from paretopack.analysis.scoring import targets
from paretopack.analysis.tries import tries_of
from paretopack.audit.verify import breakdowns, rescoring
from paretopack.audit.verify.claims import Known
from paretopack.audit.verify.differences import ABSENT, differences, is_essential, shown
from paretopack.audit.verify.findings import check_findings
from paretopack.audit.verify.first_release import named_as_in
from paretopack.audit.verify.known_digests import check_known_digests
from paretopack.audit.verify.maker import Maker
from paretopack.audit.verify.opened import TOKENIZER_FOLDER, Opened
from paretopack.audit.verify.page import check_report
from paretopack.audit.verify.prose import check_prose, check_readme
from paretopack.audit.verify.records import report_records
from paretopack.audit.verify.strays import check_files
from paretopack.audit.verify.tables import check_tables
from paretopack.base import files
from paretopack.base.errors import ParetopackError
from paretopack.base.extras import MissingExtra
from paretopack.base.jsonfile import read_json
from paretopack.base.remedies import cause_of
from paretopack.base.text import count
from paretopack.bundle import package
from paretopack.bundle.manifest import CONFIG_FILE, DETAILS_FILE, SUMMARY_FILE
from paretopack.bundle.rerun_config import replay_of
from paretopack.bundle.verdict import Verdict
from paretopack.config.audit import shown_name
from paretopack.config.datasets import INLINE
from paretopack.config.load import read_document
from paretopack.datasets.tokenizer import describe_tokenizer, takes_servers_counts, vocabulary_file
from paretopack.plan import adoption, keys, serving
from paretopack.plan.spec import Decision, PointSpec
from paretopack.runs.run import CLIENT_FOLDER
from paretopack.runs.stored import StoredRun
from paretopack.scorers import VERSION
from paretopack.submission.details import details_bytes
from paretopack.submission.judgement import judge
from paretopack.submission.summary import PointSummary, Summary, read_summary
from paretopack.submission.tree import write

# The bundle's config leaves out the submitter's addresses and large files, and adds the replay.
_NOT_IN_THE_CONFIG = ("system", "server", "headers", "replay", "protocol")
_JUDGED_APART = ("status", "reasons", "findings", "audit", "points")
# Words, which another release may choose differently.
_PROSE = ("data_source", "initialization_steps", "link_logs", "config_summary_notes", "tokenizer")


def recompute(opened: Opened, maker: Maker, verdict: Verdict) -> None:
    plan, claimed, before = opened.plan, read_json(opened.folder / SUMMARY_FILE), len(verdict.failed)
    said = read_summary((opened.folder / SUMMARY_FILE).read_bytes(), SUMMARY_FILE)
    if len(claims := said.every_run) != len(plan.results):
        verdict.failed.append(f"{SUMMARY_FILE}: it has {len(claims)} points, and the evidence {len(plan.results)}")
    padded = [*claims, *[None] * len(plan.results)]
    with tempfile.TemporaryDirectory() as scratch:
        points, tables = [], list[Path]()
        for point, stored, entry, claim in zip(
            plan.results, opened.runs, opened.manifest.results, padded, strict=False
        ):
            verdict.failed += [
                f"{point.spec.label}: {problem}" for problem in _run_problems(opened, point.spec, stored)
            ]
            try:
                tables.append(
                    Path(scratch, f"{len(tables)}.parquet") if stored.has_texts else opened.folder / entry.table
                )
                points.append(_measured(opened, maker, point, stored, claim, tables[-1], verdict))
            except MissingExtra:
                raise
            except ParetopackError as error:
                verdict.failed.append(f"{point.spec.label}: {_cause(error, opened)}")
        if len(points) < len(plan.results):
            verdict.not_checked.append("The figures of the other points were not compared.")
            return
        prompts = [samples.prompts if samples else [] for samples in opened.samples]
        curve = Curve(plan, points, describe_tokenizer(opened.folder / TOKENIZER_FOLDER), prompts, opened.asides)
        curve = named_as_in(opened.folder / "submission", said.model, curve)
        write.write_tree(curve, ours := Path(scratch, "tree"), with_source=False)
        comparison = _Comparison(verdict, maker)
        comparison.trees(opened.folder / "submission", ours)
        check_readme(package.readme(curve), maker, verdict)
        # The checks read the bundle's own tree, unless that is too broken for them.
        verdict.summary = found = judge(curve, opened.folder / "submission" if comparison.tree_is_whole else ours)
        comparison.summaries(claimed, msgspec.json.decode(msgspec.json.encode(found)))
        if len(claims) == len(tables):
            check_tables(opened, curve, said, tables, Path(scratch), maker, verdict)
    whole = all(stored.has_texts for stored in curve.runs)
    has_data = all(
        samples or not dataset.source for (dataset, _), samples in zip(plan.datasets, opened.samples, strict=True)
    )
    check_findings(said, found, maker, verdict, whole=whole and has_data)
    if maker.is_installed and whole and has_data:
        comparison.documents(SUMMARY_FILE, {"audit": claimed.get("audit")}, {"audit": msgspec.to_builtins(found.audit)})
    verdict.tries = tries_of(curve, opened.manifest.left_out([point.spec for point in plan.results]))
    if files.sha256_file(vocabulary_file(opened.folder / TOKENIZER_FOLDER)) != opened.manifest.tokenizer_sha256:
        verdict.failed.append("manifest: it names another tokenizer")
    if plan.config.work:
        verdict.notes.append("Only the outputs that were scored are in the bundle. The others are kept by digest.")
    elif takes_servers_counts(opened.folder / TOKENIZER_FOLDER):
        verdict.notes.append("There is no tokenizer. Every token figure rests on the counts that the server stated.")
    else:
        verdict.notes.append(f"The tokenizer is the bundle's own, said to be {curve.tokenizer}.")
    if found.tuning:
        verdict.notes.append("The trials of tuning are the submitter's word. No point's figure comes from them.")
    if opened.manifest.simulated != found.simulated:
        verdict.failed.append(f"manifest: simulated is {opened.manifest.simulated}, but the evidence says otherwise")
    if (details := opened.folder / DETAILS_FILE).is_file():
        comparison.documents(DETAILS_FILE, read_json(details), json.loads(details_bytes(curve, verdict.tries)))
    elif maker.is_installed:
        verdict.failed.append(f"{DETAILS_FILE}: it is missing")
    check_report(maker, said, verdict)
    check_files(opened, curve, verdict)
    check_known_digests(opened, curve, verdict)
    if len(verdict.failed) == before:
        verdict.passed.append(
            f"figures: {SUMMARY_FILE} and the tree follow from the evidence of {count(len(points), 'point')}"
        )
    _audit_tests(opened, said, found, verdict, whole=whole)
    report_records(curve, said, found, verdict)


def _cause(error: ParetopackError, opened: Opened) -> str:
    return cause_of(str(error)).replace(f"{opened.folder}/", "")


def _audit_tests(opened: Opened, claimed: Summary, found: Summary, verdict: Verdict, *, whole: bool) -> None:
    """A failure that the bundle admits stands, where the texts that would show it are left out."""
    failed = [one for one in found.audit + ([] if whole else claimed.audit) if one.status == "failed"]
    explained = opened.plan.config.audit.explained
    verdict.failed += dict.fromkeys(
        f"audit test {shown_name(one.test)}: {one.detail}" for one in failed if one.test not in explained
    )
    if not (whole or opened.plan.config.work):
        verdict.not_checked.append("The audit tests that read the responses: give those with --data.")


def _run_problems(opened: Opened, spec: PointSpec, stored: StoredRun) -> Iterator[str]:
    plan, run = opened.plan, stored.run
    for name in run.files:
        try:
            if name not in stored.texts or opened.manifest.responses or (stored.folder / name).exists():
                stored.checked(name)
        except ParetopackError:
            yield f"runs/{stored.name}/{name} is not the file that its run sealed"
    if problem := serving.why_invalid(run, plan, spec):
        yield f"its run is invalid: {problem}"
    said = spec.replay.model_dump() if spec.replay else None
    if stored.performance.samples > 0 and said != replay_of(stored):
        ran = _replay_in_words(replay_of(stored))
        yield f"a rerun would send other requests: {CONFIG_FILE} replays {_replay_in_words(said)}, not {ran}"
    if stored.by_hand:
        try:
            adoption.check_folder(plan.config, spec, stored.folder / CLIENT_FOLDER)
        except ParetopackError as error:
            yield _cause(error, opened)
        return
    if other := [name for name in serving.changes_since(stored, plan, spec) if name not in _NOT_IN_THE_CONFIG]:
        yield f"its run differs from the bundle's config in {keys.in_words(other)}"
    if plan.performance.sent_sha256(spec.load) not in (None, stored.performance.prompts_sha256):
        yield "its run had other prompts than the bundle's dataset"


def _replay_in_words(replay: dict[str, int] | None) -> str:
    return "try_number {try_number} and passes {passes}".format(**replay) if replay else "nothing"


def _measured(
    opened: Opened,
    maker: Maker,
    point: Decision,
    stored: StoredRun,
    claim: PointSummary | None,
    table: Path,
    verdict: Verdict,
) -> MeasuredPoint:
    plan, claimed_scores = opened.plan, claim.accuracy if claim else []
    if not stored.has_texts and not table.is_file():
        raise ParetopackError("its records are missing")
    playback = opened.samples[0].playback if opened.samples[0] else None
    lengths = asked_of(plan, point.spec, playback.lines() if playback else None)
    figures = figures_of(plan, point.spec, stored, tokenizer := opened.folder / TOKENIZER_FOLDER, table, lengths)
    script = opened.samples[0].script.conversations if opened.samples[0] and opened.samples[0].script else []
    figures.consistency = examine(plan, point.spec, stored, figures, table, script, lengths)
    figures.billing = billing_of(
        plan, stored, table, tokenizer, partial(read_dataset, opened.samples[0], point.spec.load)
    )
    if point.accuracy and (problem := serving.why_no_answers(stored.run, plan)):
        raise ParetopackError(problem)
    verdicts = breakdowns.verdicts_in(opened, point, claimed_scores)
    score = partial(scores_of, plan, point, stored, opened.samples, tokenizer, graders=False, verdicts=verdicts)
    scores = todays = score()[0]
    is_ours = any(one.scorer_version for one in todays)
    if is_ours and rescoring.version_of(claimed_scores) != VERSION and not maker.is_installed:
        scores = score(version=None)[0]

    def not_checked(what: str) -> None:
        verdict.not_checked += [what] * (what not in verdict.not_checked)

    if point.spec.load.speed and not playback:
        not_checked("Each replayed request's time and length: give the trace with --data.")
    if figures.counted_by_client:
        not_checked(f"Token figures at {point.spec.label}: they are the reference client's own.")
    elif not stored.has_texts and figures.worked:
        not_checked("Each request's result: the responses were left out. The figures follow from the listed times.")
    elif not stored.has_texts:
        not_checked("Token counts: the responses were left out. The figures follow from the listed counts and times.")
    recomputed = {score.dataset: score for score in scores}
    for unchecked in breakdowns.complete(opened, point, figures, table, recomputed, claim) if claim else ():
        not_checked(unchecked)
    asked = {dataset.name: dataset for dataset in plan.config.benchmark.accuracy if point.accuracy}
    scores = []
    for name in (*asked, *[INLINE] * point.spec.is_agentic):
        dataset, said = asked.get(name), [score for score in claimed_scores if score.dataset == name]
        if name not in recomputed and not said:
            raise ParetopackError(f"{SUMMARY_FILE} has no score on {name}")
        scores.append(recomputed.get(name) or replace(said[0]))
        if said and not stored.has_texts:
            scores[-1].cut_off = said[0].cut_off
        if dataset and dataset.command:
            not_checked(f"The score on {name}: the submitter's own command gave it, and verify runs none.")
        elif dataset and dataset.judge and name not in verdicts:
            not_checked(f"The score on {name}: give the responses and the judge's verdicts with --data.")
        elif name not in recomputed:
            not_checked(f"The score on {name}: give {'its data' if stored.has_texts else 'the responses'} with --data.")
        elif dataset.client_scores if dataset else stored.own_account:
            not_checked(f"The score on {name}: the reference client's {scores[-1].scorer} gave it.")
    gates = targets.judge(scores, bounds := plan.config.benchmark.all_targets)
    verdict.notes += [f"{point.spec.label}: {change}" for change in rescoring.changes(scores, todays, bounds)]
    verdict.failed += [f"{point.spec.label}: {gate}" for gate in gates if not gate.passed]
    return MeasuredPoint(point, stored, figures, scores)


class _Comparison:
    def __init__(self, verdict: Verdict, maker: Maker) -> None:
        self._verdict, self._maker = verdict, maker
        self.tree_is_whole = True

    def summaries(self, claimed: dict[str, Any], found: dict[str, Any]) -> None:
        tops = [{name: value for name, value in one.items() if name not in _JUDGED_APART} for one in (claimed, found)]
        self.documents(SUMMARY_FILE, *tops)
        for theirs, ours in zip(claimed["points"], found["points"], strict=False):
            where = f"rate {ours['rate']:g}" if ours["rate"] else f"concurrency {ours['concurrency']}"
            where = f"speed {ours['speed']:g}" if "speed" in ours else where
            self.documents(f"{SUMMARY_FILE}, {where}", theirs, ours)

    def trees(self, claimed: Path, found: Path) -> None:
        """All but the submitter's own source, beside which our README goes by another name."""
        theirs, ours = files.files_under(claimed), files.files_under(found)
        (readme,) = (name for name in ours if name.endswith(f"/{IMPLEMENTATION}/README.md"))
        generated = theirs.get(readme.replace("README.md", write.OWN_README)) or theirs.get(readme)
        theirs = {name: path for name, path in theirs.items() if not name.startswith(readme.removesuffix("README.md"))}
        theirs |= {readme: generated} if generated else {}
        for name in sorted({*theirs, *ours}):
            where = f"submission/{name}"
            if name not in theirs or name not in ours:
                self.tree_is_whole = False
                self._verdict.failed.append(
                    f"{where}: {'it is missing' if name in ours else 'no evidence stands for it'}"
                )
            elif theirs[name].read_bytes() == ours[name].read_bytes():
                continue
            elif name.endswith(".md") and "/server_configs/" not in name:
                check_prose(where, theirs[name].read_bytes(), ours[name].read_bytes(), self._maker, self._verdict)
            elif "/server_configs/server-files/" in name:
                self._verdict.failed.append(f"{where}: it is not the file that the run kept")
            else:
                try:
                    self.documents(where, _data(theirs[name]), _data(ours[name]))
                except ParetopackError:
                    self.tree_is_whole = False
                    self._verdict.failed.append(f"{where}: it cannot be read")

    def documents(self, name: str, claimed: Any, found: Any) -> None:
        for where, theirs, ours in differences(claimed, found):
            is_prose = bool({*re.findall(r"\w+", where)} & {*_PROSE})
            if is_prose and not self._maker.is_installed and self._is_reworded(theirs, ours):
                worded = f"{name}: {where} is worded {shown(theirs)}, and not as this version words it."
                self._verdict.not_checked += [] if self._maker.is_earlier else [worded]
            # Another release may have a field that this one lacks, or lack one that it has.
            elif ABSENT in (theirs, ours) and not self._maker.is_installed and not is_essential(where):
                unknown = f"{name}: this version does not know {where}."
                self._verdict.not_checked += [unknown] if ours is ABSENT else []
            else:
                self._verdict.failed.append(f"{name}: {where} is {shown(theirs)}, but the evidence gives {shown(ours)}")

    def _is_reworded(self, theirs: Any, ours: Any) -> bool:
        said, right = ("" if value in (ABSENT, None) else str(value) for value in (theirs, ours))
        known = Known(right, [], self._maker.text_under("submission/"), official=False)
        return not known.false_claim(said) and (SIMULATED in said or SIMULATED not in right)


def _data(path: Path) -> Any:
    return read_json(path) if path.suffix == ".json" else read_document(path).data
