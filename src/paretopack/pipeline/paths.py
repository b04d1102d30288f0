"""Where everything lies under the output folder.

Each derived path holds a digest of all that went into it, so a change gives a new path and nothing
stale can pass for a result. Only `runs/` is precious: `work/` and `builds/` are made again from it.
"""

from pathlib import Path

from paretopack.base.files import sha256_json
from paretopack.config.datasets import READING
from paretopack.plan.model import Plan
from paretopack.plan.sharing import groups
from paretopack.plan.spec import PointSpec
from paretopack.plan.terms import invocation_folder

DATASET_FILE = "original"  # in a dataset's folder, beside its prompts
IMAGES_FOLDER = "images"  # and the files that it names
LAST_GOOD = "last-good"  # what `latest` was, until there is a new one
PARTIAL = "partial"
FROZEN_PLAN = "plan.pickle"
_JUDGING = {"name", "target", "sampling", "extractor", "repeats", "options", "judge", "twin_of"}


def _short(*inputs: object) -> str:
    return sha256_json(inputs)[:16]


def receipt_path(output: str, receipt: str) -> Path:
    return Path(output, "work", "receipts", f"{receipt}.json")


def not_graded_folder(output: str) -> Path:
    """A run in which a grader broke leaves a mark there. That moves the scores' paths, so the next run grades again."""
    return Path(output, "work", "not-graded")


class Paths:
    def __init__(self, plan: Plan) -> None:
        self.output = Path(plan.config.output)
        self.latest = self.output / "latest"
        self.last_good = self.output / LAST_GOOD
        self.partial = self.output / PARTIAL
        self.work = work = self.output / "work"
        code = [plan.inputs["source"], plan.inputs["packages"]]

        # What must be fresh whenever something is measured.
        self.invocation = invocation_folder(plan)
        self.frozen_plan = self.invocation / FROZEN_PLAN
        self.lifeline = self.invocation / "lifeline"
        self.failures = self.invocation / "failures"
        self.system = self.invocation / "system.json"
        self.warmup = self.invocation / "warmup"
        self.preflight = self.invocation / "preflight.json"
        self.pilot = self.invocation / "pilot.jsonl"
        self.search = self.invocation / "search.pickle"
        self.not_graded = not_graded_folder(plan.config.output)

        reading = READING | {"samples", "answer", "scorer", "format", "reader", "group_by", "id"}
        self.dataset_ids = [
            _short(code, plan.config.engine, facts.sha256, facts.images_sha256, dataset.model_dump(include=reading))
            for dataset, facts in plan.datasets
        ]
        self.datasets = [self.dataset(identity) for identity in self.dataset_ids]
        self.tokenizer = work / "tokenizers" / plan.inputs["tokenizer"][:16]
        slo = plan.config.model_dump(include={"slo": True, "client": {"max_error_rate"}})
        groups_of = self.dataset_ids[:1] if plan.config.benchmark.performance.group_by else []
        self._analysis = work / "analysis" / _short(code, plan.inputs["tokenizer"], plan.config.slo and slo, *groups_of)
        gates = plan.config.benchmark.model_dump(include={"targets": True, "accuracy": {"__all__": _JUDGING}})
        # An agentic point has its inline score whether or not it carries accuracy, which may change with the plan.
        carriers = [point.spec.id for point in plan.points if point.accuracy and point.spec.is_agentic]
        self._scores = (
            work
            / "scores"
            / _short(code, self.dataset_ids, gates, plan.inputs["tokenizer"], plan.inputs["graders"], carriers)
        )
        pair = [point.receipt for point in plan.offline_pair]
        self.ordering = self._analysis / f"offline-{_short(pair, plan.config.submission.official)}.json"

        points = [[point.receipt, point.accuracy, point.unused_tries] for point in plan.decisions]
        points += [[plan.invocation]] * bool(plan.search)  # its trials are not yet known
        # With the config's own folder left out, a copy of a project keeps its builds.
        config = plan.config.model_dump_json(exclude={"output"}).replace(str(Path(plan.config_file).parent), "")
        self.build = build = (
            self.output
            / "builds"
            / _short(
                config, plan.target_cohort, [a.sha256 for a in plan.lineage], plan.inputs, self.dataset_ids, points
            )
        )
        self.tree = build / "submission"
        self.upload = build / "upload"
        self.summary = build / "summary.json"
        self.details = build / "details.json"
        self.report = build / "report.html"
        self.points_csv = build / "points.csv"
        self.requests = build / "requests.parquet"
        self.manifest = build / "manifest.json"
        self.bundle = build / "bundle.tar.gz"
        self.signature = build / "bundle.tar.gz.sig"
        self.statement = build / "bundle.intoto.json"
        self.signed = [self.signature, self.statement]
        self.masked = work / "masked" / build.name  # copies of the runs that hold a secret

        self.receipts = [self.receipt(point.receipt) for point in plan.decisions]
        self.analyses = [self.figures(point.receipt) for point in plan.results]
        self.analyses += [self.scores(point.receipt) for point in plan.results if point.is_scored]
        self.analyses += [self.receipt(point.receipt) for point in plan.asides]
        self.analyses += [self.search] * bool(plan.search) + [self.ordering] * bool(pair)

        tables = [self.table(point.receipt) for point in plan.results]
        analyses = [path for path in self.analyses if path != self.search]
        self.packed = [*self.datasets, self.tokenizer, *self.receipts, *analyses, *tables, self.masked]
        self.packed += [self.points_csv, self.requests]
        self.packed += [self.tree, self.summary, self.details, self.report]  # all that a bundle is made from
        self.derived = [*self.packed, self.upload, self.bundle, self.manifest, *self.signed]

        self._written_with = {
            path: self.search if group[-1] is plan.search else self.group(group[0].spec.id)
            for group in groups(plan)
            if len(group) > 1
            for point in group
            for path in (self.receipt(point.receipt), self.figures(point.receipt), self.scores(point.receipt))
        }
        self.receipts, self.analyses = self.awaited(self.receipts), self.awaited(self.analyses)

    def of_chosen_points(self, plan: Plan) -> list[Path]:
        """All that is made of the points which `run --points` names."""
        wanted = [self.receipt(point.receipt) for point in plan.decisions if not point.postponed]
        wanted += [self.figures(point.receipt) for point in plan.results if not point.postponed]
        wanted += [self.scores(point.receipt) for point in plan.results if point.is_scored and not point.postponed]
        return self.awaited(wanted + ([self.search] if plan.search and not plan.search.postponed else []))

    def awaited(self, wanted: list[Path]) -> list[Path]:
        """What a rule must ask for. A job of several points declares none of their files, lest a failure delete all."""
        return list(dict.fromkeys(self._written_with.get(path, path) for path in wanted))

    def group(self, first_point_id: str) -> Path:
        return self.invocation / "groups" / f"{first_point_id}.json"

    def is_derived(self, path: Path) -> bool:
        """Whether a later run may use it. That holds for a search's trials too, which `derived` cannot list."""
        kept = ("datasets", "tokenizers", "receipts", "analysis", "scores", "masked")
        return any(map(path.is_relative_to, (self.build, *(self.work / name for name in kept))))

    def dataset(self, identity: str) -> Path:
        return self.work / "datasets" / identity

    def receipt(self, receipt: str) -> Path:
        return receipt_path(str(self.output), receipt)

    def figures(self, receipt: str) -> Path:
        return self._analysis / receipt / "figures.json"

    def table(self, receipt: str) -> Path:
        return self._analysis / receipt / "requests.parquet"

    def scores(self, receipt: str) -> Path:
        return self._scores / f"{receipt}.json"

    def lane(self, name: str) -> Path:
        return self.invocation / "lanes" / f"{name}.done"

    def tried(self, receipt: str) -> Path:
        return self.invocation / "quick" / f"{receipt}.json"

    def missed_scores(self, receipt: str) -> Path:
        """Scores that miss a target fail their job, so they cannot be its output."""
        return self._scores / f"{receipt}.missed.json"

    def warmup_prompts(self, spec: PointSpec) -> Path:
        return self.warmup / f"{spec.id}.jsonl"

    def log(self, job: str) -> Path:
        return self.work / "logs" / f"{job}.log"

    def server_log(self, spec: PointSpec) -> Path:
        return self.log(f"server-{spec.id}")
