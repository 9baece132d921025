"""Device plugins whose DaemonSet Git holds itself, where no operator runs them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gitops.catalog import vendors
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, strings, text
from gitops.kube.objects import name_of, namespace_of
from gitops.kube.selectors import Labels, affinity_admits, has_labels
from gitops.stack.components import Component, Placement, Stack
from gitops.stack.resources import Offer

_KUBELET_SOCKETS = "/var/lib/kubelet/device-plugins"
_PLUGIN_IMAGE = re.compile(r"device-?plugin|-dp\b")
# These run the plugin's image. Devices work without them.
_SIDE_JOBS = re.compile(r"feature-discovery|labeller")
_NOT_FOR_GPUS = re.compile(r"rdma|sriov|mellanox|network")


@dataclass(frozen=True)
class OwnPlugin(Placement):
    manifest: Obj
    name: str
    namespace: str
    selector: dict[str, str]
    affinity: Obj
    #: The PCI vendor of the GPUs that it serves. Empty where its names and images do not tell.
    vendor: str

    def reaches(self, node: str, labels: Labels) -> bool:
        return has_labels(self.selector, labels) and affinity_admits(self.affinity, node, labels)

    def advertises(self, resource: str) -> bool:
        """Whether it may: a DaemonSet does not say what its plugin registers."""
        if self.vendor:
            return vendors.BY_PCI_ID[self.vendor].is_gpu_resource(resource)
        return vendors.plugin_vendor(resource) is None

    def offer(self, stack: Stack, labels: Labels | None, pci_ids: Iterable[str] = ()) -> Offer:
        return Offer(alternative=self.advertises)

    def toleration_fields(self) -> Sequence[str]:
        return ("spec.template.spec.tolerations",)


def read_own_plugin(daemon_set: Obj) -> OwnPlugin | None:
    """The plugin that a DaemonSet runs, or None if it runs none."""
    pod = mapping(daemon_set, "spec", "template", "spec")
    images = " ".join(text(container, "image") for container in items(pod, "containers"))
    paths = (text(volume, "hostPath", "path").rstrip("/") for volume in items(pod, "volumes"))
    name = name_of(daemon_set)
    if not (_KUBELET_SOCKETS in paths or _PLUGIN_IMAGE.search(images)) or _SIDE_JOBS.search(name):
        return None
    # A mirror's image may name no vendor, and then the container's name or command does.
    programs = " ".join(
        word
        for container in items(pod, "containers")
        for word in (text(container, "name"), *strings(container, "command")[:1])
    )
    words = "" if _NOT_FOR_GPUS.search(f"{name} {images}") else f"{name} {images} {programs}"
    return OwnPlugin(
        manifest=daemon_set,
        name=name,
        namespace=namespace_of(daemon_set),
        selector=mapping(pod, "nodeSelector"),
        affinity=mapping(pod, "affinity", "nodeAffinity"),
        vendor=next(
            (v.pci_id for v in vendors.GPU_VENDORS if any(w in words for w in v.plugin_words)), ""
        ),
    )


COMPONENT = Component(operator=None, readers={kinds.DAEMON_SET: read_own_plugin})
