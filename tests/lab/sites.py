"""The hardware of each example cluster, by the name of its overlay."""

import copy
from dataclasses import dataclass

from tests.lab.hardware import AMD, MELLANOX, NVIDIA, RELEASES, UBUNTU, Device, Machine

MIG_40GB = (("1g.5gb", 7), ("1g.10gb", 4), ("2g.10gb", 3), ("3g.20gb", 2))
MIG_40GB += (("4g.20gb", 1), ("7g.40gb", 1))
MIG_80GB = (("1g.10gb", 7), ("1g.20gb", 4), ("2g.20gb", 3), ("3g.40gb", 2))
MIG_80GB += (("4g.40gb", 1), ("7g.80gb", 1))

MI210 = Device(AMD, "740f", "0380", "AMD_Instinct_MI210", vf_id="7410")
MI300X = Device(AMD, "74a1", "1200", "AMD_Instinct_MI300X_OAM", vf_id="74b5", partitionable=True)
T4 = Device(NVIDIA, "1eb8", "0302", "Tesla-T4")
A10 = Device(NVIDIA, "2236", "0302", "NVIDIA-A10", vf_id="2236", vgpu=("NVIDIA A10", 24))
L4 = Device(NVIDIA, "27b8", "0302", "NVIDIA-L4")
V100 = Device(NVIDIA, "1db6", "0302", "Tesla-V100-PCIE-32GB", open_modules=False)
A100_PCIE_40GB = Device(NVIDIA, "20f1", "0302", "NVIDIA-A100-PCIE-40GB", mig_slices=MIG_40GB)
A100_PCIE_80GB = Device(NVIDIA, "20b5", "0302", "NVIDIA-A100-80GB-PCIe", mig_slices=MIG_80GB)
A100_SXM_40GB = Device(NVIDIA, "20b0", "0302", "NVIDIA-A100-SXM4-40GB", mig_slices=MIG_40GB)
A100_SXM_80GB = Device(NVIDIA, "20b2", "0302", "NVIDIA-A100-SXM4-80GB", mig_slices=MIG_80GB)
H100_SXM = Device(NVIDIA, "2330", "0302", "NVIDIA-H100-80GB-HBM3", mig_slices=MIG_80GB)
L40S = Device(NVIDIA, "26b9", "0302", "NVIDIA-L40S")
H200_SXM = Device(NVIDIA, "2335", "0302", "NVIDIA-H200")
CONNECTX_6 = [
    Device(MELLANOX, "101b", "0207", vf_id="101c", interface="ibp129s0", link="IB"),
    Device(MELLANOX, "101d", "0200", vf_id="101e", interface="eno1np0"),
]
CONNECTX_7 = Device(MELLANOX, "1021", "0200", vf_id="101e", interface="eno5np0")
B200 = Device(NVIDIA, "2901", "0302", "NVIDIA-B200")
RAILS = [
    Device(MELLANOX, "1021", "0200", vf_id="101e", interface=f"enp{int(bus, 16)}s0np0", bus=bus)
    for bus in ("18", "40", "4f", "5e", "9a", "c0", "ce", "dc")
]

H100_TAINT = {"key": "nvidia.com/gpu.product", "value": H100_SXM.product, "effect": "NoSchedule"}
MASTER = Machine(
    "master-0",
    roles=("master", "control-plane"),
    taints=({"key": "node-role.kubernetes.io/master", "effect": "NoSchedule"},),
)


@dataclass
class Site:
    """An installed OpenShift cluster, before anything from Git is applied."""

    version: str
    machines: list
    has_registry: bool = True
    has_virtualization: bool = False
    namespaces: tuple = ()
    is_hosted: bool = False

    @property
    def release(self):
        return UBUNTU if self.version == UBUNTU.version else RELEASES[self.version]


def several(prefix, count, devices=(), **options):
    return [Machine(f"{prefix}-{index}", list(devices), **options) for index in range(count)]


SITES = {
    "amd-containers": Site(
        "4.19.12", [MASTER, *several("gpu", 2, [MI210] * 4)], has_registry=False
    ),
    "amd-vf": Site(
        "4.22.1",
        several("sno", 1, [MI300X] * 8, roles=("master", "control-plane", "worker")),
        has_virtualization=True,
    ),
    "dra": Site(
        "4.21.5", [MASTER, *several("h200", 2, [H200_SXM] * 8), *several("mi300x", 1, [MI300X] * 8)]
    ),
    "kernel-module": Site("4.19.12", [MASTER, *several("worker", 3)]),
    "nvidia-rdma": Site(
        "4.19.12",
        [
            MASTER,
            Machine("gpu-0", [A100_PCIE_80GB, *CONNECTX_6]),
            Machine("gpu-1", [A100_PCIE_40GB, *CONNECTX_6]),
        ],
    ),
    "reconciled": Site("4.19.12", [MASTER, *several("gpu", 2, [MI210] * 4)]),
    "t4-passthrough": Site(
        "4.18.24", [MASTER, *several("gpu", 1, [T4], cpu="amd")], has_virtualization=True
    ),
    "mixed": Site(
        "4.20.4",
        [
            MASTER,
            *several("mi300x", 4, [MI300X] * 8, roles=("worker", "mi300x")),
            *several("h100", 2, [*[H100_SXM] * 4, CONNECTX_7], taints=(H100_TAINT,)),
            *several("a100", 1, [A100_SXM_40GB] * 4),
            *several("v100", 2, [V100]),
        ],
        namespaces=("training",),
    ),
    "training": Site("4.20.4", [MASTER, *several("b200", 4, [*[B200] * 8, *RAILS])]),
}


def site(name):
    """A copy that the caller may change."""
    return copy.deepcopy(SITES[name])
