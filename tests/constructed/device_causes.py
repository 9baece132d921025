"""Causes that belong to one vendor's drivers and plugins, to SR-IOV or to KubeVirt."""

import json

from tests.constructed import changes as c
from tests.constructed import parts
from tests.constructed.clusters import (
    AMD,
    AMD_LABEL,
    BLACKLIST,
    NVIDIA,
    SRIOV,
    T4,
    amd_image,
)
from tests.constructed.parts import FEATURE, KERNEL, host_spec
from tests.constructed.table import BOTH, On
from tests.constructed.world import manifest, minutes_ago

nvidia, mig, amd, inbox = map(On, ("nvidia_rdma", "nvidia_mig", "amd_containers", "amd_inbox"))
split, vf, pf = map(On, ("amd_partitions", "amd_vf", "amd_pf"))
sriov, vfio = On("sriov"), On("vfio_passthrough")
POLICY, NICS = ("ClusterPolicy", "policy"), ("NicClusterPolicy", "nic-cluster-policy")
CONFIG, STATE = ("DeviceConfig", "cards"), ("SriovNetworkNodeState", "gpu-1")
PLUGIN, DRIVER, VALIDATOR = "nvidia-device-plugin-daemonset", "nvidia-driver", "operator-validator"
CTR, GPU = "nvidia-driver-ctr", "nvidia.com/gpu"
DRIVER_CRASHES = c.containers(DRIVER, c.crashing(CTR))
DOCA_CRASHES = c.containers("mofed", c.crashing("mofed-container"))
MIG_FAILED = c.label("nvidia.com/mig.config.state", "failed")
PARTITION_FAILED = c.label("dcm.amd.com/gpu-config-profile-state", "failure")
NO_PORTS = c.advertise("rdma/eth", 0)
PORT = {"name": "eno5", "pciAddress": "0000:01:00.0", "vendor": "8086", "deviceID": "159b"}
VFIO_FILE = {"/etc/modprobe.d/vfio.conf": "options vfio-pci ids=1002:74a1\n"}
UPGRADE = f"{GPU}-driver-upgrade-state"
POOL = ("IPPool", "addresses")
NO_BLOCK = c.put(*POOL, "status.allocations", [{"nodeName": "gpu-0"}])
R570 = [{"name": CTR, "image": "nvcr.io/nvidia/driver:570.124.06-rhel9"}]
VFS = [
    {"vfID": i, "pciAddress": f"0000:01:01.{i}", "driver": "iavf" if i else ""} for i in range(8)
]
TO_TEAM = [{"matchExpressions": [{"key": "team", "operator": "Exists"}]}]


def layout(name):
    return c.group(labels={"nvidia.com/mig.config": None}), c.label("nvidia.com/mig.config", name)


def config_map(owner, operand, namespace, **data):
    return (
        c.synced(manifest("ConfigMap", "own", namespace, data=data)),
        c.commit(*owner, f"spec.{operand}.config.name", "own"),
    )


def sharing(**more):
    slices = {"resources": [{"name": GPU, "replicas": 2}], **more}
    return config_map(
        POLICY, "devicePlugin", NVIDIA, two=json.dumps({"sharing": {"timeSlicing": slices}})
    )


def profiles(**by_name):
    listed = {
        name: {"profiles": [{"computePartition": "CPX", "memoryPartition": memory}]}
        for name, memory in by_name.items()
    }
    content = {"config.json": json.dumps({"gpu-config-profiles": listed})}
    return config_map(CONFIG, "configManager", AMD, **content)


def expecting(resource, count, instead_of):
    """gpu-0 has what the group now expects."""
    return (
        c.group(resources={instead_of: None} | {resource: count}),
        c.advertise(instead_of, 0, node="gpu-0"),
        c.advertise(resource, count, node="gpu-0"),
    )


def validator_says(words):
    return c.containers(
        VALIDATOR, c.waiting("main"), init=[c.crashing("toolkit-validation", words)]
    )


def doca_env(name):
    return c.commit(*NICS, "spec.ofedDriver.env", [{"name": name, "value": "true"}])


def sync_fails(error, **port):
    status = {"syncStatus": "Failed", "lastSyncError": error}
    return c.put(*STATE, "status", status | {"interfaces": [PORT | {"totalvfs": 16} | port]})


def with_nfd(*devices, modules=("vfio_pci",)):
    return lambda world: parts.discover(world, {}, devices, modules)


def on_gpu_1(name, namespace, status, labels=None):
    spec = {"nodeName": "gpu-1", "containers": [{"name": status["name"]}]}
    return c.store(
        manifest("Pod", name, namespace, labels, spec=spec, status={"containerStatuses": [status]})
    )


def handler(status):
    return on_gpu_1("virt-handler-x1", "openshift-cnv", status, {"kubevirt.io": "virt-handler"})


NVIDIA_GPUS = [
    nvidia.fault(
        "An HGX node's fabric manager is not up",
        "PodCrashing",
        validator_says("error code system not yet initialized"),
        cause="FabricManagerDown",
        says="fabricmanager.log",
    ),
    nvidia.fault(
        "A GPU's infoROM is corrupt",
        "PodCrashing",
        validator_says("WARNING: infoROM is corrupted at gpu 0000:0B:00.0"),
        cause="GpuFaulty",
        says="gpu 0000:0B:00.0",
    ),
    nvidia.fault(
        "The runtime's hook gets no answer from the driver",
        "PodCrashing",
        validator_says("initialization error: driver rpc error: timed out"),
        cause="DriverUnresponsive",
        says="NVRM",
    ),
    nvidia.fault(
        "No precompiled driver exists for a new kernel",
        "ImagePullFailed",
        c.commit(*POLICY, "spec.driver.usePrecompiled", True),
        c.put(
            "Pod",
            f"{DRIVER}-gpu-1",
            "spec.containers",
            [{"name": CTR, "image": f"d:580-{KERNEL}-rhel9"}],
        ),
        c.containers(DRIVER, c.waiting(CTR, "ErrImagePull", "manifest unknown")),
        cause="PrecompiledImageMissing",
        says="spec.driver.usePrecompiled",
    ),
    nvidia.fault(
        "The driver's branch has dropped the card",
        "PodCrashing",
        DRIVER_CRASHES,
        c.has_devices("10de:1db1", "15b3:101b"),
        c.put(
            "Pod",
            f"{DRIVER}-gpu-1",
            "spec.containers",
            [{"name": CTR, "image": "d:595.91.07-rhel9"}],
        ),
        cause="DriverUnfitForCard",
        says="580 is the last driver branch",
    ),
    nvidia.fault(
        "nouveau holds the cards",
        "PodCrashing",
        DRIVER_CRASHES,
        c.kernel_modules(nvidia=False, nouveau=True),
        cause="NouveauLoaded",
        says="modprobe.blacklist=nouveau",
    ),
    nvidia.wait(
        "nouveau is still loaded as the driver's pod starts",
        "DriverStarting",
        c.unready(DRIVER, minutes_ago(1)),
        c.kernel_modules(nvidia=False, nouveau=True),
    ),
    nvidia.fault(
        "The policy leaves the driver to a host that has none",
        "ModuleNotInKernel",
        c.commit(*POLICY, "spec.driver.enabled", False),
        c.kernel_modules(nvidia=False),
        cause="NvidiaDriverNotInstalled",
        says="spec.driver.enabled",
    ),
    mig.fault(
        "The driver waits for a DOCA that nothing installs",
        "DriverStarting",
        c.commit("NVIDIADriver", "new", "spec.rdma.enabled", True),
        *(
            c.containers(DRIVER, c.waiting(CTR), init=[c.running("k8s-driver-manager")], node=n)
            for n in BOTH
        ),
        nodes=BOTH,
        cause="WaitsForDoca",
        says="spec.rdma.enabled of NVIDIADriver new",
    ),
    nvidia.fault(
        "nvidia-peermem finds no DOCA on the host",
        "PodCrashing",
        c.commit(*POLICY, "spec.driver.rdma.useHostMofed", True),
        c.containers(DRIVER, c.crashing("nvidia-peermem-ctr")),
        cause="PeermemWithoutHostDoca",
        says="useHostMofed",
    ),
    nvidia.fault(
        "The driver does not compile",
        "PodCrashing",
        c.containers(DRIVER, c.crashing(CTR), c.crashing("openshift-driver-toolkit-ctr")),
        cause="DriverDoesNotCompile",
        says="-c openshift-driver-toolkit-ctr",
    ),
    nvidia.fault(
        "The previous driver cannot be unloaded",
        "PodCrashing",
        c.containers(DRIVER, c.waiting(CTR), init=[c.crashing("k8s-driver-manager")]),
        cause="OldDriverInUse",
        says="is still loaded",
    ),
    nvidia.fault(
        "An operand stays paused after an upgrade",
        "PodMissing",
        c.put(
            "DaemonSet",
            PLUGIN,
            "spec.template.spec.nodeSelector",
            {f"{GPU}.deploy.device-plugin": "true"},
        ),
        c.label(f"{GPU}.deploy.device-plugin", "true", "gpu-0"),
        c.label(f"{GPU}.deploy.device-plugin", "paused-for-driver-upgrade"),
        cause="OperandLeftPaused",
        says=f"--overwrite {GPU}.deploy.device-plugin=true",
    ),
    mig.fault(
        "A node asks for a MIG layout that is not in the ConfigMap",
        "LayoutFailed",
        *layout("mine"),
        MIG_FAILED,
        *config_map(
            POLICY, "migManager", NVIDIA, **{"config.yaml": "mig-configs: {all-1g.10gb: []}"}
        ),
        cause="MigLayoutUnknown",
        says="ConfigMap own has all-1g.10gb",
    ),
    mig.fault(
        "A card with no MIG is labelled for it",
        "LayoutFailed",
        MIG_FAILED,
        c.label("nvidia.com/mig.capable", "false"),
        cause="CardHasNoMig",
        says="mig.capable=false",
    ),
    mig.fault(
        "A 40 GB card's MIG profile is asked of an 80 GB card",
        "LayoutFailed",
        *layout("all-1g.5gb"),
        MIG_FAILED,
        cause="MigProfileOfOtherCard",
        says="has no profile 1g.5gb, only 1g.10gb",
    ),
    mig.fault(
        "A balanced layout meets the single strategy",
        "LayoutFailed",
        *layout("all-balanced"),
        c.label(f"{GPU}.product", "A100-MIG-INVALID"),
        cause="MigStrategyMismatch",
        says="spec.mig.strategy of ClusterPolicy policy to mixed",
    ),
    nvidia.fault(
        "A node's label picks a plugin config that is not there",
        "PodCrashing",
        *sharing(),
        c.label("nvidia.com/device-plugin.config", "four"),
        c.containers(PLUGIN, c.waiting("main"), init=[c.crashing("config-manager-init")]),
        cause="PluginConfigKeyUnknown",
        says="picks four, and ConfigMap own has two",
    ),
    nvidia.fault(
        "Nothing picks the time slicing config",
        "CountMismatch",
        *sharing(),
        *expecting(GPU, 8, GPU),
        cause="PluginConfigNotPicked",
        says="spec.devicePlugin.config.default",
    ),
    nvidia.fault(
        "Time slicing renames the resource",
        "NotAdvertised",
        *sharing(renameByDefault=True),
        c.label("nvidia.com/device-plugin.config", "two"),
        c.advertise(GPU, 0),
        c.advertise(f"{GPU}.shared", 8),
        cause="SharingRenamesResource",
        says="renameByDefault is true",
    ),
    nvidia.fault(
        "The policy turns the toolkit off",
        "PodNotReady",
        c.commit(*POLICY, "spec.toolkit.enabled", False),
        c.containers(PLUGIN, c.waiting("main"), init=[c.running("toolkit-validation")]),
        cause="ToolkitTurnedOff",
        says="spec.toolkit.enabled",
    ),
    nvidia.fault(
        "The validator's CUDA pod fails",
        "PodNotReady",
        c.containers(VALIDATOR, c.waiting("main"), init=[c.running("cuda-validation")]),
        on_gpu_1("nvidia-cuda-validator-x1", NVIDIA, c.crashing("cuda-validation")),
        cause="TestWorkloadFails",
        says="logs nvidia-cuda-validator-x1 -c cuda-validation",
    ),
    nvidia.fault(
        "An Xid takes a GPU out of use",
        "CountMismatch",
        c.advertise(GPU, 3, 4),
        cause="GpuMarkedUnhealthy",
        says="Xid",
    ),
    mig.fault(
        "The MIG manager stops with the operands paused",
        "LayoutPending",
        c.label("nvidia.com/mig.config.state", "pending"),
        c.label(f"{GPU}.deploy.device-plugin", "paused-for-mig-change"),
        cause="MigManagerGaveUp",
        says="delete pod nvidia-mig-manager-gpu-1",
    ),
    mig.fault(
        "A VM's MIG mode cannot change without a reboot",
        "LayoutFailed",
        MIG_FAILED,
        c.label(f"{FEATURE}cpu-cpuid.HYPERVISOR", "true"),
        cause="MigNeedsReboot",
        says="WITH_REBOOT",
    ),
    mig.fault(
        "An R570 driver holds pods up beside MIG",
        "PodNotReady",
        c.commit("NVIDIADriver", "new", "spec.version", "570.124.06"),
        c.operand_template(DRIVER, **R570[0]),
        *(c.put("Pod", f"{DRIVER}-{node}", "spec.containers", R570) for node in BOTH),
        c.containers(VALIDATOR, c.waiting("main"), init=[c.running("plugin-validation")]),
        cause="DriverBreaksMig",
        says="570.172.08",
    ),
    nvidia.fault(
        "A validation waits, and nothing shows why",
        "PodNotReady",
        c.containers(VALIDATOR, c.waiting("main"), init=[c.running("plugin-validation")]),
        says="logs nvidia-operator-validator-gpu-1 -c plugin-validation",
    ),
    nvidia.fault(
        "A GPU node runs RHEL",
        "PodMissing",
        c.put("Node", "gpu-1", "status.nodeInfo.osImage", "Red Hat Enterprise Linux 8.10"),
        c.label(f"{FEATURE}system-os_release.OSTREE_VERSION", None),
        c.delete("Pod", f"{DRIVER}-gpu-1"),
        cause="NodeIsNotCoreOs",
        says="Linux 8.10",
    ),
    nvidia.fault(
        "The driver manager's container cannot be made",
        "PodCrashing",
        c.containers(
            DRIVER,
            c.waiting(CTR),
            init=[
                c.waiting("k8s-driver-manager", "CreateContainerConfigError", "cannot find volume")
            ],
        ),
        cause="ContainerCannotStart",
        says="describe pod nvidia-driver-gpu-1",
    ),
    nvidia.fault(
        "The driver's certConfig is not there",
        "OperandMissing",
        c.commit(*POLICY, "spec.driver.certConfig.name", "certs"),
        c.delete("DaemonSet", DRIVER),
        nodes=BOTH,
        cause="ConfigMapMissing",
        says="ConfigMap certs is not in",
    ),
    mig.fault(
        "An NVIDIADriver's selector misses by a letter",
        "NoDriverSelectsNode",
        c.label("example.com/driver", "New"),
        cause="SelectorNearMiss",
        says="the node has example.com/driver=New",
    ),
    nvidia.fault(
        "An upgrade cannot evict the GPU pods",
        "OperatorAtWork",
        c.cordon(),
        c.label(UPGRADE, "pod-deletion-required"),
        cause="UpgradeStalled",
        says="cannot evict",
    ),
]

AMD_GPUS = [
    inbox.fault(
        "A VM sees only virtual functions",
        "LabelMissing",
        c.label(AMD_LABEL, None),
        c.label(f"{FEATURE}amd-vgpu", "true"),
        cause="GuestSeesOnlyVfs",
        says="1002:74b5",
    ),
    inbox.fault(
        "The DeviceConfig leaves the driver to a host that has none",
        "ModuleNotInKernel",
        c.kernel_modules(amdgpu=False),
        cause="AmdDriverNotInstalled",
        says="spec.driver.enable",
    ),
    amd.fault(
        "The kernel's own amdgpu got there first",
        "ModuleNotLoaded",
        c.rebooted(),
        c.kernel_modules(amdkcl=False),
        cause="InboxDriverFirst",
        says="in spite of its blacklist",
    ),
    amd.fault(
        "The driver's version has a .0 too many",
        "BuildFailed",
        c.commit(*CONFIG, "spec.driver.version", "6.4.0"),
        c.put(
            "Module",
            "cards",
            "spec.moduleLoader.container.kernelMappings",
            [{"literal": KERNEL, "containerImage": amd_image("6.4.0")}],
        ),
        c.store(
            manifest(
                "ModuleBuildSignConfig",
                "cards",
                AMD,
                status={"images": [{"image": amd_image("6.4.0"), "status": "Failure"}]},
            )
        ),
        nodes=BOTH,
        cause="DriverVersionUnpublished",
        says="6.4.0 as 6.4. lint finds [unsupported] at spec.driver.version",
    ),
    amd.fault(
        "Git names no driver version, and the operator's default does not build",
        "BuildFailed",
        c.commit(*CONFIG, "spec.driver", {"enable": True, "version": None}),
        c.put(
            "Module",
            "cards",
            "spec.moduleLoader.container.kernelMappings",
            [{"literal": KERNEL, "containerImage": amd_image("6.2.2")}],
        ),
        c.store(
            manifest(
                "ModuleBuildSignConfig",
                "cards",
                AMD,
                status={"images": [{"image": amd_image("6.2.2"), "status": "Failure"}]},
            )
        ),
        nodes=BOTH,
        cause="DriverVersionNotStated",
        says="Set spec.driver.version",
    ),
    vf.fault(
        "GIM makes no virtual functions",
        "VfioNotBound",
        c.has_devices("1002:74a1"),
        cause="GimMadeNoVfs",
        says="Enable SR-IOV",
    ),
    pf.fault(
        "The DeviceConfig binds another card's id",
        "VfioNotBound",
        c.has_devices("1002:740f"),
        cause="VfioIdsOfOtherCard",
        says="binds 1002:74a1, and the node has 1002:740f",
    ),
    split.fault(
        "A node asks for a partition profile that is not there",
        "LayoutFailed",
        *profiles(spx="NPS1"),
        PARTITION_FAILED,
        cause="PartitionProfileUnknown",
        says="ConfigMap own has spx",
    ),
    split.fault(
        "The card does not have the profile's partition",
        "LayoutFailed",
        *profiles(cpx="NPS2"),
        PARTITION_FAILED,
        cause="PartitionOfOtherCard",
        says="cpx-nps2, and MI300X has",
    ),
    split.fault(
        "The plugin outlives a change of partition",
        "CountMismatch",
        c.commit(*CONFIG, "spec.devicePlugin.devicePluginTolerations", [{"operator": "Exists"}]),
        c.advertise("amd.com/gpu", 1),
        cause="PluginOutlivedPartition",
        says="delete pod cards-device-plugin-gpu-1",
    ),
    split.fault(
        "A partition's name is expected of the single strategy",
        "NothingProvides",
        c.group(resources={"amd.com/gpu": None, "amd.com/cpx_nps4": 8}),
        nodes=BOTH,
        cause="NamingStrategyMismatch",
        says="resource_naming_strategy of DeviceConfig",
    ),
    amd.fault(
        "The plugin started before the driver",
        "NotAdvertised",
        c.advertise("amd.com/gpu", 0),
        c.put(
            "NodeModulesConfig",
            "gpu-1",
            "metadata.managedFields",
            [{"time": minutes_ago(60), "subresource": "status"}],
        ),
        cause="PluginOlderThanDriver",
        says="started before amdgpu was loaded",
    ),
    pf.fault(
        "The vfio worker succeeds, and amdgpu keeps the cards",
        "ModuleNotInKernel",
        c.kernel_modules(amdgpu=True, vfio_pci=False),
        cause="DriverKeepsCards",
        says="amdgpu loaded, and no vfio_pci",
    ),
]

CARDS = [
    amd.fault(
        "Another MachineConfig gives the cards to vfio-pci",
        "NotAdvertised",
        c.host_everywhere(host_spec((), BLACKLIST | VFIO_FILE)),
        c.advertise("amd.com/gpu", 0),
        cause="CardsHeldByVfio",
        says="gives 1002:74a1 to vfio-pci",
    ),
    pf.fault(
        "The BIOS has the IOMMU off",
        "NotAdvertised",
        c.has_devices("1002:74a1"),
        c.advertise("amd.com/gpu_pf", 0),
        cause="IommuOff",
        says="VT-d or AMD-Vi",
    ),
    pf.fault(
        "Nothing is advertised, and the IOMMU is on",
        "NotAdvertised",
        c.has_devices("1002:74a1", **{"iommu_group/type": "DMA"}),
        c.advertise("amd.com/gpu_pf", 0),
    ),
    nvidia.fault(
        "The vendor's only device is a chipset",
        "PodCrashing",
        c.has_devices("10de:0aa9", "15b3:101b", pci_class="0600"),
        DRIVER_CRASHES,
        cause="NoDeviceIsGpu",
        says="10de:0aa9, of the PCI class 0600",
    ),
    amd.fault(
        "A card has left the PCI bus",
        "CountMismatch",
        c.has_devices(*["1002:74a1"] * 3),
        c.advertise("amd.com/gpu", 3),
        cause="CardMissingFromBus",
        says="only 3 GPUs on the PCI bus",
    ),
    amd.fault(
        "A card is on the bus, and its driver did not start it",
        "CountMismatch",
        c.advertise("amd.com/gpu", 3),
        cause="DriverMissesCard",
        says="all 4 GPUs on the PCI bus",
    ),
]

RDMA = [
    nvidia.fault(
        "irdma keeps DOCA from loading",
        "PodCrashing",
        DOCA_CRASHES,
        c.kernel_modules(irdma=True),
        cause="OtherRdmaDriverLoaded",
        says="modprobe.blacklist=irdma",
    ),
    nvidia.fault(
        "rpcrdma keeps DOCA from loading",
        "PodCrashing",
        DOCA_CRASHES,
        c.kernel_modules(rpcrdma=True),
        cause="StorageModulesLoaded",
        says="UNLOAD_STORAGE_MODULES",
    ),
    nvidia.fault(
        "DOCA crashes, and is told to unload rpcrdma",
        "PodCrashing",
        DOCA_CRASHES,
        c.kernel_modules(rpcrdma=True),
        doca_env("UNLOAD_STORAGE_MODULES"),
    ),
    nvidia.fault(
        "NFS over RDMA meets the host's NVMe",
        "PodCrashing",
        DOCA_CRASHES,
        c.kernel_modules(nvme=True),
        doca_env("ENABLE_NFSRDMA"),
        cause="NfsRdmaBesideNvme",
        says="ENABLE_NFSRDMA",
    ),
    nvidia.fault(
        "The shared plugin meets exclusive RDMA",
        "PodCrashing",
        c.host_everywhere(host_spec(["ib_core.netns_mode=0"])),
        c.containers("rdma-shared-dp-ds", c.crashing("main")),
        cause="RdmaModeExclusive",
        says="netns_mode=0",
    ),
    nvidia.fault(
        "The port has another name on this node",
        "RdmaResourceEmpty",
        NO_PORTS,
        c.has_ports("ens3f0np0", "ibp1"),
        cause="InterfaceNotOnNode",
        says="asks for eno1, and the node has ens3f0np0, ibp1",
    ),
    nvidia.fault(
        "The resource selects another NIC model",
        "RdmaResourceEmpty",
        NO_PORTS,
        c.commit(
            *NICS,
            "spec.rdmaSharedDevicePlugin.config",
            json.dumps(
                {
                    "configList": [
                        {"resourceName": "ib"},
                        {"resourceName": "eth", "selectors": {"deviceIDs": ["1017"]}},
                    ]
                }
            ),
        ),
        cause="NicIdNotOnNode",
        says="devices 1017, and the node has 15b3:101b",
    ),
    nvidia.fault(
        "rdma_ucm is not loaded",
        "RdmaResourceEmpty",
        NO_PORTS,
        c.kernel_modules(mlx5_core=True, ib_umad=True, ib_uverbs=True),
        cause="RdmaModulesMissing",
        says="does not see rdma_ucm loaded",
    ),
    nvidia.fault(
        "The shared plugin is too old for Ethernet",
        "RdmaResourceEmpty",
        NO_PORTS,
        c.commit(*NICS, "spec.rdmaSharedDevicePlugin.version", "v1.5.1"),
        *(
            c.put(
                "Pod",
                f"rdma-shared-dp-ds-{node}",
                "spec.containers",
                [{"name": "main", "image": "a/b:v1.5.1"}],
            )
            for node in BOTH
        ),
        cause="SharedPluginTooOld",
        says="the plugin is v1.5.1",
    ),
]

SRIOV_POLICIES = [
    sriov.fault(
        "There is no SriovOperatorConfig",
        "OperandMissing",
        c.delete("DaemonSet", "sriov-network-config-daemon"),
        nodes=BOTH,
        cause="SriovConfigMissing",
        says="has no SriovOperatorConfig default. lint finds [missing-object]",
    ),
    sriov.fault(
        "The daemon's selector leaves a node out",
        "PodMissing",
        c.store(
            manifest(
                "SriovOperatorConfig",
                "default",
                SRIOV,
                spec={"configDaemonNodeSelector": {"team": "a"}},
            )
        ),
        c.label("team", "a", "gpu-0"),
        c.delete("Pod", "config-daemon-gpu-1"),
        cause="SriovDaemonNotSelected",
        says="configDaemonNodeSelector",
    ),
    sriov.fault(
        "The port has fewer VFs than are asked for",
        "SriovSyncFailed",
        sync_fails("cannot configure sriov interfaces", totalvfs=4),
        cause="MoreVfsThanPortHas",
        says="8 VFs, and eno5 has totalvfs 4",
    ),
    sriov.fault(
        "Secure Boot locks a ConnectX's firmware",
        "SriovSyncFailed",
        sync_fails("mellanox device detected when in lockdown mode"),
        cause="FirmwareLockedDown",
        says="Secure Boot",
    ),
    sriov.fault(
        "The BIOS leaves no address space for VFs",
        "SriovSyncFailed",
        sync_fails("write sriov_numvfs: cannot allocate memory"),
        cause="NoRoomForVfs",
        says="BIOS",
    ),
    sriov.fault(
        "The daemon tries again and again",
        "SriovSyncing",
        c.put(*STATE, "status", {"syncStatus": "InProgress", "lastSyncError": "not supported"}),
        cause="SriovRetriesAnError",
        says="logs sriov-network-config-daemon-gpu-1",
    ),
    sriov.fault(
        "The daemon does not know the NIC's model",
        "SriovSyncing",
        with_nfd("8086:1234"),
        c.has_ports("eno5"),
        c.put(*STATE, "status.interfaces", []),
        cause="NicModelUnsupported",
        says="supported-nic-ids",
    ),
    sriov.fault(
        "The nicSelector names a port of other nodes",
        "NicNotFound",
        c.put(*STATE, "status.interfaces", [PORT | {"name": "ens1"}]),
        cause="NicSelectorMisses",
        says="pfNames eno5, and the node has ens1 8086:159b",
    ),
    sriov.fault(
        "Another policy has taken the port",
        "SriovSyncing",
        c.put(
            *STATE,
            "spec.interfaces",
            [PORT | {"vfGroups": [{"resourceName": "dpdk", "policyName": "theirs"}]}],
        ),
        cause="PortTakenByOtherPolicy",
        says="go to the policy theirs",
    ),
    sriov.fault(
        "The operator's drain does not end",
        "SriovSyncing",
        c.put(
            *STATE, "metadata.annotations", {"sriovnetwork.openshift.io/current-state": "Draining"}
        ),
        cause="SriovDrainStuck",
        says="still draining",
    ),
]

KUBEVIRT = [
    vfio.fault(
        "Two cards share an IOMMU group",
        "CountMismatch",
        with_nfd("10de:1eb8", "10de:1eb8"),
        c.group(resources={T4: 2}),
        c.advertise(T4, 2, node="gpu-0"),
        cause="VirtHandlerSkipsDevices",
        says="has 2 of 10de:1eb8, and virt-handler takes 1",
    ),
    vfio.fault(
        "virt-handler crashes",
        "NotAdvertised",
        handler(c.crashing("virt-handler")),
        c.advertise(T4, 0),
        cause="VirtHandlerFails",
        says="logs virt-handler-x1 -c virt-handler",
    ),
    vfio.fault(
        "The allowlist has another card's id",
        "VfioNotBound",
        with_nfd("10de:1eb8"),
        c.has_devices("10de:25b6"),
        cause="PermittedIdNotOnNode",
        says="the allowlist has 10de:1eb8, and the node has 10de:25b6",
    ),
    vfio.fault(
        "virt-handler keeps the count of an id that left the allowlist",
        "CountMismatch",
        with_nfd("10de:1eb8"),
        handler({"name": "virt-handler", "ready": True}),
        c.advertise(T4, 2),
        cause="VirtHandlerKeepsOldCount",
        says="delete pod virt-handler-x1",
    ),
    vfio.fault(
        "The vendor's driver took the card ahead of vfio-pci",
        "NotAdvertised",
        with_nfd("10de:1eb8"),
        c.kernel_modules(nvidia=True),
        c.advertise(T4, 0),
        cause="DeviceNotOnVfio",
        says="nvidia loaded",
    ),
]

NETWORKS = [
    sriov.fault(
        "One VF is on no driver",
        "CountMismatch",
        c.advertise("openshift.io/roce", 7),
        c.put(*STATE, "status.interfaces", [PORT | {"numVfs": 8, "Vfs": VFS}]),
        cause="VfOnWrongDriver",
        says="0000:01:01.0 (no driver)",
    ),
    sriov.fault(
        "A network's namespace does not exist",
        "AttachmentMissing",
        c.delete("NetworkAttachmentDefinition"),
        c.delete("Namespace", "jobs"),
        nodes=BOTH,
        cause="NetworkNamespaceMissing",
        says="Namespace jobs",
    ),
    nvidia.fault(
        "The IP pool selects other nodes",
        "NoAddresses",
        NO_BLOCK,
        c.commit(*POOL, "spec.nodeSelector.nodeSelectorTerms", TO_TEAM),
        cause="IpPoolSkipsNode",
        says="spec.nodeSelector of IPPool",
    ),
    nvidia.fault(
        "The IP pool has no block left",
        "NoAddresses",
        NO_BLOCK,
        c.commit(*POOL, "spec", {"subnet": "10.0.0.0/24", "perNodeBlockSize": 128}),
        cause="IpPoolUsedUp",
        says="1 blocks of 128",
    ),
]

CAUSES = NETWORKS + NVIDIA_GPUS + AMD_GPUS + CARDS + RDMA + SRIOV_POLICIES + KUBEVIRT
