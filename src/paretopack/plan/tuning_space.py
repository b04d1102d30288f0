"""From the block `tune` to the strategy's problem, and from its steps to specs and stored runs."""

import contextlib
import functools
import itertools
import math
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from paretopack.base import files
from paretopack.base.errors import InputError, ParetopackError
from paretopack.config.deployment import Deployment, Parallelism
from paretopack.config.sweep import PointSettings
from paretopack.config.tune import Combination, follows, spelled, value_at
from paretopack.config.tune_checks import names_in_use
from paretopack.plan import keys
from paretopack.plan.cost import nodes_in_use
from paretopack.plan.model import Plan
from paretopack.plan.points import Specs
from paretopack.plan.regions import FEWEST_POINTS
from paretopack.plan.setup import setup_of
from paretopack.plan.spec import PointSpec, Role
from paretopack.plan.tuning.problem import Budget, Candidate, Problem, Setting, Step
from paretopack.runs.run import RUN_FILE
from paretopack.runs.store import is_partial
from paretopack.runs.stored import StoredRun, load_run
from paretopack.runs.trial import SERIES, TRIAL_FILE, TrialNote

_FEWEST_TRIALS = 3 * FEWEST_POINTS


@dataclass(frozen=True, kw_only=True)
class TrialSpec(PointSpec):
    setting: str  # a digest of its values
    name: str
    is_screen: bool

    @property
    def series(self) -> str:
        return f"{SERIES}{self.setting}{self.load.name}"

    @property
    def id(self) -> str:
        return self.series

    @property
    def label(self) -> str:
        return f"{self.name}, accuracy screen" if self.is_screen else f"{self.name} at {self.load}"


@dataclass(frozen=True)
class StoredTrial:
    step: Step
    stored: StoredRun
    note: TrialNote

    @property
    def failed_to_start(self) -> bool:
        run = self.stored.run
        return bool(run.error) and not (run.place and run.place.start_s)


def as_tuning(plan: Plan) -> Plan:
    """Preflight then covers every point, and leaves the paperwork to the run of the tuned file."""
    config = plan.config
    if not config.tune:
        raise InputError(f"{plan.config_file} has nothing to tune. Add, say, tune: {{vars: {{batch: [64, 256]}}}}")
    if config.tuned:
        raise InputError(f"{plan.config_file} is tuned already. Tune the file that it was made from.")
    if any(point.run or point.server for point in config.sweep.points):
        raise InputError("A point with its own `run` or `server` cannot be tuned. Add it to the tuned file.")
    if config.submission.extends:
        raise InputError("The points of an earlier bundle cannot be tuned. Add `submission.extends` to the tuned file.")
    unofficial = {
        "submission": config.submission.model_copy(update={"official": False}),
        "client": config.client.model_copy(update={"engine": config.engine}),
    }
    decisions = [replace(point, run=None) for point in plan.decisions]
    return replace(plan, config=config.model_copy(update=unofficial), decisions=decisions, quick=True, tunes=True)


def ladder(c_max: int) -> list[int]:
    """The powers of two, and a step between each two."""
    steps = {factor << power for power in range(c_max.bit_length()) for factor in (1, 3)}
    return sorted({level for level in steps if level < c_max} | {c_max})


def accelerators_in(deployment: Deployment) -> int:
    """Where the config leaves the number of replicas open, one is taken to run."""
    parts: list[Parallelism] = list(deployment.pools.values()) or [deployment]
    return sum(max(one.replica * (one.data_parallel or 1), one.expert_parallel_shared or 0) for one in parts)


class Space:
    def __init__(self, plan: Plan) -> None:
        assert plan.config.tune
        assert plan.config.server
        self.plan, self.tune, self._server = plan, plan.config.tune, plan.config.server
        self._given = {point.concurrency: point for point in plan.config.sweep.points}
        self.levels = sorted(self._given) or ladder(plan.c_max)
        self._digest_of = functools.cache(_digest_of)
        by_digest = {self._digest(one): one for one in self.tune.combinations(plan.config.deployment)}
        self.combinations = {one.name: one for one in by_digest.values()}
        self._names = {digest: one.name for digest, one in by_digest.items()}
        self._known: dict[Path, StoredTrial | None] = {}

    @functools.cached_property
    def candidates(self) -> dict[tuple[str, int], Candidate]:
        """By the setting's name and the concurrency."""
        restarts = "concurrency" in names_in_use({"server": self._server.model_dump()})
        found, tops = {}, {name: self._spec(one, self.levels[-1]) for name, one in self.combinations.items()}
        nodes = {name: nodes_in_use(self.plan, top) for name, top in tops.items()}
        if self.plan.on_cluster:  # a job may try any setting, so it holds the nodes of the largest
            nodes = dict.fromkeys(nodes, max(nodes.values()))
        for name, one in self.combinations.items():
            fixed = {key: spelled(value) for key, value in one.values.items() if not follows(value)}
            setting = Setting(name, fixed, accelerators_in(tops[name].deployment), nodes[name])
            for level in (level for level in self.levels if not self.tune.rules_out(one, level)):
                own = self._given.get(level)
                moving = {**own.deployment.variables(), **own.vars} if own else {}
                moving = {key: value for key, value in moving.items() if key not in one.values}
                moving |= {key: value_at(value, level) for key, value in one.values.items() if follows(value)}
                moving |= {"concurrency": str(level)} if restarts else {}
                found[name, level] = Candidate(setting, level, tuple((k, spelled(v)) for k, v in moving.items()))
        return found

    @functools.cached_property
    def problem(self) -> Problem:
        given, sweep = self.tune.budget, self.plan.config.sweep
        quarter = max(math.ceil(len(self.candidates) / 4), _FEWEST_TRIALS, 3 * len(self._given))
        trials = given.trials or (None if given.hours or given.node_hours else quarter)
        open_end = not self._given and (self.tune.slo or self.plan.config.slo)  # the SLO then decides how far it goes
        return Problem(
            candidates=tuple(self.candidates.values()),
            budget=Budget(trials, given.hours, given.node_hours),
            points=tuple(sorted(self._given)),
            c_max=None if open_end else self.plan.c_max,
            c_min_override=sweep.c_min_override,
            trial_s=self.tune.trial_s,
            start_s=min(5 * self.tune.trial_s, self._server.ready_timeout_s),
            screen_s=2 * self.tune.trial_s,
            screens=bool(self.plan.accuracy),
            baseline=next(iter(self.combinations)),
            pass_requests=self.plan.performance.turns or self.plan.performance.samples or 0,
        )

    def point(self, one: Combination, concurrency: int) -> PointSettings:
        """The user's own point, if there is one, with the setting's values."""
        own = self._given.get(concurrency) or PointSettings(concurrency=concurrency)
        deployment = own.deployment.under(one.deployment_at(concurrency))
        return own.model_copy(update={"vars": own.vars | one.vars_at(concurrency), "deployment": deployment})

    def spec(self, step: Step) -> TrialSpec:
        plan, one = self.plan, self.combinations[step.candidate.setting.name]
        point = self._spec(one, step.candidate.concurrency)
        spec = TrialSpec(**vars(point), setting=self._digest(one), name=one.name, is_screen=step.is_screen)
        spec = replace(spec, role=Role.TRIAL, region=None, attempt=self.tune.attempt, replay=None, warmup_requests=0)
        spec = replace(
            spec, min_duration_s=0 if step.is_screen else self.tune.trial_s, min_passes=1, steady_window=False
        )
        facts = keys.run_facts(plan.config, spec, plan.seeds, plan.performance) | {"engine": "builtin"}
        if step.is_screen:
            asked = [keys.answer_ids(plan.config, index, known)[0] for index, known in enumerate(plan.accuracy)]
            facts["screen"] = {"questions": self.tune.questions, "of": asked}
        return replace(spec, facts=facts, setup=setup_of(plan.config, spec, plan.workdir))

    def stored(self) -> list[StoredTrial]:
        """Those that today's config would repeat, oldest first."""
        for path in self.plan.store.folder.glob(f"{SERIES}*/*/{RUN_FILE}"):
            if path not in self._known and not is_partial(path.parent):
                self._known[path] = None
                with contextlib.suppress(ParetopackError, KeyError):  # a damaged trial is only tried again
                    self._known[path] = self._of(load_run(path.parent))
        found, repeats = [], dict[Step, int]()
        for one in self._since_it_worked(sorted(filter(None, self._known.values()), key=lambda one: one.note.began_at)):
            found.append(replace(one, step=replace(one.step, repeat=repeats.get(one.step, 0))))
            repeats[one.step] = found[-1].step.repeat + 1
        return found

    def _since_it_worked(self, trials: list[StoredTrial]) -> list[StoredTrial]:
        """Where no trial of a command worked, the fault was likely no setting's. So the next command starts afresh."""
        first = next((one.note.invocation for one in trials if not one.stored.run.error), self.plan.invocation)
        return list(itertools.dropwhile(lambda one: one.note.invocation != first, trials))

    def _of(self, stored: StoredRun) -> StoredTrial | None:
        note = msgspec.json.decode(stored.checked(TRIAL_FILE).read_bytes(), type=TrialNote)
        if note.is_void or not (
            candidate := self.candidates.get((self._names.get(note.setting, ""), note.concurrency))
        ):
            return None
        stored.check_sizes()
        spec = self.spec(step := Step(candidate, note.is_screen))
        same_setup = all(spec.setup.get(name, value) == value for name, value in (stored.run.setup or {}).items())
        found = StoredTrial(step, stored, note)
        return found if spec.key == stored.run.key and same_setup and not self._may_start_now(found) else None

    def _may_start_now(self, one: StoredTrial) -> bool:
        waits_longer = self._server.ready_timeout_s > (one.note.ready_timeout_s or math.inf)
        timed_out = "ready_timeout_s" in (one.stored.run.error or "")
        return one.failed_to_start and (
            self.tune.start_attempt > one.note.start_attempt or (timed_out and waits_longer)
        )

    def _spec(self, one: Combination, concurrency: int) -> PointSpec:
        config = self.plan.config
        alone = {"points": [self.point(one, concurrency)], "c_min_override": None, "offline": None}
        config = config.model_copy(update={"sweep": config.sweep.model_copy(update=alone)})
        return Specs(config, self._digest_of).of_tree(None)[0]

    def _digest(self, one: Combination) -> str:
        """With the values that are not tuned, so that the trials still count once one of those is."""
        return files.sha256_json(
            sorted((self.plan.config.deployment.variables() | self._server.vars | one.values).items())
        )[:10]


def _digest_of(name: str) -> str:
    if not Path(name).is_file():
        raise InputError(f"There is no file {name}, which server.files names for a setting under `tune`. Supply it.")
    return files.sha256_file(Path(name))
