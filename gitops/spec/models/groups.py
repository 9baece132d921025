"""A node group: its members, their hardware, and what their hosts need."""

import re
from itertools import zip_longest
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, model_validator

from gitops.catalog import openshift
from gitops.kube.fields import MalformedError
from gitops.spec.models import host_texts
from gitops.spec.models import values as v
from gitops.spec.models.drivers import KernelModule
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.networks import Rdma
from gitops.spec.models.tuning import HugePages, Kubelet, Share
from gitops.spec.models.values import ANY_CASE, DISTINCT, Model


def covers(tolerated: str, taint: str) -> bool:
    """A taint that is written with no value or no effect stands for any."""
    ours, theirs = (
        re.split("[=:]", t if "=" in t else t.replace(":", "=:")) for t in (tolerated, taint)
    )
    return all(part in ("", other) for part, other in zip_longest(ours, theirs, fillvalue=""))


def _mode(value: Any) -> Any:
    """Always octal, since 644 and 0644 mean the same to chmod."""
    digits = str(value).removeprefix("0o")
    if not re.fullmatch("0?[0-7]{3}", digits):
        raise v.invalid(f"{value!r} is not an octal mode such as 0644")
    if digits == "420":
        raise v.invalid("420 is how Ignition writes 0644", "write the mode in octal, as 0644")
    return digits.zfill(4)


def _encoded(config: dict[str, Any]) -> Any:
    try:
        return host_texts.encoded(config)
    except MalformedError as error:
        raise v.invalid(str(error)) from error


class HostFile(Model):
    content: str = Field(description="The file's text.")
    mode: Annotated[str, BeforeValidator(_mode), v.UNQUOTED] = Field(
        "0644", description="Permissions, in octal."
    )


class Host(Model):
    kernel_arguments: list[v.Parameter] = Field([], description="Added in this order.")
    blacklist_modules: list[v.ModuleName] = Field([], description="Modules kept from loading.")
    load_modules: list[v.ModuleName] = Field([], description="In-tree modules loaded at boot.")
    files: dict[v.AbsolutePath, HostFile] = Field({}, description="Files, by path.")
    machine_configs: dict[v.DottedName, Annotated[v.Verbatim, AfterValidator(_encoded)]] = Field(
        {},
        description="Existing MachineConfigs, kept verbatim: the `spec` of each, by its name. "
        "A file's `contents` may give `text`, with the start of its data URL as `source`.",
    )
    hugepages: HugePages | None = Field(None, description="Huge pages, which the verdict counts.")
    kubelet: Kubelet | None = Field(
        None, description="A KubeletConfig. On these nodes it replaces any that `worker` has."
    )
    max_unavailable: Share | None = Field(
        None, description="Nodes of its pool that update at once: a number or a percentage."
    )


class HostDevice(Model):
    id: v.PciPair = Field(description="Its `vendor:device` id, as `lspci -nn` prints it.")
    count: v.Count | None = Field(None, description="In each node. Absent passes any above zero.")


class NodeGroup(Model):
    nodes: Annotated[list[v.DottedName], DISTINCT] | None = Field(
        None, min_length=1, description="The group's nodes, by name."
    )
    selector: dict[v.LabelKey, v.LabelValue] | None = Field(
        None, min_length=1, description="Labels that select its nodes, instead of `nodes`."
    )
    min_nodes: NonNegativeInt = Field(1, description="The fewest nodes the selector may match.")
    state: Annotated[Literal["present", "absent"], ANY_CASE] = Field(
        "present", description="`absent` is the first step of removal."
    )
    pool: v.Name | None = Field(
        None,
        description="An existing MachineConfigPool. Absent gives the group its own. Under a "
        "hosted control plane, a name for the NodePool that groups share.",
    )
    own_pool: bool = Field(False, description="Give it a pool even with no host settings.")
    cpu: Annotated[Literal["intel", "amd", "arm"], ANY_CASE] | None = Field(
        None, description="The CPU's kind. It turns the IOMMU on, for passthrough and SR-IOV."
    )
    node_labels: Annotated[Literal["nfd", "admin"], ANY_CASE] = Field(
        "nfd", description="Who sets the labels by which operators select these nodes."
    )
    tolerate_taints: list[v.Taint] = Field(
        [], description="The nodes' taints, as `key=value:Effect`. Every operand tolerates them."
    )
    host: Host = Field(default_factory=Host.blank, description="Host settings. A change reboots.")
    gpu: Gpu | None = Field(None, description="The GPUs in each node.")
    rdma: Rdma = Field(default_factory=Rdma.blank, description="The NICs' driver and resources.")
    kernel_modules: dict[v.Name, KernelModule] = Field(
        {}, description="Out-of-tree kernel modules that KMM loads, by a name of your choice."
    )
    host_devices: dict[v.ResourceName, HostDevice] = Field(
        {}, description="Other PCI devices that go to VMs, by the name that VMs request."
    )

    @model_validator(mode="after")
    def _has_members(self) -> Self:
        if (self.nodes is None) == (self.selector is None):
            raise v.invalid("needs either nodes or a selector")
        return self

    @property
    def present(self) -> bool:
        return self.state == "present"

    @property
    def architecture(self) -> str:
        return openshift.ARM if self.cpu == "arm" else openshift.X86

    @property
    def describes_its_nodes(self) -> bool:
        """Whether it is more than `import` writes: host settings, or an object's own selector."""
        has_devices = (
            self.gpu or self.kernel_modules or self.host_devices or self.rdma != Rdma.blank()
        )
        is_counted = self.gpu and self.gpu.count
        return bool(has_devices and (self.nodes or self.node_labels == "nfd" or is_counted))

    @property
    def barring_taints(self) -> list[str]:
        """The taints that keep a pod without a toleration off the nodes."""
        return [taint for taint in self.tolerate_taints if not taint.endswith(":PreferNoSchedule")]

    @property
    def wants_doca(self) -> bool:
        return bool(self.rdma.driver or (self.gpu and "rdma" in self.gpu.gpu_direct))

    @property
    def uses_network_operator(self) -> bool:
        return bool(self.wants_doca or self.rdma.shared or self.rdma.host_device)
