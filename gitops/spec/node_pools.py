"""What the groups of a hosted cluster ask of each NodePool. Frozen: a change replaces nodes."""

from collections import defaultdict

from gitops.catalog import hosted
from gitops.contracts.expectations import NodePoolSettings
from gitops.kube.ignition import DEFAULT_MODE
from gitops.spec import hosts
from gitops.spec.fingerprints import fingerprint
from gitops.spec.hosts import HostNeeds
from gitops.spec.models.cluster import Cluster


def _settings(needs: list[HostNeeds]) -> NodePoolSettings | None:
    content, kept, kubelet = hosts.content_of(needs), hosts.kept_configs(needs), {}
    if stated := hosts.kubelet_of(needs):
        kubelet = stated.model_dump(exclude_none=True)
    if not (content.files or content.arguments or kept or kubelet):
        return None
    mark = fingerprint([content.as_spec(), kept, kubelet])
    # The prefix keeps a mark of digits from being read as a number.
    content.files[hosted.MARK_FILE] = f"{hosted.MARK_LABEL}=h{mark}\n", DEFAULT_MODE
    configs = dict(sorted((kept | {hosted.CONFIG_NAME: content.as_spec()}).items()))
    return NodePoolSettings(machine_configs=configs, kubelet=kubelet)


def node_pools(spec: Cluster) -> dict[str, NodePoolSettings]:
    """By name, those that have any settings. Empty unless the control plane is hosted."""
    needs: dict[str, list[HostNeeds]] = defaultdict(list)
    for name, group in spec.groups.items() if spec.openshift.is_hosted else ():
        # An absent group keeps its own file: a NodePool stalls if a ConfigMap of its is missing.
        if group.present or not group.pool:
            needs[hosts.pool_of(spec, name)].append(hosts.host_needs(spec, group))
    return {name: found for name in sorted(needs) if (found := _settings(needs[name]))}
