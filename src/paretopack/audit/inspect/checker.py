"""What the official checker says of the whole submissions among some points."""

from pathlib import Path

from paretopack.base.text import one_line
from paretopack.submission.checks.official import check_tree
from paretopack.submission.findings import Finding


class TreeFinding(Finding):
    path: str = "."  # of the submission, or of the curve that it concerns


def submissions(top: Path, points: list[Path]) -> list[Path]:
    """Those that lie within `top`, each as `<submission>/results/<system>/<model>/<point>`."""
    top = top.resolve()
    roots = {above[3] for point in points if len(above := point.resolve().parents) > 3 and above[2].name == "results"}
    return sorted(root for root in roots if top == root / "results" or root.is_relative_to(top))


def official_findings(top: Path, root: Path) -> list[TreeFinding]:
    try:
        found = check_tree(root)
    except Exception as error:  # the checker's own, on a stranger's files
        said = one_line(f"The checker broke on this tree, and so checked nothing: {type(error).__name__}: {error}")
        found = [("", Finding("error", said, "official checker", "checker-broke"))]
    place = root.relative_to(top.resolve()) if root.is_relative_to(top.resolve()) else Path("..")
    return [
        TreeFinding(one.severity, one.message, one.source, one.rule, points=one.points, path=(place / at).as_posix())
        for at, one in found
    ]
