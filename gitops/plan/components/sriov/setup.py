"""What the SR-IOV operator asks of a node: by Git's objects, and by those of other teams."""

from dataclasses import dataclass

from gitops.catalog import openshift, rdma
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, flag, mapping, text_map
from gitops.kube.label_index import LabelIndex, required_by
from gitops.kube.objects import name_of
from gitops.kube.selectors import Labels, has_labels
from gitops.plan import rollouts
from gitops.plan.comparison import Comparison
from gitops.plan.forecast import Limits
from gitops.plan.revision import Revision
from gitops.stack.rdma import NicPolicy
from gitops.stack.sriov import SriovPolicy, read_sriov_policy
from gitops.stack.sriov_pools import pool_configs_of, rdma_mode

_SELECTOR = "configDaemonNodeSelector"
_WORKERS = {openshift.WORKER_LABEL: ""}


@dataclass(frozen=True)
class Daemon:
    """The config daemon of one node."""

    #: Whether the cluster has such daemons at all.
    exists: bool
    #: Empty where it is left to the operator, which takes every worker.
    selector: dict[str, str]
    labels: Labels
    policies: list[SriovPolicy]
    #: The names of those that select the node. With two, the operator clears its RDMA mode.
    pool_configs: list[str]
    rdma_mode: str
    #: How many nodes are drained at one time.
    limits: Limits

    @property
    def selects_node(self) -> bool:
        return has_labels(self.selector, self.labels)

    @property
    def runs(self) -> bool:
        return self.exists and has_labels(self.selector or _WORKERS, self.labels)


class SriovSetup:
    def __init__(self, change: Comparison, revision: Revision) -> None:
        self._change, self._revision = change, revision
        self._policies = list(
            map(read_sriov_policy, change.held(revision, kinds.SRIOV_NODE_POLICY))
        )
        self._by_selector = LabelIndex(self._policies, lambda policy: required_by(policy.selector))
        self._pools = change.held(revision, kinds.SRIOV_POOL_CONFIG)
        configs = change.held(revision, kinds.SRIOV_OPERATOR_CONFIG)
        is_pruned = change.before.desired.of(kinds.SRIOV_OPERATOR_CONFIG) and not configs
        self.exists = bool(configs or self._policies or self._pools) and not is_pruned
        self.selector = text_map(self._stating(_SELECTOR), "spec", _SELECTOR)
        self.never_drains = flag(self._stating("disableDrain"), "spec", "disableDrain")

    def _stating(self, field: str) -> Obj | None:
        """A sync leaves a field of the live config alone, unless Git states it or used to."""
        kind = kinds.SRIOV_OPERATOR_CONFIG
        ours, earlier = (
            revision.desired.of(kind) for revision in (self._revision, self._change.before)
        )
        is_ours = any(dig(config, "spec", field) is not None for config in ours + earlier)
        return next(iter(ours if is_ours else self._change.live(kind)), None)

    def on(self, labels: Labels) -> Daemon:
        if self._revision.of(NicPolicy) and labels.get(rdma.NFD_LABEL) == "true":
            # The network operator sets it on each node with a ConnectX, once its driver is ready.
            labels = {**labels, rdma.DRIVER_WAIT_LABEL: "false"}
        pools = pool_configs_of(labels, self._pools)
        pool = next(iter(pools), None)
        settings = mapping(pool, "spec")
        return Daemon(
            exists=self.exists,
            selector=self.selector,
            labels=labels,
            policies=[
                p for p in self._by_selector.candidates(labels) if has_labels(p.selector, labels)
            ],
            pool_configs=sorted(map(name_of, pools)),
            rdma_mode=rdma_mode(pool) if len(pools) == 1 else "",
            limits=rollouts.limits(settings, maxUnavailable=0 if pool else 1),
        )
