"""What there is to tune, and what the trials have shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

Instance = tuple[str, tuple[tuple[str, str], ...]]  # equal for the candidates that one started server can serve


@dataclass(frozen=True)
class Setting:
    name: str  # unique, and shown to the user
    values: Mapping[str, str] = field(default_factory=dict, compare=False)  # all but those that follow the concurrency
    accelerators: int = 1
    nodes: int = 1


@dataclass(frozen=True)
class Candidate:
    setting: Setting
    concurrency: int
    follows: tuple[tuple[str, str], ...] = ()  # the values that follow the concurrency, as they are at this one

    @property
    def instance(self) -> Instance:
        return self.setting.name, self.follows

    @property
    def values(self) -> dict[str, str]:
        return {**self.setting.values, **dict(self.follows)}


@dataclass(frozen=True)
class Step:
    """A trial of one candidate, or the accuracy screen of its setting."""

    candidate: Candidate
    is_screen: bool = False
    repeat: int = 0  # how many trials of this candidate, or screens of its setting, came before


class Outcome(StrEnum):
    OK = "ok"
    CUT_SHORT = "cut short"
    MISSED_SLO = "missed the SLO"
    CRASHED = "crashed"  # also where requests failed
    OUT_OF_MEMORY = "out of memory"
    NEVER_READY = "never ready"
    WRONG = "failed the accuracy screen"
    SHORTENED = "shortened its answers"


@dataclass(frozen=True)
class Result:
    step: Step
    outcome: Outcome = Outcome.OK
    interactivity: float | None = None  # tokens/s per user; None for a screen, and where nothing was measured
    system_tps: float | None = None  # of the whole server, not per accelerator
    answer_tokens: float | None = None  # the mean length of the answers
    seconds: float = 0  # all that it took, with the start
    start_s: float | None = None  # None where the server was already up
    at_start: bool = False  # it failed before any load was sent, so no concurrency is to blame
    score: float | None = None  # of a screen
    detail: str = ""  # for the user: the limit that was missed, the server's last words, the score that was needed

    @property
    def candidate(self) -> Candidate:
        return self.step.candidate

    @property
    def broke(self) -> bool:
        return self.outcome in (Outcome.CRASHED, Outcome.OUT_OF_MEMORY, Outcome.NEVER_READY)


History = Sequence[Result]  # in the order of the steps; results of candidates that are no longer listed are ignored


@dataclass(frozen=True)
class Budget:
    """The first limit that is reached ends the search. Screens and starts take time, but are no trials."""

    trials: int | None = None
    hours: float | None = None
    node_hours: float | None = None


@dataclass(frozen=True)
class Problem:
    candidates: tuple[Candidate, ...]  # a setting need not have every concurrency
    budget: Budget
    points: tuple[int, ...] = ()  # `sweep.points`: the curve has exactly these concurrencies
    c_max: int | None = None  # the curve ends here, or lower where only that gives a sound one
    c_min_override: int | None = None
    trial_s: float = 60  # these three are guesses, which give way to what the history shows
    start_s: float = 300
    screen_s: float = 120
    screens: bool = True  # False where there is no accuracy data
    baseline: str | None = None  # the name of a setting to screen and try first. The others are held against it
    noise: float = 0.02  # of a trial's figures, as a share, until repeats show it; at 0 nothing is repeated
    pass_requests: int = 0  # in a pass over the prompts, which makes slow points dear to measure
    legal: bool = True  # False asks only for the frontier, as on a grid that holds no legal curve


@dataclass(frozen=True)
class Promise:
    """What the trials of a candidate showed, taken together."""

    candidate: Candidate
    interactivity: float
    system_tps: float
    trials: int = 1
    credit: float = 1  # the share of both figures that counts, which is less where the setting shortens its answers

    @property
    def tps_per_accelerator(self) -> float:
        return self.system_tps / self.candidate.setting.accelerators


@dataclass(frozen=True)
class Choice:
    points: tuple[Promise, ...]  # by rising concurrency; the last one is at C_max
    area: float  # under their step curve: throughput per accelerator over interactivity
    rejected: Mapping[str, str]  # why, by the name of each setting that has no point
    gaps: tuple[str, ...] = ()  # why the points are no legal curve, and what to do; empty where they are one
    warnings: tuple[str, ...] = ()  # what is wrong with a curve that the rules would take
    notes: tuple[str, ...] = ()  # what else the user should know
