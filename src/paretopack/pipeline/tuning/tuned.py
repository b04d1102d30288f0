"""What tuning leaves beside the config: the tuned file, and the record of the search that it names."""

import contextlib
import itertools
import shutil
from pathlib import Path
from typing import Any

import msgspec

from paretopack.base import console, files
from paretopack.base.errors import ParetopackError
from paretopack.config.load import check_config, read_layers, read_typed
from paretopack.config.slips import config_bytes
from paretopack.config.tune import spelled, value_at
from paretopack.config.tuned_file import as_typed, rewritten
from paretopack.config.types import as_list, merged, plain_numbers
from paretopack.config.yaml_reader import read_yaml
from paretopack.plan.tuning.effects import effects
from paretopack.plan.tuning.problem import Candidate, Choice, Result
from paretopack.plan.tuning_space import Space, StoredTrial
from paretopack.submission.tuning import TunedPoint, TuningRecord, TuningTrial, read_record, sampling_of


def tuned_path(config_file: Path) -> Path:
    return config_file.with_name(f"{config_file.stem}.tuned.yaml")


def record_of(space: Space, results: list[tuple[StoredTrial, Result]], choice: Choice) -> TuningRecord:
    def values(candidate: Candidate) -> dict[str, Any]:
        given = space.combinations[candidate.setting.name].values
        return {name: as_typed(value_at(value, candidate.concurrency)) for name, value in given.items()}

    def listed(*, screens: bool) -> list[TuningTrial]:
        return [
            TuningTrial(
                setting=result.candidate.setting.name,
                concurrency=result.candidate.concurrency,
                vars=values(result.candidate),
                accelerators=result.candidate.setting.accelerators,
                outcome=result.outcome.value,
                detail=result.detail,
                system_tps=result.system_tps,
                tps_per_user=result.interactivity,
                answer_tokens=result.answer_tokens,
                score=result.score,
                seconds=result.seconds,
                start_s=result.start_s,
                run=one.stored.name,
            )
            for one, result in results
            if result.step.is_screen == screens
        ]

    listed_values = {
        name: ({"layout": one.layout_name} if one.layout_name else {}) | {k: spelled(v) for k, v in one.listed.items()}
        for name, one in space.combinations.items()
    }
    systems = [one.stored.run.system for one, _ in results]
    return TuningRecord(
        simulated=bool(space.plan.config.system.simulated or any(one and one.simulated for one in systems)),
        trial_s=space.tune.trial_s,
        sampling=sampling_of(space.plan.config),
        budget={name: limit for name, limit in vars(space.problem.budget).items() if limit},
        settings=len(space.combinations),
        starts=sum(result.start_s is not None for _, result in results),
        hours=sum(result.seconds for _, result in results) / 3600,
        node_hours=sum(result.seconds * result.candidate.setting.nodes for _, result in results) / 3600,
        area=float(choice.area),
        points=[
            TunedPoint(
                concurrency=one.candidate.concurrency,
                setting=one.candidate.setting.name,
                vars=values(one.candidate),
                accelerators=one.candidate.setting.accelerators,
                system_tps=float(one.system_tps),
                tps_per_user=float(one.interactivity),
                trials=one.trials,
            )
            for one in choice.points
        ],
        trials=listed(screens=False),
        screens=listed(screens=True),
        rejected=dict(choice.rejected),
        variables=effects(space.problem, [result for _, result in results], choice, listed_values),
        gaps=list(choice.gaps),
        warnings=list(choice.warnings),
        notes=list(choice.notes),
    )


def write_tuned(space: Space, choice: Choice, record: TuningRecord) -> Path:
    """Later config files and `--config` settings are written into it, so that it stands alone."""
    assert space.plan.tuning
    layers = space.plan.tuning.layers
    if list(map(files.sha256_file, layers.files)) != space.plan.tuning.digests:
        raise ParetopackError("The config changed while it was tuned. Run again; the trials are kept.")
    source, data = layers.files[0], read_layers(layers).data
    record_file = (path := tuned_path(source)).with_suffix(".json")
    wanted = {"tuned": record_file.name} | data | {"sweep": _sweep(space, choice, data["sweep"])}
    if (content := rewritten(read_typed(source), wanted)) is None:
        console.say(f"Warning: {path.name} lacks the comments of {source.name}, whose layout could not be kept.")
        content = config_bytes(plain_numbers(wanted)).decode()
    _keep_edits(path, record_file, content.encode())
    record.tuned_sha256 = files.sha256_json(content)
    files.write_json(record_file, msgspec.to_builtins(record))
    with files.staged(path) as staged:
        staged.touch(0o600)  # a URL in the config may hold a password
        staged.write_bytes(content.encode())
        shutil.copymode(source, staged)
        staged.chmod(staged.stat().st_mode | 0o200)
    check_config(read_yaml(content, str(path)), path)
    return path


def _sweep(space: Space, choice: Choice, sweep: dict[str, Any]) -> dict[str, Any]:
    """Offline and the rates were not tuned, and get the setting of the highest point."""
    chosen = {one.candidate.concurrency: one.candidate for one in choice.points}
    top = chosen[max(chosen)]

    def filled(own: dict[str, Any], candidate: Candidate) -> dict[str, Any]:
        one, level = space.combinations[candidate.setting.name], candidate.concurrency
        values = {
            "vars": {name: as_typed(value) for name, value in one.vars_at(level).items()},
            "deployment": one.deployment_at(level).model_dump(mode="json", exclude_defaults=True),
        }
        return dict(merged(own, {key: value for key, value in values.items() if value}))

    def beside(own: Any, key: str) -> Any:
        block = own if isinstance(own, dict) else {key: own} if key else {}
        return own if block.get("run") else merged(filled(block, top), block)

    if given := space.plan.config.sweep.points:
        typed = [own if isinstance(own, dict) else {"concurrency": own} for own in as_list(sweep["points"])]
        points = [filled(own, chosen[point.concurrency]) for own, point in zip(typed, given, strict=True)]
        changes: dict[str, Any] = {"points": points}
    else:
        points = [filled({"concurrency": level}, candidate) for level, candidate in chosen.items()]
        changes = {"points": points, "max_concurrency": top.concurrency}
    if space.plan.config.sweep.offline:
        changes["offline"] = beside(sweep["offline"], "")
    if space.plan.config.sweep.rates:
        changes["rates"] = [beside(own, "rate") for own in as_list(sweep["rates"])]
    if space.plan.config.sweep.speeds:
        changes["speeds"] = [beside(own, "speed") for own in as_list(sweep["speeds"])]
    if space.plan.config.sweep.search:
        changes["search"] = {k: v for k, v in beside(sweep["search"], "over").items() if k != "deployment"}
    return sweep | changes


def _keep_edits(path: Path, record_file: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() == content:
        return
    with contextlib.suppress(ParetopackError, OSError):
        if read_record(record_file).tuned_sha256 == files.sha256_json(path.read_bytes().decode(errors="replace")):
            return
    names = (path.with_name(f"{path.stem}.edited-{number}.yaml") for number in itertools.count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    console.say(f"{path.name} had been edited, and is kept as {kept.name}.")
