"""Bundles and output folders, as results for the report. Their signatures are checked; nothing is recomputed."""

from pathlib import Path

from paretopack.audit.inspect.find import changed_since_packing
from paretopack.base.errors import InputError
from paretopack.base.jsonfile import parse_json, read_limited
from paretopack.bundle.manifest import DETAILS_FILE, SUMMARY_FILE
from paretopack.bundle.seal import check_seal, signature_path
from paretopack.bundle.signing.signers import Trusted
from paretopack.bundle.unpack import MAX_INDEX_BYTES
from paretopack.bundle.verdict import Verdict
from paretopack.report.model import Result, Signature
from paretopack.runs.client import documents
from paretopack.submission.details import Details
from paretopack.submission.summary import read_summary

_SHOWN = (SUMMARY_FILE, DETAILS_FILE)
_NOT_SIGNED = Signature("not signed", "No signature lies beside it, so anyone could have written it.")


def bundle_result(bundle: Path, trusted: list[Trusted]) -> Result:
    signature, contents = _opened(bundle, trusted)
    if SUMMARY_FILE not in contents:
        raise InputError(f"{bundle} is damaged, or no paretopack bundle. For any other result, give its folder.")
    return _result(contents, bundle, signature)


def output_result(folder: Path, trusted: list[Trusted]) -> Result:
    """The signature beside it counts only where the bundle holds the very files that are shown."""
    contents = {name: read_limited(folder / name, MAX_INDEX_BYTES) for name in _SHOWN if (folder / name).is_file()}
    signature = _signature(Verdict(failed=changed_since_packing(folder)))
    if signature_path(bundle := folder / "bundle.tar.gz").is_file() and bundle.is_file():
        signature, signed = _opened(bundle, trusted)
        if changed := [name for name in contents if contents[name] != signed.get(name)]:
            signature = Signature("failed", f"{changed[0]} is not the one in the signed bundle.")
    return _result(contents, folder, signature)


def _opened(bundle: Path, trusted: list[Trusted]) -> tuple[Signature, dict[str, bytes]]:
    verdict, contents = check_seal(bundle, trusted if signature_path(bundle).is_file() else None)
    return _signature(verdict), contents


def _signature(verdict: Verdict) -> Signature:
    if failed := verdict.failed:
        return Signature("failed", f"{failed[0][:1].upper()}{failed[0][1:]}.")
    if verdict.trusted:
        return Signature("trusted signer", f"Signed by {verdict.signer}, a key that was given as trusted.")
    if verdict.signer:
        return Signature("unknown signer", f"Signed by {verdict.signer}, which was not given as trusted.")
    return _NOT_SIGNED


def _result(contents: dict[str, bytes], source: Path, signature: Signature) -> Result:
    name = f"{source}: {DETAILS_FILE}"
    details = documents.convert(parse_json(contents.get(DETAILS_FILE, b"{}"), name), Details, name)
    return Result(read_summary(contents[SUMMARY_FILE], f"The summary in {source}"), details, str(source), signature)
