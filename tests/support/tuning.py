"""A project whose server can be tuned."""

import json
import sys
from pathlib import Path

from support.bundles import with_key
from support.project import Project

SERVER = f"exec {sys.executable} -S {Path(__file__).with_name('tunable_server.py')} {{port}} {{mode}}"


def tunable(folder, modes, points=(1, 2), **tune):
    project = with_key(Project(folder / "project", "http://127.0.0.1:{port}"))
    project.config["server"] = {"start": f"echo {{mode}} >> starts; {SERVER}"}
    project.config["sweep"]["points"] = list(points)
    project.config["tune"] = {"vars": {"mode": modes}, "trial_s": 0.3, **tune}
    return project


def record(project):
    return json.loads((project.folder / "sut.tuned.json").read_text())
