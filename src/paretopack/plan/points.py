"""From the sweep's settings to points."""

from collections.abc import Callable

from paretopack import placeholders
from paretopack.config.endpoint import Server
from paretopack.config.sut import PointSettings, Sut
from paretopack.plan.model import Point, ServerSettings
from paretopack.plan.regions import choose_levels, regions_for, rules_duration_s

_FEWEST_WARMUP_REQUESTS = 8


def point_settings(config: Sut) -> tuple[list[PointSettings], int]:
    """The points in rising order, and C_max."""
    sweep = config.sweep
    c_max = sweep.max_concurrency or max(point.concurrency for point in sweep.points)
    chosen = sweep.points or [PointSettings(concurrency=level) for level in choose_levels(c_max)]
    return sorted(chosen, key=lambda point: point.concurrency), c_max


def make_points(config: Sut, digest_of: Callable[[str], str]) -> list[Point]:
    """`digest_of` takes a name in `server.files`."""
    settings, c_max = point_settings(config)
    regions = regions_for([point.concurrency for point in settings], c_max)
    points = []
    for point in settings:
        level, warmup = point.concurrency, config.warmup.requests
        durations = (point.min_duration_s, config.sweep.min_duration_s, rules_duration_s(level))
        points.append(
            Point(
                concurrency=level,
                region=regions.of(level) if regions else None,
                attempt=point.attempt or config.sweep.attempt,
                min_duration_s=next(seconds for seconds in durations if seconds is not None),
                min_passes=point.min_passes or config.sweep.min_passes,
                warmup_requests=max(level, _FEWEST_WARMUP_REQUESTS) if warmup is None else warmup,
                server=_server_settings(config.server, point, digest_of) if config.server else None,
            )
        )
    return points


def server_values(variables: dict[str, str | list[str]], concurrency: int, port: str) -> dict[str, str | list[str]]:
    return {**variables, "concurrency": str(concurrency), "port": port}


def _server_settings(server: Server, point: PointSettings, digest_of: Callable[[str], str]) -> ServerSettings:
    variables = server.vars | point.vars
    values = server_values(variables, point.concurrency, "PORT")
    names = [placeholders.fill_setting(name, values) for name in server.files]
    return ServerSettings(
        start=placeholders.fill_command(server.start, values).strip(),
        env={name: placeholders.fill_setting(value, values) for name, value in server.env.items()},
        vars=variables,
        files={name: digest_of(name) for name in names},
    )
