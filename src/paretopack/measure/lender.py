"""Lends each try a live server. With `reuse` or `server.reuse`, it keeps that for the next with the same settings."""

import contextlib
from collections.abc import Iterator

from paretopack.base import console
from paretopack.base.errors import ParetopackError
from paretopack.measure import locks
from paretopack.measure.instance import Instance, Supplies
from paretopack.plan.model import Plan
from paretopack.plan.sharing import reuses, same_server
from paretopack.plan.spec import PointSpec

_MOST_FAILED_STARTS = 2  # in a row. The first may be bad luck


class Lender(contextlib.ExitStack):
    """It holds one server at a time. Leaving its `with` block stops that, and lets other runs use the endpoint."""

    def __init__(self, plan: Plan, *, reuse: bool) -> None:
        super().__init__()
        self._plan, self._reuse = plan, reuse
        self._held: list[int] | None = None
        self._instance: Instance | None = None
        self._failed_starts: list[PointSpec] = []

    @contextlib.contextmanager
    def turn(self, spec: PointSpec, supplies: Supplies) -> Iterator[None]:
        """Wait until no other run loads the endpoint, and no other job measures the point."""
        try:
            if self._held is None and not spec.adopted:
                self._held = self.enter_context(locks.for_measuring(self._plan, supplies.should_stop))
                self.callback(setattr, self, "_held", None)
                self.callback(self._stop_server)
            with locks.for_point(self._plan, spec, supplies.should_stop):
                yield
        finally:
            if not self._instance:
                self.close()

    @contextlib.contextmanager
    def instance(self, spec: PointSpec, supplies: Supplies) -> Iterator[Instance]:
        """Within a turn. An exception ends the instance, since a try that fails may leave its server in any state."""
        if sum(same_server(self._plan, spec, other) for other in self._failed_starts) >= _MOST_FAILED_STARTS:
            raise ParetopackError("not started, since the same server has just failed to start twice.")
        if self._instance and not same_server(self._plan, self._instance.spec, spec):
            self._stop_server()
        if self._instance and (problem := self._instance.why_unhealthy(supplies.should_stop)):
            console.say(f"{spec.label}: starting the server again, since {problem}")
            self._stop_server()
        instance = self._instance = self._instance or Instance(self._plan, spec, supplies, self._held or [])
        keeps = instance.is_kept = spec.server is not None and (self._reuse or reuses(self._plan, spec))
        try:
            yield instance
        except BaseException:
            instance.is_kept = False
            raise
        finally:
            has_failed = keeps and instance.start_s is None
            self._failed_starts = [*self._failed_starts, spec] if has_failed else []
            if not instance.is_kept:
                self._stop_server()

    def _stop_server(self) -> None:
        instance, self._instance = self._instance, None
        if instance:
            instance.close()
