"""Every scenario, by the heading under which the docs list it."""

from tests.constructed import amd_scenarios as amd
from tests.constructed import device_causes, general_causes
from tests.constructed import dra_scenarios as dra
from tests.constructed import driver_scenarios as drivers
from tests.constructed import health_scenarios as health
from tests.constructed import label_scenarios as labels
from tests.constructed import network_scenarios as networks
from tests.constructed import nvidia_scenarios as nvidia
from tests.constructed import operand_scenarios as operands
from tests.constructed import operator_scenarios as operators
from tests.constructed import passthrough_scenarios as passthrough
from tests.constructed import place_scenarios as places
from tests.constructed import platform_scenarios as platform
from tests.constructed import plugin_scenarios as plugins
from tests.constructed import sharing_scenarios as sharing
from tests.constructed import training_scenarios as training
from tests.constructed import vfio_scenarios as vfio

BY_AREA = {
    "Nodes and groups": platform.NODES,
    "Node health": health.NODES,
    "Cluster-wide statuses": health.STATUSES,
    "Machine configs": platform.MACHINE_CONFIGS,
    "Huge pages and the kubelet": training.HOSTS,
    "Hosted control planes": places.HOSTED,
    "Plain Kubernetes": places.CHARTS,
    "Operators and prerequisites": operators.OPERATORS,
    "Labels and selectors": labels.LABELS,
    "AMD drivers and kernel modules": amd.DRIVERS + drivers.KMM,
    "Operand pods": operands.OPERANDS + plugins.PLUGINS,
    "Counts": operands.COUNTS,
    "NVIDIA GPUs": nvidia.GPUS + drivers.NVIDIA_SETTINGS,
    "MPS": sharing.MPS,
    "DRA": dra.SCENARIOS,
    "RDMA": networks.RDMA,
    "SR-IOV": networks.SRIOV + training.RAILS,
    "AMD NICs": training.AMD_NICS,
    "Passthrough": passthrough.AMD_CARDS + vfio.BINDING + passthrough.OTHER_CARDS,
    "vGPU": sharing.VGPUS,
    "Kata": sharing.KATA,
    "Causes in pods, images and operators": general_causes.CAUSES,
    "Causes in drivers, plugins and devices": device_causes.CAUSES,
}
SCENARIOS = [scenario for scenarios in BY_AREA.values() for scenario in scenarios]
