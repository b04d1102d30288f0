"""`trial.json`: what a tuning trial or an accuracy screen records beside its requests."""

from msgspec import Struct

TRIAL_FILE = "trial.json"
SERIES = "tune"  # begins the key of each, so none is ever found in a point's series

TIME_IS_UP = "its time was up"
DOMINATED = "it was clearly dominated"
FAILING = "requests failed"


class TrialNote(Struct):
    setting: str  # a digest of its values
    concurrency: int
    is_screen: bool
    invocation: str
    began_at: float  # seconds since 1970
    seconds: float = 0.0  # with the start of its server, and the stop of the one before
    stopped: str | None = None  # one of the three reasons above
    is_void: bool = False  # it was interrupted, or met a mistake that is not its setting's
    start_attempt: int = 1
    ready_timeout_s: float | None = None
    questions: list[list[int]] = []  # of a screen: the samples that it asked, for each dataset
