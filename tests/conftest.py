import os

import pytest
from hypothesis import settings
from support.endpoint import Endpoint
from support.project import Project

os.environ["GIT_PYTHON_REFRESH"] = "quiet"  # the tests also run where git is not installed
os.environ["SLURM_CONF"] = os.devnull  # or Snakemake would wait for a controller that is installed but not running
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a module's fixture go to one worker, so that it is made once."""
    for item in items:
        definitions = (one[-1] for one in item._fixtureinfo.name2fixturedefs.values())
        if not item.get_closest_marker("xdist_group") and any(one.scope == "module" for one in definitions):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test touches the user's signing key or dataset cache, or leaves a lifted password set."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user-config"))
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME", os.path.expanduser("~/.cache/huggingface")))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))
    yield
    for name in [name for name in os.environ if name.startswith("PARETOPACK_URL_SECRET")]:
        del os.environ[name]


@pytest.fixture
def endpoint():
    with Endpoint() as running:
        yield running


@pytest.fixture
def project(tmp_path, endpoint):
    return Project(tmp_path / "project", endpoint.url)


@pytest.fixture
def offline_project(tmp_path):
    """For tests that never call the endpoint."""
    return Project(tmp_path / "project", "http://endpoint.invalid:8000")
