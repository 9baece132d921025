"""One MachineConfig and KubeletConfig a pool, the groups' own pools, and the internal registry.

What goes into a MachineConfig is frozen, byte for byte: any change reboots every node that has it.
"""

from collections import defaultdict

from gitops.catalog import marks, openshift
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.render.parts import count_or_percent, given, one_of
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec import hosts
from gitops.spec.hosts import HostNeeds, content_of
from gitops.spec.models.tuning import Kubelet


def _pool_label(pool: str) -> dict[str, str]:
    return {openshift.POOL_LABEL_PREFIX + pool: ""}


def _kubelet_config(out: Rendering, identity: str, pool: str, kubelet: Kubelet) -> None:
    spec = {
        "machineConfigPoolSelector": {"matchLabels": _pool_label(pool)},
        "kubeletConfig": kubelet.model_dump(exclude_none=True),
    }
    why = f"The kubelet's settings in pool {pool}. A change reboots its nodes."
    out.add(kinds.KUBELET_CONFIG, identity, Wave.POOLS, why, {"spec": spec})


def _machine_configs(out: Rendering, identity: str, pool: str, needs: list[HostNeeds]) -> None:
    kubelet = hosts.kubelet_of(needs)
    # A KubeletConfig fails until its pool exists. The operator makes one reboot of all that comes
    # within five seconds, so the three share a wave.
    wave = Wave.POOLS if kubelet else Wave.MACHINE_CONFIGS

    def add(identity: str, why: str, spec: Obj, name: str = "") -> None:
        kind, role = kinds.MACHINE_CONFIG, {openshift.ROLE_LABEL: pool}
        out.add(kind, identity, wave, why, {"spec": spec}, name=name, labels=role)

    content = content_of(needs)
    if content.files or content.arguments:
        why = f"All host settings of pool {pool}, so that a change costs its nodes one reboot."
        add(identity, why, content.as_spec(), f"99-{identity}-gpu-gitops")
    for name, spec in sorted(hosts.kept_configs(needs).items()):
        add(name, f"Kept as it was, so that the nodes of pool {pool} do not reboot.", spec)
    if kubelet:
        _kubelet_config(out, identity, pool, kubelet)


def _pool(out: Rendering, name: str, pool: str) -> None:
    group = out.spec.node_groups[name]
    why = f"Gives the nodes of group {name}, and no others, its host settings."
    nodes: Obj = {"matchLabels": dict(sorted((group.selector or {}).items()))}
    if not group.present:
        # An empty list of hostnames would break the pool lookup of every node in the cluster.
        why = f"Group {name} is absent, so this selects no node. Delete it once it is empty."
        nodes = {"matchLabels": {marks.EMPTIED_LABEL: pool}}
    elif group.nodes:
        nodes = {"matchExpressions": [one_of(openshift.HOSTNAME_LABEL, group.nodes)]}
    roles = {"matchExpressions": [one_of(openshift.ROLE_LABEL, [openshift.WORKER_POOL, pool])]}
    spec: Obj = {"machineConfigSelector": roles, "nodeSelector": nodes}
    if group.host.max_unavailable:
        spec["maxUnavailable"] = count_or_percent(group.host.max_unavailable)
    labels = _pool_label(pool) if group.host.kubelet or out.spec.edition.labels_pools else {}
    out.add(kinds.MACHINE_CONFIG_POOL, name, Wave.POOLS, why, {"spec": spec}, labels=labels)


def _registry(out: Rendering) -> None:
    registry = out.spec.openshift.image_registry
    if registry is None:
        return
    spec: Obj = {"managementState": "Managed", "storage": {"emptyDir": {}}}
    if registry.storage == "pvc":
        spec["storage"] = {"pvc": given(claim=registry.claim)}
    if hosts.registry_runs_alone(out.spec):
        spec |= {"replicas": 1, "rolloutStrategy": "Recreate"}
    out.add(
        kinds.REGISTRY_CONFIG,
        openshift.REGISTRY_CONFIG_NAME,
        Wave.MACHINE_CONFIGS,
        "Turns on the internal registry, for built drivers. Only these fields are ours.",
        {"spec": spec},
        fixed_name=True,
    )


def render(out: Rendering) -> None:
    spec = out.spec
    shared: dict[str, list[HostNeeds]] = defaultdict(list)
    for name, group in () if spec.openshift.is_hosted else spec.groups.items():
        pool, needs = hosts.pool_of(spec, name), hosts.host_needs(spec, group)
        if hosts.has_own_pool(spec, group):
            # An absent group keeps its MachineConfig, or its nodes could reboot twice to leave.
            _machine_configs(out, name, pool, [needs])
            _pool(out, name, pool)
        elif needs and group.present:
            shared[pool].append(needs)
    for pool, all_needs in sorted(shared.items()):
        _machine_configs(out, pool, pool, all_needs)
    _registry(out)
