"""What OpenShift GitOps' application controller needs to write our kinds."""

from itertools import groupby
from operator import attrgetter

from gitops.kube import kinds
from gitops.render.delivery.folder import Folder, manifest

# All that any spec renders: rights that followed this one would be gone when it is time to prune.
_KINDS = (
    kinds.BUILD_CONFIG,
    kinds.CLUSTER_POLICY,
    kinds.CLUSTER_ROLE,
    kinds.CLUSTER_ROLE_BINDING,
    kinds.CONFIG_MAP,
    kinds.DEPLOYMENT,
    kinds.DEVICE_CONFIG,
    kinds.HOST_DEVICE_NETWORK,
    kinds.HYPER_CONVERGED,
    kinds.IMAGE_STREAM,
    kinds.IP_POOL,
    kinds.IPOIB_NETWORK,
    kinds.MACHINE_CONFIG,
    kinds.MACHINE_CONFIG_POOL,
    kinds.MACVLAN_NETWORK,
    kinds.MODULE,
    kinds.NAMESPACE,
    kinds.NIC_CLUSTER_POLICY,
    kinds.NODE_FEATURE_DISCOVERY,
    kinds.NODE_FEATURE_RULE,
    kinds.NVIDIA_DRIVER,
    kinds.OPERATOR_GROUP,
    kinds.PROMETHEUS_RULE,
    kinds.REGISTRY_CONFIG,
    kinds.ROLE,
    kinds.ROLE_BINDING,
    kinds.SCC,
    kinds.SERVICE,
    kinds.SERVICE_ACCOUNT,
    kinds.SERVICE_MONITOR,
    kinds.SRIOV_IB_NETWORK,
    kinds.SRIOV_NETWORK,
    kinds.SRIOV_NODE_POLICY,
    kinds.SRIOV_OPERATOR_CONFIG,
    kinds.SUBSCRIPTION,
)
_VERBS = ["get", "list", "watch", "create", "update", "patch", "delete"]


def render(folder: Folder, namespace: str, instance: str) -> None:
    ordered = sorted(_KINDS, key=attrgetter("group", "plural"))
    rules = [
        {"apiGroups": [group], "resources": [kind.plural for kind in members], "verbs": _VERBS}
        for group, members in groupby(ordered, attrgetter("group"))
    ]
    # The drivers' and the reconciler's roles grant what the controller does not hold itself.
    roles = [kinds.CLUSTER_ROLE.plural, kinds.ROLE.plural]
    rules += [{"apiGroups": [kinds.ROLE.group], "resources": roles, "verbs": ["bind", "escalate"]}]
    name = f"gpu-gitops-{namespace}-{instance}"
    why = "Writes each kind that a spec can render. This amounts to cluster-admin."
    folder.add("clusterrole.yaml", why, manifest(kinds.CLUSTER_ROLE, name, "", {"rules": rules}))

    account = f"{instance}-argocd-application-controller"
    body = {
        "roleRef": {"apiGroup": kinds.ROLE.group, "kind": kinds.CLUSTER_ROLE.name, "name": name},
        "subjects": [{"kind": kinds.SERVICE_ACCOUNT.name, "name": account, "namespace": namespace}],
    }
    binding = manifest(kinds.CLUSTER_ROLE_BINDING, name, "", body)
    folder.add("clusterrolebinding.yaml", "Gives Argo CD's controller that role.", binding)
