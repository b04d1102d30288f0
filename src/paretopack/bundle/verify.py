"""Checks a bundle's signature and digests. The bundle is a stranger's file: it is read, never unpacked."""

import gzip
import hashlib
import json
import re
import tarfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from paretopack import files
from paretopack.bundle import attestation, keys, sshsig
from paretopack.bundle.archive import SUMS_FILE
from paretopack.bundle.package import FORMAT, MANIFEST_FILE, SUMMARY_FILE
from paretopack.errors import InputError, ParetopackError
from paretopack.text import count

MAX_FILES = 100_000
MAX_UNPACKED_BYTES = 256 << 30
MAX_INDEX_BYTES = 32 << 20  # of a file that is read into memory
_UNREADABLE = (tarfile.TarError, OSError, EOFError, zlib.error)


@dataclass
class Verdict:
    passed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    trusted: bool = False


def signature_path(bundle: Path) -> Path:
    return bundle.with_name(f"{bundle.name}.sig")


def statement_path(bundle: Path) -> Path:
    return bundle.with_name(re.sub(r"(\.tar\.gz|\.tgz)?$", ".intoto.json", bundle.name, count=1))


def verify_bundle(bundle: Path, trusted: list[Ed25519PublicKey]) -> Verdict:
    """Every check runs, whatever the others found."""
    if not bundle.is_file():
        raise InputError(f"There is no file {bundle}. Give the path of a bundle.tar.gz.")
    verdict = Verdict()
    signer = _check_signature(bundle, trusted, verdict)
    if statement_path(bundle).is_file():
        try:
            signers = [signer] if signer else trusted
            attestation.check(_read(statement_path(bundle)), signers, files.sha256_file(bundle))
            verdict.passed.append("in-toto statement: signed by the same key, about this bundle")
        except ParetopackError as error:
            verdict.failed.append(f"in-toto statement: {error}")
    else:
        verdict.notes.append(f"There is no {statement_path(bundle).name} beside the bundle, so it was not checked.")
    check_contents(bundle, verdict)
    return verdict


def check_contents(bundle: Path, verdict: Verdict) -> dict[str, bytes]:
    """Check the digests, and return the files that describe the rest, as far as they could be read."""
    kept: dict[str, bytes] = {}
    try:
        _check_digests(bundle, verdict, kept)
    except _UNREADABLE as error:
        verdict.failed.append(f"archive: it is damaged, or no .tar.gz ({error})")
    except ParetopackError as error:
        verdict.failed.append(f"archive: {error}")
    return kept


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_INDEX_BYTES)


def _check_signature(bundle: Path, trusted: list[Ed25519PublicKey], verdict: Verdict) -> Ed25519PublicKey | None:
    path = signature_path(bundle)
    try:
        if not path.is_file():
            raise ParetopackError(f"there is no {path.name} beside the bundle")
        signer = sshsig.verify(bundle, _read(path).decode(errors="replace"))
    except ParetopackError as error:
        verdict.failed.append(f"signature: {error}")
        return None
    verdict.passed.append(f"signature: made by {keys.fingerprint(signer)}")
    verdict.trusted = signer in trusted
    if verdict.trusted:
        verdict.passed.append("signer: the key that you trust")
    elif trusted:
        verdict.failed.append(f"signer: not the key that you trust, {', '.join(map(keys.fingerprint, trusted))}")
    return signer


def _check_digests(bundle: Path, verdict: Verdict, kept: dict[str, bytes]) -> None:
    before = len(verdict.failed)
    found = _read_members(bundle, verdict, kept)
    if SUMS_FILE not in kept or MANIFEST_FILE not in kept:
        raise ParetopackError(f"it holds no {SUMS_FILE} or no {MANIFEST_FILE}, so it is no paretopack bundle")
    del found[SUMS_FILE]
    for number, line in enumerate(kept[SUMS_FILE].decode(errors="replace").splitlines(), 1):
        if not (match := re.fullmatch(r"([0-9a-f]{64}) [ *](.+)", line)):
            verdict.failed.append(f"digests: line {number} of {SUMS_FILE} is malformed")
        elif (digest := found.pop(match[2], None)) != match[1]:
            verdict.failed.append(f"digests: {match[2]} {'is missing' if digest is None else 'was changed'}")
    verdict.failed += [f"digests: {name} is not listed in {SUMS_FILE}" for name in found]
    if len(verdict.failed) == before:
        verdict.passed.append(f"digests: {count(len(kept[SUMS_FILE].splitlines()), 'file')} match {SUMS_FILE}")
    try:
        manifest = json.loads(kept[MANIFEST_FILE])
        version, simulated = manifest["format"], manifest["simulated"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ParetopackError(f"its {MANIFEST_FILE} is malformed") from None
    if version != FORMAT:
        raise ParetopackError(f"it has format {version}, which needs a newer paretopack")
    if simulated:
        verdict.notes.append("This bundle holds SIMULATED results.")


class _Member(tarfile.TarInfo):
    """Refuses an extended header before `tarfile` reads all of it into memory."""

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        if not self.isreg() and self.size > 1 << 20:
            raise ParetopackError("it holds a header of more than 1 MiB")
        member: tarfile.TarInfo = super()._proc_member(archive)  # type: ignore[misc]
        return member


def _read_members(bundle: Path, verdict: Verdict, kept: dict[str, bytes]) -> dict[str, str]:
    """Each file's digest."""
    found: dict[str, str] = {}
    top, unpacked = None, 0
    with gzip.open(bundle) as stream, tarfile.open(fileobj=stream, mode="r|", tarinfo=_Member) as archive:
        for number, member in enumerate(archive, 1):
            unpacked += member.size
            if number > MAX_FILES or unpacked > MAX_UNPACKED_BYTES:
                raise ParetopackError(f"it holds more than {MAX_FILES:,} files or {MAX_UNPACKED_BYTES >> 30} GiB")
            parts = PurePosixPath(member.name).parts
            top = top or next(iter(parts), None)
            name = "/".join(parts[1:])
            if not parts or parts[0] != top or top == "/" or ".." in parts or not (name or member.isdir()):
                verdict.failed.append(f"archive: {member.name} lies outside the bundle's folder")
            elif name in found or not (member.isreg() or member.isdir()):
                verdict.failed.append(f"archive: {name} is a link, a device, or there twice")
            elif file := archive.extractfile(member):
                digest = hashlib.sha256()
                if name in (SUMS_FILE, MANIFEST_FILE, SUMMARY_FILE) and member.size <= MAX_INDEX_BYTES:
                    kept[name] = file.read()
                    digest.update(kept[name])
                while chunk := file.read(1 << 20):
                    digest.update(chunk)
                found[name] = digest.hexdigest()
    return found
