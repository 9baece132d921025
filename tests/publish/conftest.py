import os
from contextlib import ExitStack

import pytest

from gitops.publish.publisher import Publisher
from gitops.publish.settings import PublishSettings
from gitops.sources.git.access import GitAccess
from gitops.sources.git.repositories import Repositories, TrackedBranch
from tests.support.forges import FakeGitHub, FakeGitLab
from tests.support.git import Origin


@pytest.fixture(autouse=True)
def no_credentials_of_the_user(monkeypatch):
    prefixes = ("GPU_GITOPS_", "GH_", "GITLAB_", "GITEA_", "FORGEJO_", "CI_", "SSH_")
    for name in [name for name in os.environ if name.startswith(prefixes)]:
        monkeypatch.delenv(name)


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path)
    origin.commit({"README.md": "Manifests"})
    return origin


@pytest.fixture
def repositories():
    """Opens the remotes, with keyword arguments as the access."""
    with ExitStack() as stack:
        yield lambda url, status_url=None, **access: stack.enter_context(
            Repositories(url, status_url, GitAccess(**access))
        )


@pytest.fixture
def publisher(repositories):
    """Each call gives a publisher that remembers nothing, as after a restart."""

    def start(url, status_url=None, access=None, may_write=lambda: True, branch=None, **settings):
        remotes = repositories(url, status_url, **access or {})
        tracked = TrackedBranch(remotes.tracked, branch)
        return Publisher(remotes, tracked, PublishSettings(**settings), may_write)

    return start


@pytest.fixture
def serve(origin, tmp_path, monkeypatch):
    """Puts `origin` behind a host of the given class, with its token in the environment."""
    with ExitStack() as stack:

        def start(kind, **settings):
            host = stack.enter_context(kind(tmp_path, **settings))
            monkeypatch.setenv("GPU_GITOPS_TOKEN", host.token)
            return host

        yield start


@pytest.fixture(params=[FakeGitHub, FakeGitLab])
def forge(request, serve):
    return serve(request.param)


@pytest.fixture
def by_api(publisher, origin):
    """A publisher that reaches Git by path, which is quicker, and the forge by its API."""
    return lambda forge, **more: publisher(origin.url, access={"forge_url": forge.api_url}, **more)
