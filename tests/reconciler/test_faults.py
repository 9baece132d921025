"""One reconciler in pull request mode meets each fault in turn, starting from Ready each time.

A fault is `extended` if a quicker test puts one part through it: the watch cache in test_watch.py,
the build in test_once.py, or the publisher in tests/publish.
"""

import shutil
from functools import partial

import pytest

from gitops.catalog.reconciler import NAME
from tests.lab.api import new
from tests.reconciler.rig import BRANCH, EXAMPLE, FILE, KUSTOMIZATION, Rig, example_files

pytestmark = [pytest.mark.lab, pytest.mark.xdist_group("reconciler-faults")]


@pytest.fixture(scope="module")
def running(converged, gitea, tmp_path_factory):
    with Rig(converged(EXAMPLE), gitea, tmp_path_factory.mktemp("faults")) as rig:
        rig.start("--publish=pull-request", "--grace=1s", "--flap-window=0")
        rig.await_state("Ready")
        rig.process.wait_for(rig.pulls, "the pull request")
        yield rig
        rig.assert_harmless()


@pytest.fixture
def rig(running):
    running.api_proxy.restore()
    running.git_proxy.restore()
    running.mend_node()
    running.await_state("Ready")
    yield running
    assert [pull["state"] for pull in running.pulls()] == ["open"]


@pytest.fixture
def failure_is_published_once(rig):
    """For a test that breaks a node while something else is wrong, and then ends that."""
    before = rig.commits()[-1]
    yield
    rig.await_state("NotReady", "CountMismatch")
    assert rig.states_since(before) == ["NotReady"]


def test_a_change_reaches_the_pull_request_with_no_list(rig):
    lists = rig.count("list")
    rig.break_node()
    rig.process.wait_for(lambda: "NotReady" in rig.pulls()[0]["title"], "the new title")
    assert rig.published(f"status-pr/{EXAMPLE}")["state"] == "NotReady"
    # On a machine so busy that a watch is taken for dead, a list is right.
    assert rig.count("list") == lists or rig.process.events("watch interrupted")


@pytest.mark.usefixtures("failure_is_published_once")
class TestTheClusterFails:
    def test_restart_and_expired_token(self, rig):
        account = rig.api.get("ServiceAccount", NAME, "gpu-gitops")
        rig.api_proxy.refuse()
        rig.break_node()
        # A token dies with its account.
        rig.api.delete(account)
        del account["metadata"]["resourceVersion"], account["metadata"]["uid"]
        rig.api.create(account)
        rig.plane.stop_api_server()
        rig.api_proxy.restore()
        rig.await_state("Unknown", "ClusterUnreachable")
        rig.process.await_event("watch interrupted", rig.plane.start_api_server, "credentials")
        rig.renew_account_token()

    @pytest.mark.extended
    def test_stalled_connections_and_expired_watches(self, rig):
        rig.process.await_event("watch interrupted", rig.api_proxy.stall, "did not answer in time")
        rig.break_node()
        rig.api.create(new("Namespace", "written-later"))
        rig.plane.etcd.compact()
        rig.await_state("Unknown")
        rig.api_proxy.restore()
        rig.api_proxy.cut()

    @pytest.mark.extended
    def test_rate_limit(self, rig):
        rig.process.await_event("watch interrupted", rig.api_proxy.throttle, "429")
        rig.await_state("Unknown")
        rig.break_node()
        rig.api_proxy.restore()

    @pytest.mark.extended
    def test_revoked_rights(self, rig):
        role = rig.api.get("ClusterRole", NAME)
        revoke = partial(rig.api.patch, role, {"rules": []}, "argocd-controller")
        rig.process.await_event("watch interrupted", revoke, "forbidden")
        rig.await_state("Unknown")
        rig.break_node()
        rig.api.patch(role, {"rules": role["rules"]}, "argocd-controller")


@pytest.mark.usefixtures("failure_is_published_once")
class TestGitFails:
    def test_host_down_rate_limit_expired_token_and_rejected_push(self, rig):
        rule = {"rule_name": "status/*", "enable_push": False}
        rig.forge("POST", "/branch_protections", json=rule).raise_for_status()
        rig.git_proxy.refuse()
        rig.process.await_event("verdict not published", rig.break_node)
        rig.process.await_event("verdict not published", rig.git_proxy.throttle, "429")
        rig.set_git_token("0123456789abcdef0123456789abcdef01234567")
        rig.process.await_event("verdict not published", rig.git_proxy.restore, "expired")
        renew = partial(rig.set_git_token, rig.gitea.token)
        rig.process.await_event("verdict not published", renew, "refused the push")
        assert rig.process.metric("gpu_gitops_errors_total", source="publish") >= 4
        rig.forge("DELETE", "/branch_protections/status%2F*").raise_for_status()

    @pytest.mark.extended
    def test_commit_that_does_not_build(self, rig):
        broken = rig.origin.commit({KUSTOMIZATION: "resources: [missing.yaml]\n"})
        assert rig.await_state("Unknown", "ManifestsDoNotBuild")["revision"] == broken
        rig.break_node()
        rig.origin.commit(example_files(), rewrite=True)


@pytest.mark.usefixtures("failure_is_published_once")
class TestItsOwnFolderFails:
    @pytest.mark.extended
    def test_deleted(self, rig):
        # It may be quick enough to make the folder again before this ends.
        shutil.rmtree(rig.process.temporary, ignore_errors=True)
        rig.process.await_event("built", lambda: rig.origin.commit({"README.md": "Deleted"}))
        rig.break_node()

    def test_full(self, rig):
        process = rig.process
        process.fill_disk()
        process.await_event("no longer leading", rig.break_node)
        assert rig.api.get("Lease", NAME, "gpu-gitops")["spec"]["holderIdentity"] == ""
        assert [process.get(path).status_code for path in ("/readyz", "/healthz")] == [503, 200]
        process.await_event("leading", partial(process.fill_disk, False))
        assert process.get("/readyz").status_code == 200


@pytest.mark.extended
def test_a_deleted_or_rewritten_status_branch_is_restored(rig):
    rig.process.await_event("committed", lambda: rig.origin.delete(BRANCH))
    rig.await_state("Ready")
    rewritten = rig.origin.commit({FILE: "{}"}, BRANCH, rewrite=True)
    rig.await_state("Ready")
    assert rig.commits()[0] == rewritten
