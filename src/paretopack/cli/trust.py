"""`paretopack keygen` and `paretopack verify`."""

from pathlib import Path

from paretopack.bundle import keys
from paretopack.bundle.verify import verify_bundle
from paretopack.errors import InputError
from paretopack.text import printable

_NO_TRUSTED_SIGNER = 3


def make_key(path: Path | None) -> None:
    path = path or keys.default_key_path()
    for taken in (path, keys.public_key_path(path)):
        if taken.exists():
            raise InputError(f"{taken} exists, and a key is never replaced. Choose another name.")
    public = keys.generate_key(path)
    print(f"Private key: {path} (keep it secret)")
    print(f"Public key:  {keys.public_key_path(path)} (give it to those who verify)")
    print(f"Fingerprint: {keys.fingerprint(public)}")


def show_verdict(bundle: Path, signer: Path | None) -> int:
    """Print what was found, and return the exit status."""
    verdict = verify_bundle(bundle, keys.load_public_keys(signer) if signer else [])
    for mark, lines in (("ok", verdict.passed), ("FAILED", verdict.failed), ("note", verdict.notes)):
        for line in lines:
            print(f"{mark:<7}" + printable(line).replace("\n", " "))
    if verdict.failed:
        print("The bundle does not verify.")
        return 1
    if not verdict.trusted:
        print("The bundle is whole, but anyone could have signed it. Give the submitter's key with --signer.")
        return _NO_TRUSTED_SIGNER
    print("The bundle is as its signer made it. Its figures were not recomputed.")
    return 0
