"""The faults of the fault soak.

Each brings one about, has a node break or mend under it, waits for a sign that it has had its
effect, and lifts it.
"""

import shutil
import signal
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from gitops.catalog.reconciler import NAME
from gitops.contracts.verdict import NodeVerdict, State, Verdict
from gitops.errors import BadInputError
from gitops.publish.publisher import Publisher
from gitops.publish.settings import PublishSettings
from gitops.sources.git.access import GitAccess
from gitops.sources.git.repositories import Repositories, TrackedBranch
from tests.lab.api import new
from tests.reconciler.rig import BRANCH, EXAMPLE, FILE, KUSTOMIZATION, PAGE, example_files
from tests.support.git import SUBMODULE

FAULTS = []


def fault(function):
    FAULTS.append(function)
    return function


@fault
def api_server_restart(soak):
    soak.process.await_event("watch interrupted", soak.api_proxy.refuse)
    soak.flip()
    soak.plane.stop_api_server()
    soak.api_proxy.restore()
    soak.linger()
    soak.plane.start_api_server()


@fault
def expired_watch(soak):
    soak.process.await_event("watch interrupted", soak.api_proxy.refuse)
    soak.flip()
    soak.api.create(new("Namespace", f"later-{soak.random.getrandbits(32)}"))
    soak.plane.etcd.compact()
    soak.api_proxy.restore()


@fault
def stalled_connection(soak):
    soak.api_proxy.stall()
    soak.process.await_event("watch interrupted", soak.flip, "did not answer in time")
    soak.linger()
    soak.api_proxy.restore()
    soak.api_proxy.cut()


@fault
def revoked_rights(soak):
    role = soak.api.get("ClusterRole", NAME)
    revoke = partial(soak.api.patch, role, {"rules": []}, "argocd-controller")
    soak.process.await_event("watch interrupted", revoke, "forbidden")
    soak.flip()
    soak.linger()
    soak.api.patch(role, {"rules": role["rules"]}, "argocd-controller")


@fault
def rate_limit(soak):
    soak.git_proxy.throttle()
    soak.process.await_event("watch interrupted", soak.api_proxy.throttle, "429")
    soak.flip()
    soak.linger()
    soak.api_proxy.restore()
    soak.git_proxy.restore()


@fault
def git_host_down(soak):
    soak.git_proxy.refuse()
    soak.process.await_event("verdict not published", soak.flip)
    soak.linger()
    soak.git_proxy.restore()


@fault
def rejected_push(soak):
    rule = {"rule_name": "status/*", "enable_push": False}
    soak.forge("POST", "/branch_protections", json=rule).raise_for_status()
    soak.process.await_event("verdict not published", soak.flip, "refused the push")
    soak.linger()
    soak.forge("DELETE", "/branch_protections/status%2F*").raise_for_status()


@fault
def expired_token(soak):
    soak.set_git_token("0123456789abcdef0123456789abcdef01234567")
    soak.process.await_event("verdict not published", soak.flip, "expired")
    soak.linger()
    soak.set_git_token(soak.gitea.token)


@fault
def branch_rewritten_or_deleted(soak):
    if soak.random.random() < 0.5:
        soak.origin.delete(BRANCH)
    else:
        soak.origin.commit({FILE: "{}"}, BRANCH, rewrite=True)
    soak.flip()


def _unbuildable(soak, files, cause):
    soak.origin.commit(files, rewrite=True)
    soak.await_state("Unknown", cause)
    soak.flip()
    soak.linger()
    soak.origin.commit(example_files(), rewrite=True)


@fault
def commit_that_does_not_build(soak):
    _unbuildable(soak, {KUSTOMIZATION: "resources: [missing.yaml]\n"}, "missing.yaml")


@fault
def submodule(soak):
    _unbuildable(soak, {f"overlays/{EXAMPLE}/vendor": SUBMODULE}, "needs the submodule")


@fault
def killed_in_mid_push(soak):
    soak.git_proxy.trap(rb"POST \S+/git-receive-pack", soak.process.popen.kill)
    soak.flip()
    soak.process.popen.wait(timeout=120)
    soak.restart()


@fault
def killed_again_and_again(soak):
    for _ in range(3):
        soak.process.popen.kill()
        soak.process.popen.wait()
        soak.flip()
        soak.restart()


@fault
def leader_failover(soak):
    leader, standby = soak.process, soak.start_replica()
    standby.wait_for(lambda: standby.metric("gpu_gitops_judgements_total"), "the standby")
    soak.flip()
    leader.stop()


@fault
def cut_fetch(soak):
    soak.git_proxy.most_bytes = 100_000
    files = {f"padding/{n}": soak.random.randbytes(50_000).hex() for n in range(8)}
    soak.process.await_event("repository not read", lambda: soak.origin.commit(files))
    soak.flip()
    soak.linger()
    soak.git_proxy.most_bytes = None


@fault
def work_folder_deleted(soak):
    shutil.rmtree(soak.process.temporary, ignore_errors=True)
    soak.flip()


@fault
def work_folder_full(soak):
    soak.process.fill_disk()
    soak.process.await_event("no longer leading", soak.flip)
    soak.linger()
    soak.process.fill_disk(False)


@fault
def two_clusters_of_one_name(soak):
    """The other cluster is a publisher that calls every node Ready."""
    nodes = [NodeVerdict(name=name, state=State.READY) for name in soak.broken_since]
    soak.flip()
    with Repositories(soak.origin.url, None, GitAccess()) as remotes:
        twin = Publisher(remotes, TrackedBranch(remotes.tracked), PublishSettings())
        for _ in range(3):
            now = datetime.now(UTC)
            fields = {"cluster": EXAMPLE, "cluster_id": "another", "state": State.READY}
            with suppress(BadInputError):
                twin.publish(Verdict(**fields, nodes=nodes, observed_at=now), now)
            time.sleep(1)


@fault
def stopped_and_resumed(soak):
    """Another writer publishes the change meanwhile, which the sleeper must not take back."""
    sleeper = soak.process
    sleeper.popen.send_signal(signal.SIGSTOP)
    time.sleep(soak.watch_timeout + 1)
    soak.flip()
    other = soak.start_replica(elect=False)
    other.wait_for(soak.agrees, "the other writer")
    other.stop()
    soak.process = sleeper
    sleeper.await_event("resumed after a pause", partial(sleeper.popen.send_signal, signal.SIGCONT))
    soak.linger()
    soak.flip()


@fault
def status_branch_edited(soak):
    all_ready = soak.origin.read(BRANCH, FILE).replace('"NotReady"', '"Ready"', 1)
    edits = [{FILE: None, f"{FILE}/inside": "a folder"}, {FILE: all_ready}, {}]
    soak.origin.commit(soak.random.choice(edits) | {PAGE: "# All is well"}, BRANCH)
    soak.process.wait_for(soak.agrees, "the branch to be restored")
    soak.flip()
