"""A `Retry-After` that outlasts its phase. The next phase waits before it begins, so that it is in no figure."""

import time
from collections.abc import Callable

from paretopack.base import text
from paretopack.base.errors import ParetopackError
from paretopack.loadgen.ledger import Pause
from paretopack.loadgen.spec import Target
from paretopack.loadgen.terms.account import Account, books_of

_NAP_S = 0.1


def hand_on(target: Target, pause: Pause) -> None:
    if target.terms and (left_s := (pause.until_ns - time.monotonic_ns()) / 1e9) > 0:
        with Account(target.terms) as account, account.books() as books:
            books.not_before = max(books.not_before, time.time() + left_s)


def sit_out(target: Target, should_stop: Callable[[], bool]) -> None:
    until = books_of(target.terms).not_before if target.terms else 0
    if (left_s := until - time.time()) > target.stall_timeout_s:
        raise ParetopackError(f"the endpoint has asked for no request in the next {text.duration(left_s)}.")
    while (left_s := until - time.time()) > 0 and not should_stop():
        time.sleep(min(left_s, _NAP_S))
