"""Huge pages, kubelet settings, the pace of a pool, and the CPU's architecture."""

from collections.abc import Iterator

from gitops.catalog import cards, openshift
from gitops.spec import hosts
from gitops.spec.findings import SpecFinding, in_group, warning
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.groups import NodeGroup


def _huge_pages(name: str, group: NodeGroup) -> Iterator[SpecFinding]:
    if (pages := group.host.hugepages) is None:
        return
    path = in_group(name, "host", "hugepages")
    if pages.size not in (sizes := openshift.HUGE_PAGE_SIZES[group.architecture]):
        message = f"an x86 CPU has pages of {' and '.join(sizes)} alone"
        yield SpecFinding((*path, "size"), message, "for an Arm host, say cpu: arm")
    elif pages.size in openshift.SIZES_OF_64K_KERNEL:
        message = f"the default Arm kernel has no pages of {pages.size}, and reserves none"
        yield warning(
            (*path, "size"), message, "use 1G, or a MachineConfig's kernelType: 64k-pages"
        )
    names = {argument.partition("=")[0] for argument in pages.arguments}
    if twice := [a for a in group.host.kernel_arguments if a.partition("=")[0] in names]:
        yield SpecFinding(path, f"kernelArguments has {twice[0]} too", "keep one of the two")


def _pool(spec: Cluster, name: str, group: NodeGroup) -> Iterator[SpecFinding]:
    if hosts.has_own_pool(spec, group) or spec.openshift.is_hosted:
        return
    pool = hosts.pool_of(spec, name)
    if group.host.max_unavailable:
        message = f"is a setting of the group's own pool, and its nodes are in pool {pool}"
        yield SpecFinding(in_group(name, "host", "maxUnavailable"), message, "set it on that pool")
    if group.host.kubelet and pool not in openshift.BUILT_IN_POOLS:
        message = f"applies only if pool {pool} has the label {openshift.POOL_LABEL_PREFIX}{pool}"
        yield warning(in_group(name, "host", "kubelet"), message, "label the pool, if it lacks it")


def _rival_kubelets(spec: Cluster) -> Iterator[SpecFinding]:
    """A pool's nodes have one kubelet file, which each KubeletConfig writes whole."""
    first: dict[str, str] = {}
    for name, group in spec.present_groups.items():
        if group.host.kubelet:
            pool = hosts.pool_of(spec, name)
            other = first.setdefault(pool, name)
            if spec.groups[other].host.kubelet != group.host.kubelet:
                message = f"differs from group {other}, and pool {pool} holds both"
                yield SpecFinding(in_group(name, "host", "kubelet"), message, "make them alike")


def check(spec: Cluster) -> Iterator[SpecFinding]:
    yield from _rival_kubelets(spec)
    for name, group in spec.groups.items():
        yield from _huge_pages(name, group)
        yield from _pool(spec, name, group)
        model = group.gpu.card.name if group.gpu else ""
        if model in cards.WITH_ARM_CPU and group.cpu not in (None, "arm"):
            yield warning(in_group(name, "cpu"), f"a {model} has an Arm CPU", "say cpu: arm")
