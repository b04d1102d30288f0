"""A live server, which tries borrow. It is started for the first of them, unless it is up already."""

import contextlib
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from paretopack.base import console, files, text
from paretopack.base.errors import Interrupted, ParetopackError
from paretopack.datasets.prompts import PROMPTS_FILE
from paretopack.loadgen.spec import Target
from paretopack.measure import locks
from paretopack.measure.monitor import Monitor
from paretopack.measure.probe_requests import NoAnswerYet, Probed, describe_endpoints, send_probes
from paretopack.measure.progress import progress_alone
from paretopack.plan import setup
from paretopack.plan.model import Plan
from paretopack.plan.own_server import server_block
from paretopack.plan.restarts import tell_of_changes
from paretopack.plan.spec import PointSpec
from paretopack.plan.terms import terms_of
from paretopack.runs.run import SERVER_FILES, Place, Run
from paretopack.system import server
from paretopack.system.facts import Client, SystemFacts
from paretopack.system.locality import why_not_local
from paretopack.system.probe import Unreachable
from paretopack.system.remote import NotCaptured, capture_nodes
from paretopack.system.target import addresses_of, make_target

_HEALTH_SLACK_S = 10.0


@dataclass(frozen=True)
class Supplies:
    """What the earlier stages made, and what a job lends to each of its tries."""

    client: Client
    probed: Probed  # what preflight found
    warmup: Path  # these two are prompts files
    pilot: Path
    datasets: list[Path]  # folders: the performance dataset's, then those for accuracy
    tokenizer: Path
    server_log: Path  # where a launched server writes while it runs
    should_stop: Callable[[], bool]
    monitors: Callable[[str], list[Monitor]] = progress_alone  # the job's own, for a try of this label

    def prompts(self, index: int) -> Path:
        return self.datasets[index] / PROMPTS_FILE


class Instance(contextlib.ExitStack):
    """Leaving its `with` block stops the server."""

    target: Target  # these two are known once it is lent
    system: SystemFacts

    def __init__(self, plan: Plan, spec: PointSpec, supplies: Supplies, held: list[int]) -> None:
        super().__init__()
        self.locks = list(held)
        self.launched: server.LaunchedServer | None = None
        self.spec = spec  # of the try that it was started for
        self.is_kept = False  # for further tries
        self.start_s: float | None = None  # known once a launched server has answered
        self._plan, self._supplies = plan, supplies
        self._id, self._uses, self._probes = uuid.uuid4().hex[:12], 0, 0
        self._setup = {name: value for name, value in spec.setup.items() if name != setup.NODES or plan.on_cluster}
        block, settings = server_block(plan.config, spec), spec.server
        self._launch: server.Launch | None = None
        if block and settings:
            self._launch = server.Launch(block, settings, spec.concurrency, server.free_port(), spec.label)

    @property
    def model(self) -> str:
        return self.system.endpoints[0].model

    def lend(self, spec: PointSpec, run: Run, folder: Path) -> None:
        """Write into the run what it is measured on. Where the start fails, the run has what was reached."""
        self._uses, run.setup, launch = self._uses + 1, self._setup, self._launch
        if self._uses == 1:
            self.target = make_target(self._plan.config, launch.port if launch else None)
            self.target = replace(self.target, terms=terms_of(self._plan))
        if launch and spec.server:
            run.place, run.probes = Place(self._id, self._uses, self.start_s, self.is_kept), self._probes
            run.server = spec.server.model_dump() | {"port": launch.port} | launch.commands
            self.target = replace(self.target, secrets=launch.keep_files(folder / SERVER_FILES, self.target.secrets))
        if self._uses == 1:
            self._start(run)
        if run.server and not self._plan.config.endpoint.url:
            run.server["urls"] = [address.url for address in self.target.addresses]
        run.system = self.system

    def why_unhealthy(self, should_stop: Callable[[], bool]) -> str | None:
        """Between two tries. A probe waits behind whatever the last try left in the server's queue."""
        assert self.launched
        assert self.start_s is not None
        patience_s = 2 * self.start_s + _HEALTH_SLACK_S  # after that, a new start is the quicker way
        deadline = time.monotonic() + patience_s

        def give_up() -> bool:
            return should_stop() or time.monotonic() > deadline

        try:
            if death := self.launched.death():
                raise ParetopackError(death)
            self.launched.refuse_late_urls()
            self._probes = send_probes(
                self._plan.config, self.target, self.model, self._supplies.datasets, give_up
            ).requests
            self.launched.wait_for_ready_command(give_up)
        except ParetopackError as error:
            if should_stop():
                raise Interrupted from None
            late = f"it did not answer a probe within {text.duration(patience_s)}."
            said = late if isinstance(error, Interrupted) else f"it is not healthy. {error.message}"
            return f"{death}.{self.launched.last_words()}" if (death := self.why_dead()) else said
        return None

    def why_dead(self) -> str | None:
        """For a try or a probe that has failed. It may take a few seconds."""
        return self.launched.post_mortem(self.target) if self.launched and self.start_s is not None else None

    def _start(self, run: Run) -> None:
        probed = self._supplies.probed
        if self._launch:
            began = time.monotonic()
            self._start_server(self._launch)
            probed = self._first_answers(run)
            assert run.place
            assert self.launched
            self.launched.mark_started()
            run.place.start_s = self.start_s = round(time.monotonic() - began, 3)
        run.system = self.system = self._describe()
        tell_of_changes(self._plan, self.spec, self.system.endpoints)
        self.target = probed.applied_to(self.target)

    def _first_answers(self, run: Run) -> Probed:
        """A frontend, such as Dynamo's, may list its model before any worker can answer."""
        assert self.launched
        while True:
            try:
                model = describe_endpoints(self._plan, self.target)[0].model
                probed = send_probes(
                    self._plan.config, self.target, model, self._supplies.datasets, self._supplies.should_stop
                )
            except (NoAnswerYet, Unreachable) as error:
                run.probes += getattr(error, "requests", 0)
                self.launched.pause(self._supplies.should_stop, "no request succeeded", error.message)
            else:
                run.probes += probed.requests
                return probed

    def _start_server(self, launch: server.Launch) -> None:
        config, should_stop = self._plan.config, self._supplies.should_stop
        named = {name: Path(launch.block.workdir, name) for name in setup.files_in(self._setup)}
        before = {name: (path.stat().st_mtime_ns, files.sha256_file(path)) for name, path in named.items()}
        if launch.block.side_by_side:
            self.locks += self.enter_context(locks.for_port(launch.port, should_stop))
        server.refuse_if_up(self.target)
        self.launched = server.LaunchedServer(launch, self.target.secrets, self._supplies.server_log, self.locks)
        self.callback(self._stop, self.launched)
        if not config.endpoint.url:
            reported = self.launched.reported_urls(should_stop)
            self.locks += self.enter_context(locks.for_urls(config, reported, should_stop))
            self.target = replace(self.target, addresses=addresses_of(config.endpoint, reported))
        self.launched.wait_until_ready(self.target, config.endpoint.model, should_stop)
        for name, (written_ns, digest) in before.items():
            if not named[name].is_file() or named[name].stat().st_mtime_ns != written_ns:
                del self._setup[setup.FILE + name]  # the start command writes it, so it is no setting
            elif digest != self._setup[setup.FILE + name]:
                raise ParetopackError(f"{named[name]} changed while the pipeline ran. Run again.")

    def _stop(self, launched: server.LaunchedServer) -> None:
        began = time.monotonic()
        launched.stop()
        self._plan.store.note_stop(self._id, time.monotonic() - began)

    def _describe(self) -> SystemFacts:
        plan, system, client = self._plan, self._plan.config.system, self._supplies.client
        endpoints = describe_endpoints(plan, self.target)
        if system.capture_via:
            values = self._launch.values if self._launch else None
            try:
                nodes = capture_nodes(plan.config, plan.commands_folder, values, self._supplies.should_stop)
            except NotCaptured as error:  # it costs no run, since the hardware can still be declared
                console.say(f"{self.spec.label}: warning: {error}")
                return SystemFacts(client, endpoints, None, str(error))
            return SystemFacts(client, endpoints, None, None, nodes)
        if system.capture == "auto":
            doubt = why_not_local(self.target.addresses)
        else:
            doubt = "system.capture is none" if system.capture == "none" else None
        return SystemFacts(client, endpoints, None if doubt else client.hardware, doubt)
