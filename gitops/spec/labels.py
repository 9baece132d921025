"""The node labels by which operators find and configure a group, and who sets them.

A listed node gets its group's name as `gpu-gitops/group`. NFD cannot see a selector's labels, so
an unlisted node gets the id of its card, and the group's own selector narrows that down. What a
driver selects follows from its group alone: another group must never cost a node its driver.
"""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from gitops.catalog import amd, marks, nvidia, openshift, operators, releases
from gitops.kube import kinds
from gitops.spec import usage
from gitops.spec.driver_choices import has_driver_objects
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.groups import NodeGroup
from gitops.spec.resources import unshared_nvidia_resources

Labels = dict[str, str]


@dataclass(frozen=True)
class Labelling:
    #: What its DeviceConfig or NVIDIADriver selects.
    driver_selector: Labels
    #: What its Modules and SR-IOV policies select.
    member_selector: Labels
    by_rule: Labels
    by_admin: Labels
    #: All that its nodes must carry, beside the group's own selector.
    expected: Labels


def fingerprint(value: Any) -> str:
    """Part of a name that changes with the content, where operators notice only a new name."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]


def mig_config_name(gpu: Gpu) -> str:
    if gpu.mig is None:
        return nvidia.MIG_DISABLED
    if gpu.mig.profile:
        return f"all-{gpu.mig.profile}"
    layout = [(sorted(part.cards or ()), part.profiles) for part in gpu.mig.layout]
    return f"custom-{fingerprint([gpu.count, layout])}"


def plugin_config_name(gpu: Gpu) -> str:
    assert gpu.time_slicing
    name = f"time-slicing-{gpu.time_slicing.replicas}" + "-shared" * gpu.time_slicing.rename
    sliced = sorted(unshared_nvidia_resources(gpu))
    return name if sliced == [nvidia.GPU_RESOURCE] else f"{name}-{fingerprint(sliced)}"


def _settings(spec: Cluster, group: NodeGroup) -> Labels:
    """Labels that tell an operator what to do with a node."""
    gpu = group.gpu
    if gpu is None:
        return {}
    if gpu.card.vendor == "amd":
        return {amd.PARTITION_LABEL: gpu.partition} if gpu.partition and group.present else {}
    if gpu.bound_by_host or not group.present:
        # The operator takes every NVIDIA card in the cluster, unless told otherwise.
        there = operators.NVIDIA_GPU in usage.used_operators(spec)
        return {nvidia.OPERANDS_LABEL: "false"} if there else {}
    if gpu.passed_ids:
        return {nvidia.WORKLOAD_LABEL: nvidia.VM_PASSTHROUGH}
    labels = {nvidia.MIG_CONFIG_LABEL: mig_config_name(gpu)} if gpu.card.mig else {}
    return labels | (
        {nvidia.PLUGIN_CONFIG_LABEL: plugin_config_name(gpu)} if gpu.time_slicing else {}
    )


def _card_ids(group: NodeGroup) -> set[tuple[str, str]]:
    gpu = group.gpu
    return {(gpu.card.vendor, id_) for id_ in gpu.visible_ids} if gpu else set()


def rivals_of(spec: Cluster, name: str) -> list[str]:
    """The other selected groups that NFD cannot tell from this one, having the same card."""
    group = spec.node_groups[name]
    return [
        other_name
        for other_name, other in spec.groups.items()
        if other_name != name and group.selector and other.selector
        if _card_ids(group) & _card_ids(other)
    ]


def _identity(name: str, group: NodeGroup) -> Labels:
    needed, gpu = usage.operators_of(group), group.gpu
    has_driver = bool(needed & {operators.AMD_GPU, operators.NVIDIA_GPU})
    # The AMD operator's finalizer cleans up only the nodes that its DeviceConfig still selects.
    if not (group.present or operators.AMD_GPU in needed):
        return {}
    if group.nodes:
        is_selected = has_driver or group.kernel_modules or group.rdma.sriov
        return {marks.GROUP_LABEL: name} if is_selected else {}
    if not (has_driver and gpu and gpu.visible_ids and group.node_labels == "nfd"):
        return {}
    # The last id is the one that an MI250X shares with an MI250.
    return {marks.GROUP_LABEL: f"pci.{gpu.card.vendor_id}.{gpu.visible_ids[-1]}"}


def _contested(spec: Cluster, name: str, labels: Labels) -> set[str]:
    """The keys that a rule by PCI id would set wrongly on another group's nodes."""
    keys = set()
    own = _identity(name, spec.node_groups[name])
    for rival_name in rivals_of(spec, name):
        rival = spec.node_groups[rival_name]
        # A group's label does nothing on the nodes of one that has none.
        wanted = own | _identity(rival_name, rival) | _settings(spec, rival)
        if not rival.present:
            # On its way out, it still bears what it had.
            wanted |= _settings(spec, rival.model_copy(update={"state": "present"}))
        keys |= {key for key, value in labels.items() if wanted.get(key) != value}
    return keys


def on_rdma_nodes(spec: Cluster, group: NodeGroup) -> bool:
    """Whether the network operator's pods run on the group. SR-IOV waits for their driver."""
    doca = any(other.wants_doca for other in spec.present_groups.values())
    mellanox = any(functions.is_mellanox for functions in group.rdma.sriov.values())
    return group.present and (group.uses_network_operator or (doca and mellanox))


def driver_owners(spec: Cluster) -> dict[str, Labels]:
    """By group: the label that the operator fails to set on a node that is listed after it joined.

    Only for listed nodes: a rule by card would also claim those that a selector leaves out.
    """
    release = usage.release_of(spec, operators.NVIDIA_GPU).version
    if release < releases.NVIDIA_DRIVER_OWNERS or not has_driver_objects(spec):
        return {}
    return {
        name: {nvidia.DRIVER_OWNER_LABEL: owner}
        for name, gpu in usage.gpus_under(spec, operators.NVIDIA_GPU).items()
        if not (gpu.passed_ids or spec.omits(kinds.NVIDIA_DRIVER, name))
        if spec.node_groups[name].nodes and spec.node_groups[name].node_labels == "nfd"
        if len(owner := spec.name_of(kinds.NVIDIA_DRIVER, name)) <= openshift.MAX_LABEL_VALUE
    }


def labelling(spec: Cluster, name: str) -> Labelling:
    group = spec.node_groups[name]
    by_nfd = group.node_labels == "nfd"
    identity = _identity(name, group)
    labels = identity | _settings(spec, group)
    if group.nodes and on_rdma_nodes(spec, group):
        labels[marks.RDMA_LABEL] = "true"
    hardware = {}
    if group.gpu and group.gpu.card.vendor == "amd" and group.present and by_nfd:
        hardware = {amd.VF_LABEL if group.gpu.guest else amd.GPU_LABEL: "true"}
    selector = dict(sorted((group.selector or {}).items()))
    by_admin = _contested(spec, name, labels) if by_nfd else set(labels)
    return Labelling(
        driver_selector=selector | identity | hardware,
        member_selector=selector or identity,
        by_rule={key: value for key, value in labels.items() if key not in by_admin},
        by_admin={key: value for key, value in labels.items() if key in by_admin},
        expected=dict(sorted((labels | hardware).items())),
    )
