"""Passthrough to VMs: by AMD's operator, by NVIDIA's, and by none."""

from tests.constructed import changes as c
from tests.constructed.clusters import (
    AMD,
    AMD_LABEL,
    IOMMU,
    T4,
    VFIO_MODE,
    VFIO_READY,
)
from tests.constructed.parts import host_spec
from tests.constructed.table import BOTH, On
from tests.constructed.world import LONG_AGO, manifest

vf, pf, no_plugin = On("amd_vf"), On("amd_pf"), On("amd_vf_without_plugin")
sandbox, vfio = On("nvidia_sandbox"), On("vfio_passthrough")
CONFIG, POLICY = ("DeviceConfig", "cards"), ("ClusterPolicy", "policy")
ALLOWLIST = "permittedHostDevices.pciHostDevices"
WRONG_ID = host_spec(IOMMU, {"/etc/modprobe.d/vfio.conf": "options vfio-pci ids=10de:1eb9\n"})
UNPERMITTED = (
    c.commit("HyperConverged", "", f"spec.{ALLOWLIST}", []),
    c.put("KubeVirt", "", f"spec.configuration.{ALLOWLIST}", []),
    c.group(resources=None),
    c.advertise(T4, 0, node="gpu-0"),
)

AMD_CARDS = [
    vf.fault("The vfio label is missing", "VfioNotBound", c.label(VFIO_READY, None)),
    vf.fault(
        "The vfio label is from another mode", "VfioNotBound", c.label(VFIO_MODE, "pf-passthrough")
    ),
    vf.fault(
        "The vfio worker hangs beside a stale label",
        "VfioNotBound",
        c.worker("worker-cards-gpu-1", AMD, "PodInitializing"),
    ),
    vf.fault(
        "The vfio label has outlived a reboot",
        "ModuleNotInKernel",
        c.kernel_modules(vfio_pci=False),
    ),
    vf.fault(
        "GIM has made no virtual functions",
        "VfioNotBound",
        c.pci_devices(lambda d: d[::2]),
        cause="GimMadeNoVfs",
    ),
    pf.fault(
        "The worker succeeded with no matching device",
        "VfioNotBound",
        c.commit(*CONFIG, "spec.driver.vfioConfig.deviceIDs", ["740f"]),
        nodes=BOTH,
        cause="VfioIdsOfOtherCard",
    ),
    vf.fault(
        "KubeVirt permits the card, not its virtual function",
        "NotPermitted",
        c.commit(
            "HyperConverged",
            "",
            "spec.permittedHostDevices.pciHostDevices",
            [
                {
                    "pciDeviceSelector": "1002:74A1",
                    "resourceName": "amd.com/gpu_vf",
                    "externalResourceProvider": True,
                }
            ],
        ),
        nodes=BOTH,
        cause="MistakeInGit",
    ),
    vf.fault(
        "KubeVirt and AMD's plugin serve one name",
        "TwoProviders",
        c.commit(
            "HyperConverged",
            "",
            "spec.permittedHostDevices.pciHostDevices",
            [{"pciDeviceSelector": "1002:74B5", "resourceName": "amd.com/gpu_vf"}],
        ),
        nodes=BOTH,
        cause="MistakeInGit",
    ),
    no_plugin.fault(
        "KubeVirt advertises seven of eight virtual functions",
        "CountMismatch",
        c.advertise("amd.com/gpu_vf", 7),
        says="virt-handler",
        cause="VirtHandlerSkipsDevices",
    ),
    no_plugin.fault(
        "With no expectations, KubeVirt has never advertised the functions",
        "NotAdvertised",
        c.without_expectations,
        c.put("Node", "gpu-1", "status", {"capacity": None, "allocatable": None}),
    ),
    no_plugin.fault(
        "KubeVirt advertises, and the DeviceConfig selects no node",
        "LabelMissing",
        c.on_both(AMD_LABEL, None),
        nodes=BOTH,
        cause="NoRuleGivesLabel",
    ),
]

OTHER_CARDS = [
    sandbox.fault(
        "The workload label is set, and sandboxing is off",
        "SandboxOff",
        c.commit(*POLICY, "spec.sandboxWorkloads.enabled", False),
        nodes=BOTH,
    ),
    sandbox.fault("The vfio manager is not Ready", "PodNotReady", c.unready("nvidia-vfio-manager")),
    sandbox.fault(
        "The sandbox validator fails",
        "PodCrashing",
        c.failing("nvidia-sandbox-validator", "CrashLoopBackOff"),
    ),
    sandbox.fault(
        "The sandbox plugin has no pod",
        "PodMissing",
        c.delete("Pod", "nvidia-sandbox-device-plugin-daemonset-gpu-1"),
    ),
    sandbox.fault(
        "The plugin's name differs in case",
        "NotAdvertised",
        c.advertise(T4, 0),
        c.advertise("nvidia.com/TU104GL_Tesla_T4", 1),
    ),
    sandbox.fault(
        "The entry has not reached KubeVirt",
        "NotPermitted",
        c.put("KubeVirt", "", f"spec.configuration.{ALLOWLIST}", []),
        nodes=BOTH,
    ),
    vfio.fault(
        "vfio-pci is given another id", "HostSettingWrong", c.host_everywhere(WRONG_ID), nodes=BOTH
    ),
    vfio.fault("The card is not advertised", "NotAdvertised", c.advertise(T4, 0)),
    vfio.fault(
        "Somebody removed the entry, and the count stays",
        "NotPermitted",
        c.put("HyperConverged", "", f"spec.{ALLOWLIST}", []),
        nodes=BOTH,
    ),
    vfio.wait(
        "A device has just left the allowlist",
        "StaleResource",
        *UNPERMITTED,
        c.touch("HyperConverged"),
    ),
    vfio.fault(
        "A device stays allocatable long after it left the allowlist",
        "StaleResource",
        *UNPERMITTED,
        c.touch("HyperConverged", at=LONG_AGO),
    ),
    vfio.fault(
        "virt-handler is down on the node",
        "VirtualizationDown",
        c.label("kubevirt.io/schedulable", "false"),
    ),
    vfio.fault(
        "No operator has acted on the HyperConverged",
        "VirtualizationDown",
        c.put("HyperConverged", "", "status", None),
        nodes=BOTH,
    ),
    vfio.fine(
        "A dump holds HyperConverged in its v1 shape",
        lambda w: w.get("HyperConverged").update(
            apiVersion="hco.kubevirt.io/v1",
            spec={"virtualization": w.get("HyperConverged")["spec"]},
        ),
    ),
    sandbox.fault(
        "A typo in the workload label means containers",
        "LabelMissing",
        c.group(labels=None),
        c.label("nvidia.com/gpu.workload.config", "vm-pasthrough"),
        says="vm-pasthrough",
    ),
    sandbox.fine(
        "Other nodes' driver needs DOCA, and these serve VMs",
        c.commit("ClusterPolicy", "", "spec.driver.rdma.enabled", True),
        c.synced(
            manifest("NicClusterPolicy", "nics", spec={"ofedDriver": {"version": "25.04"}}),
            status={"state": "ready"},
        ),
    ),
    sandbox.fault(
        "The live entry has another id than Git's",
        "NotPermitted",
        lambda w: w.get("HyperConverged")["spec"]["permittedHostDevices"]["pciHostDevices"][
            0
        ].update(pciDeviceSelector="10DE:1DB6"),
        nodes=BOTH,
    ),
]
