"""Passthrough: each device has one name, and each name one provider."""

from collections.abc import Iterator

from gitops.spec import hosts
from gitops.spec.findings import SpecFinding, in_group, warning
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.groups import covers
from gitops.spec.resources import Permit, permits_of, resources_of


def _virt_handler(spec: Cluster) -> Iterator[SpecFinding]:
    tolerated = hosts.virt_handler_taints(spec)
    for name, group in spec.present_groups.items():
        taints = group.barring_taints if hosts.passes_through(group) else []
        if left := [taint for taint in taints if not any(covers(t, taint) for t in tolerated)]:
            message = f"virt-handler does not tolerate {left[0]}, so no VM starts on these nodes"
            hint = (
                "add it to the HyperConverged's workloads.nodePlacement.tolerations, "
                "or to operators.virtualization.tolerateTaints"
            )
            yield warning(in_group(name, "tolerateTaints"), message, hint)


def check(spec: Cluster) -> Iterator[SpecFinding]:
    yield from _virt_handler(spec)
    groups = {
        name: group
        for name, group in spec.present_groups.items()
        if not (group.gpu and group.gpu.unknown_mig_profiles)
    }
    permits = [(name, permit) for name, group in groups.items() for permit in permits_of(group)]
    by_kubevirt = {permit.resource: name for name, permit in permits if not permit.external}
    first: dict[str, tuple[str, Permit]] = {}
    for name, permit in permits:
        other_name, other = first.setdefault(permit.pci_id or permit.mdev_name, (name, permit))
        if other != permit:
            message = (
                f"passes {permit.pci_id} through under another name or provider than {other_name}"
            )
            yield SpecFinding(in_group(name), message, "KubeVirt takes one entry for an id")
    for name, group in groups.items():
        own = {permit.resource for permit in permits_of(group) if not permit.external}
        for resource in sorted((resources_of(group).keys() - own) & by_kubevirt.keys()):
            message = f"KubeVirt would advertise {resource}, as the plugin of group {name} does"
            yield SpecFinding(
                in_group(by_kubevirt[resource]), message, "give it another resourceName"
            )
        gpu = group.gpu
        if gpu and group.host_devices:
            alone = resources_of(group.model_copy(update={"host_devices": {}}))
            for resource in sorted(alone.keys() & group.host_devices.keys()):
                path = in_group(name, "hostDevices", resource)
                yield SpecFinding(path, "is a name that the group advertises already")
        if gpu and gpu.resource_name and not gpu.mode.for_vms:
            message = "is for passthrough: a container plugin names its own resources"
            yield SpecFinding(in_group(name, "gpu", "resourceName"), message, "leave it out")
