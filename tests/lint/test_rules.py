"""Each rule on manifests that break it, and on sound ones that look alike."""

import copy
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitops.catalog.nvidia import SANDBOX_OPERANDS
from gitops.lint import RULES, cross_check
from gitops.lint.manifest_set import MOST_PAIRS
from tests.lab.api import new
from tests.lint import objects as o
from tests.lint import sharing, training
from tests.support.any_values import VALUES, places

BY_DEVICE = o.discovery(deviceLabelFields=["vendor", "device"])
BY_VENDOR = o.discovery(deviceLabelFields=["vendor"], deviceClassWhitelist=["0200", "03"])
VF = ("1002:74B5", "amd.com/gpu_vf")
T4 = ("10DE:1EB8", "nvidia.com/TU104GL_TESLA_T4")
BOUND_T4 = o.machine_config(arguments=["vfio-pci.ids=10de:1eb8"])
VOLTA = o.expectations(resources={"nvidia.com/gpu": 1}, devices={"10de:1db1": 1})
MI210 = {o.NFD + "pci-1002_740f.present": "true"}
PULSE = {"devicePluginArguments": {"pulse": "2"}}
TWICE = '{"configList": [{"resourceName": "a"}, {"resourceName": "a"}]}'
KMM = "kernel-module-management"
DOCA = {"ofedDriver": {"version": "25.04"}}
PEERMEM = o.policy(driver={"rdma": {"enabled": True}})
NEWEST = o.IMAGE | {"version": "595.91.07"}
V100_BY_ID = {o.NFD + "pci-10de_1db6.present": "true"}
V100_BY_NAME = {"nvidia.com/gpu.product": "Tesla-V100-PCIE-32GB"}
B200 = o.expectations(resources={"nvidia.com/gpu": 8}, devices={"10de:2901": 8})
BUILD = {"dockerfileConfigMap": {"name": "a"}}
OWNER = "nvidia.com/gpu-operator.driver.owner"
NAMES_C = {"config": {"name": "c"}}
EXPORTING = o.device_config(spec={"metricsExporter": NAMES_C})
BESIDE_AMD = {"metadata": {"name": "c", "namespace": "openshift-amd-gpu"}}
SLICED = o.policy(devicePlugin={"config": {"name": "c", "default": "any"}})
SLICES = o.config_map("c", {"any": "version: v1"})
SRIOV = o.subscription("sriov-network-operator", "sriov")
LOADS = "/etc/modules-load.d/a.conf"
BLACKLISTS = o.machine_config(arguments=["modprobe.blacklist=b_c"])
NETNS = o.machine_config(arguments=["ib_core.netns_mode=0"])
POOL_CONFIG = training.mode()
AUTOMATIC = {"upgradePolicy": {"autoUpgrade": True}}
PER_GROUP = o.policy(driver={"useNvidiaDriverCRD": True})
REBOOTS = {"upgradePolicy": {"enable": True}}

AMD_DRA = {
    "devicePlugin": {"enableDevicePlugin": False},
    "draDriver": {"enable": True, "image": "rocm/dra:v1.0.0"},
}
RIVAL_GATES = {"DynamicMIG": True, "MPSSupport": True}
FAULTS = [
    ("nfd-blinds-operator", BY_DEVICE, o.policy()),
    ("nfd-blinds-operator", o.discovery(), o.nic_policy()),
    ("nfd-blinds-operator", o.discovery(deviceClassWhitelist=["12"]), o.policy()),
    ("nfd-blinds-operator", o.discovery(config="core: {labelSources: [cpu]}"), o.policy()),
    ("nfd-blinds-operator", BY_DEVICE, o.module("a", selector={o.NFD + "pci-1002.present": ""})),
    ("nfd-blinds-operator", o.discovery(), o.module("a", selector=MI210)),
    ("nfd-misses-infiniband", BY_VENDOR, o.nic_policy(port="ibp129s0")),
    ("label-without-rule", BY_VENDOR, o.device_config()),
    ("label-without-rule", BY_VENDOR, o.device_config(selector={o.NFD + "amd-gpus": "true"})),
    ("duplicate-singleton", BY_VENDOR, o.discovery("second")),
    ("duplicate-singleton", o.policy(), o.policy("second")),
    ("misplaced-object", o.nic_policy("mine")),
    ("misplaced-object", o.device_config(), o.subscription("amd-gpu-operator", "other")),
    ("number-for-text", o.vf_config(740)),
    ("number-for-text", o.feature_rule({}, vendor=[1002])),
    ("number-for-text", o.policy(driver={"version": 570.1})),
    ("number-for-text", o.device_config(selector={"gpu": True})),
    ("number-for-text", o.discovery(config="sources: {pci: {deviceClassWhitelist: [0200]}}")),
    ("number-for-text", o.feature_rule(o.AMD_LABEL, device=[740]), o.vf_config("74b5")),
    ("pci-id-form", o.feature_rule({}, vendor=["10DE"])),
    ("pci-id-form", o.feature_rule({}, device=["0x74a1"])),
    ("pci-id-form", o.vf_config("1002:74b5")),
    ("pci-id-form", o.permitted(("74b5", "a/b"))),
    ("pci-id-mismatch", o.vf_config("74a1")),
    ("pci-id-mismatch", o.vf_config("74b5"), o.feature_rule(o.AMD_LABEL, device=["740f"])),
    ("pci-id-mismatch", o.vf_config("74b5"), o.permitted(("1002:74A1", VF[1]))),
    ("pci-id-mismatch", o.vf_config("74b5"), o.permitted(("1003:74B5", VF[1]))),
    ("pci-id-mismatch", BOUND_T4, o.permitted(("10DE:2236", "a/b"), external=False)),
    ("pci-id-mismatch", o.permitted(("1002:74A1", VF[1]))),
    ("pci-id-mismatch", o.permitted((VF[0], "amd.com/gpu_pf"))),
    ("pci-id-mismatch", o.permitted((T4[0], VF[1]))),
    ("pci-id-mismatch", o.feature_rule({}, vendor=["10de"], device=["74a1"])),
    ("pci-id-mismatch", o.vf_config("74b5"), o.feature_rule(o.AMD_LABEL, device=["74a7"])),
    ("resource-name-mismatch", o.vf_config("74b5"), o.permitted((VF[0], "amd.com/gpu"))),
    ("resource-name-mismatch", o.sandboxed(), o.permitted((T4[0], "nvidia.com/TU104GL_Tesla_T4"))),
    ("resource-name-mismatch", o.sandboxed(), o.permitted((T4[0], "nvidia.com/GA102GL_A10"))),
    ("resource-name-mismatch", o.sriov_policy("a"), o.sriov_network("vf")),
    ("resource-name-mismatch", o.device_config(), o.expectations(resources={VF[1]: 8})),
    ("resource-name-mismatch", o.nic_policy(), o.expectations(resources={"rdma/eth": 63})),
    ("resource-name-mismatch", o.device_config(), o.permitted(VF)),
    ("resource-name-mismatch", o.policy(), o.expectations(resources={"nvidia.com/gpu.shared": 4})),
    ("resource-name-mismatch", o.policy(), o.expectations(resources={"nvidia.com/mig-1g.5gb": 7})),
    ("two-providers", o.vf_config("74b5"), o.permitted(VF, external=False)),
    ("two-providers", o.policy(), o.permitted((T4[0], "nvidia.com/gpu"), external=False)),
    ("two-providers", o.sandboxed(), o.permitted(T4, external=False)),
    ("pool-by-nfd-label", o.pool(nodes={"matchLabels": o.AMD_LABEL})),
    ("pool-by-nfd-label", o.pool(nodes=o.one_of("a/b", "c")), o.feature_rule({"a/b": "c"})),
    ("pool-by-nfd-label", o.pool(nodes=o.one_of("nvidia.com/gpu.product", "Tesla-T4"))),
    ("pool-by-nfd-label", o.pool(nodes=o.one_of("beta.amd.com/gpu.device-id", "74a1"))),
    ("pool-paused", o.pool(paused=False)),
    ("machine-config-unselected", o.machine_config(role="amd"), o.pool()),
    ("machine-config-unselected", o.machine_config(role="wroker")),
    ("machine-config-unselected", o.machine_config(role=None)),
    ("machine-config-unselected", o.machine_config(role="gpu"), o.expectations()),
    ("machine-config-overridden", o.with_file(), o.with_file("00", "gpu", "data:,b"), o.pool()),
    ("machine-config-overridden", o.with_file("a", "x"), o.with_file("b", "x", mode=384)),
    (
        "machine-config-overridden",
        o.machine_config("a", arguments=["intel_iommu=on"]),
        o.machine_config("b", arguments=["intel_iommu=off"]),
    ),
    ("bad-ignition", o.machine_config(ignition={"version": "3.9.0"})),
    ("bad-ignition", o.machine_config(ignition={})),
    ("bad-ignition", o.machine_config(storage={"file": []})),
    ("bad-ignition", o.machine_config(systemd={"units": [{"name": "vfio"}]})),
    ("bad-ignition", o.with_file(source="data:;base64,blacklist amdgpu")),
    ("bad-ignition", o.with_file(source="https://example.com/a")),
    ("bad-ignition", o.with_file(contents={"inline": "a"})),
    ("bad-ignition", o.with_file(path="etc/a")),
    ("bad-ignition", o.with_file(mode=644)),
    ("bad-ignition", o.machine_config(storage={"files": [{"path": "/a"}, {"path": "/a"}]})),
    ("install-only-ignition", o.with_file(append=[{"source": "data:,a"}])),
    ("install-only-ignition", o.machine_config(storage={"links": [{"path": "/a"}]})),
    ("install-only-ignition", o.machine_config(passwd={"users": [{"name": "admin"}]})),
    ("install-only-ignition", o.machine_config(kernelArguments={"shouldExist": ["a"]})),
    ("operator-owned-blacklist", o.device_config(blacklist=True)),
    ("operator-owned-blacklist", o.with_file(path="/etc/modprobe.d/blacklist-amdgpu.conf")),
    ("two-operator-groups", o.operator_group("a"), o.operator_group("a", name="second")),
    ("two-operator-groups", o.operator_group("openshift-operators")),
    ("no-operator-group", new("Namespace", "a"), o.subscription("nfd", "a")),
    ("install-mode", o.operator_group("a", "a"), o.subscription(KMM, "a")),
    ("install-mode", o.operator_group("a"), o.subscription("nfd", "a")),
    ("install-mode", o.subscription("nfd", "openshift-operators")),
    ("overlapping-selectors", o.pool("a", o.hosts("x", "y")), o.pool("b", o.hosts("y"))),
    ("overlapping-selectors", o.device_config(), o.device_config("b", o.AMD_LABEL | {"a": "b"})),
    ("overlapping-selectors", o.nvidia_driver("a"), o.nvidia_driver("b", nodeSelector={"a": "b"})),
    ("overlapping-selectors", o.sriov_policy("a", "ens1#0-3"), o.sriov_policy("b", "ens1#3-7")),
    ("second-loader", o.device_config(), o.module("amdgpu")),
    ("second-loader", o.vf_config("74b5"), o.module("gim", selector={"kubernetes.io/os": "linux"})),
    ("second-loader", o.device_config(enable=False), o.module("a", "gpu", "openshift-amd-gpu")),
    ("second-loader", o.module("a-b"), o.module("a_b", "second")),
    ("second-loader", o.policy(), o.module("nvidia")),
    ("second-loader", o.nic_policy(**DOCA), o.module("mlx5_core")),
    ("second-loader", o.device_config(), o.module("amdgpu", selector={"a": "b"})),
    ("ignored-field", o.policy(driver={"useOpenKernelModules": True})),
    ("ignored-field", o.policy(operator={"defaultRuntime": "containerd"})),
    ("ignored-field", o.policy(), o.nvidia_driver("a")),
    ("ignored-field", o.device_config(vfioConfig={"deviceIDs": ["74b5"]})),
    ("ignored-field", o.device_config(imageSign={"keySecret": {"name": "key"}})),
    ("ignored-field", o.policy(sandboxWorkloads={"defaultWorkload": "vm-passthrough"})),
    ("known-bad-version", o.nic_policy(version="v1.5.1")),
    ("known-bad-version", o.vf_config("74b5", version="")),
    ("known-bad-version", VOLTA, o.policy(driver=o.IMAGE | {"version": "595.91.07"})),
    ("known-bad-version", VOLTA, o.policy(driver={"kernelModuleType": "open"})),
    ("reported-bad-version", o.nic_policy(ofedDriver={"version": "25.01-0.6.0.0-0"})),
    ("reported-bad-version", o.policy(gds=o.IMAGE | {"enabled": True, "version": "2.20.5"})),
    ("no-device-plugin", o.device_config(spec={"devicePlugin": None})),
    ("peermem-without-doca", PEERMEM, o.nic_policy()),
    ("refused-by-operator", o.device_config(spec={"draDriver": {"enable": True}})),
    ("dra-cannot-work", o.gpu_cluster(), o.policy()),
    ("dra-cannot-work", o.gpu_cluster(), o.gpu_operator("v26.3")),
    ("dra-cannot-work", o.gpu_cluster(), o.expectations("4.20")),
    ("dra-cannot-work", o.gpu_cluster(), o.nvidia_driver("a", **o.IMAGE | {"version": "570.1"})),
    ("dra-cannot-work", o.gpu_cluster(), o.expectations(resources={"nvidia.com/gpu": 1})),
    ("dra-cannot-work", o.gpu_cluster(), o.new("ComputeDomain", "a", "jobs", spec={})),
    ("dra-cannot-work", o.device_config(spec=AMD_DRA), o.expectations("4.20")),
    ("dra-cannot-work", o.device_config(spec=AMD_DRA, version="31.40")),
    ("misplaced-object", o.gpu_cluster("dra")),
    ("ignored-field", o.gpu_cluster(daemonsets={"updateStrategy": "OnDelete"})),
    ("refused-by-operator", o.gpu_cluster(dra_driver={"featureGates": RIVAL_GATES})),
    ("refused-by-operator", o.device_config("a" * 25)),
    ("refused-by-operator", o.sriov_policy("a", resourceName="a-b")),
    ("refused-by-operator", o.sriov_policy("a", deviceType="vfio-pci", isRdma=True)),
    ("refused-by-operator", o.nic_policy(resource="a-b")),
    ("refused-by-operator", o.pool(nodes=o.hosts())),
    ("refused-by-operator", o.pool(machineConfigSelector=o.one_of(o.ROLE, "gpu"))),
    ("refused-by-operator", o.permitted(T4, ("10de:1eb8", "a/b"))),
    ("refused-by-operator", o.nvidia_driver("a", gds={"enabled": True}, usePrecompiled=True)),
    ("refused-by-operator", o.device_config(spec={"devicePlugin": PULSE})),
    ("refused-by-operator", o.nic_policy(rdmaSharedDevicePlugin={"config": TWICE})),
    ("malformed", o.discovery(config="sources: [")),
    ("malformed", o.nic_policy(rdmaSharedDevicePlugin={"config": '{"configList": '})),
    ("malformed", o.expectations(nodes=None)),
    ("malformed", o.pool(nodes="gpu"), o.machine_config(role="gpu")),
    ("known-bad-version", VOLTA, o.nvidia_driver("a", **o.IMAGE, version="595.91.07")),
    ("known-bad-version", o.nvidia_driver("a", **NEWEST, nodeSelector=V100_BY_ID)),
    ("known-bad-version", o.nvidia_driver("a", **NEWEST, nodeSelector=V100_BY_NAME)),
    ("known-bad-version", VOLTA, o.policy(), o.gpu_operator("v26.7")),
    ("unsupported", B200, o.policy(driver=o.IMAGE | {"version": "570.124.06"})),
    ("unsupported", o.sriov_policy("a", numVfs=200)),
    ("unsupported", o.expectations(openshift="4.17"), o.gpu_operator("v26.7")),
    ("unsupported", o.expectations("4.20", **o.amd_card("75a8")), o.device_config()),
    ("refused-by-operator", o.sriov_policy("a", numVfs=200, nicSelector={"vendor": "15b3"})),
    ("unsupported", o.sriov_policy("a", linkType="IB", deviceType="vfio-pci")),
    ("refused-by-operator", o.sriov_policy("a", "ens1#3")),
    ("refused-by-operator", o.policy(driver={"version": "580.105.08"})),
    ("refused-by-operator", o.policy(toolkit={"repository": "example.com"})),
    ("refused-by-operator", o.nvidia_driver("a", usePrecompiled=True, gdrcopy={"enabled": True})),
    ("refused-by-operator", o.module("a", name="a.b")),
    ("refused-by-operator", o.mapped(regexp="z{99999999999}")),
    ("refused-by-operator", o.mapped(regexp="(" * 5000)),
    ("refused-by-operator", o.mapped(regexp="^(?!rt).+")),
    ("refused-by-operator", o.mapped(sign={"filesToSign": ["/opt/a.ko"]})),
    ("refused-by-operator", o.mapped(build=BUILD, containerImage="a@sha256:0")),
    ("refused-by-operator", o.pool(nodes={"matchLabels": {"node-role.kubernetes.io/master": ""}})),
    ("refused-by-operator", o.pool(), o.expectations(pool="gpu")),
    ("refused-by-operator", o.nvidia_driver("a"), o.feature_rule({OWNER: "b"})),
    ("stale-build", o.mapped(build=BUILD)),
    ("overlapping-selectors", o.sriov_policy("a"), o.sriov_policy("b")),
    ("overlapping-selectors", o.sriov_policy("a", "e#0-1"), o.sriov_policy("b", "e#2-3", numVfs=4)),
    ("overlapping-selectors", o.whole_nics(a={"pciAddresses": ["1"]}, b=[{"pciAddresses": ["1"]}])),
    ("ignored-field", o.whole_nics(a={"pfNames": ["ens1"]})),
    ("card-mismatch", o.policy(), o.expectations(**o.mig_nodes("1eb8", "all-1g.5gb"))),
    ("card-mismatch", o.policy(), o.expectations(**o.mig_nodes("2330", "all-1g.5gb"))),
    ("card-mismatch", *o.own_mig({"1g.10gb": 7}), o.expectations(**o.mig_nodes("2330", "typo"))),
    ("card-mismatch", *o.own_mig({"1g.10gb": 8})),
    ("malformed", o.own_mig({})[0], o.config_map("mig", {"config.yaml": "a:\n  - b\n c"})),
    ("malformed", o.own_mig({})[0], o.config_map("mig", {"config.yml": "a: b"})),
    ("malformed", o.policy(devicePlugin=NAMES_C), o.config_map("c", {"any": "a: [b"})),
    ("malformed", EXPORTING, o.config_map("c", {"config.json": '{"a": 1,}'}) | BESIDE_AMD),
    ("missing-object", EXPORTING, o.config_map("c", {"config.json": "{}"})),
    ("missing-object", SLICED, SLICES, o.subscription("gpu-operator-certified", "other")),
    ("missing-object", SLICED, o.config_map("c", {"t4": "version: v1"})),
    ("missing-object", SRIOV, o.sriov_policy("a")),
    ("unsupported", o.device_config(version="6.4.0")),
    ("unsupported", new("NodeFeatureDiscovery", "a", "b", spec={"operand": {"image": "a:latest"}})),
    ("malformed", o.macvlan('{"type": "static",}')),
    ("bad-address", o.macvlan('{"type": "whereabouts", "range": "10.0.0.0/33"}')),
    ("bad-address", new("IPPool", "a", "b", spec={"subnet": "10.0.0.0/24", "gateway": "1.1.1.1"})),
    ("host-conflict", o.with_file("a", path=LOADS, source="data:,b-c"), BLACKLISTS),
    ("host-conflict", o.policy(), BOUND_T4, o.expectations(**o.mig_nodes("1eb8", "all-disabled"))),
    ("kernel-argument-undone", o.machine_config(arguments=["intel_iommu=on", "iommu=off"])),
    ("kernel-argument-undone", NETNS, o.sriov_policy("a")),
    ("no-iommu", o.permitted(T4), o.expectations(resources={T4[1]: 1}, devices={T4[0]: 1})),
    ("no-device-plugin", VOLTA, o.policy(devicePlugin={"enabled": False})),
    ("upgrade-not-as-stated", o.policy(driver=AUTOMATIC, sandboxWorkloads={"enabled": True})),
    ("upgrade-not-as-stated", o.nvidia_driver("a", **AUTOMATIC), o.gpu_operator("v26.3")),
    ("upgrade-not-as-stated", o.nvidia_driver("a"), PER_GROUP, o.gpu_operator("v26.7")),
    ("upgrade-not-as-stated", o.device_config(**REBOOTS, tolerations=[{"key": "gpu"}])),
    ("refused-by-operator", *o.registry_on_block_storage()),
    ("refused-by-operator", *o.registry_on_block_storage(rolloutStrategy="Recreate", replicas=2)),
    ("malformed", o.sriov_network("a") | {"spec": {"resourceName": "a", "metaPlugins": "{a}"}}),
    ("malformed", o.sriov_network("a") | {"spec": {"resourceName": "a", "capabilities": "{a}"}}),
    ("misspelt-kind", o.nic_policy() | {"apiVersion": "nvidia.com/v1"}),
    ("misspelt-kind", o.machine_config() | {"kind": "MACHINECONFIG"}),
    ("misspelt-kind", o.machine_config() | {"kind": "MachineConfigs"}),
    ("misspelt-kind", o.machine_config() | {"apiVersion": "v1"}),
    ("misspelt-kind", o.policy() | {"kind": "ClusterPolcy"}),
    ("misspelt-kind", o.policy() | {"apiVersion": "nvidia.io/v1"}),
]
SOUND = {
    "half an image of an operand that does not run": [
        o.policy(**{name: {"enabled": True, "version": "v1"} for name in SANDBOX_OPERANDS})
    ],
    "a ConfigMap beside its operator": [SLICED, SLICES, o.gpu_operator("v25.3")],
    "a ConfigMap whose operator is kept elsewhere": [SLICED, SLICES],
    "an SR-IOV policy whose operator is kept elsewhere": [o.sriov_policy("a")],
    "an NFD image by digest": [
        new("NodeFeatureDiscovery", "a", "b", spec={"operand": {"image": "a@sha256:1"}})
    ],
    "kinds of other projects": [
        o.policy() | {"apiVersion": "kyverno.io/v1"},
        o.device_config() | {"apiVersion": "amd.io/v1alpha1"},
        o.machine_config() | {"kind": "MachineConfigNode"},
        o.machine_config() | {"kind": "MachineOSConfig"},
        o.machine_config() | {"apiVersion": "config.openshift.io/v1", "kind": "Node"},
        o.machine_config() | {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role"},
    ],
    "a whole reference as the image": [o.policy(driver={"image": "example.com/driver@sha256:0"})],
    "a registry that runs alone": o.registry_on_block_storage(rolloutStrategy="Recreate"),
    "two meta plugins": [
        o.sriov_network("a") | {"spec": {"resourceName": "a", "metaPlugins": '{"a": 1}, {"b": 2}'}}
    ],
    "open modules as release 24.9 asks for them": [
        o.gpu_operator("v24.9"),
        o.policy(driver={"useOpenKernelModules": True}),
    ],
    "a precompiled branch": [B200, o.policy(driver=o.IMAGE | {"version": "570"})],
    "a newer card's driver": [VOLTA, o.nvidia_driver("a", **NEWEST, nodeSelector={"a": "b"})],
    "many VFs of Intel's": [o.sriov_policy("a", numVfs=200, nicSelector={"vendor": "8086"})],
    "a profile with media extensions": list(o.own_mig({"1g.10gb+me": 1})),
    "a channel newer than the catalogue": [o.expectations("4.22"), o.gpu_operator("v27.1")],
    "Go's own syntax": [o.mapped(regexp=r"^[[:digit:]]+\..*\z")],
    "an RDMA mode that the daemon keeps": [NETNS, o.sriov_policy("a"), POOL_CONFIG],
    "labels by device, with no NVIDIA": [BY_DEVICE],
    "NFD's default for GPUs": [o.discovery(), o.policy()],
    "a rule gives the label": [BY_DEVICE, o.policy(), o.feature_rule({"pci-10de.present": "true"})],
    "NFD is kept elsewhere": [o.policy(), o.nic_policy(), o.device_config()],
    "an id that survives as a number": [
        o.discovery(config="sources: {pci: {deviceClassWhitelist: [12]}}")
    ],
    "VFs, from label to VM": [
        o.feature_rule(o.AMD_LABEL, device=["74a1"]),
        o.vf_config("74b5"),
        o.permitted(VF),
        o.expectations(resources={VF[1]: 8}),
    ],
    "NVIDIA's sandbox plugin": [o.sandboxed(), o.permitted(T4)],
    "a second card that is bound elsewhere": [
        BOUND_T4,
        o.permitted(T4, ("10DE:2236", "a/b"), external=False),
    ],
    "a pool that is kept elsewhere": [o.machine_config(role="gpu")],
    "a pool that the expectations name": [
        o.machine_config(role="theirs"),
        o.pool(),
        o.expectations(pool="theirs"),
    ],
    "one file in two pools": [o.with_file("a", "master"), o.with_file("b", source="data:,b")],
    "one file in two encodings": [o.with_file("a"), o.with_file("b", source="data:;base64,YQ==")],
    "a selector that fits the label fields": [BY_DEVICE, o.module("a", selector=MI210)],
    "a pool by an admin's label": [o.pool(nodes=o.one_of("nvidia.com/gpu.workload.config", "a"))],
    "a card that the catalogue lacks": [
        o.feature_rule(o.AMD_LABEL, vendor=["1002"], device=["76a1"]),
        o.vf_config("76b1"),
        o.permitted(("1002:76B1", VF[1])),
    ],
    "loaders on other nodes": [
        o.device_config(selector=o.AMD_LABEL | {"a": "b"}),
        o.module("amdgpu", selector={"a": "c"}),
    ],
    "pools of other hosts": [o.pool("a"), o.pool("b")],
    "selectors that may be apart": [o.device_config(), o.device_config("b", {"a": "b"})],
    "a fallback driver": [o.nvidia_driver("a", default=True), o.nvidia_driver("b")],
    "ranges side by side": [o.sriov_policy("a", "ens1#0-3"), o.sriov_policy("b", "ens1#4-7")],
    "the only loader": [o.device_config(enable=False), o.module("amdgpu")],
    "a field that says what happens anyway": [o.policy(operator={"defaultRuntime": "crio"})],
    "DRA": [o.gpu_cluster(), o.nvidia_driver("a"), o.device_config(spec=AMD_DRA)],
    "a later plugin": [o.nic_policy(version="network-operator-v26.4.1", **DOCA), PEERMEM],
    "a network whose policy is elsewhere": [o.sriov_network("vf")],
    "groups left to the syncer": [o.operator_group(None), o.operator_group(None, name="b")],
}
FAULTS += training.FAULTS
HOSTED = o.new(
    "ConfigMap",
    "gpu-gitops-expectations",
    data={"expectations.yaml": "{cluster: a, topology: hosted}"},
)
FAULTS += [("not-when-hosted", HOSTED, o.pool())]
SOUND |= training.SOUND
FAULTS += sharing.FAULTS
SOUND |= sharing.SOUND


@pytest.mark.parametrize("row", FAULTS, ids=lambda row: row[0])
def test_a_fault_is_found_once_in_any_order(row):
    rule, *objects = row
    assert [finding.rule for finding in cross_check(objects)] == [rule]
    assert cross_check(objects[::-1]) == cross_check(objects)


@pytest.mark.parametrize("objects", SOUND.values(), ids=SOUND)
def test_sound_manifests_pass(objects):
    assert cross_check(objects) == []


def test_every_rule_has_a_case():
    assert {row[0] for row in FAULTS} == RULES.keys() - {"schema", "unknown-field"}


def test_objects_that_all_clash_are_each_reported_against_only_so_many():
    configs = [o.with_file(f"{n:02}", "worker", f"data:,{n}") for n in range(30)]
    findings = cross_check(configs)
    assert len({finding.object for finding in findings}) == len(configs) - 1
    *listed, last = (finding.message for finding in findings if finding.object.name == "00")
    assert len(listed) == MOST_PAIRS
    assert last == "21 overrides file /etc/a. Any further ones are not listed"


@pytest.mark.parametrize("api_version", ["nvidia.io/v1", "kyverno.io/v1"])
def test_an_unreadable_object_is_told_from_a_namesake_of_another_group(api_version):
    broken, namesake = o.policy(driver=[]), o.policy() | {"apiVersion": api_version}
    for objects in ([broken, namesake], [namesake, broken]):
        malformed = [f.object.group for f in cross_check(objects) if f.rule == "malformed"]
        assert malformed == ["nvidia.com"]


def test_the_config_that_loses_is_the_one_reported():
    (finding,) = cross_check([o.with_file(), o.with_file("00", "gpu", "data:,b"), o.pool()])
    assert (finding.object.name, finding.message) == ("99-gpu", "00 overrides file /etc/a")


@settings(max_examples=200)
@given(st.sampled_from(FAULTS), st.integers(0, 999), VALUES)
def test_a_value_of_any_type_gives_findings_and_no_crash(row, choice, value):
    objects = copy.deepcopy(row[1:])
    spots = [spot for obj in objects for spot in places(obj.get("spec"))]
    holder, key = spots[choice % len(spots)] if spots else ({}, "")
    holder[key] = value
    assert all(finding.message and finding.fix for finding in cross_check(objects))


def test_the_rules_load_no_schema_library():
    program = "import sys, gitops.lint; sys.exit('jsonschema_rs' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 0
