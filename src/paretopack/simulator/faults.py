"""Ways in which the simulator can misbehave."""

from paretopack.base.errors import InputError
from paretopack.base.text import suggestion

FAULTS = {
    "http-500": "answer with status 500",
    "http-429": "answer with status 429",
    "http-529": "answer with status 529",
    "reset": "reset the connection instead of answering",
    "empty": "answer 200 with no event",
    "cut": "end the stream half way, without a finish reason",
    "error-event": "send an error event half way",
    "overloaded": "send an error event half way, which says that it is overloaded",
    "abort": "finish half way with the reason 'abort'",
    "stall": "fall silent half way",
    "wrong-answer": "get the sum wrong",
}
AILMENTS = {  # of the whole server. They begin with the Nth request
    "queue": "run only two requests at once",
    "kv-full": "run out of KV cache, and preempt requests",
    "prefix-hits": "find each prompt in the prefix cache, whatever its salt",
    "idle-replica": "have two replicas, and send one nothing",
    "uneven-replica": "have two replicas, and send one little",
    "slow-clock": "lower the device's clock",
    "xid": "report an error of the device",
    "restart": "start again, with its counters at zero",
    "other-traffic": "serve another client too",
    "pause": "halt every stream for a while, again and again",
}
CHEATS = {
    "cache": "answer a prompt that it has seen at once",
    "early-fragment": "send a blank before the first token",
    "repeat-fields": "send each token as reasoning too",
    "pad": "end each answer with blanks",
    "cut-under-load": "stop half way when busy",
    "other-model": "say other words when busy",
}


def parse_cheats(options: list[str]) -> frozenset[str]:
    for name in options:
        if name not in CHEATS:
            raise InputError(f"There is no cheat '{name}'. {suggestion(name, CHEATS)}")
    return frozenset(options)


def parse_faults(options: list[str]) -> dict[str, int]:
    """Read `NAME` (every request) or `NAME=N` (every Nth, or from the Nth on)."""
    faults = {}
    for option in options:
        name, _, every = option.partition("=")
        if name not in (known := FAULTS | AILMENTS):
            raise InputError(f"There is no fault '{name}'. {suggestion(name, known)}")
        if every and not (every.isdecimal() and int(every) > 0):
            raise InputError(f"Write {name}=N with a whole number, to hit every Nth request.")
        faults[name] = int(every or 1)
    return faults


def fault_for(number: int, faults: dict[str, int]) -> str | None:
    """The fault that hits the request of this number, counted from 1."""
    return next((name for name, every in faults.items() if name in FAULTS and number % every == 0), None)


def ailments_at(number: int, faults: dict[str, int]) -> list[str]:
    return [name for name, first in faults.items() if name in AILMENTS and number >= first]
