"""What a ClusterPolicy's vGPU device manager makes on a node, and under which names."""

import re
from typing import NamedTuple

from gitops.catalog import nvidia, vgpu
from gitops.kube.fields import Obj, items, mapping, text
from gitops.kube.selectors import Labels
from gitops.stack.desired import Desired
from gitops.stack.resources import Offer

_PLACE = ("spec", "vgpuDeviceManager", "config")


class VgpuConfig(NamedTuple):
    #: The value of the node's label, or the policy's default.
    name: str
    #: Empty for the operator's own.
    config_map: str
    #: All the configs of that ConfigMap, by name. Empty where Git does not hold it.
    own: Obj

    @property
    def stock_type(self) -> vgpu.VgpuType | None:
        return None if self.config_map else vgpu.BY_NAME.get(self.name)

    @property
    def types(self) -> list[str]:
        """Those that it may make. Empty where the manifests do not tell."""
        if self.stock_type:
            return [self.name]
        return sorted({t for e in items(self.own, self.name) for t in mapping(e, "vgpu-devices")})

    def offer(self) -> Offer | None:
        """None where its types are not known."""
        if not (types := self.types):
            return None
        entries = items(self.own, self.name)
        is_for_any_card = not any("device-filter" in entry for entry in entries)
        known = (vgpu.BY_NAME[name] for name in types if name in vgpu.BY_NAME and is_for_any_card)
        return Offer(
            frozenset(each.resource for each in known),
            lambda resource: any(vgpu.is_resource_of(name, resource) for name in types),
        )


def config_on(desired: Desired, policy: Obj, labels: Labels) -> VgpuConfig:
    stated = text(policy, *_PLACE, "name")
    config_map = "" if stated == nvidia.STOCK_VGPU_CONFIGS else stated
    name = labels.get(nvidia.VGPU_CONFIG_LABEL) or text(policy, *_PLACE, "default") or "default"
    document = desired.document(config_map, nvidia.LAYOUTS_KEY) if config_map else {}
    own = mapping(document, "vgpu-configs")
    return VgpuConfig(name, config_map, own)


def doubled_os_tag(version: str) -> str:
    """Why the manager's image would not be found under this version. Empty if it may be."""
    if found := re.search(r"-(rhcos|rhel)\d[\d.]*$", version):
        return f"its tag ends in {found[0]}, and the operator adds the nodes' OS once more"
    return ""
