"""`paretopack reproduce`."""

import json
import tempfile
from pathlib import Path
from typing import Any

from paretopack.audit.reproduce import comparison, outcome
from paretopack.audit.reproduce.config import Wishes, auditors_config, bundled_commands
from paretopack.audit.reproduce.folder import Folder
from paretopack.audit.verify.opened import Opened, Supplied
from paretopack.audit.verify.verify import verify_bundle
from paretopack.base import files, remedies
from paretopack.base.console import printable
from paretopack.base.errors import InputError, ParetopackError
from paretopack.bundle.signing.signers import Trusted, load_signers
from paretopack.bundle.verdict import Verdict
from paretopack.cli.outlook import Outlook
from paretopack.cli.trust import NO_TRUSTED_SIGNER, print_verdict
from paretopack.config.slips import config_bytes
from paretopack.config.terms import Budget
from paretopack.pipeline.command import run_graph
from paretopack.pipeline.folders import check_snakemakes_folders
from paretopack.pipeline.paths import Paths
from paretopack.pipeline.startup import plan_to_run, settled
from paretopack.plan.config_secrets import secrets_in
from paretopack.plan.model import Plan
from paretopack.report import reproduction, terminal
from paretopack.report.html import render_reproduction


def parse_points(values: list[str]) -> list[int]:
    words = [word for value in values for word in value.replace(",", " ").split()]
    if wrong := [word for word in words if not word.isdecimal()]:
        raise InputError(f"--points takes concurrencies, such as 1,64. '{wrong[0]}' is none.")
    return [int(word) for word in words]


def list_commands(bundle: Path, signer: Path | None, data: list[Path]) -> None:
    with tempfile.TemporaryDirectory(prefix="paretopack-") as folder:
        _, opened = _verified(bundle, load_signers(signer) if signer else [], Path(folder), Supplied(data))
        commands = bundled_commands(opened)
    print("\nWith --trust-bundle, this may run:" if commands else "\nThe bundle holds nothing that would run.")
    for what, command in commands:
        # As JSON, so that no control character can hide a part of it.
        print(f"  {printable(what)}: {json.dumps(command)}")


@remedies.for_reproduce()
def reproduce(
    bundle: Path, signer: Path | None, output: Path, wishes: Wishes, data: list[Path], same_system: bool
) -> int:
    """Returns the exit status."""
    trusted, supplied = load_signers(signer) if signer else [], Supplied(data)
    if wishes.trust and not trusted:
        raise InputError("--trust-bundle needs --signer, or anyone's commands would run.")
    folder = Folder(output.absolute())
    check_snakemakes_folders(folder.path)
    with folder.claimed_for(bundle):
        verdict, opened = _verified(bundle, trusted, folder.bundle, supplied)
        config = auditors_config(opened, wishes, folder.path)
        if published := sorted({found.mark for _, found in secrets_in(opened.plan)}):  # by an older release
            config["bundle"]["not_secret"] = [*config["bundle"]["not_secret"], *published]
        files.write_bytes(folder.config, config_bytes(config))
        _announce_cost(plan := plan_to_run(folder.config))
        run_graph(plan)
        plan = settled(plan)
        result = outcome.outcome(
            opened, verdict, plan, Paths(plan), comparison.SAME_SYSTEM_MARGIN if same_system else comparison.MARGIN
        )
        files.write_json(folder.result, result)
        files.write_bytes(folder.report, render_reproduction(result).encode())
    _print_result(result)
    print(printable(f"Report: {folder.report}"))
    return 1 if not result["reproduced"] else 0 if verdict.trusted else NO_TRUSTED_SIGNER


def _announce_cost(plan: Plan) -> None:
    if plan.config.prices and plan.to_measure:
        Outlook(plan).show()
        if plan.config.budget == Budget():
            print("No budget applies. To set one, give --with a file of `budget: {money: 25}`.", flush=True)


def _verified(bundle: Path, trusted: list[Trusted], folder: Path, supplied: Supplied) -> tuple[Verdict, Opened]:
    verdict, opened = verify_bundle(bundle, trusted, folder, supplied)
    print_verdict(verdict)
    if verdict.failed or not opened:
        raise ParetopackError("The bundle does not verify, so nothing was run.")
    return verdict, opened


def _print_result(result: dict[str, Any]) -> None:
    if result["rows"]:
        terminal.print_table(reproduction.COLUMNS, map(reproduction.row, result["rows"]), ["Figure", "Verdict"])
    if result["differences"]:
        print("The system or the software differs:")
        columns = reproduction.DIFFERENCE_COLUMNS
        terminal.print_table(columns, map(reproduction.difference_row, result["differences"]), columns)
    for note in result["notes"]:
        terminal.print_item(note, "Note: ")
    for failure in result["failures"]:
        terminal.print_item(failure, "FAILED: ")
    print(reproduction.headline(result))
