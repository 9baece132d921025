"""What the selectors and rules in manifests give away about a cluster's nodes."""

from collections.abc import Iterator

from gitops.catalog import amd, marks, nfd, nvidia, openshift, rdma
from gitops.kube.fields import items, mapping
from gitops.kube.objects import Key, key_of
from gitops.kube.selectors import example_labels, lacking
from gitops.plan.nodes.node import PlannedNode
from gitops.plan.revision import Revision
from gitops.stack.amd import partition_profiles
from gitops.stack.nfd import wanted_values
from gitops.stack.nvidia import mig_layouts, plugin_configs

# Any worker may hold a ConnectX card, so the worse case is that each does.
ANY_WORKER = {
    openshift.NODE_ROLE_PREFIX + openshift.WORKER_POOL: "",
    rdma.NFD_LABEL: "true",
    rdma.DRIVER_WAIT_LABEL: "false",
}
_NVIDIA_SETTINGS = (nvidia.MIG_RESOURCE_PREFIX, nvidia.MIG_CONFIG_LABEL, nvidia.PLUGIN_CONFIG_LABEL)
Labels = dict[str, str]


def operator_selectors(revision: Revision) -> Iterator[tuple[Key, Labels]]:
    gpu = {nvidia.NFD_LABELS[0]: "true"}
    for owners in (revision.device_configs, revision.modules, revision.sriov_policies):
        yield from ((key_of(owner.manifest), owner.selector) for owner in owners)
    yield from ((key_of(d.manifest), gpu | d.selector) for d in revision.nvidia_drivers)
    yield from ((key_of(policy.manifest), gpu) for policy in revision.cluster_policies)
    for nic in revision.nic_policies:
        required = mapping(nic.affinity, "requiredDuringSchedulingIgnoredDuringExecution")
        for term in items(required, "nodeSelectorTerms"):
            yield from ((key_of(nic.manifest), labels) for labels in example_labels(term))


def _profiles(revision: Revision) -> dict[tuple[tuple[str, str], ...], object]:
    """What a node gets by a label of its own, by all the labels that such a node has."""
    found: dict[tuple[tuple[str, str], ...], object] = {}
    gpu = (nvidia.NFD_LABELS[0], "true")
    for config in revision.device_configs:
        for name, profile in partition_profiles(revision.desired, config).items():
            found[*config.selector.items(), (amd.PARTITION_LABEL, name)] = profile
    for policy in revision.cluster_policies:
        for label, profiles in (
            (nvidia.MIG_CONFIG_LABEL, mig_layouts(revision.desired, policy)),
            (nvidia.PLUGIN_CONFIG_LABEL, plugin_configs(revision.desired, policy)),
        ):
            found |= {(gpu, (label, name)): profile for name, profile in profiles.items()}
        passthrough = (nvidia.WORKLOAD_LABEL, nvidia.VM_PASSTHROUGH)
        found[gpu, passthrough] = policy.workload(dict([passthrough]))
    return found


def edited_profiles(before: Revision, after: Revision) -> list[Labels]:
    """An admin may have labelled nodes for a profile, where nothing in Git does."""
    new = _profiles(after)
    return [dict(labels) for labels, was in _profiles(before).items() if new.get(labels) != was]


def rule_names(revision: Revision) -> Iterator[str]:
    for rule in revision.label_rules:
        for matcher in (rule.source, *items(rule.source, "matchAny")):
            for term in items(matcher, "matchFeatures"):
                yield from wanted_values(mapping(term, "matchExpressions").get("nodename"))


def implied(
    node: PlannedNode, revisions: tuple[Revision, Revision], selectors: list[tuple[Key, Labels]]
) -> Labels:
    """What else a node must carry, for the labels and resources that it has to be of any use."""
    found: Labels = {}
    if not node.hardware.devices:
        groups = (
            revision.groups[node.group] for revision in revisions if node.group in revision.groups
        )
        names = [*node.before, *node.after, *(name for g in groups for name in g.resources)]
        if any(name.startswith((nvidia.GPU_RESOURCE, *_NVIDIA_SETTINGS)) for name in names):
            found[nvidia.NFD_LABELS[0]] = "true"
        if any(name.startswith((amd.RESOURCE_PREFIX, amd.PARTITION_LABEL)) for name in names):
            found[amd.GPU_LABEL] = "true"
    for _, selector in selectors if node.name else ():
        missing = lacking(selector, node.before)
        held = selector.keys() - missing.keys() - ANY_WORKER.keys()
        of_hardware = {key for key in missing if key.startswith(nfd.LABEL_PREFIX)}
        is_singled_out = any(not key.startswith(nfd.LABEL_PREFIX) for key in held)
        if is_singled_out and of_hardware == missing.keys() and not node.hardware.devices:
            found |= missing
        elif marks.GROUP_LABEL in held:
            found |= {key: value for key, value in missing.items() if key not in of_hardware}
    return found
