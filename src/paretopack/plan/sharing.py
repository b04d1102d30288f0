"""Which points share one start of the server, under `server.reuse`."""

from paretopack.plan.model import Plan
from paretopack.plan.own_server import server_block
from paretopack.plan.spec import Decision, PointSpec


def reuses(plan: Plan, spec: PointSpec | None = None) -> bool:
    """A point's own `server` block decides for it."""
    block = server_block(plan.config, spec) if spec else plan.config.server
    return bool(block and block.reuse)


def can_share(one: PointSpec, other: PointSpec) -> bool:
    """Whether they run the same command, in the same environment, on the same files and nodes."""
    ours, theirs = one.server, other.server
    if not (ours and theirs):
        return False
    return (ours.start, ours.env, ours.files, one.setup) == (theirs.start, theirs.env, theirs.files, other.setup)


def same_server(plan: Plan, one: PointSpec, other: PointSpec) -> bool:
    """A point's own `server` block may run the same command in another folder."""
    folders = {block.workdir for spec in (one, other) if (block := server_block(plan.config, spec))}
    return len(folders) == 1 and can_share(one, other)


def groups(plan: Plan) -> list[list[Decision]]:
    """The points to measure, with one list for each start. A search comes last in its list, as its first trial."""
    found: list[list[Decision]] = []
    for point in plan.to_measure:
        if group := next((one for one in found if _share(plan, one[0].spec, point.spec)), None):
            group.append(point)
        else:
            found.append([point])
    return found


def _share(plan: Plan, one: PointSpec, other: PointSpec) -> bool:
    """Starts differ too, so each round of repeats has its own."""
    return one.repeat == other.repeat and reuses(plan, one) and reuses(plan, other) and same_server(plan, one, other)


def group_of(plan: Plan, point_id: str) -> list[Decision]:
    return next(group for group in groups(plan) if any(point.spec.id == point_id for point in group))
