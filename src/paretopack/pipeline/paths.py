"""Where everything lies under the output folder.

Each derived path holds a digest of all that went into it, so a change gives a new path and nothing
stale can pass for a result. Only `runs/` is precious: `work/` and `builds/` are made again from it.
"""

from pathlib import Path

from paretopack.files import sha256_json
from paretopack.plan.model import Plan, Point

DATASET_FILE = "original"  # in a dataset's folder, beside its prompts


def _short(*inputs: object) -> str:
    return sha256_json(inputs)[:16]


def receipt_path(output: str, receipt: str) -> Path:
    return Path(output, "work", "receipts", f"{receipt}.json")


class Paths:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.output = Path(plan.config.output)
        self.latest = self.output / "latest"
        self.work = work = self.output / "work"
        code = [plan.inputs["source"], plan.inputs["packages"]]

        # What must be fresh whenever something is measured.
        self.invocation = work / "invocations" / plan.invocation
        self.lifeline = self.invocation / "lifeline"
        self.failures = self.invocation / "failures"
        self.system = self.invocation / "system.json"
        self.warmup = self.invocation / "warmup"
        self.preflight = self.invocation / "preflight.json"

        reading = {"prompt", "template", "answer", "scorer", "format"}
        self.dataset_ids = [_short(code, f.sha256, d.model_dump(include=reading)) for d, f in plan.datasets]
        self.datasets = [self.dataset(identity) for identity in self.dataset_ids]
        self.tokenizer = work / "tokenizers" / plan.inputs["tokenizer"][:16]
        self._analysis = work / "analysis" / _short(code, plan.inputs["tokenizer"])
        gates = [
            [dataset.name, dataset.target, dataset.sampling.model_dump()] for dataset in plan.config.benchmark.accuracy
        ]
        self._scores = work / "scores" / _short(self.dataset_ids[1:], gates)

        points = [[point.receipt, point.accuracy, point.unused_tries] for point in plan.points]
        # With the config's own folder left out, a copy of a project keeps its builds.
        config = plan.config.model_dump_json(exclude={"output"}).replace(str(Path(plan.config_file).parent), "")
        self.build = build = self.output / "builds" / _short(config, plan.inputs, self.dataset_ids, points)
        self.tree = build / "submission"
        self.summary = build / "summary.json"
        self.report = build / "report.html"
        self.manifest = build / "manifest.json"
        self.bundle = build / "bundle.tar.gz"
        self.signature = build / "bundle.tar.gz.sig"
        self.statement = build / "bundle.intoto.json"

    def dataset(self, identity: str) -> Path:
        return self.work / "datasets" / identity

    def receipt(self, receipt: str) -> Path:
        return receipt_path(self.plan.config.output, receipt)

    def figures(self, receipt: str) -> Path:
        return self._analysis / receipt / "figures.json"

    def table(self, receipt: str) -> Path:
        return self._analysis / receipt / "requests.parquet"

    def scores(self, receipt: str) -> Path:
        return self._scores / f"{receipt}.json"

    def warmup_prompts(self, point: Point) -> Path:
        return self.warmup / f"c{point.concurrency}.jsonl"

    def server_log(self, point: Point) -> Path:
        return self.work / "logs" / f"server-c{point.concurrency}.log"

    def point(self, receipt: str) -> Point:
        return next(point for point in self.plan.points if point.receipt == receipt)

    @property
    def receipts(self) -> list[Path]:
        return [self.receipt(point.receipt) for point in self.plan.points]

    @property
    def analyses(self) -> list[Path]:
        points = self.plan.points
        return [self.figures(p.receipt) for p in points] + [self.scores(p.receipt) for p in points if p.accuracy]
