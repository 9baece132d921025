"""What a spec can ask for and no example does, each from nothing to Ready."""

import pytest
import yaml

from tests.end_to_end.overlay import Overlay, check
from tests.lab.hardware import AMD, Device, Machine
from tests.lab.sites import A100_SXM_40GB, CONNECTX_6, MI210, MI300X, T4, Site

pytestmark = [pytest.mark.lab, pytest.mark.extended]

MI300X_VF = Device(AMD, MI300X.vf_id, MI300X.pci_class, MI300X.product)
FPGA = Device("10ee", "5004", "1200")
# A group, its one node's devices, and what that node ends up advertising.
AMD_GROUPS = {
    "inbox": (
        "gpu: {model: MI210, count: 1, driver: {source: inbox}}",
        [MI210],
        {"amd.com/gpu": 1},
    ),
    "guest": (
        "gpu: {model: MI300X, count: 2, guest: true, driver: {version: 30.20.1}}",
        [MI300X_VF] * 2,
        {"amd.com/gpu": 2},
    ),
    "whole": (
        """gpu: {model: MI210, count: 2, mode: pf-passthrough,
                 devicePlugin: {image: "registry.example.com/plugin:virtualization"}}""",
        [MI210] * 2,
        {"amd.com/gpu_pf": 2},
    ),
    "no-plugin": (
        """gpu: {model: MI300X, count: 2, mode: vf-passthrough, vfs: 4,
                 driver: {version: 9.3.0.K}, devicePlugin: {enabled: false}}""",
        [MI300X] * 2,
        {"amd.com/gpu_vf": 8},
    ),
    "fpga": (
        "hostDevices: {example.com/fpga: {id: '10ee:5004', count: 1}}",
        [FPGA],
        {"example.com/fpga": 1},
    ),
}
NVIDIA_GROUPS = {
    "sandbox": (
        "gpu: {model: T4, count: 1, mode: pf-passthrough}",
        [T4],
        {"nvidia.com/TU104GL_TESLA_T4": 1},
    ),
    "mig": (
        """gpu: {model: A100-SXM-40GB, count: 2,
                 mig: {layout: [{cards: [0], profiles: {1g.5gb: 2, 3g.20gb: 1}}]}}""",
        [A100_SXM_40GB] * 2,
        {"nvidia.com/gpu": 1, "nvidia.com/mig-1g.5gb": 2, "nvidia.com/mig-3g.20gb": 1},
    ),
    "shared": (
        """gpu: {model: T4, count: 1, timeSlicing: {replicas: 3, rename: true}},
           rdma: {shared: {ib: {interfaces: [ibp129s0]}}}""",
        [T4, *CONNECTX_6],
        {"nvidia.com/gpu.shared": 3, "rdma/ib": 63},
    ),
}
IPOIB = (
    "ib: {type: ipoib, interface: ibp129s0, namespace: default, range: 10.1.0.0/24, ipam: nv-ipam}"
)


@pytest.mark.parametrize(
    ("groups", "networks"), [(AMD_GROUPS, "{}"), (NVIDIA_GROUPS, IPOIB)], ids=["amd", "nvidia"]
)
def test_unlike_groups_converge_side_by_side(lab, tmp_path, groups, networks):
    overlay = Overlay(tmp_path, "kernel-module")
    overlay.spec["networks"] = yaml.safe_load(networks)
    overlay.spec["nodeGroups"] = {
        name: yaml.safe_load(f"{{nodes: [{name}], cpu: intel, {body}}}")
        for name, (body, _, _) in groups.items()
    }
    machines = [Machine(name, devices) for name, (_, devices, _) in groups.items()]
    objects = overlay.build()
    lab.start(Site("4.19.12", machines, has_virtualization=True)).converge(objects)

    advertised = {name: machine.boot.resources for name, machine in lab.machines.items()}
    assert advertised == {name: resources for name, (_, _, resources) in groups.items()}
    check(lab, overlay.path).assert_fine()
