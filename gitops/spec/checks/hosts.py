"""Host settings that cannot work, or that contradict those of another group on the same nodes."""

from collections.abc import Iterator
from itertools import combinations, product

from gitops.catalog import openshift, operators, sriov, vendors
from gitops.spec import hosts, usage
from gitops.spec.findings import SpecFinding, in_group, warning
from gitops.spec.hosts import content_of, derived_content
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.groups import NodeGroup
from gitops.stack.kernel_arguments import undone, winner_over
from gitops.stack.machine_configs import driver_conflicts


def _pool(
    spec: Cluster, name: str, group: NodeGroup, own_pools: dict[str, str]
) -> Iterator[SpecFinding]:
    if spec.openshift.is_all_masters and group.pool not in (None, openshift.MASTER_POOL):
        message = f"the nodes of a {spec.openshift.topology} cluster are always in pool master"
        yield SpecFinding(in_group(name, "pool"), message, "leave it out")
    for other_name, pool in own_pools.items() if group.pool else ():
        if group.pool == pool:
            message = f"is the own pool of group {other_name}, and selects only that group's nodes"
            yield SpecFinding(
                in_group(name, "pool"), message, "leave it out, or name an existing one"
            )
    if not hosts.has_own_pool(spec, group):
        return
    if (pool := hosts.pool_of(spec, name)) in openshift.BUILT_IN_POOLS:
        message = f"its own pool would replace OpenShift's pool {pool}"
        yield SpecFinding(in_group(name), message, f"rename the group, or say pool: {pool}")
    for key in group.selector or ():
        if vendors.is_transient_label(key):
            message = "a node that loses this label would leave its pool, and reboot twice"
            hint = "select by a label that an admin or a MachineSet sets, or name a pool"
            yield SpecFinding(in_group(name, "selector", key), message, hint, warning=spec.adopted)
        if key in openshift.CONTROL_PLANE_LABELS:
            message = "control plane nodes never join another pool"
            path = in_group(name, "selector", key)
            yield SpecFinding(path, message, "say pool: master", warning=spec.adopted)
    for index, node in enumerate(group.nodes or ()):
        if len(node) > openshift.MAX_LABEL_VALUE:
            message = "is too long for a hostname label, by which its pool selects it"
            yield SpecFinding(in_group(name, "nodes", index), message, "use a selector")


def _settings(spec: Cluster, name: str, group: NodeGroup) -> Iterator[SpecFinding]:
    needs, path = hosts.host_needs(spec, group), in_group(name, "host")
    stated = set(group.host.kernel_arguments) & set(openshift.IOMMU_ARGUMENTS.values())
    has_iommu = group.cpu or stated or group.host.machine_configs or spec.adopted
    if hosts.passes_through(group) and not has_iommu:
        message = "passthrough needs the IOMMU, whose kernel argument depends on the CPU"
        yield SpecFinding(in_group(name), message, "say cpu: intel or cpu: amd, or cpu: arm")
    derived = derived_content([needs])
    for file in group.host.files:
        if file in derived.files:
            yield SpecFinding(
                (*path, "files", file), "is written from other settings of this group"
            )
        elif any(other.startswith(f"{file}/") for other in (*group.host.files, *derived.files)):
            yield SpecFinding(
                (*path, "files", file), "is the folder of another file", "name a file"
            )
        elif openshift.READ_ONLY_PATH.match(file):
            message = "is read-only on CoreOS, so the nodes would go Degraded"
            yield warning((*path, "files", file), message, "use /etc, /var or /usr/local")
    arguments = content_of([needs]).arguments
    for argument in dict.fromkeys(arguments):
        if winner := winner_over(argument, arguments):
            is_derived = argument in derived.arguments
            whose = ", which the group's other settings give" if is_derived else ""
            message = f"{winner} overrides {argument}{whose}"
            yield warning((*path, "kernelArguments"), message, defect=undone(argument))
        elif sriov.strips(argument) and operators.SRIOV in usage.used_operators(spec):
            message = f"the SR-IOV daemon removes {argument} and reboots, which degrades the pool"
            hint = "say rdma.mode instead, which sets rdmaMode in a SriovNetworkPoolConfig"
            yield warning((*path, "kernelArguments"), message, hint, undone(argument))


def _name(argument: str) -> str:
    return argument.partition("=")[0]


def _disagreeing(first: list[str], second: list[str]) -> list[str]:
    """The names of the arguments that one list would take from the other."""
    lost = [
        argument
        for ours, theirs in ((first, second), (second, first))
        for argument in ours
        if not winner_over(argument, ours) and winner_over(argument, [*ours, *theirs])
    ]
    # A count belongs to the size before it, and merging drops a size that both groups give.
    for name in ("hugepages", "hugepagesz"):
        pages = [[a for a in each if a.startswith(f"{name}=")] for each in (first, second)]
        if all(pages) and pages[0] != pages[1]:
            lost.append(name)
    return sorted(
        {_name(argument).replace("-", "_"): _name(argument) for argument in lost}.values()
    )


def _undone_arguments(
    spec: Cluster, first: NodeGroup, second: NodeGroup
) -> Iterator[tuple[str, bool]]:
    """Each name, and whether it is refused. What an edition once rendered must still render."""
    lists = [content_of([hosts.host_needs(spec, group)]).arguments for group in (first, second)]
    for name in _disagreeing(*lists):
        is_in_both = name != "pci" and all(name in map(_name, arguments) for arguments in lists)
        yield name, is_in_both or spec.edition.refuses_undone_arguments


def _driver_conflicts(spec: Cluster, setter: NodeGroup, group: NodeGroup) -> Iterator[str]:
    """What one group's host settings break on the nodes of another, or on its own."""
    needs, gpu = hosts.host_needs(spec, setter), group.gpu
    is_driven = gpu and (gpu.mode.has_driver or gpu.vgpu_type)
    driven = [f"{gpu.card.vendor_id}:{i}" for i in gpu.visible_ids] if gpu and is_driven else []
    must_load = hosts.host_needs(spec, group).must_load
    return driver_conflicts(needs.blacklist, needs.vfio_ids, must_load, driven)


def _disagreements(
    spec: Cluster, first: NodeGroup, second: NodeGroup, one_pool: bool
) -> Iterator[str]:
    needs = hosts.host_needs(spec, first), hosts.host_needs(spec, second)
    if needs[0].iommu and needs[1].iommu and needs[0].iommu != needs[1].iommu:
        yield "the CPU's vendor"
    one, other = content_of([needs[0]]), content_of([needs[1]])
    for file in sorted(one.files.keys() & other.files.keys()):
        # One pool's derived files are merged. Across pools, one file hides the other.
        stated = file in first.host.files or file in second.host.files
        if one.files[file] != other.files[file] and (stated or not one_pool):
            yield f"file {file}"
    configs = first.host.machine_configs, second.host.machine_configs
    for name in sorted(configs[0].keys() & configs[1].keys()):
        if configs[0][name] != configs[1][name]:
            yield f"MachineConfig {name}"


def _contradictions(spec: Cluster) -> Iterator[SpecFinding]:
    groups = spec.present_groups
    pools = {name: hosts.pool_of(spec, name) for name in groups}

    def reaches(setter: str, name: str) -> bool:
        """A custom pool inherits all that `worker` has."""
        inherits = pools[setter] == openshift.WORKER_POOL and pools[name] != openshift.MASTER_POOL
        return (inherits and not spec.openshift.is_hosted) or pools[setter] == pools[name]

    apart = "" if spec.openshift.is_all_masters else "give each its own pool"
    setters = [name for name, group in groups.items() if hosts.host_needs(spec, group)]
    for setter, name in product(setters, groups):
        for harm in (
            _driver_conflicts(spec, groups[setter], groups[name]) if reaches(setter, name) else ()
        ):
            whose = (
                "" if setter == name else f" on group {name}, which pool {pools[setter]} reaches"
            )
            yield SpecFinding(in_group(setter), harm + whose, whose and apart)
    for first, second in combinations(setters, 2):
        if reaches(first, second) or reaches(second, first):
            pool = pools[first if reaches(first, second) else second]
            pair = spec, groups[first], groups[second]
            found = [
                (what, True, "") for what in _disagreements(*pair, pools[first] == pools[second])
            ]
            for name, is_refused in _undone_arguments(*pair):
                found.append((f"kernel argument {name}", is_refused, undone(name)))
            for what, is_refused, defect in found:
                message = f"contradicts group {first} about {what}, and pool {pool} reaches both"
                yield SpecFinding(in_group(second), message, apart, not is_refused, defect)


def check(spec: Cluster) -> Iterator[SpecFinding]:
    owners = (name for name, group in spec.groups.items() if hosts.has_own_pool(spec, group))
    own_pools = {name: hosts.pool_of(spec, name) for name in owners}
    for name, group in spec.groups.items():
        yield from _pool(spec, name, group, own_pools)
        yield from _settings(spec, name, group)
    # Adopted groups do not say which nodes, and so which pools, they share.
    if not spec.adopted:
        yield from _contradictions(spec)
