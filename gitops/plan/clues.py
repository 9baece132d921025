"""What the selectors and rules in manifests give away about a cluster's nodes."""

from collections.abc import Iterator

from gitops.catalog import amd, marks, nfd, nvidia, openshift, rdma
from gitops.kube.fields import Obj, items, mapping, strings, text, text_map
from gitops.kube.objects import Key, key_of
from gitops.kube.selectors import lacking
from gitops.plan.nodes import Node
from gitops.plan.side import Side
from gitops.stack.amd import partition_profiles
from gitops.stack.label_rules import wanted_values
from gitops.stack.nvidia import mig_layouts, plugin_configs

# Any worker may hold a ConnectX card, so the worse case is that each does.
ANY_WORKER = {
    openshift.NODE_ROLE_PREFIX + openshift.WORKER_POOL: "",
    rdma.NFD_LABEL: "true",
    rdma.DRIVER_WAIT_LABEL: "false",
}
_NVIDIA_SETTINGS = (nvidia.MIG_RESOURCE_PREFIX, nvidia.MIG_CONFIG_LABEL, nvidia.PLUGIN_CONFIG_LABEL)
Labels = dict[str, str]


def witnesses(selector: Obj) -> Iterator[Labels]:
    """Labels on each side of every requirement that names values."""
    requirements = [
        (text(entry, "key"), text(entry, "operator"), strings(entry, "values") or [""])
        for entry in items(selector, "matchExpressions")
    ]
    base = text_map(selector, "matchLabels") | {
        key: values[0] for key, operator, values in requirements if operator in ("In", "Exists")
    }
    yield base
    yield from (base | {key: value} for key, _, values in requirements for value in values)


def operator_selectors(side: Side) -> Iterator[tuple[Key, Labels]]:
    gpu = {nvidia.NFD_LABELS[0]: "true"}
    for owners in (side.device_configs, side.modules, side.sriov_policies):
        yield from ((key_of(owner.manifest), owner.selector) for owner in owners)
    yield from ((key_of(d.manifest), gpu | d.selector) for d in side.nvidia_drivers)
    yield from ((key_of(policy.manifest), gpu) for policy in side.cluster_policies)
    for nic in side.nic_policies:
        required = mapping(nic.affinity, "requiredDuringSchedulingIgnoredDuringExecution")
        for term in items(required, "nodeSelectorTerms"):
            yield from ((key_of(nic.manifest), labels) for labels in witnesses(term))


def _profiles(side: Side) -> dict[tuple[tuple[str, str], ...], object]:
    """What a node gets by a label of its own, by all the labels that such a node has."""
    found: dict[tuple[tuple[str, str], ...], object] = {}
    gpu = (nvidia.NFD_LABELS[0], "true")
    for config in side.device_configs:
        for name, profile in partition_profiles(side.desired, config).items():
            found[*config.selector.items(), (amd.PARTITION_LABEL, name)] = profile
    for policy in side.cluster_policies:
        for label, profiles in (
            (nvidia.MIG_CONFIG_LABEL, mig_layouts(side.desired, policy)),
            (nvidia.PLUGIN_CONFIG_LABEL, plugin_configs(side.desired, policy)),
        ):
            found |= {(gpu, (label, name)): profile for name, profile in profiles.items()}
        passthrough = (nvidia.WORKLOAD_LABEL, nvidia.VM_PASSTHROUGH)
        found[gpu, passthrough] = policy.workload(dict([passthrough]))
    return found


def edited_profiles(before: Side, after: Side) -> list[Labels]:
    """An admin may have labelled nodes for a profile, where nothing in Git does."""
    new = _profiles(after)
    return [dict(labels) for labels, was in _profiles(before).items() if new.get(labels) != was]


def rule_names(side: Side) -> Iterator[str]:
    for rule in side.label_rules:
        for matcher in (rule.source, *items(rule.source, "matchAny")):
            for term in items(matcher, "matchFeatures"):
                yield from wanted_values(mapping(term, "matchExpressions").get("nodename"))


def implied(node: Node, sides: tuple[Side, Side], selectors: list[tuple[Key, Labels]]) -> Labels:
    """What else a node must carry, for the labels and resources that it has to be of any use."""
    found: Labels = {}
    if not node.hardware.devices:
        groups = (side.groups[node.group] for side in sides if node.group in side.groups)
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
