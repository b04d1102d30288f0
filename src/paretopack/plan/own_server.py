"""Which `server` block starts a point. It may have one of its own."""

from paretopack.config.endpoint import Server
from paretopack.config.sut import Sut
from paretopack.plan.spec import PointSpec, Role


def server_block(config: Sut, spec: PointSpec) -> Server | None:
    sweep, level = config.sweep, spec.load.level
    match spec.role:
        case Role.OFFLINE:
            own = [sweep.offline.server if sweep.offline else None]
        case Role.EXTRA:
            own = [run.server for run in sweep.extras.values() if run.load == spec.load]
        case Role.TRIAL:
            own = [run.server for run in (sweep.search.replay if sweep.search else []) if run.at == level]
        case _:  # the audit run shares a point's server
            own = [run.server for run in sweep.points if run.concurrency == level]
    return next(filter(None, own), config.server)
