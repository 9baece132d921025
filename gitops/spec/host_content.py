"""The kernel arguments and files that host settings come to. Frozen: a change reboots fleets."""

from dataclasses import dataclass

from gitops.catalog import openshift, rdma
from gitops.kube.ignition import DEFAULT_MODE
from gitops.spec.hosts import HostNeeds

VFIO_FILE = "/etc/modprobe.d/vfio.conf"
_VFIO_MODULE = "vfio-pci"


@dataclass(frozen=True)
class HostContent:
    arguments: list[str]
    #: Text and mode, by path.
    files: dict[str, tuple[str, int]]


def derived_content(needs: list[HostNeeds]) -> HostContent:
    """All but the arguments and files that the groups give verbatim."""
    vendors = sorted({need.iommu for need in needs if need.iommu})
    blacklist = sorted({module for need in needs for module in need.blacklist})
    vfio_ids = sorted({pci_id for need in needs for pci_id in need.vfio_ids})
    loaded = {module for need in needs for module in need.host.load_modules}

    arguments = [openshift.IOMMU_ARGUMENTS[vendor] for vendor in vendors]
    if vendors:
        arguments.append("iommu=pt")
    # A file alone does not stop a module that the initramfs loads.
    arguments += [f"modprobe.blacklist={module}" for module in blacklist]
    if rdma.CONFLICTING_MODULE in blacklist:
        # This form bars every module of the name, so it is no use against an inbox amdgpu.
        arguments.append(f"module_blacklist={rdma.CONFLICTING_MODULE}")

    texts = {f"/etc/modprobe.d/{m}-blacklist.conf": f"blacklist {m}\n" for m in blacklist}
    if vfio_ids:
        options = [f"ids={','.join(vfio_ids)}", *sorted({o for n in needs for o in n.vfio_options})]
        texts[VFIO_FILE] = f"options {_VFIO_MODULE} {' '.join(options)}\n"
        loaded.add(_VFIO_MODULE)
    texts |= {f"/etc/modules-load.d/{module}.conf": f"{module}\n" for module in loaded}
    return HostContent(arguments, {path: (text, DEFAULT_MODE) for path, text in texts.items()})


def content_of(needs: list[HostNeeds]) -> HostContent:
    """What the groups of one pool need, together."""
    content = derived_content(needs)
    for need in needs:
        # A group's own order and repeats stay: `hugepages=` belongs to the size before it.
        earlier = set(content.arguments)
        content.arguments.extend(a for a in need.host.kernel_arguments if a not in earlier)
        content.files.update({p: (f.content, int(f.mode, 8)) for p, f in need.host.files.items()})
    return content
