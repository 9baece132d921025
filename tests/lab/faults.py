"""The faults that the lab can inject, by name, each with an example and a node that it suits."""

from dataclasses import dataclass

from tests.lab import breakage as b

PULL = "ImagePullBackOff"
TAINT = {"key": "example.com/reserved", "effect": "NoSchedule"}
BY_DEVICE = "sources: {pci: {deviceLabelFields: [vendor, device]}}"
NO_HOST_DEVICES = {"spec": {"permittedHostDevices": {"pciHostDevices": []}}}
BIND_AGAIN = {
    "metadata": {"labels": {"gpu.operator.amd.com/openshift-amd-gpu.mi300x.vfio.ready": None}}
}
REBOOTED = (b.rebooted,)


@dataclass(frozen=True)
class Fault:
    example: str
    node: str
    recipe: tuple


def _on(example, node, **recipes):
    return {key.replace("_", "-"): Fault(example, node, recipe) for key, recipe in recipes.items()}


FAULTS = {
    **_on(
        "amd-containers",
        "gpu-1",
        node_lost=(b.flagged, "powered-off"),
        node_deleted=(b.removed,),
        node_cordoned=(b.edited, "Node", {"spec": {"unschedulable": True}}),
        taint_not_tolerated=(b.edited, "Node", {"spec": {"taints": [TAINT]}}),
        file_edited_on_disk=(b.flagged, "edited-on-disk"),
        reboot_pending=(b.flagged_from_new, "slow-reboot"),
        pool_paused=(b.together, (b.paused_pool,), (b.replaced,)),
        drain_blocked=(b.blocked_drain,),
        node_in_two_pools=(b.second_pool,),
        config_overridden=(b.overriding_config,),
        two_operator_groups=(b.second_operator_group, "openshift-amd-gpu"),
        operator_crashing=(b.cluster_flagged, "amd-gpu-operator-crashing"),
        cluster_operator_down=(b.cluster_flagged, "service-ca-down"),
        no_gpu=(b.with_devices, lambda _: []),
        gpu_off_the_bus=(b.with_devices, lambda devices: devices[1:]),
        gpu_unhealthy=(b.flagged, "unhealthy-gpu"),
        build_running=(b.together, (b.cluster_flagged, "slow-build"), (b.upgraded,)),
        build_failed=(b.together, (b.cluster_flagged, "build-fails"), (b.upgraded,)),
        registry_removed=(
            b.together,
            (b.edited, "Config", {"spec": {"managementState": "Removed"}}),
            (b.upgraded,),
        ),
        module_load_failed=(b.together, (b.failing, "worker"), REBOOTED),
        reboot_missed=(b.together, (b.stopped, "kmm-operator"), REBOOTED),
        inbox_driver_loaded=(b.flagged, "inbox-in-initramfs", True),
        plugin_crashing=(b.failing, "device-plugin"),
        plugin_image_missing=(b.failing, "device-plugin", PULL),
        plugin_denied_by_scc=(b.denied_by_scc, "device-plugin"),
    ),
    **_on(
        "amd-vf",
        "sno-0",
        # A single node's reboot leaves the ready label, which would be the first fault.
        no_virtual_functions=(
            b.together,
            (b.flagged, "sriov-off-in-firmware", True),
            (b.edited, "Node", BIND_AGAIN),
        ),
        vfio_worker_failed=(
            b.together,
            (b.failing, "pci-device-detector"),
            REBOOTED,
            (b.edited, "Node", BIND_AGAIN),
        ),
        host_device_not_permitted=(b.edited, "HyperConverged", NO_HOST_DEVICES),
    ),
    **_on(
        "t4-passthrough",
        "gpu-0",
        device_outlives_permission=(
            b.together,
            (b.flagged, "stale-virt-handler"),
            (b.edited, "HyperConverged", NO_HOST_DEVICES),
        ),
        virt_handler_crashing=(b.failing, "virt-handler"),
    ),
    **_on(
        "kernel-module",
        "worker-1",
        module_image_missing=(b.together, (b.failing, "image-extractor", PULL), REBOOTED),
        loader_account_deleted=(b.together, (b.deleted, "ServiceAccount", "simple-kmod"), REBOOTED),
    ),
    **_on(
        "nvidia-rdma",
        "gpu-1",
        nfd_blinded=(
            b.together,
            (
                b.edited,
                "NodeFeatureDiscovery",
                {"spec": {"workerConfig": {"configData": BY_DEVICE}}},
            ),
            (b.deleted, "NodeFeatureRule"),
        ),
        os_label_stale=(b.together, (b.stopped, "nfd-master"), (b.upgraded,)),
        operands_disabled=(
            b.edited,
            "Node",
            {"metadata": {"labels": {"nvidia.com/gpu.deploy.operands": "false"}}},
        ),
        driver_crashing=(b.failing, "nvidia-driver-ctr"),
        storage_image_missing=(b.failing, "nvidia-fs-ctr", PULL),
        peermem_crashing=(b.failing, "nvidia-peermem-ctr"),
        toolkit_crashing=(b.failing, "nvidia-container-toolkit-ctr"),
        validation_failed=(b.together, (b.failing, "cuda-validation"), REBOOTED),
        doca_driver_crashing=(b.failing, "mofed-container"),
        rdma_port_renamed=(b.with_devices, b.renamed_port),
        attachment_missing=(
            b.together,
            (b.stopped, "network-operator"),
            (b.deleted, "NetworkAttachmentDefinition"),
        ),
    ),
    **_on("mixed", "mi300x-1", partition_not_applied=(b.replaced,)),
    **_on(
        "mixed",
        "a100-0",
        mig_failed=(b.flagged_from_new, "gpu-in-use"),
        mig_not_applied=(b.flagged_from_new, "mig-manager-hangs"),
        driver_selector_edited=(
            b.edited,
            "NVIDIADriver",
            {"spec": {"nodeSelector": {"example.com/typo": "true"}}},
        ),
    ),
    **_on(
        "mixed",
        "h100-1",
        too_few_vfs=(b.flagged, "sriov-daemon-hangs", True),
        sriov_off_in_firmware=(b.flagged, "sriov-off-in-firmware", True),
    ),
}


def inject(lab, name, node=None):
    """Breaks the lab and lets it settle. Returns a function that mends it and does the same."""
    fault = FAULTS[name]
    function, *arguments = fault.recipe
    steps = function(lab, node or fault.node, *arguments)
    next(steps)
    return lambda: next(steps, None)
