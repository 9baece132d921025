"""What OpenShift GitOps' application controller needs to write our kinds."""

from itertools import groupby
from operator import attrgetter

from gitops.kube import kinds
from gitops.render.delivery.folder import Folder
from gitops.render.parts import manifest
from gitops.stack.known_components import STACK_KINDS

# All that any spec renders: rights that followed this one would be gone when it is time to prune.
_KINDS = (
    *(k for k in STACK_KINDS if k not in (kinds.UPSTREAM_NODE_FEATURE_RULE, kinds.KUBEVIRT)),
    kinds.BUILD_CONFIG,
    kinds.CLUSTER_ROLE,
    kinds.CLUSTER_ROLE_BINDING,
    kinds.CONFIG_MAP,
    kinds.DEPLOYMENT,
    kinds.IMAGE_STREAM,
    kinds.MACHINE_CONFIG,
    kinds.MACHINE_CONFIG_POOL,
    kinds.NAMESPACE,
    kinds.OPERATOR_GROUP,
    kinds.PROMETHEUS_RULE,
    kinds.REGISTRY_CONFIG,
    kinds.ROLE,
    kinds.ROLE_BINDING,
    kinds.SCC,
    kinds.SERVICE,
    kinds.SERVICE_ACCOUNT,
    kinds.SERVICE_MONITOR,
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
