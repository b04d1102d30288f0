"""From the sweep's settings to specs, which have no keys yet."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from paretopack.base import placeholders
from paretopack.config.sut import Sut
from paretopack.config.sweep import PointSettings, RateSettings, Replay, RunSettings, SpeedSettings, Tried
from paretopack.config.types import absolute
from paretopack.loadgen.loads import ClosedLoop, Conversations, Load, Trace
from paretopack.plan.regions import choose_levels, regions_for, rules_duration_s
from paretopack.plan.spec import PointSpec, Role
from paretopack.system.settings import ServerSettings, server_values

_FEWEST_WARMUP_REQUESTS = 8


def point_settings(config: Sut) -> tuple[list[PointSettings], int]:
    """The points of fixed concurrency in rising order, and C_max."""
    sweep = config.sweep
    if not (sweep.points or sweep.max_concurrency):
        return [], 1
    c_max = sweep.max_concurrency or max(point.concurrency for point in sweep.points)
    chosen = sweep.points or [PointSettings(concurrency=level) for level in choose_levels(c_max)]
    return sorted(chosen, key=lambda point: point.concurrency), c_max


@dataclass(frozen=True)
class Specs:
    config: Sut
    digest_of: Callable[[str], str]  # takes the name of a server file

    def of_tree(self, samples: int | None) -> list[PointSpec]:
        """A dedicated Offline run comes last, and has `samples` as its concurrency."""
        sweep, (settings, c_max) = self.config.sweep, point_settings(self.config)
        regions = regions_for([point.concurrency for point in settings], c_max, sweep.c_min_override)
        specs = [self._spec(Role.CURVE, self._load(point.concurrency), point) for point in settings]
        specs = [
            replace(spec, region=regions.of(spec.concurrency) if regions and not self.config.work else None)
            for spec in specs
        ]
        if sweep.offline and samples:
            specs.append(self._spec(Role.OFFLINE, ClosedLoop(samples), sweep.offline, to_warm=min(samples, c_max)))
        return specs

    def extras(self) -> list[PointSpec]:
        """At rates, and then at speeds. Where there is no curve to carry the accuracy, the last does."""
        specs = [self._spec(Role.EXTRA, settings.load, settings) for settings in self.config.sweep.extras.values()]
        free = [spec for spec in specs if spec.wants_accuracy is None]
        if point_settings(self.config)[0] or any(spec.wants_accuracy for spec in specs) or not free:
            return specs
        return [replace(spec, wants_accuracy=True) if spec is free[-1] else spec for spec in specs]

    def repeats(self, firsts: list[PointSpec]) -> list[PointSpec]:
        """Round by round, so that a point's runs lie apart in time. `firsts` are those of the tree, and the extras."""
        sweep, specs = self.config.sweep, []
        given = [*point_settings(self.config)[0], *sweep.extras.values()]
        by_id = dict(zip((spec.id for spec in firsts if spec.role is not Role.OFFLINE), given, strict=True))
        for spec in (spec for spec in firsts if not spec.adopted):
            settings = by_id.get(spec.id) or sweep.offline or RunSettings()
            replays = dict(enumerate(settings.replay_repeats, 2))
            specs += [
                replace(spec, repeat=number, replay=replays.get(number), wants_accuracy=False)
                for number in range(2, (settings.repeats or sweep.repeats) + 1)
            ]
        return sorted(specs, key=lambda spec: spec.repeat)

    def trial(self, level: float, accuracy: bool, tried: Tried | None = None) -> PointSpec:
        search = self.config.sweep.search
        assert search
        shared = {name: value for name, value in search if name in RunSettings.model_fields and name != "replay"}
        replay = tried and Replay(try_number=tried.try_number, passes=tried.passes)
        settings = PointSettings(concurrency=1, accuracy=accuracy, replay=replay, **shared)
        settings = settings.model_copy(update={"server": tried and tried.server})
        return self._spec(Role.TRIAL, search.open_load(level) or self._load(int(level)), settings)

    def _load(self, concurrency: int) -> Load:
        return (Conversations if self.config.benchmark.is_agentic else ClosedLoop)(concurrency)

    def _spec(self, role: Role, load: Load, given: RunSettings, to_warm: int = 0) -> PointSpec:
        config, sweep, warmup = self.config, self.config.sweep, self.config.warmup.requests
        durations = (given.min_duration_s, sweep.min_duration_s, rules_duration_s(load))
        is_replay = isinstance(load, Trace)  # which is played once
        steady = given.steady_window if isinstance(given, PointSettings) and load.held else False
        deployment = config.deployment.under(given.deployment)
        return PointSpec(
            load=load,
            role=role,
            attempt=given.attempt or sweep.attempt,
            min_duration_s=0.0 if is_replay else next(seconds for seconds in durations if seconds is not None),
            min_passes=1 if is_replay else given.min_passes or sweep.min_passes,
            steady_window=sweep.steady_window if steady is None else steady,
            warmup_requests=max(to_warm or load.concurrency, _FEWEST_WARMUP_REQUESTS) if warmup is None else warmup,
            server=self._server(load.concurrency, given, deployment.variables()),
            deployment=deployment,
            time_limit_s=given.time_limit_s or sweep.time_limit_s,
            adopted=given.run,
            replay=given.replay,
            wants_accuracy=given.accuracy if isinstance(given, PointSettings | RateSettings | SpeedSettings) else None,
        )

    def _server(self, concurrency: int, given: RunSettings, numbers: dict[str, str]) -> ServerSettings | None:
        if (server := given.server or self.config.server) is None or given.run:
            return None
        variables = {**numbers, **server.vars, **given.vars}
        values = server_values(variables, concurrency, "PORT")
        names = [placeholders.fill_setting(name, values) for name in server.files]
        return ServerSettings(
            start=placeholders.fill_command(server.start, values).strip(),
            env={name: placeholders.fill_setting(value, values) for name, value in server.env.items()},
            vars=variables,
            files={name: self.digest_of(str(absolute(name, Path(server.workdir)))) for name in names},
        )


def at_level(config: Sut, like: PointSpec, concurrency: int) -> PointSpec:
    """A point with another's settings, for an estimate. Its facts are still the other's."""
    load, warmup = (Conversations if like.is_agentic else ClosedLoop)(concurrency), config.warmup.requests
    by_rules = like.min_duration_s == rules_duration_s(like.load) and config.sweep.min_duration_s is None
    return replace(
        like,
        load=load,
        min_duration_s=rules_duration_s(load) if by_rules else like.min_duration_s,
        warmup_requests=max(concurrency, _FEWEST_WARMUP_REQUESTS) if warmup is None else warmup,
    )


def aside_specs(config: Sut, specs: list[PointSpec]) -> list[PointSpec]:
    """They run on the server of the first of `specs`. The test for cached responses has its concurrency too."""
    lowest = next((spec for spec in specs if not spec.adopted), specs[0])
    short = replace(lowest, load=ClosedLoop(lowest.concurrency), min_duration_s=0, min_passes=1, steady_window=False)
    short = replace(short, region=None, adopted=None, replay=None, wants_accuracy=False)
    asides = [replace(short, role=Role.AUDIT)] if config.audit.cached_responses else []
    if probes := config.fingerprint:
        asides.append(replace(short, role=Role.FINGERPRINT, load=ClosedLoop(probes.concurrency), warmup_requests=0))
    return asides
