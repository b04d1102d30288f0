"""`paretopack keygen`, `sign` and `verify`."""

import getpass
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from paretopack.analysis import tries
from paretopack.audit.verify.opened import Opened, Supplied
from paretopack.audit.verify.verify import verify_bundle
from paretopack.base import console, secrets, text
from paretopack.base.console import printable
from paretopack.base.errors import InputError, ParetopackError
from paretopack.base.secret_scan import Scanner, listed
from paretopack.bundle.screening import secrets_in_bundle
from paretopack.bundle.seal import signature_path, statement_path
from paretopack.bundle.signing import keys
from paretopack.bundle.signing.sign import AgentKey, sign_bundle
from paretopack.bundle.signing.signers import load_signers
from paretopack.bundle.verdict import Verdict
from paretopack.config.audit import shown_name
from paretopack.report import terminal
from paretopack.submission.checks.cheats import NOT_ASKED_FOR
from paretopack.submission.remedies import for_an_auditor, to_an_auditor
from paretopack.submission.summary import Summary

NO_TRUSTED_SIGNER = 3
_FAILURES_SHOWN = 40


def make_key(path: Path | None) -> None:
    path = path or keys.default_key_path()
    for taken in (path, keys.public_key_path(path)):
        if taken.exists():
            raise InputError(f"{taken} exists, and a key is never replaced. Choose another name.")
    public = keys.generate_key(path)
    print(f"Private key: {path} (keep it secret)")
    print(f"Public key:  {keys.public_key_path(path)} (give it to those who verify)")
    print(f"Fingerprint: {keys.fingerprint(public)}")


def verify(bundle: Path, signer: Path | None, data: list[Path], *, as_json: bool, strict: bool) -> int:
    """Returns the exit status."""
    trusted = load_signers(signer) if signer else []
    with tempfile.TemporaryDirectory(prefix="paretopack-") as folder:
        verdict, _ = verify_bundle(bundle, trusted, Path(folder), Supplied(data))
    status = 1 if verdict.failed or (strict and verdict.not_checked) else 0 if verdict.trusted else NO_TRUSTED_SIGNER
    if as_json:
        print(json.dumps({"verified": status == 0, **msgspec.to_builtins(verdict)}, indent=2))
        return status
    if verdict.summary and not verdict.failed:
        terminal.print_summary(for_an_auditor(verdict.summary))
        print()
    print_verdict(verdict)
    but = f", but for {text.count(len(verdict.not_checked), 'thing')} not checked" * bool(verdict.not_checked)
    if verdict.failed:
        print(
            "The bundle does not verify. Do not rely on it. Send the submitter these failures, and ask for a new one."
        )
    elif status == 1:
        print(
            f"No check failed, but --strict allows nothing unchecked: {text.count(len(verdict.not_checked), 'thing')}."
        )
    elif verdict.trusted:
        print(f"The bundle verifies: it is its signer's, and its figures follow from its evidence{but}.")
    else:
        print("The bundle agrees with itself, but anyone could have signed it. Give the submitter's key with --signer.")
    return status


def print_verdict(verdict: Verdict) -> None:
    failed = verdict.failed[:_FAILURES_SHOWN]
    if more := len(verdict.failed) - len(failed):
        failed.append(f"and {more:,} more, which `paretopack verify --json` lists")
    for mark, lines in (
        ("ok", verdict.passed + _checks_in_words(verdict.summary)),
        ("lineage", map(_step_in_words, verdict.lineage)),
        ("tries", _tries_in_words(verdict.tries)),
        ("note", verdict.notes + _declared(verdict.summary) + _tests_not_passed(verdict.summary)),
        ("unchecked", verdict.not_checked),
        ("FAILED", failed),
    ):
        for line in lines:
            print(f"{mark:<10}" + printable(line).replace("\n", " "))


def _tries_in_words(known: list[tries.Try]) -> list[str]:
    used = ", ".join(f"{one.point_id} is {one.name}" for one in known if one.state == "used")
    lines = [used] if used else []
    lines += map(tries.in_words, retried := tries.worth_showing(known))
    if any(one.figures and one.state != "used" for one in retried):
        lines.append("Only the used tries' figures were recomputed. The bundle has no evidence of the others.")
    return lines


def _declared(summary: Summary | None) -> list[str]:
    """These are told even where the findings are not, since the system's description is what gets quoted."""
    return [one.message for one in (summary.findings if summary else []) if one.rule.startswith("declared-")]


def _checks_in_words(summary: Summary | None) -> list[str]:
    """The audit tests that passed wherever they ran. The others are among the findings and the failures."""
    statuses: dict[str, Counter[str]] = {}
    for result in summary.audit if summary else []:
        statuses.setdefault(result.test, Counter())[result.status] += len(result.point_ids) or 1
    return [
        f"audit test {shown_name(test)}"
        + f" (not tested at {text.count(seen['not tested'], 'point')})" * bool(seen["not tested"])
        for test, seen in statuses.items()
        if seen["passed"] and not seen["failed"] and not seen["doubtful"]
    ]


def _tests_not_passed(summary: Summary | None) -> list[str]:
    if not summary:
        return []
    tests = {result.rule: shown_name(result.test) for result in summary.audit}
    ran = {result.test for result in summary.audit if result.status != "not tested"}
    untested = {result.test: result.detail for result in summary.audit if result.test not in ran}
    if untested.get("cached-responses") == NOT_ASKED_FOR:
        untested["cached-responses"] = "To run it, give `reproduce --with` a file of `audit: {cached_responses: true}`."
    return [f"The audit test {shown_name(test)} did not run. {why}" for test, why in untested.items()] + [
        f"The audit test {tests[finding.rule]} did not pass. {finding.message} {to_an_auditor(finding).remedy}"
        for finding in summary.findings
        if finding.rule in tests and finding.severity == "warning"
    ]


def _step_in_words(step: dict[str, Any]) -> str:
    changes = [
        f"{what} {', '.join(map(str, step[what]))}" for what in ("kept", "added", "replaced", "withdrawn") if step[what]
    ]
    return f"after {step['sha256'][:16]}, signed by {step['signer']}: {'; '.join(changes)}"


def sign(
    bundle: Path, key_file: Path | None, passphrase_env: str | None, data: list[Path], marks: list[str], *, yes: bool
) -> int:
    if not key_file and not keys.default_key_path().exists():
        raise InputError("This user has no key yet. Name one with --key, or make one with `paretopack keygen`.")
    key = _signer(key_file or keys.default_key_path(), passphrase_env)
    with tempfile.TemporaryDirectory(prefix="paretopack-") as folder:
        verdict, opened = verify_bundle(bundle, None, Path(folder), Supplied(data))
    if verdict.summary:
        terminal.print_summary(verdict.summary)
        print()
    print_verdict(verdict)
    if verdict.failed or not opened:
        raise ParetopackError("The bundle does not verify, so it was not signed.")
    _refuse_secrets(bundle, opened, marks)
    print(f"\nBundle: {printable(str(bundle))}\nSHA-256: {verdict.sha256}\nKey: {keys.fingerprint(key.public_key())}")
    if signature_path(bundle).exists():
        print("This replaces the signature beside it.")
    if not yes and sys.stdin.isatty() and input("Sign it? [y/N] ").strip().lower() not in ("y", "yes"):
        console.say("Nothing was signed.")
        return 1
    sign_bundle(bundle, opened.manifest.model_dump(mode="json"), key, verdict.sha256)
    print(printable(f"Signed. Hand on {bundle.name}, {signature_path(bundle).name} and {statement_path(bundle).name}."))
    return 0


def _refuse_secrets(bundle: Path, opened: Opened, marks: list[str]) -> None:
    scanner = Scanner([*opened.plan.config.bundle.not_secret, *marks], secrets.in_environment())
    if findings := secrets_in_bundle(bundle, scanner, [entry.sha256 for entry in opened.manifest.datasets]):
        raise ParetopackError(
            f"The bundle holds what looks like a secret, so it was not signed:{listed(findings)}\n"
            "Build it again with this version of paretopack, which measures nothing again.\n"
            f"If it is no secret, or is revoked, add: --not-secret {findings[0][1].mark}"
        )


def _signer(path: Path, passphrase_env: str | None) -> keys.Signer:
    if keys.read_key_file(path).lstrip().startswith("ssh-"):
        if not (key := AgentKey(load_signers(path)[0].key)).is_held():
            raise InputError(f"{path} is a public key, and no ssh-agent here holds its private one. Run ssh-add.")
        return key
    try:
        return keys.load_private_key(path)
    except keys.NeedsPassphrase:
        if passphrase_env:
            return keys.load_private_key(path, secrets.read(passphrase_env))
        if (public := keys.public_key_path(path)).is_file() and (
            key := AgentKey(load_signers(public)[0].key)
        ).is_held():
            return key
        if not sys.stdin.isatty() or not (passphrase := getpass.getpass(f"Passphrase of {path}: ")):
            raise InputError(f"{path} has a passphrase. Type it, use ssh-agent, or give --passphrase-env.") from None
        return keys.load_private_key(path, passphrase)
