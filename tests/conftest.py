"""Shares the servers, and keeps tests away from the user's clusters, Git settings and proxies."""

import gc
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.lab import tools
from tests.lab.control_plane import ControlPlane
from tests.lab.gitea import Gitea
from tests.lab.lab import Lab
from tests.lab.process import LAZY_COLLECTOR
from tests.lab.real.lab import RealControlPlane, RealLab
from tests.lab.sites import site
from tests.lab.syncer import build
from tests.support.reason_coverage import ReasonCoverage

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--real-operators", action="store_true", help="set by `make test-real`")
    parser.addoption("--every-reason", action="store_true", help="fail if no test gives a reason")


def pytest_configure(config):
    if config.option.every_reason:
        config.pluginmanager.register(ReasonCoverage(config))
    tools.put_on_path()
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("GIT_", "KUBERNETES_", "GITHUB_")):
            del os.environ[name]
    # Not the null device: a program that saves its settings renames a new file over the path.
    scratch = tempfile.TemporaryDirectory(prefix="gpu-gitops-tests-")
    config.add_cleanup(scratch.cleanup)
    for name in ("KUBECONFIG", "GIT_CONFIG_GLOBAL"):
        empty = Path(scratch.name, name.lower())
        empty.touch()
        os.environ[name] = str(empty)
    os.environ.update(GIT_CONFIG_NOSYSTEM="1", GIT_TERMINAL_PROMPT="0")
    if not config.option.real_operators:
        # For the servers, Kustomize and kubectl. With a test on every core, more threads only spin.
        os.environ.update(LAZY_COLLECTOR, GOMAXPROCS="1")


def pytest_collection_finish():
    # Modules and test items live to the end, so the garbage collector need not walk them again.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def shared_control_plane(pytestconfig):
    """One for each pytest process, since a start costs seconds and a reset does not."""
    with (RealControlPlane if pytestconfig.option.real_operators else ControlPlane)() as plane:
        yield plane


@pytest.fixture
def control_plane(shared_control_plane):
    """An API server that holds the CRDs and nothing else. No controller runs."""
    shared_control_plane.stop_controllers()
    shared_control_plane.reset()
    return shared_control_plane


@pytest.fixture
def lab(control_plane):
    """A lab with no site yet: call `start`."""
    return _lab_on(control_plane)


def _lab_on(plane):
    return (RealLab if isinstance(plane, RealControlPlane) else Lab)(plane)


@pytest.fixture(scope="session")
def converged(shared_control_plane):
    """Gives a lab in which the named example is synced and works. Each converges only once."""
    saved = {}

    def give(example):
        lab = _lab_on(shared_control_plane)
        if example in saved:
            return lab.restore(saved[example])
        lab.plane.stop_controllers()
        lab.plane.reset()
        lab.start(site(example)).converge(build(tools.CHECKOUT / "overlays" / example))
        saved[example] = lab.save()
        return lab

    return give


@pytest.fixture(scope="session")
def gitea():
    with Gitea() as server:
        yield server
