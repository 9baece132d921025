"""Machines: the devices that they hold, and what the kernel makes of them in this boot."""

import re
import uuid
from dataclasses import dataclass, field, replace

AMD, NVIDIA, MELLANOX = "1002", "10de", "15b3"
KUBELET_FILE = "/etc/kubernetes/kubelet.conf"
PAGE_BYTES = {"2M": 2**21, "1G": 2**30}


@dataclass(frozen=True)
class Release:
    version: str
    ostree: str
    kernel: str

    @property
    def minor(self):
        return int(self.version.split(".")[1])

    @property
    def os_image(self):
        core_os = f"Red Hat Enterprise Linux CoreOS {self.ostree} (Plow)"
        return core_os if self.ostree else "Ubuntu 24.04.2 LTS"

    @property
    def rhel(self):
        return ".".join(re.search(r"\.el(\d+)_(\d+)", self.kernel).groups())


RELEASES = {
    release.version: release
    for release in (
        Release("4.18.24", "418.94.202509100653-0", "5.14.0-427.87.1.el9_4.x86_64"),
        Release("4.18.26", "418.94.202510081222-0", "5.14.0-427.93.1.el9_4.x86_64"),
        Release("4.19.12", "9.6.20250916-0", "5.14.0-570.45.1.el9_6.x86_64"),
        Release("4.19.17", "9.6.20251015-1", "5.14.0-570.55.1.el9_6.x86_64"),
        Release("4.20.4", "9.6.20251113-0", "5.14.0-570.64.1.el9_6.x86_64"),
        Release("4.20.6", "9.6.20251205-0", "5.14.0-570.72.1.el9_6.x86_64"),
        Release("4.21.5", "9.6.20260303-1", "5.14.0-570.96.1.el9_6.x86_64"),
        Release("4.21.8", "9.6.20260324-0", "5.14.0-570.99.1.el9_6.x86_64"),
        Release("4.22.1", "9.8.20260610-0", "5.14.0-687.13.1.el9_8.x86_64"),
        Release("4.22.3", "9.8.20260701-0", "5.14.0-687.19.1.el9_8.x86_64"),
    )
}
#: Of a cluster that is no OpenShift.
UBUNTU = Release("1.34.0", "", "6.8.0-60-generic")


@dataclass(frozen=True)
class Device:
    """One PCI function."""

    vendor: str
    id: str
    pci_class: str
    product: str = ""
    vf_id: str | None = None
    partitionable: bool = False
    mig_slices: tuple[tuple[str, int], ...] = ()
    open_modules: bool = True
    # The start of its vGPU types' names, and its gigabytes.
    vgpu: tuple[str, int] = ("", 0)
    interface: str | None = None
    link: str = "ETH"
    parent: int | None = None
    bus: str | None = None


@dataclass
class Driver:
    """An out-of-tree module as it was loaded. Each load makes a new one."""

    image: str
    parameters: tuple = ()
    env: dict = field(default_factory=dict)
    firmware: str | None = None


@dataclass
class Boot:
    """Everything that a reboot forgets."""

    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    modules: set = field(default_factory=set)
    pod_modules: set = field(default_factory=set)
    drivers: dict = field(default_factory=dict)
    # Ids of the devices on vfio-pci: bound one by one, and claimed by the module's own `ids`.
    vfio: set = field(default_factory=set)
    vfio_claims: set = field(default_factory=set)
    vfs: dict = field(default_factory=dict)
    containers: dict = field(default_factory=dict)
    resources: dict = field(default_factory=dict)
    # By DRA driver: the devices of each registered plugin, and for how long one has been away.
    devices: dict = field(default_factory=dict)
    missed_steps: dict = field(default_factory=dict)
    # The mediated devices, by the name of their type. They go with the driver.
    vgpus: dict = field(default_factory=dict)
    # The MPS control daemon that runs, with the clients that it allows a card.
    mps: tuple | None = None
    is_ending: bool = False
    huge_pages: dict = field(default_factory=dict)
    rdma_mode: str = "shared"
    kubelet: str = "{}"


@dataclass
class Machine:
    name: str
    devices: list = field(default_factory=list)
    roles: tuple = ("worker",)
    taints: tuple = ()
    cpu: str = "intel"
    labels: dict = field(default_factory=dict)
    release: Release | None = None
    kernel_arguments: tuple = ()
    files: dict = field(default_factory=dict)
    firmware_vfs: dict = field(default_factory=dict)
    # What the SR-IOV daemon has put on the kernel's command line.
    rdma_mode: str = ""
    partition: tuple = ("SPX", "NPS1")
    mig: dict = field(default_factory=dict)
    boot: Boot = field(default_factory=Boot)
    reboots: int = 0
    # What is wrong with it: flags that the stand-ins know, and container name to waiting reason.
    faults: set = field(default_factory=set)
    failing: dict = field(default_factory=dict)

    @property
    def is_up(self):
        return "powered-off" not in self.faults

    @property
    def modules(self):
        return self.boot.modules | self.boot.pod_modules

    @property
    def has_iommu(self):
        """The kernel turns AMD's on by default, and Intel's only when told."""
        return self.cpu == "amd" or "intel_iommu=on" in self.kernel_arguments

    def functions(self, vendor=None):
        """Physical functions, then the virtual ones that exist now."""
        virtual = [
            replace(self.devices[index], id=self.devices[index].vf_id, vf_id=None, parent=index)
            for index, count in self.boot.vfs.items()
            if index < len(self.devices)
            for _ in range(count)
        ]
        return [d for d in self.devices + virtual if vendor in (None, d.vendor)]

    def address(self, device):
        """The PCI address of a physical function. None for a virtual one."""
        if device.parent is None:
            return f"0000:{device.bus or format(self.devices.index(device) + 16, '02x')}:00.0"
        return None

    def bind_vfio(self, vendor, ids):
        """Binds the devices that exist now. One that appears later is left with no driver."""
        self._load_vfio()
        if self.has_iommu:
            self.boot.vfio |= {(vendor, d.id) for d in self.functions(vendor) if d.id in ids}

    def unbind_vfio(self, vendor):
        self.boot.vfio = {pair for pair in self.boot.vfio if pair[0] != vendor}

    def on_vfio(self, vendor):
        bound = self.boot.vfio | self.boot.vfio_claims
        return [d for d in self.functions(vendor) if (d.vendor, d.id) in bound]

    def off_vfio(self, vendor):
        bound = self.on_vfio(vendor)
        return [d for d in self.functions(vendor) if d not in bound]

    def reboot(self):
        self.reboots += 1
        self.power_on()

    def power_on(self):
        self.boot = Boot(huge_pages=self._huge_pages(), rdma_mode=self.rdma_mode or "shared")
        self.boot.kubelet = self.files.get(KUBELET_FILE, "{}")
        early = self._words("/etc/modules-load.d/", r"^(\S+)", r"rd\.driver\.pre")
        self.boot.modules |= early
        if "vfio_pci" in early:
            self._load_vfio()
        denied = self._words(
            "/etc/modprobe.d/", r"^blacklist\s+(\S+)", r"modprobe\.blacklist|module_blacklist"
        )
        if self.off_vfio(AMD) and ("amdgpu" not in denied or "inbox-in-initramfs" in self.faults):
            self.boot.modules.add("amdgpu")
        if self.functions(MELLANOX):
            self.boot.modules |= {"mlx5_core", "mlx5_ib", "ib_core"}

    def _huge_pages(self):
        """By size. A kernel that cannot find the memory boots with what it got."""
        pages, size = {}, "2M"
        for called, _, value in (argument.partition("=") for argument in self.kernel_arguments):
            if called.endswith("hugepagesz"):
                size = value
            elif called == "hugepages":
                pages.setdefault(size, int(value) - ("memory-short" in self.faults))
        return pages

    def _load_vfio(self):
        self.boot.modules |= {"vfio", "vfio_pci"}
        options = r"^options\s+vfio[-_]pci\s.*?ids=(\S+)"
        pairs = self._words("/etc/modprobe.d/", options, r"vfio[-_]pci\.ids")
        if self.has_iommu:
            self.boot.vfio_claims = {tuple(pair.lower().split(":")[:2]) for pair in pairs}

    def _words(self, folder, line, argument):
        """The comma-separated values that files in `folder` and kernel arguments give."""
        text = "\n".join(content for path, content in self.files.items() if path.startswith(folder))
        found = re.findall(line, text, re.MULTILINE)
        found += re.findall(rf"(?:^| )(?:{argument})=(\S+)", " ".join(self.kernel_arguments))
        return {w.replace("-", "_") for item in found for w in item.split(",") if w[:1].isalnum()}
