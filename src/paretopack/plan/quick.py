"""What `run --quick` tries: each distinct start of the server, with the loads of its points."""

from dataclasses import replace

from paretopack.plan.model import Plan
from paretopack.plan.sharing import can_share
from paretopack.plan.spec import Decision, PointSpec, Role


def as_quick(plan: Plan) -> Plan:
    """A start is tried whether or not its points are stored."""
    return replace(plan, quick=True, decisions=[replace(point, run=None) for point in plan.decisions])


def quick_starts(plan: Plan) -> list[list[Decision]]:
    """Highest load first, among the starts and within each. An endpoint that is up already counts as one start."""
    points = [one for one in as_quick(plan).to_measure if not one.spec.role.is_aside and not one.spec.is_repeat]
    starts: list[list[Decision]] = []
    for point in sorted(points, key=lambda point: -point.spec.concurrency):
        if start := next((one for one in starts if not point.spec.server or can_share(one[0].spec, point.spec)), None):
            start.append(point)
        else:
            starts.append([point])
    return starts


def quick_level(plan: Plan, spec: PointSpec) -> int:
    """Offline would send the whole dataset. Twice C_max saturates the server too."""
    return min(spec.concurrency, 2 * plan.c_max) if spec.role is Role.OFFLINE else spec.concurrency
