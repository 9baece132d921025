"""The nodes outside the verdict whose trouble can spoil a cluster-wide status."""

import re
from collections.abc import Iterable

from gitops.catalog import nfd as nfd_names
from gitops.catalog import openshift
from gitops.judge import nfd
from gitops.judge.components.host import pools
from gitops.judge.context import Context
from gitops.judge.operands.pods import is_working
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, items, text
from gitops.kube.objects import annotation, holds, name_of, uid_of


def _with_failing_pods(context: Context, daemon_sets: Iterable[Obj]) -> set[str]:
    pods = (pod for each in daemon_sets for pod in context.snapshot.owned(kinds.POD, uid_of(each)))
    return {text(pod, "spec", "nodeName") for pod in pods if not is_working(pod)} - {""}


def holding_up_discovery(context: Context, manifest: Obj) -> set[str]:
    """The nodes whose NFD worker is down, unless NFD's operator waits for another part."""
    causes = " ".join(
        text(c, "reason") for c in items(context.peek(manifest), "status", "conditions")
    )
    if re.search(r"master|gc|topology", causes, re.IGNORECASE):
        return set()
    worker = context.snapshot.peek(
        kinds.DAEMON_SET, nfd_names.WORKER_DAEMON_SET, context.once(nfd.home)
    )
    down = {
        name_of(node) for node in context.snapshot.known(kinds.NODE) if not holds(node, "Ready")
    }
    return _with_failing_pods(context, filter(None, [worker])) | down


def holding_up_policy(context: Context, manifest: Obj) -> set[str]:
    owned = context.snapshot.owned(kinds.DAEMON_SET, uid_of(context.peek(manifest) or {}))
    return _with_failing_pods(context, owned)


def _is_stuck(node: Obj) -> bool:
    is_degraded = annotation(node, openshift.CONFIG_STATE) in ("Degraded", "Unreconcilable")
    return is_degraded or not holds(node, "Ready") or flag(node, "spec", "unschedulable")


def holding_up_pool(context: Context, pool: str) -> set[str]:
    if holds(pools.live_pool(context, pool), "RenderDegraded"):
        return set()
    return {name_of(node) for node in context.once(pools.members).get(pool, ()) if _is_stuck(node)}


def holding_up_machine_configs(context: Context) -> set[str]:
    if not holds(context.snapshot.peek(kinds.CLUSTER_OPERATOR, "machine-config"), "Available"):
        return set()
    return {name_of(node) for node in context.snapshot.known(kinds.NODE) if _is_stuck(node)}
