"""`submission.extends`: an earlier bundle's runs come into the store, byte for byte, and serve its points."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from pydantic import BaseModel

from paretopack.audit.verify.opened import Opened, Supplied
from paretopack.base import console, files
from paretopack.base.errors import InputError
from paretopack.bundle.manifest import SUMMARY_FILE, as_ancestor
from paretopack.bundle.rerun_config import without_replays
from paretopack.bundle.signing import keys as signing_keys
from paretopack.bundle.signing.signers import Trusted, load_signers
from paretopack.bundle.verdict import Verdict
from paretopack.config.load import Loaded, refuse
from paretopack.config.sut import Sut
from paretopack.config.sweep import PointSettings
from paretopack.pipeline.seals import Seals
from paretopack.plan import keys
from paretopack.plan.model import Ancestor, Inherited, Plan
from paretopack.plan.regions import choose_levels
from paretopack.runs.store import Store
from paretopack.runs.verdicts import bring_in_sheets
from paretopack.submission.summary import read_summary
from paretopack.submission.tree.system_desc import software_of


class Earlier(BaseModel):
    """What is remembered of a bundle that has been verified and brought in."""

    lineage: list[Ancestor]  # it is the last itself
    keys: dict[str, str]  # these two by the run's digest
    inherited: dict[str, Inherited]
    levels: list[int]
    c_max: int
    served_model: str
    model_name: str | None
    fixed: dict[str, Any]  # what a later submission may not change
    performance: list[str]  # names of the datasets' content, of which any one matches
    accuracy: dict[str, list[str]]


def bring_in(loaded: Loaded) -> Earlier | None:
    config = loaded.config
    if config.submission.extends is None:
        return None
    bundle, store = Path(config.submission.extends), Store(config.output)
    memo = Path(config.output, "work", "extended", f"{files.sha256_file(bundle)}.json")
    try:
        trusted = _trusted(config)
    except InputError as error:
        _refuse(loaded, str(error))
    seals = Seals(Path(config.output))
    if seals.holds(memo):
        earlier = Earlier.model_validate_json(memo.read_bytes())
        still_trusted = earlier.lineage[-1].signer in [
            signing_keys.fingerprint(t.key) for t in trusted if not t.refusal
        ]
        if still_trusted and all(digest in [s.sha256 for s in store.runs(key)] for digest, key in earlier.keys.items()):
            return earlier
    from paretopack.audit.verify.verify import verify_bundle  # slow to import

    console.say(f"Verifying {bundle}, which this submission extends.")
    memo.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=memo.parent) as folder:
        # Responses that the bundle leaves out may be here already.
        verdict, opened = verify_bundle(bundle, trusted, Path(folder), Supplied([store.folder] * store.folder.is_dir()))
        if verdict.failed or not opened:
            hint = "" if verdict.trusted else "\n  Another's bundle needs submission.extends_signer."
            _refuse(loaded, "The bundle does not verify." + "".join(f"\n  - {line}" for line in verdict.failed) + hint)
        if not all(stored.has_texts for stored in opened.runs):
            _refuse(loaded, f"The bundle leaves its responses out. Copy the `runs` that made it to {store.folder}.")
        for stored in opened.runs:
            store.bring_in(stored)
        bring_in_sheets(opened.folder, store.folder)
        earlier = _remember(opened, verdict)
    files.write_bytes(memo, earlier.model_dump_json().encode())
    seals.add(memo)
    return earlier


def _refuse(loaded: Loaded, message: str) -> NoReturn:
    raise InputError(f"{loaded.document.where(('submission', 'extends'))}: {message}")


def _trusted(config: Sut) -> list[Trusted]:
    if config.submission.extends_signer:
        return load_signers(Path(config.submission.extends_signer))
    private = Path(config.submission.signing_key or signing_keys.default_key_path())
    if (public := signing_keys.public_key_path(private)).is_file():
        return load_signers(public)
    if not private.is_file():
        raise InputError(f"There is no key {private} here. Name the one that signed it in submission.extends_signer.")
    return [Trusted(signing_keys.load_private_key(private).public_key())]


def _remember(opened: Opened, verdict: Verdict) -> Earlier:
    plan, manifest = opened.plan, opened.manifest
    inherited = {}
    for point, stored in zip(plan.results, opened.runs, strict=True):
        known = plan.inherited.get(stored.sha256)
        inherited[stored.sha256] = Inherited(
            bundle=known.bundle if known else verdict.sha256,
            software=known.software if known else software_of(plan.config.system, stored.system),
            deployment=point.spec.deployment,
        )
    by_hand = all(stored.by_hand for stored in opened.runs)
    summary = read_summary((opened.folder / SUMMARY_FILE).read_bytes(), SUMMARY_FILE)
    return Earlier(
        lineage=[*manifest.lineage, as_ancestor(verdict.sha256, verdict.signer or "", manifest, summary)],
        keys={stored.sha256: stored.run.key for stored in opened.runs},
        inherited=inherited,
        levels=plan.levels,
        c_max=plan.c_max,
        served_model=opened.runs[0].system.endpoints[0].model,
        model_name=plan.config.submission.model.name,
        fixed={name: value for name, value in _fixed(plan).items() if not (by_hand and name == "engine")},
        performance=_performance_names(plan),
        accuracy={
            d.name: keys.answer_ids(plan.config, n, plan.accuracy[n])
            for n, d in enumerate(plan.config.benchmark.accuracy)
        },
    )


def _fixed(plan: Plan) -> dict[str, Any]:
    config = plan.config
    return {
        "seeds": plan.seeds.seeds,
        "api": config.endpoint.spoken,
        "stream": config.endpoint.stream,
        "request": keys.request_fields(config),
        "engine": config.engine,
    }


def _performance_names(plan: Plan) -> list[str]:
    identity = keys.dataset_identity(plan.config.benchmark.performance, plan.performance)
    return [files.sha256_json(identity), *filter(None, [plan.performance.prompts_sha256])]


def with_earlier_points(loaded: Loaded, earlier: Earlier | None) -> Loaded:
    """Where the config leaves the choice of points to paretopack, the earlier ones stay."""
    if earlier is None:
        return loaded
    sweep = without_replays(loaded.config.sweep)
    if not sweep.points and (c_max := sweep.max_concurrency):
        levels = set(earlier.levels)
        if c_max != earlier.c_max:
            levels = {level for level in levels if level <= c_max} | {c_max}
            levels |= {level for level in choose_levels(c_max) if level > earlier.c_max}
        sweep = sweep.model_copy(update={"points": [PointSettings(concurrency=level) for level in sorted(levels)]})
    return replace(loaded, config=loaded.config.model_copy(update={"sweep": sweep}))


def inherit(plan: Plan, earlier: Earlier, loaded: Loaded) -> Plan:
    lead = "The earlier bundle differs in"
    refuse(
        loaded.document,
        [(("submission", "extends"), f"{lead} {what}. Make them alike.") for what in _mismatches(plan, earlier)],
    )
    return replace(plan, lineage=earlier.lineage, inherited=earlier.inherited)


def _mismatches(plan: Plan, earlier: Earlier) -> Iterator[str]:
    config, fixed = plan.config, _fixed(plan)
    yield from (keys.in_words([name]) for name, value in earlier.fixed.items() if fixed[name] != value)
    if config.endpoint.model not in (None, earlier.served_model):
        yield f"the model, which was '{earlier.served_model}'"
    if earlier.model_name not in (None, config.submission.model.name):
        yield f"submission.model.name, which was '{earlier.model_name}'"
    if not set(_performance_names(plan)) & set(earlier.performance):
        yield "the performance prompts"
    asked = {name for index, facts in enumerate(plan.accuracy) for name in keys.answer_ids(config, index, facts)}
    yield from (f"the accuracy questions of {name}" for name, ids in earlier.accuracy.items() if not asked & set(ids))
