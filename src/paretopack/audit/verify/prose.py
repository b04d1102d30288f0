"""A bundle's README, and the Markdown in its tree, against what the evidence gives."""

import itertools

from paretopack.analysis.curve import SIMULATED
from paretopack.audit.verify.claims import Known
from paretopack.audit.verify.differences import shown
from paretopack.audit.verify.maker import Maker
from paretopack.bundle import package
from paretopack.bundle.verdict import Verdict


def check_readme(ours: bytes, maker: Maker, verdict: Verdict) -> None:
    """Every version writes the same heading, and then a fixed text from its own source."""
    path, fixed = maker.folder / package.README_FILE, maker.text_under(f"bundle/{package.README_TEXT.name}")
    if not path.is_file():
        verdict.failed.append(f"{package.README_FILE}: it is missing")
        return
    theirs, written = path.read_bytes(), ours.removesuffix(package.README_TEXT.read_bytes()) + fixed.encode()
    if theirs == ours or (maker.is_earlier and theirs == written):
        return
    if not maker.is_installed and fixed.strip() and theirs.strip() != written.strip():
        verdict.failed.append(_first_difference(package.README_FILE, theirs, written))
    else:
        check_prose(package.README_FILE, theirs, ours, maker, verdict)


def check_prose(name: str, theirs: bytes, ours: bytes, maker: Maker, verdict: Verdict) -> None:
    if theirs == ours:
        return
    if maker.is_installed:
        verdict.failed.append(_first_difference(name, theirs, ours))
        return
    text, right = theirs.decode(errors="replace"), ours.decode(errors="replace")
    known = Known(right, [], maker.text_under(""), official=False)
    same = {*right.splitlines(), ""}
    other = [line for line in text.splitlines() if line not in same]
    if claim := next(filter(None, map(known.false_claim, other)), None):
        verdict.failed.append(f"{name}: it says {shown(claim)}, which the evidence does not give")
    elif SIMULATED in right and SIMULATED not in text:
        verdict.failed.append(f"{name}: it does not say that the results are SIMULATED")
    else:
        example = f", as in {shown(other[0])}" if other else ""
        verdict.not_checked.append(f"{name}: its words differ from this version's{example}. It has no other figure.")


def _first_difference(name: str, theirs: bytes, ours: bytes) -> str:
    lines = itertools.zip_longest(*(text.decode(errors="surrogateescape").split("\n") for text in (theirs, ours)))
    number, (said, right) = next((number, pair) for number, pair in enumerate(lines, 1) if pair[0] != pair[1])
    if said is None:
        return f"{name}: it ends before line {number}"
    if not right:
        return f"{name}: line {number} is {shown(said)}, which the evidence does not give"
    return f"{name}: line {number} is {shown(said)}, but the evidence gives {shown(right)}"
