"""The exact versions of everything that paretopack needs here."""

import functools
import tomllib
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from paretopack.system.source import workflow_folder


@functools.cache
def pinned_requirements() -> str:
    project = tomllib.loads((workflow_folder() / "pyproject.toml").read_text("utf-8"))["project"]
    waiting = [Requirement(line) for line in project["dependencies"]]
    versions: dict[str, str] = {}
    seen: set[tuple[str, str]] = set()
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        for extra in {"", *requirement.extras} - {extra for other, extra in seen if other == name}:
            seen.add((name, extra))
            try:
                distribution = metadata.distribution(name)
            except metadata.PackageNotFoundError:  # conda and distributions leave some out
                continue
            versions[name] = distribution.version
            needs = map(Requirement, distribution.requires or [])
            waiting += [need for need in needs if not need.marker or need.marker.evaluate({"extra": extra})]
    return "".join(f"{name}=={version}\n" for name, version in sorted(versions.items()))
