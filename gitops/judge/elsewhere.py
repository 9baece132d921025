"""The nodes outside the verdict whose trouble can spoil a cluster-wide status."""

import re
from collections.abc import Iterable

from gitops.catalog import nfd as nfd_names
from gitops.catalog import openshift
from gitops.judge import nfd, pools
from gitops.judge.case import Case
from gitops.judge.pods import is_working
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, items, text
from gitops.kube.objects import annotation, holds, name_of, uid_of


def _with_failing_pods(case: Case, daemon_sets: Iterable[Obj]) -> set[str]:
    pods = (pod for each in daemon_sets for pod in case.snapshot.owned(kinds.POD, uid_of(each)))
    return {text(pod, "spec", "nodeName") for pod in pods if not is_working(pod)} - {""}


def holding_up_discovery(case: Case, manifest: Obj) -> set[str]:
    """Its operator names the part that it waits for."""
    causes = " ".join(text(c, "reason") for c in items(case.peek(manifest), "status", "conditions"))
    if re.search(r"master|gc|topology", causes, re.IGNORECASE):
        return set()
    worker = case.snapshot.peek(kinds.DAEMON_SET, nfd_names.WORKER_DAEMON_SET, case.once(nfd.home))
    down = {name_of(node) for node in case.snapshot.known(kinds.NODE) if not holds(node, "Ready")}
    return _with_failing_pods(case, filter(None, [worker])) | down


def holding_up_policy(case: Case, manifest: Obj) -> set[str]:
    owned = case.snapshot.owned(kinds.DAEMON_SET, uid_of(case.peek(manifest) or {}))
    return _with_failing_pods(case, owned)


def _is_stuck(node: Obj) -> bool:
    is_degraded = annotation(node, openshift.CONFIG_STATE) in ("Degraded", "Unreconcilable")
    return is_degraded or not holds(node, "Ready") or flag(node, "spec", "unschedulable")


def holding_up_pool(case: Case, pool: str) -> set[str]:
    if holds(pools.live_pool(case, pool), "RenderDegraded"):
        return set()
    return {name_of(node) for node in case.once(pools.members).get(pool, ()) if _is_stuck(node)}


def holding_up_machine_configs(case: Case) -> set[str]:
    if not holds(case.snapshot.peek(kinds.CLUSTER_OPERATOR, "machine-config"), "Available"):
        return set()
    return {name_of(node) for node in case.snapshot.known(kinds.NODE) if _is_stuck(node)}
