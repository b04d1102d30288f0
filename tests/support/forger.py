"""A careless forger, who edits stored runs and redoes their digests.

A mutation takes a `Forgery`, changes it, and returns False where it does not apply. Those named `..._tidily` also fit
the counts and the duration in run.json to the edit.
"""

import copy
import json
import random
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import zstandard

from paretopack.analysis.consistency.examine import examine
from paretopack.analysis.curve import Curve, MeasuredPoint
from paretopack.analysis.point import figures_of
from paretopack.base import files
from paretopack.base.errors import ParetopackError
from paretopack.datasets.prompts import SCRIPT_FILE
from paretopack.loadgen.script import read_index
from paretopack.pipeline.paths import Paths
from paretopack.pipeline.startup import plan_to_run
from paretopack.plan.spec import Role
from paretopack.runs.stored import load_run
from paretopack.submission.checks.records import CONTRADICTION, record_findings
from support.bundles import verdict
from support.project import ROOT
from support.stages import run_stages

TIMES = ("issued_ns", "sent_ns", "first_ns", "end_ns")
EVENTS, SUMMARY = "client/events.jsonl", "client/performance/result_summary.json"


def every_load(project):
    project.config["benchmark"]["accuracy"][0].pop("target")
    project.config["sweep"] |= {"points": [2, 6], "min_passes": 5, "rates": [200], "offline": "dedicated"}
    project.config |= {"client": {"workers": 2, "max_error_rate": 0.6}, "audit": {"cached_responses": True}}
    project.config["audit"]["explained"] = {"cached-responses": "The machine may be busy."}
    return project


def conversations(project):
    shutil.copy(ROOT / "config" / "workloads" / "conversations.jsonl", project.folder)
    project.config["benchmark"] |= {"performance": {"source": "conversations.jsonl", "format": "agentic"}}
    project.config["benchmark"]["accuracy"] = []
    project.config["sweep"] |= {"points": [2, 3], "min_passes": 2}
    project.config["client"] = {"workers": 2, "max_error_rate": 0.6}
    return project


def read_lines(path):
    data = path.read_bytes()
    if path.suffix == ".zst":
        data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
    return [json.loads(line) for line in data.splitlines()]


class Forgery:
    """One phase of a run, opened for editing. `other` is another point's folder."""

    def __init__(self, folder, phase="performance", other=None, seed=0):
        self.folder, self.other, self.rng = folder, other, random.Random(seed)
        self.run = json.loads((folder / "run.json").read_text())
        self.phase = self.run[phase][0] if isinstance(self.run[phase], list) else self.run[phase]
        self.outcome, self.records = self.phase["outcome"], read_lines(folder / self.phase["file"])
        self.summary = json.loads((folder / SUMMARY).read_text()) if self.phase["file"] == EVENTS else None
        self._before = self._state()

    def _state(self):
        return copy.deepcopy((self.run, self.records, self.summary))

    @property
    def successes(self):
        return [record for record in self.records if "failure" not in record]

    def some(self, records):
        return self.rng.sample(records, max(len(records) // self.rng.choice([1, 3, 10]), 1)) if records else []

    def events(self, kind):
        """Of the reference client's measured requests."""
        measured = json.loads((self.folder / "client/sample_idx_map.json").read_text())["performance"]
        return [e for e in self.records if e["event_type"] == f"sample.{kind}" and e["sample_uuid"] in measured]

    def tidy(self):
        failures = Counter(record["failure"] for record in self.records if "failure" in record)
        span_ns = max(r["end_ns"] for r in self.records) - min(r["issued_ns"] for r in self.records)
        self.outcome |= {"issued": len(self.records), "succeeded": len(self.successes), "failures": dict(failures)}
        self.outcome["duration_s"] = span_ns / 1e9

    def seal(self):
        """Says whether anything changed."""
        changed, path = self._state() != self._before, self.folder / self.phase["file"]
        data = "".join(json.dumps(record) + "\n" for record in self.records).encode()
        path.write_bytes(zstandard.compress(data) if path.suffix == ".zst" else data)
        if self.summary:
            (self.folder / SUMMARY).write_text(json.dumps(self.summary))
        for name in self.run["files"]:
            file = self.folder / name
            self.run["files"][name] = {"sha256": files.sha256_file(file), "size": file.stat().st_size}
        (self.folder / "run.json").write_text(json.dumps(self.run))
        (self.folder / "run.json.sha256").write_text(f"{files.sha256_file(self.folder / 'run.json')}  run.json\n")
        return changed


def take_other_records(f):
    if not (f.other / f.phase["file"]).is_file():
        return False
    f.records = read_lines(f.other / f.phase["file"])


def take_other_records_tidily(f):
    if take_other_records(f) is False:
        return False
    theirs = json.loads((f.other / "run.json").read_text())
    phases = [theirs["warmup"], theirs["performance"], *theirs["accuracy"], *theirs["controls"]]
    f.outcome |= next(phase for phase in phases if phase and phase["file"] == f.phase["file"])["outcome"]


def swap_phase_files(f):
    phases = filter(None, [f.run["warmup"], f.run["performance"], *f.run["accuracy"], *f.run["controls"]])
    if not (others := sorted({phase["file"] for phase in phases} - {f.phase["file"], EVENTS})):
        return False
    f.records = read_lines(f.folder / f.rng.choice(others))
    f.tidy()


def halve_times(f):
    for record in f.records:
        record |= {name: record[name] // 2 for name in TIMES if record[name] is not None}


def halve_times_tidily(f):
    halve_times(f)
    f.tidy()


def drop_slowest_tidily(f):
    if len(f.records) < 2:
        return False
    f.records.sort(key=lambda record: record["end_ns"] - record["issued_ns"])
    del f.records[-max(len(f.records) // 5, 1) :]
    f.tidy()


def drop_and_renumber_tidily(f):
    drop_slowest_tidily(f)
    for index, record in enumerate(sorted(f.records, key=lambda record: record["index"])):
        record["index"] = index


def drop_last_pass_tidily(f):
    f.records = [r for r in f.records if r["index"] < len(f.records) - f.phase["samples"]] or f.records
    f.tidy()


def repeat_records_tidily(f):
    f.records += [record | {"index": record["index"] + len(f.records)} for record in f.records]
    f.tidy()


def end_sooner_tidily(f):
    for record in f.some([record for record in f.successes if record["first_ns"]]):
        record["end_ns"] -= (record["end_ns"] - record["first_ns"]) // 3
    f.tidy()


def shift_first_tokens(f):
    toward = f.rng.choice(["sent_ns", "end_ns"])
    for record in f.some([record for record in f.successes if record["first_ns"]]):
        record["first_ns"] += (record[toward] - record["first_ns"]) // 2


def trade_first_tokens(f):
    """One request's TTFT grows by as much as another's shrinks."""
    if len(timed := [record for record in f.successes if record["first_ns"]]) > 1:
        one, other = f.rng.sample(timed, 2)
        moved_ns = min(one["first_ns"] - one["sent_ns"], other["end_ns"] - other["first_ns"]) // 2
        one["first_ns"] -= moved_ns
        other["first_ns"] += moved_ns


def double_texts(f):
    for record in f.some(f.successes):
        record["text"] += " " + record["text"]


def add_a_word(f):
    for record in f.some(f.successes):
        record["text"] += " more"


def copy_longest_answer(f):
    longest = max(f.successes or f.records, key=lambda record: len(record["text"]))
    for record in f.some(f.successes):
        record |= {name: longest[name] for name in ("text", "first_chars", "events", "server_tokens")}


def shrink_first_fragments(f):
    for record in f.some(f.successes):
        record["first_chars"] = 0


def relabel_failures_tidily(f):
    for record in (record for record in f.records if "failure" in record):
        del record["failure"], record["message"]
        record["finish_reason"] = "stop"
    f.tidy()


def relabel_finish_reasons(f):
    for record in f.successes:
        record["finish_reason"] = "stop"


def reorder_samples(f):
    one, other = f.rng.choice(f.records), f.rng.choice(f.records)
    one["sample"], other["sample"] = other["sample"], one["sample"]


def reuse_a_salt(f):
    for record in f.some(f.records):
        record["salt"] = f.records[0]["salt"]


def close_window_early(f):
    f.outcome["in_window"] = len(f.records) // 3 or None


def remove_simulated_mark(f):
    for endpoint in f.run["system"]["endpoints"]:
        endpoint["simulated"] = False


def client_halve_times(f):
    for event in f.records:
        event["timestamp_ns"] //= 2


def client_halve_times_tidily(f):
    client_halve_times(f)
    for phase in (f.run["performance"], *f.run["accuracy"]):
        phase["outcome"]["duration_s"] /= 2


def client_drop_requests_tidily(f):
    gone = {event["sample_uuid"] for event in f.some(f.events("issued")[1:])}
    f.records = [event for event in f.records if event["sample_uuid"] not in gone]
    for counts, names in (
        (f.outcome, ("issued", "succeeded")),
        (f.summary, ("n_samples_issued", "n_samples_completed")),
    ):
        counts |= {name: counts[name] - len(gone) for name in names}


def client_shift_first_tokens(f):
    issued = {event["sample_uuid"]: event["timestamp_ns"] for event in f.events("issued")}
    for event in f.some(f.events("recv_first")):
        event["timestamp_ns"] = (event["timestamp_ns"] + issued[event["sample_uuid"]]) // 2


def client_double_texts(f):
    for event in f.some([event for event in f.events("complete") if event["data"]]):
        event["data"][1] = [*event["data"][1], " ", *event["data"][1]]


def client_take_other_events(f):
    for name in (EVENTS, SUMMARY, "client/sample_idx_map.json"):
        shutil.copyfile(f.other / name, f.folder / name)
    theirs = Forgery(f.other)
    f.records, f.summary = theirs.records, theirs.summary
    f.outcome |= theirs.outcome


def client_raise_throughput(f):
    f.summary["tps"] *= 1.2


def client_lower_percentiles(f):
    spread = f.summary[f.rng.choice(["ttft", "tpot", "latency"])]
    spread["percentiles"] = {key: ns * 0.8 for key, ns in spread["percentiles"].items()}


OF_RECORDS = [
    *(take_other_records, take_other_records_tidily, swap_phase_files, halve_times, halve_times_tidily),
    *(drop_slowest_tidily, drop_and_renumber_tidily, drop_last_pass_tidily, repeat_records_tidily, end_sooner_tidily),
    *(shift_first_tokens, trade_first_tokens, double_texts, add_a_word, copy_longest_answer, shrink_first_fragments),
    *(relabel_failures_tidily, relabel_finish_reasons, reorder_samples, reuse_a_salt, close_window_early),
    remove_simulated_mark,
]
OF_EVENTS = [
    *(client_halve_times, client_halve_times_tidily, client_drop_requests_tidily, client_shift_first_tokens),
    *(client_double_texts, client_take_other_events, client_raise_throughput, client_lower_percentiles),
    remove_simulated_mark,
]


class Bench:
    """A copy of a measured project. Its config's paths must be relative."""

    def __init__(self, config, folder):
        self.config = shutil.copytree(config.parent, folder, symlinks=True) / config.name
        status, output = run_stages(self.config, "unsigned")
        assert (status, "0 points to measure" in output) == (0, True), output
        self.plan, self._scratch = plan_to_run(self.config), folder / "forger"
        self._paths = Paths(self.plan)
        self._scratch.mkdir()
        self.folders = {point.spec.id: self.plan.store.folder / point.run for point in self.plan.decisions}
        self.honest = {point.spec.id: self._measured(point) for point in self.plan.results}

    def _measured(self, point):
        stored, table = load_run(self.folders[point.spec.id]), self._scratch / "table.parquet"
        figures = figures_of(self.plan, point.spec, stored, self._paths.tokenizer, table)
        script = read_index(self._paths.datasets[0] / SCRIPT_FILE) if point.spec.is_agentic else []
        figures.consistency = examine(self.plan, point.spec, stored, figures, table, script)
        return MeasuredPoint(point, stored, figures, [])

    def contradictions(self, changed=None):
        try:
            points = [self._measured(p) if p is changed else self.honest[p.spec.id] for p in self.plan.results]
        except ParetopackError as error:  # the pipeline stops at this
            return [str(error)]
        audit = (
            load_run(self.folders["audit"]) if self.plan.audit and (not changed or changed is self.plan.audit) else None
        )
        found = record_findings(replace(Curve(self.plan, points, ""), asides={Role.AUDIT: audit} if audit else {}))
        return [finding.message for finding in found if finding.rule == CONTRADICTION]

    def repacked(self):
        """What `verify` fails. Where no bundle comes of the runs, the pipeline's own words."""
        status, output = run_stages(self.config)
        return [output] if status else verdict(Path(self.plan.config.output, "latest", "bundle.tar.gz")).failed

    def forge(self, point, phase, mutation, seed=0, repack=False):
        """What is said of it. None where the mutation changes nothing."""
        folder, rng = self.folders[point.spec.id], random.Random(f"{seed}:{point.spec.id}")
        others = [self.folders[p.spec.id] for p in self.plan.results if self.folders[p.spec.id] != folder]
        kept = shutil.copytree(folder, self._scratch / "kept")
        try:
            forgery = Forgery(folder, phase, rng.choice(others), rng.random())
            if mutation(forgery) is False or not forgery.seal():
                return None
            return self.repacked() if repack else self.contradictions(point)
        finally:
            shutil.rmtree(folder)
            kept.rename(folder)

    def trials(self, seeds, repack=False):
        """Each mutation, on one phase of one run for each seed. Half of the draws are of a measured phase."""
        phases = []
        for point in self.plan.decisions:
            run = load_run(self.folders[point.spec.id]).run
            names = [name for name in ("warmup", "accuracy", "controls") if getattr(run, name)]
            names = [name for name in names if name == "warmup" or not run.reference]
            for name in names + ["performance"] * max(len(names), 1):
                by_client = run.reference and name == "performance" and point.spec.role is not Role.AUDIT
                phases.append((point, name, OF_EVENTS if by_client else OF_RECORDS))
        for mutation in dict.fromkeys(OF_RECORDS + OF_EVENTS):
            fitting = [(point, name) for point, name, mutations in phases if mutation in mutations]
            for seed in range(seeds if fitting else 0):
                point, name = random.Random(f"{seed}:{mutation.__name__}").choice(fitting)
                if (said := self.forge(point, name, mutation, seed, repack)) is not None:
                    yield mutation.__name__, said
