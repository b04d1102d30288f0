"""The measuring jobs on a cluster: their resources, as Snakemake and its Slurm executor read them."""

import functools
from collections.abc import Callable
from typing import Any

from paretopack.base.errors import ParetopackError
from paretopack.plan import allocation, tuning_cost
from paretopack.plan.cost import quick_limit_min, time_limit_min
from paretopack.plan.model import Plan
from paretopack.plan.sharing import group_of
from paretopack.plan.spec import Decision

WHOLE_CLIENT = 100  # a measurement takes all of this resource and every other job 1, so a measurement runs alone


class Cluster:
    def __init__(self, plan: Plan, workflow: Any) -> None:
        self._plan, self._workflow = plan, workflow

    def resources(self) -> dict[str, Callable[[Any], int | str]]:
        own_servers = allocation.has_own_servers(self._plan.config)

        def nodes(wildcards: Any) -> int:
            return allocation.nodes(self._plan.config, self._points(wildcards)[0].spec)

        return {
            "client": lambda wildcards: 0 if self._workflow.non_local_exec and own_servers else WHOLE_CLIENT,
            "runtime": lambda wildcards: sum(time_limit_min(self._plan, point) for point in self._points(wildcards)),
            "nodes": nodes,
            "tasks": nodes,
            "tasks_per_gpu": lambda wildcards: 0,
            # With this key the executor starts no `srun` of its own, which the server's would have to wait for.
            # It takes a value only for a job of several tasks.
            "mpi": lambda wildcards: "srun" if nodes(wildcards) > 1 else "",
        }

    def quick_resources(self) -> dict[str, Callable[[Any], int | str]]:
        return self.resources() | {"runtime": lambda wildcards: quick_limit_min(self._plan)}

    def lanes(self) -> list[str]:
        return [str(n + 1) for n in range(tuning_cost.lanes(self._plan, on_cluster=self._workflow.non_local_exec))]

    def lane_resources(self) -> dict[str, Callable[[Any], int | str]]:
        nodes = functools.cache(lambda: tuning_cost.lane_nodes(self._plan))
        return self.resources() | {
            "runtime": lambda wildcards: tuning_cost.lane_limit_min(self._plan),
            "nodes": lambda wildcards: nodes(),
            "tasks": lambda wildcards: nodes(),
            "mpi": lambda wildcards: "srun" if nodes() > 1 else "",
        }

    def job_name(self) -> str | None:
        """All of a run's Slurm jobs have one name. Snakemake has no public way to ask for it."""
        if self._workflow.executor_plugin.name != "slurm":
            return None
        try:
            return str(self._workflow.scheduler._executor.run_uuid)
        except AttributeError:
            raise ParetopackError(
                "This version of Snakemake hides the name of its Slurm jobs, so Ctrl-C could not cancel them. "
                "Install snakemake==9.27.2 and snakemake-executor-plugin-slurm==2.8.0."
            ) from None

    def _points(self, wildcards: Any) -> list[Decision]:
        """Those that one job measures."""
        plan = self._plan
        if receipt := wildcards.get("receipt"):
            return [plan.point(receipt)]
        point_id = wildcards.get("group") or (plan.search and plan.search.spec.id)
        return group_of(plan, point_id) if point_id else plan.decisions[:1]
